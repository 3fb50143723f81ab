"""The features that best separate each pair of classes."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import vector_kernel

_REFRESH = 256  # features, after which the lowest bars are looked up again


@vector_kernel
def centred_means(means: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Features × classes means about their average by these `shares`, in float32, and each feature's range of them."""
    centred, ranges = np.empty(means.shape, np.float32), np.empty(len(means), np.float32)
    for feature in range(len(means)):
        row, own, overall = means[feature], centred[feature], 0.0
        for k in range(len(row)):
            overall += shares[k] * row[k]
        for k in range(len(row)):
            own[k] = row[k] - overall
        lowest = highest = own[0]
        for k in range(len(row)):
            lowest, highest = min(lowest, own[k]), max(highest, own[k])
        ranges[feature] = highest - lowest
    return centred, ranges


@vector_kernel
def keep_best_for_each_pair(
    means: Floats, ranges: Floats, spread: Floats, start: int, best: Indices, gaps: Floats
) -> None:
    """Offer features, numbered from `start`, for each pair's largest differences of `means` in units of `spread`.

    `best[first, second]` and `gaps[first, second]`, for first > second, hold the features so far and their differences.
    They begin as -1 and 0. `ranges` is each feature's largest difference.
    """
    n_features, n_classes = means.shape
    weakest, row = np.full((n_classes, n_classes), np.inf, np.float32), np.empty(n_classes, np.float32)
    for first in range(1, n_classes):
        for second in range(first):
            weakest[first, second] = gaps[first, second].min()
    lowest_bar, n_offered = weakest.min(), 0
    for feature in range(n_features):
        if ranges[feature] * np.float32(1.001) <= lowest_bar * spread[feature]:  # which soon spares most features
            continue
        for k in range(n_classes):
            row[k] = means[feature, k] / spread[feature]
        for first in range(1, n_classes):
            bars, passing = weakest[first], 0
            for second in range(first):  # a branch-free count vectorises, and nearly always comes to zero
                passing += abs(row[first] - row[second]) > bars[second]
            for second in range(first if passing else 0):
                gap = abs(row[first] - row[second])
                if gap > bars[second]:
                    held = gaps[first, second]
                    slot = 0
                    while held[slot] != bars[second]:
                        slot += 1
                    held[slot], best[first, second, slot] = gap, start + feature
                    for other in held:
                        gap = min(gap, other)
                    bars[second] = gap
        n_offered += 1
        if n_offered % _REFRESH == 0:
            lowest_bar = weakest.min()
