"""The features that best separate each pair of classes."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import vector_kernel


@vector_kernel
def best_for_each_pair(means: Floats, per_pair: int) -> Indices:
    """From features × classes standardised means, each pair's `per_pair` largest differences; -1 where none."""
    n_features, n_classes = means.shape
    best = np.full((n_classes, n_classes, per_pair), -1, np.int32)
    gaps = np.zeros((n_classes, n_classes, per_pair), np.float32)
    weakest = np.zeros((n_classes, n_classes), np.float32)
    for feature in range(n_features):
        row = means[feature]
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
                    held[slot], best[first, second, slot] = gap, feature
                    for other in held:
                        gap = min(gap, other)
                    bars[second] = gap
    return best
