"""The preparation steps of portable and adapted models."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.frozen.base import FrozenTransform


def row_quantiles(ascending: Floats, counts: Indices, shares: Floats) -> Floats:
    """Return each row's quantiles at its row of `shares`, as R does by default, over its first `counts` values."""
    last = np.maximum(counts - 1, 0)[:, None]
    places = np.clip(shares, 0, 1) * last
    below = places.astype(np.intp)
    low, high = (np.take_along_axis(ascending, end, axis=1) for end in (below, np.minimum(below + 1, last)))
    return low + (places - below) * (high - low)


@dataclass(frozen=True, eq=False)
class RankLevels(FrozenTransform):
    """Gives each of `columns` the training level that goes with its rank among the sample's reference features.

    A value's rank is the share of the measured references that lie below it, where an equal one counts half. Its
    level is the quantile at that rank of those same references' `levels`. So it does no harm if a platform lacks
    mostly the low references, or mostly the high ones.

    Attributes
    ----------
    columns, references : ndarray of int
        Positions among the inputs.
    levels : ndarray
        Each reference's level in training, in units of the SD of a whole profile.
    fewest : int
        A sample with fewer references measured, or with one value in all of them, gets NaN throughout. Zero turns
        both checks off.
    platform_noise : float
        The variance, in the same units, that another platform may add to a marker before a sample is declined.
    """

    uses_order_only = True
    columns: Indices
    references: Indices
    levels: Floats
    fewest: int
    platform_noise: float

    @property
    def n_features_out(self) -> int:
        return len(self.columns)

    def apply(self, X: View) -> View:
        from fewmark.kernels.ranks import replace_by_place  # numba loads only for a model that needs it

        values = X.take(self.references)
        measured = np.isfinite(values)
        counts = measured.sum(axis=1)
        width = 1 << len(self.references).bit_length()
        ascending = np.full((len(values), width), np.inf, np.float32)
        ascending[:, : values.shape[1]] = np.sort(np.where(measured, values, np.inf), axis=1)

        # A value has some number of references below it, and is either under the next one or equal to a run of them.
        below = np.arange(width)
        ends_run = np.c_[ascending[:, 1:] > ascending[:, :-1], np.ones(len(values), bool)]
        through_run = np.minimum.accumulate(np.where(ends_run, below + 1, width)[:, ::-1], axis=1)[:, ::-1]
        levels = np.sort(np.where(measured, self.levels, np.nan), axis=1)
        is_flat = (through_run[:, 0] >= counts) & (self.fewest > 0)
        levels[(counts < self.fewest) | is_flat] = np.nan
        between, tied = (
            row_quantiles(levels, counts, ranks / np.maximum(counts, 1)[:, None]).astype(np.float32)
            for ranks in (below, (below + through_run) / 2)
        )

        def to_levels(block: Floats, _: Indices) -> Floats:
            by_sample = np.ascontiguousarray(block)
            replace_by_place(by_sample, ascending, between, tied)
            return np.asfortranarray(by_sample)

        return X.select(self.columns).map(to_levels, "log")

    def sources(self, columns: Indices) -> Indices:
        return self.columns[columns][:, None]

    def name_feature(self, *sources: str) -> str:
        return f"rank({sources[0]})"


@dataclass(frozen=True, eq=False)
class SiteShift(FrozenTransform):
    """Gives `shifts + factors * x` for each column, which moves a site's values onto the training ones.

    A column whose factor is NaN could not be adapted, and counts as missing.
    """

    shifts: Floats
    factors: Floats

    @property
    def n_features_out(self) -> int:
        return len(self.shifts)

    def apply(self, X: View) -> View:
        def move(block: Floats, columns: Indices) -> Floats:
            return (self.shifts[columns] + self.factors[columns] * block).astype(np.float32)

        return X.map(move, "log")
