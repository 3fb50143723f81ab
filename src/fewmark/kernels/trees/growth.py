"""Growing trees, and writing them out in the data's units."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.jit import bare_kernel, bare_part, inner_part
from fewmark.kernels.trees.draws import below
from fewmark.kernels.trees.records import LEAF, MAX_BINS, Binned, Growth, Scratch, Trees
from fewmark.kernels.trees.splits import NONE, best_split, tally


@bare_part
def divide(bins: Array, work: Scratch, number: int, cut: int) -> tuple[int, int]:
    """Give a node's children their rows, in order. Returns the highest bin on the left and the lowest on the right."""
    node = work.nodes[number]
    column, rows = bins[node.feature], work.rows[node.start : node.end]
    n_left, n_right, low, high = np.uint64(0), np.uint64(0), 0, MAX_BINS
    for position in range(len(rows)):
        row = rows[position]
        code = int(column[row])
        right = int(code > cut)
        rows[n_left] = work.spare_rows[n_right] = row
        n_left, n_right = n_left + np.uint64(1 - right), n_right + np.uint64(right)
        low, high = max(low, code * (1 - right)), min(high, code + MAX_BINS * (1 - right))
    for position in range(n_right):
        rows[n_left + np.uint64(position)] = work.spare_rows[position]
    first, second = work.nodes[node.child], work.nodes[node.child + 1]
    first.start, second.end = node.start, node.end
    first.end = second.start = node.start + np.intp(n_left)
    first.depth = second.depth = node.depth + 1
    return low, high


@bare_part
def plant(work: Scratch, n_rows: int) -> int:
    """Begin a tree on the first `n_rows` of `work.rows`. Returns its number of nodes."""
    root = work.nodes[0]
    root.start, root.end, root.depth = 0, n_rows, 0
    return 1


@inner_part
def open_node(data: Binned, growth: Growth, work: Scratch, number: int) -> tuple[int, float]:
    """Tally a node as a leaf. Returns its number of classes, or 0 if it must stay a leaf, and its weight."""
    node = work.nodes[number]
    present, weight = tally(data, work, np.intp(node.start), np.intp(node.end))
    node.feature, node.weight, node.gain = LEAF, weight, 0
    may_split = present > 1 and node.depth < growth.max_depth and weight >= 2 * growth.min_leaf
    return present if may_split else 0, weight


@inner_part
def split_node(data: Binned, work: Scratch, number: int, n_nodes: int, slot: int, gain: float, ratio: float) -> int:
    """Split a node at the cut that was noted for `slot`. Returns the new number of nodes."""
    node = work.nodes[number]
    node.feature, node.child, node.gain, node.ratio = work.pool[slot], n_nodes, gain, ratio
    node.low, node.high = divide(data.bins, work, number, np.intp(work.cuts[slot]))
    return n_nodes + 2


@bare_kernel
def grow(data: Binned, growth: Growth, work: Scratch, n_rows: int) -> int:
    """Grow `work.nodes` level by level on the first `n_rows` of `work.rows`. Returns the number of nodes."""
    number, n_nodes = np.intp(0), plant(work, n_rows)
    while number < n_nodes:
        present, weight = open_node(data, growth, work, number)
        if present:
            start, end = np.intp(work.nodes[number].start), np.intp(work.nodes[number].end)
            slot, gain, ratio = best_split(data, growth, work, start, end, present, weight)
            if slot != NONE:
                n_nodes = split_node(data, work, number, n_nodes, slot, gain, ratio)
        number += 1
    return n_nodes


@bare_part
def _draw_rows(data: Binned, work: Scratch, by_class: Floats, bootstrap: bool) -> int:
    """Weigh the rows, and list those in use. `by_class` is each class's number of draws, or else its weight."""
    n_rows, start, n_used = len(data.labels), 0, 0
    for row in range(n_rows):
        label = data.labels[row]
        work.weights[row] = 0 if bootstrap else by_class[label]
        if bootstrap and (row + 1 == n_rows or data.labels[row + 1] != label):
            for _ in range(int(by_class[label])):
                work.weights[start + below(work.state, row + 1 - start)] += 1
            start = row + 1
    for row in range(n_rows):
        work.rows[n_used] = row
        n_used += work.weights[row] > 0
    return n_used


@bare_kernel
def grow_seeded(
    data: Binned, growth: Growth, work: Scratch, features: Indices, by_class: Floats, bootstrap: bool, seed: int
) -> int:
    """One tree, which owes nothing to those grown before it in `work`. `data.labels` must be sorted."""
    work.state[0] = seed
    for slot in range(len(features)):
        work.pool[slot] = features[slot]
    return grow(data, growth, work, _draw_rows(data, work, by_class, bootstrap))


@bare_part
def _write_leaf(data: Binned, work: Scratch, rows: Indices, out: Trees, first: int) -> int:
    """Write the classes of a leaf's rows and their weights from entry `first`; returns how many."""
    places, count = work.class_ends, 0
    for position in range(len(rows)):
        label = data.labels[rows[position]]
        # A place left over from another leaf is out of range, or holds another class.
        if places[label] >= count or out.classes[first + places[label]] != label:
            places[label], out.classes[first + count], out.weights[first + count] = count, label, 0
            count += 1
        out.weights[first + places[label]] += work.weights[rows[position]]
    return count


@bare_kernel
def write_tree(
    data: Binned, work: Scratch, n_nodes: int, edges: Floats, out: Trees, gains: Floats, root: int, n_entries: int
) -> int:
    """Add the tree in `work` to `out`, with each node's share of its gain. Returns the new number of entries.

    A threshold lies midway across the bins that hold none of its node's rows, or is 0 without `edges`.
    """
    total = 0.0
    for number in range(n_nodes):
        total += work.nodes[number].gain
    for number in range(n_nodes):
        node, place = work.nodes[number], root + number
        out.threshold[place], gains[place] = 0, node.gain / total if total > 0 else 0
        if node.feature == LEAF:
            count = _write_leaf(data, work, work.rows[node.start : node.end], out, n_entries)
            out.feature[place], out.child[place] = -count, n_entries
            n_entries += count
        else:
            out.feature[place], out.child[place] = node.feature, root + node.child
            if len(edges):
                own = edges[node.feature]
                out.threshold[place] = (np.float64(own[node.low]) + own[node.high - 1]) / 2
    return n_entries


@bare_kernel
def grow_forest(
    data: Binned,
    growth: Growth,
    work: Scratch,
    features: Indices,
    by_class: Floats,
    bootstrap: bool,
    seeds: Array,
    edges: Floats,
    out: Trees,
    gains: Floats,
) -> tuple[int, int]:
    """A tree for each seed and row of `by_class`. Returns the numbers of nodes and of leaf entries written."""
    n_written, n_entries = np.intp(0), np.intp(0)
    for tree in range(len(seeds)):
        n_nodes = grow_seeded(data, growth, work, features, by_class[tree], bootstrap, seeds[tree])
        n_entries = write_tree(data, work, n_nodes, edges, out, gains, n_written, n_entries)
        out.roots[tree] = n_written
        n_written += n_nodes
    return int(n_written), int(n_entries)
