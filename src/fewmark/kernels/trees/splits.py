"""The best split of one node.

A node's rows are grouped by class. For each row, its weight is added to the thresholds that send it left; at
the end of a class, that class's part of the impurity is added to running totals. So nothing is sorted, there
is no class × bin table, and a class that is absent from the node costs nothing.
"""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import bare_part
from fewmark.kernels.trees.draws import draw_into
from fewmark.kernels.trees.lanes import GROUP, WIDTH, look_up, only_where, peaks, prefetch, x_log2_x, zeros
from fewmark.kernels.trees.records import CACHE_LINE, MAX_BINS, Binned, Growth, Scratch

NONE = -1
_CACHED_BYTES = 1 << 22  # bins up to this size stay near the processor, and need no prefetching
_AHEAD = 2 * GROUP


@bare_part
def tally(data: Binned, work: Scratch, start: int, end: int) -> tuple[int, float]:
    """Lay out a node's weights and classes in `work`. Returns how many classes it has, and its weight."""
    rows, present, total = work.rows[start:end], 0, np.float32(0)
    label = data.labels[rows[0]]
    for position in range(len(rows)):
        row = rows[position]
        if data.labels[row] != label:
            present, total, label = present + 1, np.float32(0), data.labels[row]
        work.node_weights[position] = work.weights[row]
        # Summed in the lanes' order and precision, so that a class that all goes left leaves exactly nothing.
        total += work.weights[row]
        work.class_ends[present], work.class_totals[present] = position + 1, total
    total = np.float32(0)
    for group in range(present + 1):
        total += work.class_totals[group]
    return present + 1, total  # type: ignore[return-value]


@bare_part
def _score_group(
    data: Binned, work: Scratch, rows: Indices, present: int, weight: float, least: float, gain_ratio: bool, slot: int
) -> None:
    """Note the best cut of the three features from `slot` in the pool.

    A score is, up to a constant of the node, its weight times the fall in Gini impurity or in entropy.
    """
    stride = data.bins.shape[1]
    starts = (work.pool[slot] * stride, work.pool[slot + 1] * stride, work.pool[slot + 2] * stride)
    for first in range(0, data.n_bins, WIDTH):
        goes_left = data.goes_left[MAX_BINS - first :]
        left, left_terms, right_terms, position = zeros(), zeros(), zeros(), np.uint64(0)
        for group in range(present):
            own_left = zeros()
            while True:
                own_left = own_left + work.node_weights[position] * look_up(
                    goes_left, data.bins, starts, rows[position]
                )
                position += np.uint64(1)
                if position == work.class_ends[group]:
                    break
            own_right = work.class_totals[group] - own_left
            left = left + own_left
            if not gain_ratio:
                left_terms, right_terms = left_terms + own_left * own_left, right_terms + own_right * own_right
            elif work.class_totals[group] > 1:
                left_terms = left_terms + (x_log2_x(own_left) + x_log2_x(own_right))
        right = weight - left
        if gain_ratio:
            score = left_terms - (x_log2_x(left) + x_log2_x(right))
        else:
            score = left_terms / left + right_terms / right
        tops, lanes, lefts = peaks(only_where(only_where(score, left, least), right, least), left)
        for member in range(GROUP):
            if first == 0 or tops[member] > work.scores[slot + member]:
                work.scores[slot + member], work.cuts[slot + member] = tops[member], first + lanes[member]
                work.left_weights[slot + member] = lefts[member]


@bare_part
def _gini_limits(totals: Floats) -> tuple[float, float]:
    """The score of no split, and the highest possible: that of the heaviest class against the rest."""
    weight, squares, heaviest = 0.0, 0.0, 0.0
    for group in range(len(totals)):
        total = np.float64(totals[group])
        weight, squares, heaviest = weight + total, squares + total * total, max(heaviest, total)
    return squares / weight, heaviest + (squares - heaviest * heaviest) / (weight - heaviest)


@bare_part
def _search(
    data: Binned, growth: Growth, work: Scratch, rows: Indices, present: int, weight: float, least: float, enough: float
) -> tuple[int, int]:
    """Score `max_features` features, more if none of them can split the node, or fewer if one scores `enough`.

    Returns the slot of the first with the highest score, and how many were scored.
    """
    n_offered, n_lines = len(work.pool) - GROUP, 0
    if n_offered * data.bins.shape[1] > _CACHED_BYTES:
        for position in range(len(rows)):
            work.lines[n_lines] = rows[position] // CACHE_LINE * CACHE_LINE
            n_lines += n_lines == 0 or work.lines[n_lines] != work.lines[n_lines - 1]
    best, top, drawn = NONE, np.float32(-np.inf), 0
    for slot in range(0, n_offered, GROUP):
        wanted = min(n_offered, max(slot + GROUP, min(slot + GROUP + _AHEAD, growth.max_features)))
        if growth.shuffle:
            draw_into(work.pool, drawn, wanted, n_offered, work.state)
        for coming in range(drawn, wanted):
            for line in range(n_lines):
                prefetch(data.bins, work.pool[coming] * data.bins.shape[1] + work.lines[line])
        drawn = wanted
        _score_group(data, work, rows, present, weight, least, growth.gain_ratio, slot)
        for scored in range(slot, min(slot + GROUP, n_offered)):
            if work.scores[scored] > top:
                best, top = scored, work.scores[scored]
            if top >= enough or (best != NONE and scored + 1 >= growth.max_features):
                return best, scored + 1
    return best, n_offered


@bare_part
def _widest_of_best(data: Binned, work: Scratch, rows: Indices, best: int, n_scored: int) -> int:
    """Of the slots that score as high as `best`, the first with the most bins between its two sides."""
    top, widest = work.scores[best], 0
    for slot in range(best, n_scored):
        if work.scores[slot] == top:
            column, cut, low, high = data.bins[work.pool[slot]], work.cuts[slot], 0, MAX_BINS
            for position in range(len(rows)):
                code = int(column[rows[position]])
                low, high = max(low, code if code <= cut else 0), min(high, code if code > cut else MAX_BINS)
            if high - low > widest:
                best, widest = slot, high - low
    return best


@bare_part
def _x_log2_x(x: float) -> float:
    return x * np.log2(x)


@bare_part
def _best_ratio(
    data: Binned, work: Scratch, n_scored: int, n_cuts: float, present: int, weight: float
) -> tuple[int, float, float]:
    """C4.5's choice: of the features with at least the mean gain, the highest gain ratio.

    A gain is first charged log2(number of cuts) bits. Returns the slot, its gain times weight, and its ratio.
    """
    whole = entropy = _x_log2_x(np.float64(weight))
    for group in range(present):
        entropy -= _x_log2_x(np.float64(work.class_totals[group]))
    total, count, full_charge = 0.0, 0, np.log2(n_cuts)
    for slot in range(n_scored):
        n_gaps = data.n_gaps[work.pool[slot]]
        work.scores[slot] += entropy - (np.log2(np.float64(n_gaps)) if 0 < n_gaps < n_cuts else full_charge)
        if work.scores[slot] > 1e-6 * weight:
            total, count = total + work.scores[slot], count + 1
    best, gain, ratio = NONE, 0.0, 0.0
    needed = max(total / max(count, 1) - 1e-3 * weight, 1e-6 * weight)
    for slot in range(n_scored):
        if work.scores[slot] > needed:
            left = np.float64(work.left_weights[slot])
            own = work.scores[slot] / (whole - _x_log2_x(left) - _x_log2_x(weight - left))
            if own > ratio + 1e-6:
                best, gain, ratio = slot, work.scores[slot], own
    return best, gain, ratio


@bare_part
def best_split(
    data: Binned, growth: Growth, work: Scratch, start: int, end: int, present: int, weight: float
) -> tuple[int, float, float]:
    """For a tallied node: the pool slot of the best feature or NONE, its gain times weight, and its gain ratio."""
    least, unsplit, enough = growth.min_leaf, 0.0, np.inf
    if growth.gain_ratio:
        least = max(least, min(0.1 * weight / data.n_classes, 25.0))
    else:
        unsplit, highest = _gini_limits(work.class_totals[:present])
        enough = highest * (1 - 1e-6) if growth.shuffle else np.inf
    # The margin is for rounding in sums of weights that are not whole.
    margin = np.float32(max(0.5, least - 1e-6 * weight) if least > 1 else 0.5)
    best, n_scored = _search(data, growth, work, work.rows[start:end], present, weight, margin, enough)
    if best == NONE:
        return NONE, 0.0, 0.0
    if growth.gain_ratio:
        n_cuts = max(1.0, end - start - 2 * np.ceil(margin) + 1)
        return _best_ratio(data, work, n_scored, n_cuts, present, weight)
    if not growth.shuffle:
        best = _widest_of_best(data, work, work.rows[start:end], best, n_scored)
    return best, max(0.0, work.scores[best] - unsplit), 0.0
