"""Growing C4.5 trees whose nodes all try the same features, on rows of equal weight.

Each feature's rows are then sorted once, and a split hands them on in order. A node costs a few steps for each row,
however many classes and bins there are, where scoring thresholds side by side would take two logarithms for each.
"""

from typing import NamedTuple

import numpy as np

from fewmark.arrays import Array, Indices
from fewmark.kernels.jit import bare_kernel, bare_part, inner_part
from fewmark.kernels.trees.draws import draw_into
from fewmark.kernels.trees.growth import open_node, plant, split_node
from fewmark.kernels.trees.records import Binned, Growth, Scratch
from fewmark.kernels.trees.splits import NONE, best_ratio, least_weight

# An entry of a list has its row in the upper half, then its bin, then its class.
_ROW, _BIN, _FIELD = np.uint64(32), np.uint64(16), np.uint64(0xFFFF)
_LARGEST_TERM = 2.0**58
_BARRED = -(1 << 61)  # about the score of a cut that is not allowed


class SortedRows(NamedTuple):
    """One thread's working memory.

    Entropies are scaled to whole numbers, so that equal ones tie. Their low bits are left free to carry a position.
    """

    entries: Array  # features × the tree's rows: node by node, and by bin within a node
    spare: Array
    order: Indices  # the features, in the order in which a node tries them
    goes_right: Array  # by row
    cursors: Indices  # by class, or by bin
    x_log2_x: Array  # by count
    changes: Array  # of the classes' terms, as each class's rows go left one by one
    side_terms: Array  # by the number of rows on the left
    scale: float
    low_bits: int

    @classmethod
    def sized(cls, data: Binned, n_features: int, n_rows: int) -> "SortedRows":
        counts, n_low_bits = np.arange(n_rows + 1), n_rows.bit_length()
        terms = counts * np.log2(np.maximum(counts, 1))
        scale = float(_LARGEST_TERM / (1 + terms[-1]))
        return cls(
            entries=np.empty((n_features, n_rows), np.uint64),
            spare=np.empty(n_rows, np.uint64),
            order=np.empty(n_features, np.uint32),
            goes_right=np.empty(len(data.labels), np.uint8),
            cursors=np.empty(max(data.n_classes, data.n_bins + 1), np.uint32),
            x_log2_x=(terms * scale).astype(np.int64) >> n_low_bits << n_low_bits,
            changes=np.empty(n_rows, np.int64),
            side_terms=np.empty(n_rows, np.int64),
            scale=scale,
            low_bits=(1 << n_low_bits) - 1,
        )


@bare_part
def _sort_rows(data: Binned, lists: SortedRows, features: Indices, rows: Indices) -> None:
    places, unsorted = lists.cursors, lists.spare
    for position in range(len(rows)):
        unsorted[position] = np.uint64(rows[position]) << _ROW | np.uint64(data.labels[rows[position]])
    for number in range(len(features)):
        column, entries = data.bins[features[number]], lists.entries[number]
        lists.order[number] = number
        for code in range(data.n_bins + 1):
            places[code] = 0
        for position in range(len(rows)):
            places[np.uint64(column[rows[position]] + 1)] += 1
        for code in range(data.n_bins):
            places[code + 1] += places[code]
        for position in range(len(rows)):
            code = column[rows[position]]
            place = places[code]
            entries[place], places[code] = unsorted[position] | np.uint64(code) << _BIN, place + 1


@bare_part
def _hand_down(work: Scratch, lists: SortedRows, number: int) -> None:
    """Divide the lists of a node between its children."""
    node, goes_right = work.nodes[number], lists.goes_right
    start, middle, end = np.uint64(node.start), np.uint64(work.nodes[node.child].end), np.uint64(node.end)
    for position in range(start, end):
        goes_right[work.rows[position]] = position >= middle
    for feature in range(len(lists.order)):
        entries, n_right = lists.entries[np.uint64(feature), start:end], np.uint64(0)
        for position in range(end - start):
            entry = entries[position]
            entries[position - n_right] = lists.spare[n_right] = entry  # a branch here could not be predicted
            n_right += np.uint64(goes_right[entry >> _ROW])
        for position in range(end - middle):
            entries[middle - start + position] = lists.spare[position]


@inner_part
def _tabulate(work: Scratch, lists: SortedRows, n_rows: int, present: int) -> int:
    """Fill `changes` and `side_terms` for a tallied node. Returns its classes' terms with every row on the right."""
    terms, total, start = lists.x_log2_x, 0, 0
    for group in range(present):
        size = int(np.intp(work.class_ends[group])) - start
        for n_left in range(size):
            n_right = size - n_left
            lists.changes[start + n_left] = terms[n_left + 1] - terms[n_left] + terms[n_right - 1] - terms[n_right]
        total, start = total + terms[size], start + size
    for n_left in range(n_rows):
        lists.side_terms[n_left] = terms[n_left] + terms[n_rows - n_left] + n_left
    return total


@inner_part
def _best_cut(lists: SortedRows, entries: Array, least: int, class_terms: int) -> int:
    """The highest score of a cut that leaves `least` rows on each side, less the number on its left."""
    cursors, best, last_bin = lists.cursors, _BARRED, np.uint16(0)
    for position in range(len(entries) - least + 1):
        label, own_bin = entries[position] & _FIELD, np.uint16(entries[position] >> _BIN)
        score = class_terms - lists.side_terms[position]
        best = max(best, score if own_bin != last_bin else _BARRED)
        class_terms += lists.changes[cursors[label]]
        cursors[label] += 1
        last_bin = own_bin
    return best


@bare_part
def _score_features(data: Binned, work: Scratch, lists: SortedRows, number: int, present: int, least: int) -> None:
    """Note each feature's best cut of a tallied node in `work`."""
    node = work.nodes[number]
    class_terms = _tabulate(work, lists, node.end - node.start, present)
    for n_left in range(least):
        lists.side_terms[n_left] = -_BARRED
    labels = work.spare_rows
    for group in range(present):
        labels[group] = data.labels[work.rows[node.start + work.class_ends[group] - 1]]
    for slot in range(len(lists.order)):
        start = np.uint32(0)
        for group in range(present):
            lists.cursors[labels[group]], start = start, work.class_ends[group]
        entries = lists.entries[lists.order[slot], node.start : node.end]
        best = _best_cut(lists, entries, least, class_terms)
        work.scores[slot] = -np.inf
        if best > _BARRED // 2:
            n_left = -best & lists.low_bits
            work.scores[slot], work.left_weights[slot] = (best + n_left) / lists.scale, n_left
            work.cuts[slot] = entries[n_left - 1] >> _BIN & _FIELD


@bare_kernel
def grow_sorted(data: Binned, growth: Growth, work: Scratch, lists: SortedRows, features: Indices, n_rows: int) -> int:
    """Do as `grow` does by gain ratio, with all the `features`."""
    _sort_rows(data, lists, features, work.rows[:n_rows])
    number, n_nodes = np.intp(0), plant(work, n_rows)
    while number < n_nodes:
        present, weight = open_node(data, growth, work, number)
        least = least_weight(data, growth, weight)
        if present and weight >= 2 * np.ceil(least):
            draw_into(lists.order, 0, len(features), len(features), work.state)
            for slot in range(len(features)):
                work.pool[slot] = features[lists.order[slot]]
            _score_features(data, work, lists, number, present, int(np.ceil(least)))
            slot, gain, ratio = best_ratio(data, work, len(features), int(weight), least, present, weight)
            if slot != NONE:
                n_nodes = split_node(data, work, number, n_nodes, slot, gain, ratio)
                _hand_down(work, lists, number)
        number += 1
    return n_nodes
