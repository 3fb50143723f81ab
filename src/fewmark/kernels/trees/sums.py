"""The sums from which the cuts of a node are scored, for 32 thresholds of three features at a time.

A node's rows are grouped by class. For each row, its weight is added to the thresholds that send it left; at
the end of a class, that class's part of the impurity is added to running totals. So nothing is sorted, and a class
that is absent from the node costs nothing. Small whole weights are counted in bytes, and any others are weighed.
"""

from typing import Any

import numpy as np

from fewmark.arrays import Indices
from fewmark.kernels.jit import inner_part
from fewmark.kernels.trees.counts import (
    BATCH,
    MOST_IN_CLASS,
    MOST_IN_ROW,
    MOST_SQUARES,
    count_class,
    starts_of_batch,
    sums_of_counts,
)
from fewmark.kernels.trees.lanes import look_up, prefetch, x_log2_x, zeros
from fewmark.kernels.trees.records import MAX_BINS, Binned, Scratch
from fewmark.kernels.trees.vectors import WIDTH

#: The weight that goes left, and the classes' terms of impurity on the left and on the right.
Sums = tuple[Any, Any, Any]


@inner_part
def weighed_sums(
    data: Binned, work: Scratch, rows: Indices, present: int, entropy: bool, slot: int, first: int
) -> Sums:
    """Those of the features from `slot`, at thresholds from `first`. The terms of `entropy` all go to the left."""
    stride, goes_left = data.bins.shape[1], data.goes_left[MAX_BINS - first :]
    starts = (work.pool[slot] * stride, work.pool[slot + 1] * stride, work.pool[slot + 2] * stride)
    left, left_terms, right_terms, position = zeros(), zeros(), zeros(), np.uint64(0)
    for group in range(present):
        own_left = zeros()
        while True:
            own_left = own_left + work.node_weights[position] * look_up(goes_left, data.bins, starts, rows[position])
            position += np.uint64(1)
            if position == work.class_ends[group]:
                break
        own_right = work.class_totals[group] - own_left
        left = left + own_left
        if not entropy:
            left_terms, right_terms = left_terms + own_left * own_left, right_terms + own_right * own_right
        elif work.class_totals[group] > 1:
            left_terms = left_terms + (x_log2_x(own_left) + x_log2_x(own_right))
    return left, left_terms, right_terms


@inner_part
def lay_out_counts(data: Binned, work: Scratch, n_rows: int, present: int) -> tuple[int, float]:
    """Prepare a tallied node for counting.

    Returns the number of its runs of classes, which is 0 if it cannot be counted, and the sum of their squared counts.
    """
    for position in range(n_rows):
        count = int(work.node_weights[position])
        if count != work.node_weights[position] or count > MOST_IN_ROW:
            return 0, np.float32(0)  # type: ignore[return-value]
        work.offsets[position] = count * data.steps.shape[1]
    n_runs, room, squares = 0, 0, 0
    for group in range(present):
        count = int(work.class_totals[group])
        if count > MOST_IN_CLASS:
            return 0, np.float32(0)  # type: ignore[return-value]
        if count * count > room:
            n_runs, room = n_runs + 1, MOST_SQUARES
        work.class_counts[group], work.run_ends[n_runs - 1] = count, group + 1
        room, squares = room - count * count, squares + count * count
    return n_runs, np.float32(squares)  # type: ignore[return-value]


@inner_part
def fetch_batch(data: Binned, work: Scratch, slot: int, lines: Indices) -> None:
    """Ask memory for these cache `lines` of the batch of features from `slot`."""
    for line in lines:
        for start in starts_of_batch(work.pool, slot, data.bins.shape[1]):
            prefetch(data.bins, start + line)


@inner_part
def count_batch(data: Binned, work: Scratch, rows: Indices, present: int, slot: int, next_lines: Indices) -> None:
    """Count how much of each class goes left, for the batch of features from `slot`.

    The `next_lines` of the next batch are fetched a few at a time, since memory takes only so many requests at once.
    """
    starts = starts_of_batch(work.pool, slot, data.bins.shape[1])
    for first in range(0, data.n_bins, WIDTH):
        table, steps, start = work.counts[first // WIDTH], data.steps[0, (MAX_BINS - first) * WIDTH :], np.uint32(0)
        for group in range(present):
            end = work.class_ends[group]
            if first == 0 and group < len(next_lines):
                fetch_batch(data, work, slot + BATCH, next_lines[group : group + 1])
            count_class(table, group, steps, work.offsets[start:end], data.bins, starts, rows[start:end])
            start = end
    fetch_batch(data, work, slot + BATCH, next_lines[present:])


@inner_part
def counted_sums(work: Scratch, n_runs: int, squares: float, member: int, first: int) -> Sums:
    """Those of Gini impurity, for the features from `member` of the counted batch, at thresholds from `first`."""
    table, ends = work.counts[first // WIDTH], work.run_ends
    left, left_terms, products = sums_of_counts(table, member, work.class_counts, 0, ends[0])
    for run in range(1, n_runs):
        more = sums_of_counts(table, member, work.class_counts, ends[run - 1], ends[run])
        left, left_terms, products = left + more[0], left_terms + more[1], products + more[2]
    return left, left_terms, (squares - products) + (left_terms - products)
