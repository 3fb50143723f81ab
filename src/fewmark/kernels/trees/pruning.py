"""C4.5's pruning as in Weka's J48: confidence 0.25, with subtree raising."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import bare_part, kernel
from fewmark.kernels.trees.growth import divide
from fewmark.kernels.trees.records import LEAF, Binned, Scratch

_CONFIDENCE = 0.25
_Z = 0.6744897501960817  # the normal quantile of that confidence
_TOLERANCE = 0.1


@bare_part
def charged_errors(weight: float, errors: float) -> float:
    """The upper confidence limit of a leaf's errors. `errors` is 0, or 1 or more."""
    if errors < 0.5:
        return weight * (1 - _CONFIDENCE ** (1 / weight))
    if errors + 0.5 >= weight:
        return weight
    rate, spread = (errors + 0.5) / weight, _Z * _Z / weight
    bound = rate + spread / 2 + _Z * np.sqrt((rate * (1 - rate) + spread / 4) / weight)
    return weight * bound / (1 + spread)


@bare_part
def leaf_of(data: Binned, work: Scratch, number: int, row: int) -> int:
    """The leaf that a row reaches from a node."""
    while work.nodes[number].feature != LEAF:
        node = work.nodes[number]
        number = node.child + (2 * data.bins[node.feature, row] >= node.low + node.high)
    return number


@bare_part
def majority(data: Binned, work: Scratch, number: int) -> tuple[int, float, float]:
    """A node's heaviest class (the first, if tied), that class's weight, and the node's."""
    rows, totals = work.rows[work.nodes[number].start : work.nodes[number].end], work.class_totals
    for position in range(len(rows)):
        totals[data.labels[rows[position]]] = 0
    best, heaviest, weight = 0, 0.0, 0.0
    for position in range(len(rows)):
        label = data.labels[rows[position]]
        totals[label] += work.weights[rows[position]]
        weight += work.weights[rows[position]]
        if totals[label] > heaviest or (totals[label] == heaviest and label < best):
            best, heaviest = label, totals[label]
    return best, heaviest, weight


@bare_part
def _collapse(data: Binned, work: Scratch, n_nodes: int) -> None:
    """Remove the subtrees that do not lower the training errors."""
    for number in range(n_nodes - 1, -1, -1):
        node = work.nodes[number]
        _, heaviest, weight = majority(data, work, number)
        node.errors = weight - heaviest
        if node.feature != LEAF:
            below = work.nodes[node.child].errors + work.nodes[node.child + 1].errors
            if below >= node.errors - 1e-3:
                node.feature = LEAF
            else:
                node.errors = below


@bare_part
def _branch_errors(data: Binned, work: Scratch, rows: Indices, branch: int, table: Floats) -> float:
    """The errors charged to a branch if it took these rows.

    `table` is nodes × (classes, the heaviest class's weight, the total), zero before and after.
    """
    leaves, charged = work.spare_rows, 0.0
    for position in range(len(rows)):
        row = rows[position]
        leaves[position] = leaf_of(data, work, branch, row)
        own, label = table[leaves[position]], data.labels[row]
        own[label] += work.weights[row]
        own[-2], own[-1] = max(own[-2], own[label]), own[-1] + work.weights[row]
    for position in range(len(rows)):
        own = table[leaves[position]]
        if own[-1]:
            charged += charged_errors(own[-1], own[-1] - own[-2])
        own[data.labels[rows[position]]] = own[-2] = own[-1] = 0
    return charged


@bare_part
def _settle(data: Binned, work: Scratch, number: int, table: Floats) -> bool:
    """Keep a node whose children are settled, make it a leaf, or raise its larger branch (True)."""
    node = work.nodes[number]
    _, heaviest, weight = majority(data, work, number)
    node.weight, node.errors = weight, charged_errors(weight, weight - heaviest)
    if node.feature == LEAF:
        return False
    left, right = work.nodes[node.child], work.nodes[node.child + 1]
    larger = node.child + (right.weight > left.weight)
    as_branch = _branch_errors(data, work, work.rows[node.start : node.end], larger, table)
    as_tree = left.errors + right.errors
    if node.errors <= min(as_tree, as_branch) + _TOLERANCE:
        node.feature = LEAF
    elif as_branch <= as_tree + _TOLERANCE:
        start, end = node.start, node.end
        work.nodes[number] = work.nodes[larger]
        node.start, node.end = start, end
        return True
    else:
        node.errors = as_tree
    return False


@kernel
def _renumber(work: Scratch, n_nodes: int) -> int:
    """Drop the nodes that were cut off, and number the rest level by level."""
    old, number, n_kept = work.nodes[:n_nodes].copy(), 0, 1
    while number < n_kept:
        node = work.nodes[number]
        if node.feature != LEAF:
            work.nodes[n_kept], work.nodes[n_kept + 1] = old[node.child], old[node.child + 1]
            node.child = n_kept
            n_kept += 2
        else:
            node.gain = 0
        number += 1
    return n_kept


@kernel
def prune(data: Binned, work: Scratch, n_nodes: int) -> int:
    """Prune the tree in `work` from the leaves up. Returns its new number of nodes."""
    _collapse(data, work, n_nodes)
    table = np.zeros((n_nodes, data.n_classes + 2))
    # A node goes on the stack to be entered, then as ~number to be settled.
    stack, height = np.zeros(n_nodes + 1, np.intp), 1
    while height:
        height -= 1
        number = stack[height]
        if number >= 0:
            node = work.nodes[number]
            stack[height], height = ~number, height + 1
            if node.feature != LEAF:
                divide(data.bins, work, number, (node.low + node.high - 1) // 2)
                stack[height], stack[height + 1], height = node.child + 1, node.child, height + 2
        elif _settle(data, work, ~number, table):
            stack[height], height = ~number, height + 1
    return _renumber(work, n_nodes)
