"""The soft-margin support vector machine, solved in the dual on a Gram matrix."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel

_FLAT = 1e-12  # stands in for the curvature between two identical rows
_STEPS_A_ROW = 10_000  # far more than convergence takes; it bounds the time when rounding prevents it


@kernel
def solve_dual(gram: Floats, signs: Floats, limits: Floats, tolerance: float, coefficients: Floats) -> float:
    """Sequential minimal optimisation. Updates `coefficients` in place and returns the bias.

    Maximises `signs @ c - c @ gram @ c / 2` with `sum(c) = 0` and `0 <= signs * c <= limits`. The decision
    value of row i is then `gram[i] @ c + bias`. All arrays are contiguous float64.

    Parameters
    ----------
    signs : 1 or -1 for each row.
    limits : the cost C for each row. A limit of 0 leaves that row out, so folds need no copy of `gram`.
    tolerance : the largest violation of the optimality conditions that is left.
    coefficients : zeros, or an earlier solution as a warm start. It need not respect the present limits.
    """
    n = len(signs)
    lower, upper, slopes, diagonal = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        lower[i], upper[i] = min(0.0, signs[i] * limits[i]), max(0.0, signs[i] * limits[i])
        slopes[i], diagonal[i] = signs[i], gram[i, i]
    _make_feasible(coefficients, lower, upper)
    for i in range(n):
        if coefficients[i] != 0:
            for k in range(n):
                slopes[k] -= coefficients[i] * gram[i, k]
    for _ in range(_STEPS_A_ROW * n):
        up, down = _working_pair(gram, diagonal, slopes, coefficients, lower, upper, tolerance)
        if down < 0:
            break
        curvature = max(diagonal[up] + diagonal[down] - 2 * gram[up, down], _FLAT)
        room_up, room_down = upper[up] - coefficients[up], coefficients[down] - lower[down]
        step = min((slopes[up] - slopes[down]) / curvature, room_up, room_down)
        coefficients[up] = upper[up] if step == room_up else coefficients[up] + step
        coefficients[down] = lower[down] if step == room_down else coefficients[down] - step
        for k in range(n):
            slopes[k] -= step * (gram[up, k] - gram[down, k])
    return _bias(slopes, coefficients, lower, upper)


@kernel
def _make_feasible(coefficients: Floats, lower: Floats, upper: Floats) -> None:
    """Clip to the limits, then take any excess off the heavier sign, row by row."""
    excess = 0.0
    for i in range(len(coefficients)):
        coefficients[i] = min(max(coefficients[i], lower[i]), upper[i])
        excess += coefficients[i]
    for i in range(len(coefficients)):
        if coefficients[i] * excess > 0:
            taken = excess if abs(excess) < abs(coefficients[i]) else coefficients[i]
            coefficients[i] -= taken
            excess -= taken


@kernel
def _working_pair(
    gram: Floats, diagonal: Floats, slopes: Floats, coefficients: Floats, lower: Floats, upper: Floats, tolerance: float
) -> tuple[int, int]:
    """The row with the steepest way up, and the partner with which it gains most; -1 for that at the optimum."""
    up, highest, lowest = 0, -np.inf, np.inf
    for k in range(len(slopes)):
        rising = slopes[k] if coefficients[k] < upper[k] else -np.inf
        lowest = min(lowest, slopes[k] if coefficients[k] > lower[k] else np.inf)
        if rising > highest:
            up, highest = k, rising
    down, best = -1, 0.0
    if highest - lowest >= tolerance:
        for k in range(len(slopes)):
            gap = max(highest - slopes[k], 0.0) if coefficients[k] > lower[k] else 0.0
            curvature = max(diagonal[up] + diagonal[k] - 2 * gram[up, k], _FLAT)
            if gap * gap > best * curvature:
                down, best = k, gap * gap / curvature
    return up, down


@kernel
def _bias(slopes: Floats, coefficients: Floats, lower: Floats, upper: Floats) -> float:
    """The mean over the rows on the margin; without any, the middle of the interval that the others allow."""
    total, on_margin, floor, ceiling = 0.0, 0, -np.inf, np.inf
    for k in range(len(slopes)):
        slack = 1e-10 * (upper[k] - lower[k])  # rounding must not put a bounded row on the margin
        can_rise, can_fall = coefficients[k] < upper[k] - slack, coefficients[k] > lower[k] + slack
        if can_rise and can_fall:
            total += slopes[k]
            on_margin += 1
        elif can_rise:
            floor = max(floor, slopes[k])
        elif can_fall:
            ceiling = min(ceiling, slopes[k])
    if on_margin:
        return total / on_margin
    if floor == -np.inf or ceiling == np.inf:  # rows of one sign only, or none
        return (floor if floor > -np.inf else 0.0) + (ceiling if ceiling < np.inf else 0.0)
    return (floor + ceiling) / 2


@kernel
def solve_pairs(gram: Floats, starts: Indices, cost: float, tolerance: float) -> tuple[Floats, Floats]:
    """A machine for each pair of classes, in the order of `np.triu_indices`, positive for the later class.

    Class k has the rows from `starts[k]` to `starts[k + 1]`. Returns each row's coefficient against each
    other class, and the machines' biases.
    """
    n_classes = len(starts) - 1
    duals, biases = np.zeros((len(gram), n_classes)), np.empty(n_classes * (n_classes - 1) // 2)
    pair = 0
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            n_first = starts[first + 1] - starts[first]
            n = n_first + starts[second + 1] - starts[second]
            rows, signs, limits, coefficients = np.empty(n, np.uint64), np.empty(n), np.empty(n), np.zeros(n)
            for i in range(n):
                rows[i] = starts[first] + i if i < n_first else starts[second] + i - n_first
                signs[i], limits[i] = -1.0 if i < n_first else 1.0, cost
            block = gram if n_classes == 2 else _submatrix(gram, rows)
            biases[pair] = solve_dual(block, signs, limits, tolerance, coefficients)
            for i in range(n):
                duals[rows[i], second if i < n_first else first] = coefficients[i]
            pair += 1
    return duals, biases


@kernel
def _submatrix(gram: Floats, rows: Indices) -> Floats:
    block = np.empty((len(rows), len(rows)))
    for i in range(len(rows)):
        for k in range(len(rows)):
            block[i, k] = gram[rows[i], rows[k]]
    return block
