"""The trees of Monte Carlo feature selection."""

from typing import NamedTuple

import numpy as np

from fewmark.arrays import Array, Indices
from fewmark.kernels.jit import bare_part, kernel
from fewmark.kernels.trees.draws import draw_into
from fewmark.kernels.trees.pruning import leaf_of, majority, prune
from fewmark.kernels.trees.records import LEAF, Binned, Growth, Scratch
from fewmark.kernels.trees.sorted_growth import SortedRows, grow_sorted

#: A split node: its parent's position among the splits (−1 for a root), and its tree's score on the test rows.
SPLIT = np.dtype(
    [("feature", np.int32), ("parent", np.int32), ("ratio", np.float32), ("rows", np.float32), ("accuracy", np.float32)]
)


class Sampling(NamedTuple):
    """How many rows of each class a tree is trained and tested on."""

    members: Indices  # every row, grouped by class
    starts: Indices  # where each class begins in `members`, and the end of the last
    n_train: Indices
    n_test: Indices


@bare_part
def _draw_rows(sampling: Sampling, members: Indices, work: Scratch) -> int:
    """Bring each class's training rows, then its test rows, to its front in `members`, and list the former."""
    n_rows = 0
    for label in range(len(sampling.n_train)):
        start, n_train = sampling.starts[label], sampling.n_train[label]
        draw_into(members, start, start + n_train + sampling.n_test[label], sampling.starts[label + 1], work.state)
        for position in range(start, start + n_train):
            work.rows[n_rows] = members[position]
            n_rows += 1
    return n_rows


@bare_part
def _mean_recall(
    data: Binned, sampling: Sampling, members: Indices, work: Scratch, n_nodes: int, votes: Indices
) -> float:
    for number in range(n_nodes):
        if work.nodes[number].feature == LEAF:
            votes[number] = majority(data, work, number)[0]
    total, n_classes = 0.0, 0
    for label in range(len(sampling.n_test)):
        start, n_test, n_right = sampling.starts[label] + sampling.n_train[label], sampling.n_test[label], 0
        for position in range(start, start + n_test):
            n_right += votes[leaf_of(data, work, np.intp(0), members[position])] == label
        if n_test:
            total, n_classes = total + n_right / n_test, n_classes + 1
    return total / max(1, n_classes)


@bare_part
def _write_splits(work: Scratch, n_nodes: int, accuracy: float, parents: Indices, splits: Array, count: int) -> int:
    parents[0] = -1
    for number in range(n_nodes):
        node = work.nodes[number]
        if node.feature != LEAF:
            split = splits[count]
            split.feature, split.parent, split.ratio = node.feature, parents[number], node.ratio
            split.rows, split.accuracy = node.weight, accuracy
            parents[node.child] = parents[node.child + 1] = count
            count += 1
    return count


@kernel
def grow_projections(
    data: Binned,
    growth: Growth,
    work: Scratch,
    lists: SortedRows,
    sampling: Sampling,
    projections: Indices,
    seeds: Array,
    n_splits: int,
    splits: Array,
) -> int:
    """`n_splits` pruned trees on each row of `projections`. Fills `splits`, and returns how many it wrote."""
    by_node, count = np.empty(len(work.nodes), np.intp), np.intp(0)
    for number in range(len(projections)):
        work.state[0], members = seeds[number], sampling.members.copy()
        for _ in range(n_splits):
            n_rows = _draw_rows(sampling, members, work)
            n_nodes = prune(data, work, grow_sorted(data, growth, work, lists, projections[number], n_rows))
            accuracy = _mean_recall(data, sampling, members, work, n_nodes, by_node)
            count = _write_splits(work, n_nodes, accuracy, by_node, splits, count)
    return count  # type: ignore[return-value]
