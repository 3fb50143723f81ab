"""Distances between samples with missing values, and fills from the nearest."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel, vector_kernel


@vector_kernel
def partial_distances(targets: Floats, donors: Floats) -> Floats:
    """Targets × donors Euclidean distances over a target's observed columns; infinite where none is shared.

    Columns that the donor lacks count as the mean of the shared ones.
    """
    distances = np.full((len(targets), len(donors)), np.inf)
    for t in range(len(targets)):
        target = targets[t]
        observed = np.count_nonzero(target == target)
        for d in range(len(donors)):
            donor = donors[d]
            total = shared = np.float32(0)
            for column in range(len(target)):
                gap = target[column] - donor[column]
                total += gap * gap if gap == gap else np.float32(0)
                shared += np.float32(1) if gap == gap else np.float32(0)
            if shared > 0:
                distances[t, d] = np.sqrt(np.float64(total) * observed / shared)
    return distances


@kernel
def fill_from_nearest(values: Floats, donors: Floats, nearest: Indices, distances: Floats, k: int) -> None:
    """Fill each NaN of `values` from the k nearest donors that have that feature, if any has it.

    `values` and `donors` are features × samples; `nearest` and its `distances` are targets × donors, rising.
    """
    for feature in range(len(values)):
        for target in range(values.shape[1]):
            if not np.isnan(values[feature, target]):
                continue
            found, total, weights, least = 0, 0.0, 0.0, 0.0
            for place in range(nearest.shape[1]):
                value, distance = donors[feature, nearest[target, place]], distances[target, place]
                if np.isnan(value):
                    continue
                if found == 0:
                    least = distance
                weight = 1.0 if distance == least else np.exp(least - distance)
                total += weight * value
                weights += weight
                found += 1
                # A target that shares nothing with any donor is equally far from all, and gets their mean.
                if found >= k and least < np.inf:
                    break
            if found:
                values[feature, target] = total / weights
