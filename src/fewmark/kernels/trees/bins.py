"""Values to bins. Bin b of a feature holds the values x with edges[b − 1] < x <= edges[b]."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.jit import kernel

_OUTLIERS = 2  # at each end, left out of a feature's range


@kernel
def _distances(values: Floats, ranks: Floats, gaps: Indices, limit: float, reach: Floats) -> float:
    """Fill `reach` with how far along the feature each gap ends, half by rank and half by value; return the total."""
    trim = min(_OUTLIERS, (len(values) - 1) // 4)
    spread = np.float64(values[len(values) - 1 - trim]) - values[trim]
    scale = 1 / spread if spread > 0 else 0.0
    total, last_rank = 0.0, 0.0
    for number in range(len(gaps)):
        above = gaps[number]
        width = np.float64(values[above]) - values[np.uint32(above - 1)]
        total += min(limit, ranks[above] - last_rank + width * scale)
        reach[number], last_rank = total, ranks[above]
    return total + min(limit, 1 - last_rank)


@kernel
def place_edges(ordered: Floats, ranks: Floats, edges: Floats, n_gaps: Indices) -> None:
    """Fill each feature's `edges` from its sorted values, and count the gaps between its distinct values.

    `ranks` rises from 0 to 1 along the values. A feature with few distinct values gets an edge in every gap.
    """
    n_rows, n_bins = ordered.shape[1], edges.shape[1]
    gaps, reach = np.empty(n_rows, np.uint32), np.empty(n_rows)
    for feature in range(len(ordered)):
        values, count = ordered[feature], np.uint32(0)
        for row in range(1, n_rows):
            gaps[count] = row
            count = np.uint32(count + (values[np.uint32(row)] > values[np.uint32(row - 1)]))
        n_gaps[feature] = count
        # No one gap may use up more than one bin's share, or an outlier would leave the rest few edges.
        total = _distances(values, ranks, gaps[:count], 2 / n_bins, reach)
        n_edges, gap, done = min(n_bins - 1, np.intp(count)), 0, 0.0
        for edge in range(n_edges):
            target, last = done + (total - done) / (n_edges - edge + 1), count - (n_edges - edge)
            while gap < last and reach[np.uint32(gap)] < target:
                gap += 1
            low, high = values[gaps[gap] - 1], values[gaps[gap]]
            middle = np.float32((np.float64(low) + high) / 2)
            edges[feature, edge] = middle if middle < high else low
            done, gap = reach[gap], gap + 1
        for edge in range(n_edges, n_bins):
            edges[feature, edge] = np.inf


@kernel
def assign_bins(values: Floats, edges: Floats, order: Indices, bins: Array) -> None:
    """Fill `bins` for the rows in `order`. Counting the edges below a value vectorises; a search would not."""
    below = np.empty(values.shape[1], np.int32)
    for feature in range(len(values)):
        column, own = values[feature], edges[feature]
        below[:] = 0
        for e in range(0, len(own), 8):
            e0, e1, e2, e3 = own[e], own[e + 1], own[e + 2], own[e + 3]
            e4, e5, e6, e7 = own[e + 4], own[e + 5], own[e + 6], own[e + 7]
            for row in range(len(column)):
                x = column[row]
                below[row] += (x > e0) + (x > e1) + (x > e2) + (x > e3) + (x > e4) + (x > e5) + (x > e6) + (x > e7)
        for position in range(len(order)):
            bins[feature, position] = below[order[position]]
