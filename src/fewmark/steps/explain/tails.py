"""Upper tails of the hypergeometric distribution and of Wallenius' biased one, for thousands of sets at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaln, gammaln

from fewmark.arrays import Array, Floats, Indices

# The trapezoid rule after a sinh map: close nodes at the peak, and a long reach into a skewed tail.
_STEP = 0.45
_GRID = np.arange(-24, 25) * _STEP
_NODES, _WEIGHTS = 3 * np.sinh(_GRID / 3), _STEP * np.cosh(_GRID / 3)


def hypergeometric_tail(overlap: Indices, set_size: Indices, list_size: int, universe: int) -> Floats:
    """P(X ≥ overlap) for each set, when `list_size` of `universe` genes are drawn evenly."""
    p, open_sets = _certain(overlap, set_size, list_size, universe)
    x, size = overlap[open_sets], set_size[open_sets]
    log_factorial = gammaln(np.arange(universe + 1) + 1)

    def log_choose(n: Array | int, k: Array | int) -> Floats:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    terms = np.minimum(size, list_size) - x + 1
    starts = np.cumsum(terms) - terms
    inside, size = np.arange(terms.sum()) + np.repeat(x - starts, terms), np.repeat(size, terms)
    ways = log_choose(size, inside) + log_choose(universe - size, list_size - inside)
    p[open_sets] = np.add.reduceat(np.exp(ways - log_choose(universe, list_size)), starts)
    return np.minimum(p, 1)


def wallenius_tail(overlap: Indices, set_size: Indices, list_size: int, universe: int, odds: Floats) -> Floats:
    """P(X ≥ overlap) for each set, when each of its genes is `odds` times as likely as another to be drawn next.

    Give every gene an exponential waiting time, at rate `odds` inside the set and 1 outside: genes then arrive
    in the order of Wallenius' draws. So X ≥ x exactly when the x-th gene of the set arrives before the
    (list_size − x + 1)-th of the others. That is one integral over time, whatever the sizes, and the smaller
    of the two tails is the one integrated, so small p-values keep their digits.
    """
    p, open_sets = _certain(overlap, set_size, list_size, universe)
    x, size, rate = (np.asarray(values, float)[open_sets, None] for values in (overlap, set_size, odds))
    inside = _Arrival(x, size - x + 1, rate)
    outside = _Arrival(list_size - x + 1, universe - size - list_size + x, np.ones_like(rate))
    centre = _joint_peak(inside, outside)
    inside_sharpness, outside_sharpness = inside.sharpness(centre), outside.sharpness(centre)
    inside_is_sharper = inside_sharpness > outside_sharpness
    sharp, broad = inside.where(inside_is_sharper, outside), outside.where(inside_is_sharper, inside)
    width = (inside_sharpness + outside_sharpness) ** -0.5
    times = centre + width * _NODES
    # The chance of an upset: that whichever usually arrives later comes first.
    upset = sharp.density(times) * broad.chance(times, before=sharp.slope(centre) <= 0) * width @ _WEIGHTS
    inside_is_later = (sharp.slope(centre) > 0) == inside_is_sharper
    p[open_sets] = np.where(inside_is_later[:, 0], upset, 1 - upset)
    return p


def _certain(overlap: Indices, set_size: Indices, list_size: int, universe: int) -> tuple[Floats, Indices]:
    """1 or 0 for overlaps that must or cannot be reached, and the positions of the others."""
    sure = overlap <= np.maximum(0, list_size + set_size - universe)
    return sure.astype(float), np.flatnonzero(~sure & (overlap <= np.minimum(set_size, list_size)))


class _Arrival(NamedTuple):
    """The log time t at which the `rank`-th gene arrives, itself one of `waiting` left; one row for each set.

    The share that has arrived by then, 1 − exp(−rate·eᵗ), is Beta(rank, waiting).
    """

    rank: Floats
    waiting: Floats
    rate: Floats

    def where(self, condition: Array, other: "_Arrival") -> "_Arrival":
        return _Arrival(*(np.where(condition, mine, theirs) for mine, theirs in zip(self, other, strict=True)))

    def hazard(self, time: Floats) -> Floats:
        return np.clip(self.rate * np.exp(time), 1e-300, 700)

    def density(self, time: Floats) -> Floats:
        z = self.hazard(time)
        return z * np.exp((self.rank - 1) * np.log(-np.expm1(-z)) - self.waiting * z - betaln(self.rank, self.waiting))

    def slope(self, time: Floats) -> Floats:
        """Of the log density, which is concave."""
        z = self.hazard(time)
        return (self.rank - 1) * z / np.expm1(z) - self.waiting * z + 1

    def sharpness(self, time: Floats) -> Floats:
        return (self.slope(time - 0.01) - self.slope(time + 0.01)) / 0.02

    def chance(self, time: Floats, before: Array) -> Floats:
        """That it arrives before this time, or after it in the rows where `before` is false."""
        z = self.hazard(time)
        a, b = np.where(before, self.rank, self.waiting), np.where(before, self.waiting, self.rank)
        return betainc(a, b, np.where(before, -np.expm1(-z), np.exp(-z)))


def _joint_peak(first: _Arrival, second: _Arrival) -> Floats:
    """The log time at which the product of the two densities peaks, by bisection."""
    time = np.zeros_like(first.rate)
    for step in 32 * 0.5 ** np.arange(18):
        time += step * np.sign(first.slope(time) + second.slope(time))
    return time
