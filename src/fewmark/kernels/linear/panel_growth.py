"""The steps of the joint panel's forward selection."""

from math import log
from typing import NamedTuple

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.jit import kernel, vector_kernel
from fewmark.kernels.linear.pair_errors import (
    ClassPairs,
    distance_after,
    first_order_gains,
    log_error,
    total_errors_after,
)

SHORTLIST = 200
#: A pair whose error is below this share of the hardest pair's is settled, and is left out of the sums.
_SETTLED = log(1e-4)
_LEAST_VARIANCE = np.float32(1e-3)


class Candidates(NamedTuple):
    """What is left of each candidate once the panel is known. One Cholesky row for each pick updates them all.

    Attributes
    ----------
    means : ndarray of shape (n_classes, n_candidates)
        The class means given the panel.
    variances : ndarray of shape (n_candidates,)
        The variances within classes, given the panel.
    is_free : ndarray of shape (n_candidates,)
        Which are not in the panel.
    factor : ndarray of shape (size, n_candidates)
        The rows of the Cholesky factor, filled as far as the panel has grown.
    residuals : ndarray of shape (n_candidates, n_samples)
        Their products are the covariances within classes.
    covariances : ndarray of shape (n_candidates, n_candidates)
        Those products, or no rows where they were not worth working out.
    """

    means: Floats
    variances: Floats
    is_free: Array
    factor: Floats
    residuals: Floats
    covariances: Floats


@vector_kernel
def _add_multiple(target: Floats, weight: float, source: Floats) -> None:
    for place in range(len(target)):
        target[place] += weight * source[place]


@vector_kernel
def add_marker(candidates: Candidates, pairs: ClassPairs, column: int, step: int, allowed_for: int) -> None:
    """Make `column` the marker number `step`.

    That row of the factor must hold the column's covariances, given the first `allowed_for` markers.
    """
    factor, means, variances = candidates.factor, candidates.means, candidates.variances
    row, scale = factor[step], np.float32(1) / np.sqrt(variances[column])
    for earlier in range(allowed_for, step):
        _add_multiple(row, -factor[earlier, column], factor[earlier])
    for pair in range(len(pairs.distances)):
        gap = (means[pairs.first[pair], column] - means[pairs.second[pair], column]) * scale
        pairs.distances[pair] = distance_after(pairs.distances[pair], gap, pairs.noise[pair])
    for place in range(len(row)):
        row[place] *= scale
        remaining = variances[place] - row[place] * row[place]
        variances[place] = remaining if remaining > _LEAST_VARIANCE else _LEAST_VARIANCE
    for label in range(len(means)):
        _add_multiple(means[label], -means[label, column] * scale, row)
    candidates.is_free[column] = False


@kernel
def open_pairs_of(pairs: ClassPairs) -> Indices:
    """Return the `pairs` that are not settled."""
    found, count = np.empty(len(pairs.distances), np.intp), 0
    bar = log_error(pairs.distances.min()) + _SETTLED
    for pair in range(len(found)):
        found[count] = pair
        count += log_error(pairs.distances[pair]) >= bar
    return found[:count]


@kernel
def _count_from(bits: Indices, bar: int) -> int:
    count = np.int32(0)
    for place in range(len(bits)):
        count = np.int32(count + (bits[place] >= bar))
    return count  # type: ignore[return-value]


@kernel
def _highest(values: Floats, count: int) -> Indices:
    """The places of the `count` highest values that are not negative, or of all those. The first wins a tie."""
    bits, bar = values.view(np.int32), 0  # such floats sort as their bits do, so the bar is found bit by bit
    for bit in range(30, -1, -1):
        if _count_from(bits, np.int32(bar | 1 << bit)) >= count:
            bar |= 1 << bit
    places, n_found = np.empty(count, np.intp), 0
    room_for_ties = count - _count_from(bits, np.int32(bar + 1))
    for place in range(len(bits)):
        if bits[place] > bar or (bits[place] == bar and room_for_ties > 0):
            places[n_found] = place
            n_found, room_for_ties = n_found + 1, room_for_ties - (bits[place] == bar)
    return places[:n_found]


@kernel
def contenders(candidates: Candidates, pairs: ClassPairs, open_pairs: Indices) -> tuple[Indices, Floats, Floats]:
    """Return the free `candidates` that gain most to first order, those gains, and the total error after each.

    Only the `open_pairs` among the `pairs` count.
    """
    gains = first_order_gains(candidates.means, candidates.variances, pairs, open_pairs)
    for column in range(len(gains)):
        gain = gains[column] if gains[column] > 0 else 0  # an overflow can leave NaN, and some column must be chosen
        gains[column] = gain if candidates.is_free[column] else -1
    columns = _highest(gains, SHORTLIST)
    means, own_gains = np.empty((len(candidates.means), len(columns)), np.float32), np.empty(len(columns), np.float32)
    for place, column in enumerate(columns):
        own_gains[place], spread = gains[column], np.sqrt(candidates.variances[column])
        for label in range(len(means)):
            means[label, place] = candidates.means[label, column] / spread
    return columns, own_gains, total_errors_after(means, pairs, open_pairs)


@kernel
def grow_one_by_one(candidates: Candidates, pairs: ClassPairs, chosen: Indices, start: int, most_pairs: int) -> int:
    """Fill `chosen` from `start` with the best `candidates`, while no more than `most_pairs` of the `pairs` are open.

    Returns the number of markers then in the panel.
    """
    for step in range(start, len(chosen)):
        open_pairs = open_pairs_of(pairs)
        if len(open_pairs) > most_pairs:
            return step
        columns, gains, after = contenders(candidates, pairs, open_pairs)
        best = 0
        for place in range(len(columns)):
            if after[place] < after[best] or (after[place] == after[best] and gains[place] > gains[best]):
                best = place
        chosen[step] = column = columns[best]
        if len(candidates.covariances):
            _add_multiple(candidates.factor[step], np.float32(1), candidates.covariances[column])
        else:
            np.dot(candidates.residuals, candidates.residuals[column], candidates.factor[step])
        add_marker(candidates, pairs, column, step, np.intp(0))
    return len(chosen)
