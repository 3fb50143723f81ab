"""Means and sums of squares by class."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel, vector_kernel


@kernel
def grouped_moments(by_feature: Floats, order: Indices, starts: Indices) -> tuple[Floats, Floats]:
    """Classes × features means, and sums of squares about them. `order[starts[k]:starts[k + 1]]` is class k."""
    n_classes = len(starts) - 1
    means = np.zeros((n_classes, len(by_feature)))
    squares = np.zeros((n_classes, len(by_feature)))
    for feature in range(len(by_feature)):
        values = by_feature[feature]
        for k in range(n_classes):
            members = order[starts[k] : starts[k + 1]]
            if len(members) == 0:
                continue
            # Measured from a member, a constant class has exactly no spread, however large its values.
            origin = np.float64(values[members[0]])
            total = squared = 0.0
            for member in members:
                gap = values[member] - origin
                total += gap
                squared += gap * gap
            means[k, feature] = origin + total / len(members)
            squares[k, feature] = max(squared - total * total / len(members), 0.0)
    return means, squares


@vector_kernel
def summarise_runs(by_feature: Floats, starts: Indices) -> tuple[Floats, Floats, Floats]:
    """Features × classes counts and means, and the squares about them, of the values that are not NaN.

    Class k is the samples from `starts[k]` up to `starts[k + 1]`.
    """
    n_classes = len(starts) - 1
    counts, means = np.zeros((len(by_feature), n_classes)), np.zeros((len(by_feature), n_classes))
    squares = np.zeros(len(by_feature))
    for feature in range(len(by_feature)):
        values = by_feature[feature]
        for k in range(n_classes):
            first, stop = np.uint64(starts[k]), np.uint64(starts[k + 1])  # unsigned indices need no wrapping
            while first < stop and np.isnan(values[first]):
                first += np.uint64(1)
            if first == stop:
                continue
            # Measured from a member, a constant class has exactly no spread, however large its values.
            origin = np.float64(values[first])
            count = total = squared = 0.0
            for member in range(first, stop):
                gap = values[member] - origin
                is_measured = gap == gap
                gap = gap if is_measured else 0.0
                count += 1.0 if is_measured else 0.0
                total += gap
                squared += gap * gap
            shift = total / count
            counts[feature, k], means[feature, k] = count, origin + shift
            squares[feature] += max(squared - total * shift, 0.0)
    return counts, means, squares


@vector_kernel
def add_samples(counts: Floats, means: Floats, squares: Floats, more_counts: Floats, more_means: Floats) -> None:
    """Take further samples into features × classes `means`, and add the spread between the two groups to `squares`.

    Either array of counts may have one row for all features. This is the update of Chan, Golub and LeVeque (1979).
    """
    for feature in range(len(means)):
        own, more = counts[min(feature, len(counts) - 1)], more_counts[min(feature, len(more_counts) - 1)]
        own_means, other_means, between = means[feature], more_means[feature], 0.0
        for k in range(len(own_means)):
            gap = other_means[k] - own_means[k]
            shift = gap * (more[k] / max(own[k] + more[k], 1.0) if own[k] > 0 else 1.0)
            own_means[k] += shift
            between += gap * shift * own[k]
        squares[feature] += between


@vector_kernel
def across_classes(counts: Floats, means: Floats) -> tuple[Floats, Floats]:
    """Each feature's overall mean, and the sum of squares between its classes."""
    overall, between = np.zeros(len(means)), np.zeros(len(means))
    for feature in range(len(means)):
        sizes, own_means = counts[min(feature, len(counts) - 1)], means[feature]
        count = total = squared = 0.0
        for k in range(len(sizes)):
            count += sizes[k]
            total += sizes[k] * own_means[k]
        mean = total / max(count, 1.0)
        for k in range(len(sizes)):
            squared += sizes[k] * (own_means[k] - mean) ** 2
        overall[feature], between[feature] = mean, squared
    return overall, between
