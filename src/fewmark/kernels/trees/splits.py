"""The best split of one node."""

from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import bare_part, inner_part
from fewmark.kernels.trees.counts import BATCH
from fewmark.kernels.trees.draws import draw_into
from fewmark.kernels.trees.lanes import GROUP, any_reaches, only_where, peaks, x_log2_x
from fewmark.kernels.trees.records import CACHE_LINE, MAX_BINS, Binned, Growth, Scratch
from fewmark.kernels.trees.sums import count_batch, counted_sums, fetch_batch, lay_out_counts, weighed_sums
from fewmark.kernels.trees.vectors import WIDTH

NONE = -1
_CACHED_BYTES = 1 << 22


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


@inner_part
def _note_cuts(work: Scratch, slot: int, first: int, score: Any, left: Any, bar: float) -> None:
    """Note the best cut so far of each of the three features from `slot`, unless none of them reaches `bar`."""
    for member in range(GROUP if first == 0 else 0):
        work.scores[slot + member] = -np.inf
    if any_reaches(score, bar):
        tops, lanes, lefts = peaks(score, left)
        for member in range(GROUP):
            if tops[member] > work.scores[slot + member]:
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


@inner_part
def _list_lines(data: Binned, work: Scratch, rows: Indices) -> int:
    """List the cache lines of a feature that hold these rows, if the bins are too many to stay in the cache."""
    n_lines = 0
    if len(work.pool) * data.bins.shape[1] > _CACHED_BYTES:
        for position in range(len(rows)):
            work.lines[n_lines] = rows[position] // CACHE_LINE * CACHE_LINE
            n_lines += n_lines == 0 or work.lines[n_lines] != work.lines[n_lines - 1]
    return n_lines


@inner_part
def _draw_ahead(growth: Growth, work: Scratch, slot: int, drawn: int) -> int:
    """See that the batch from `slot` is drawn, and the next if it will be tried. Returns how many are `drawn` then."""
    wanted = max(slot + BATCH, min(slot + 2 * BATCH, growth.max_features))
    if not growth.shuffle or wanted <= drawn:
        return drawn
    wanted = max(wanted, min(2 * wanted, growth.max_features))  # in growing lots, whose waits for memory overlap
    draw_into(work.pool, drawn, wanted, len(work.pool) - BATCH, work.state)
    return wanted


@bare_part
def _search(
    data: Binned, growth: Growth, work: Scratch, rows: Indices, present: int, weight: float, least: float, enough: float
) -> tuple[int, int]:
    """Score `max_features` features, more if none of them can split the node, or fewer if one scores `enough`.

    A score is, up to a constant of the node, its weight times the fall in Gini impurity or in entropy. Returns the slot
    of the first with the highest score, and how many were scored.
    """
    n_offered, lines = len(work.pool) - BATCH, work.lines[: _list_lines(data, work, rows)]
    n_runs, squares = (0, np.float32(0)) if growth.gain_ratio else lay_out_counts(data, work, len(rows), present)
    best, top, bar, drawn = NONE, np.float32(-np.inf), np.float32(-np.inf), 0
    for slot in range(0, n_offered, GROUP):
        member = slot % BATCH
        if member == 0:
            drawn = _draw_ahead(growth, work, slot, drawn)
            next_lines = lines if slot + BATCH < min(n_offered, growth.max_features) else lines[:0]
            if n_runs:
                count_batch(data, work, rows, present, slot, next_lines)
            else:
                fetch_batch(data, work, slot + BATCH, next_lines)
        if not growth.gain_ratio:  # C4.5 needs every feature's score; Gini only those that lead, or tie if unshuffled
            bar = np.nextafter(top, np.float32(np.inf)) if growth.shuffle else top
        for first in range(0, data.n_bins, WIDTH):
            if n_runs:
                left, left_terms, right_terms = counted_sums(work, n_runs, squares, member, first)
            else:
                left, left_terms, right_terms = weighed_sums(data, work, rows, present, growth.gain_ratio, slot, first)
            right = weight - left
            if growth.gain_ratio:
                score = left_terms - (x_log2_x(left) + x_log2_x(right))
            else:
                score = left_terms / left + right_terms / right
            _note_cuts(work, slot, first, only_where(only_where(score, left, least), right, least), left, bar)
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
def best_ratio(
    data: Binned, work: Scratch, n_scored: int, n_rows: int, least: float, present: int, weight: float
) -> tuple[int, float, float]:
    """C4.5's choice: of the features with at least the mean gain, the highest gain ratio.

    A gain is first charged log2(number of cuts) bits. Returns the slot, its gain times weight, and its ratio.
    """
    n_cuts = max(1.0, n_rows - 2 * np.ceil(least) + 1)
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
def least_weight(data: Binned, growth: Growth, weight: float) -> float:
    """What each side of a split needs in a node of this `weight`, less a margin for rounding in sums of weights."""
    least = max(growth.min_leaf, min(0.1 * weight / data.n_classes, 25.0) if growth.gain_ratio else 0.0)
    return np.float32(max(0.5, least - 1e-6 * weight) if least > 1 else 0.5)  # type: ignore[return-value]


@bare_part
def best_split(
    data: Binned, growth: Growth, work: Scratch, start: int, end: int, present: int, weight: float
) -> tuple[int, float, float]:
    """For a tallied node: the pool slot of the best feature or NONE, its gain times weight, and its gain ratio."""
    least, unsplit, enough = least_weight(data, growth, weight), 0.0, np.inf
    if not growth.gain_ratio:
        unsplit, highest = _gini_limits(work.class_totals[:present])
        enough = highest * (1 - 1e-6) if growth.shuffle else np.inf
    best, n_scored = _search(data, growth, work, work.rows[start:end], present, weight, least, enough)
    if best == NONE:
        return NONE, 0.0, 0.0
    if growth.gain_ratio:
        return best_ratio(data, work, n_scored, end - start, least, present, weight)
    if not growth.shuffle:
        best = _widest_of_best(data, work, work.rows[start:end], best, n_scored)
    return best, max(0.0, work.scores[best] - unsplit), 0.0
