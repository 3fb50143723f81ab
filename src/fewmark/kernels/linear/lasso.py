"""Coordinate descent for the LASSO."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import vector_kernel

_MAX_SWEEPS = 1_000


@vector_kernel
def descend(
    columns: Floats, target: Floats, working: Indices, penalty: float, tolerance: float, weights: Floats
) -> Floats:
    """Minimise ‖target − weights·columns‖²/2 + penalty·‖weights‖₁ over the working columns, in place.

    `columns` is features × samples in float32, each of length 1; `working` includes every nonzero weight.
    Stops when a sweep moves no weight by `tolerance`, and returns the residual.
    """
    residual = target.copy()
    for feature in working:
        _subtract(residual, np.float32(weights[feature]), columns[feature])
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        for feature in working:
            column, correlation = columns[feature], np.float32(0)
            for sample in range(len(residual)):
                correlation += column[sample] * residual[sample]
            free = weights[feature] + correlation
            shrunk = max(free - penalty, 0.0) + min(free + penalty, 0.0)
            if shrunk != weights[feature]:
                _subtract(residual, np.float32(shrunk - weights[feature]), column)
                largest = max(largest, abs(shrunk - weights[feature]))
                weights[feature] = shrunk
        if largest < tolerance:
            break
    return residual


@vector_kernel
def _subtract(residual: Floats, weight: np.float32, column: Floats) -> None:
    for sample in range(len(residual)):
        residual[sample] -= weight * column[sample]
