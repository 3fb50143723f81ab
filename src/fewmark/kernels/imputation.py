"""Distances between samples with missing values, and fills from the nearest."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel, vector_kernel


@vector_kernel
def partial_distances(targets: Floats, target_has: Floats, donors: Floats, donor_has: Floats) -> Floats:
    """Targets × donors Euclidean distances over a target's observed columns; infinite where none is shared.

    A missing value is 0, and is marked by a 0 among the 1s of `has`. Columns that the donor lacks count as the
    mean of the shared ones.
    """
    distances = np.full((len(targets), len(donors)), np.inf)
    for t in range(len(targets)):
        observed = target_has[t].sum()
        for d in range(len(donors)):
            total = shared = np.float32(0)
            for column in range(targets.shape[1]):
                gap, both = targets[t, column] - donors[d, column], target_has[t, column] * donor_has[d, column]
                total += gap * gap * both
                shared += both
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
