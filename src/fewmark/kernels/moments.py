"""Means and sums of squares by class."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel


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
