"""RIPPER's search for the condition with the highest information gain."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.jit import kernel

_ROWS = (1 << 32) - 1  # one running sum counts rows in its low half, and positive rows in its high half
_ROUNDING = 1e-9


@kernel
def tie_spans(values: Floats, order: Indices) -> tuple[Indices, int]:
    """Features × rows × 2 (the rows below each value, and at or below it), and the number of distinct values."""
    n_features, n_rows = values.shape
    spans, n_distinct = np.empty((n_features, n_rows, 2), np.uint32), 0
    for feature in range(n_features):
        column, rows, start = values[feature], order[feature], 0
        for stop in range(1, n_rows + 1):
            if stop == n_rows or column[rows[stop]] != column[rows[start]]:
                for position in range(start, stop):
                    spans[feature, rows[position], 0], spans[feature, rows[position], 1] = start, stop
                start = stop
                n_distinct += 1
    return spans, n_distinct


@kernel
def best_condition(order: Indices, spans: Indices, covered: Array, positive: Array) -> tuple[int, bool, int, int]:
    """The feature, whether the bound is a lower one, the row at the bound, and the positive rows kept.

    Of T covered rows with P positives, a condition that keeps t with q positives gains
    q·(log((q+1)/(t+1)) − log((P+1)/(T+1))). The best bound lies at a positive row, so only those are tried.
    The first feature wins a tie; it is -1 if nothing gains.
    """
    n_features, n_rows = order.shape
    weights, positives, logs = np.zeros(n_rows, np.int64), np.empty(n_rows, np.uint32), np.empty(n_rows + 1)
    n_covered = n_positive = 0
    logs[0] = 0
    for row in range(n_rows):
        if covered[row]:
            weights[row], positives[n_positive] = 1 + (np.int64(positive[row]) << 32), row
            n_positive += positive[row]
            n_covered += 1
            logs[n_covered] = np.log(n_covered + 1)
    surprise = logs[n_covered] - logs[n_positive]
    best, best_gain, sums = (-1, False, 0, 0), _ROUNDING, np.zeros(n_rows + 1, np.int64)
    for feature in range(n_features):
        if best_gain >= n_positive * surprise:  # a flawless condition cannot be beaten
            break
        total = 0
        for position in range(n_rows):
            total += weights[order[feature, position]]
            sums[position + 1] = total
        for row in positives[:n_positive]:
            for above, kept in ((False, sums[spans[feature, row, 1]]), (True, total - sums[spans[feature, row, 0]])):
                hits, size = np.uint64(kept >> 32), np.uint64(kept & _ROWS)
                gain = np.int64(hits) * (logs[hits] - logs[size] + surprise)
                if gain > best_gain:
                    best, best_gain = (feature, above, int(row), kept >> 32), gain + _ROUNDING
    return best


@kernel
def cut_beyond(column: Floats, covered: Array, edge: int, above: bool) -> np.float32:
    """A threshold halfway from the edge row to the nearest covered row that the condition leaves out."""
    low, high = (-np.inf, np.float64(column[edge])) if above else (np.float64(column[edge]), np.inf)
    for row in range(len(column)):
        if covered[row] and low < column[row] < high:
            if above:
                low = column[row]
            else:
                high = column[row]
    middle = np.float32((low + high) / 2)
    return middle if middle < high else np.float32(low)
