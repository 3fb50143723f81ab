"""Samples that would spoil a fit: mostly missing, constant, on another scale, or scrambled.

Each sample is described once, from its own values alone. What is usual is then learned from each training set, so a
held-out sample has no say in which samples are fitted.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.steps.prepare.normalised import logged
from fewmark.study.design.replicates import unit_rows

_FEATURES = 600
_FEWEST_FEATURES, _FEWEST_SAMPLES = 15, 10
_REFERENCE_SAMPLES = 150
_QUANTILES = np.linspace(0.025, 0.975, 20)
_MOST_SPOILT = 0.2  # more samples than this share are a part of the cohort, such as a second platform
_TIMES_USUAL = 5.5  # how much further from the usual distribution a spoilt sample lies than four samples in five
_STEADY_FROM = 40  # with fewer samples the usual gap is uncertain, and the limit widens
# Where samples were normalised alike, the usual gap is nothing, so a fault must also be large enough to do harm.
_LEAST_STRETCH = 0.25  # of the usual range of a sample; natural logs for log2 give 0.31
_LEAST_SHIFT = 0.75  # standard deviations of a feature


class Fault(Enum):
    """What is wrong with a sample, in the words that the user reads."""

    MISSING = "mostly missing"
    CONSTANT = "nearly constant"
    SCALE = "on another scale"
    SCRAMBLED = "like no other sample, as if scrambled"


@dataclass(frozen=True, eq=False)
class SampleChecks:
    """A short description of each sample, on evenly spaced features. Counts and intensities are logged.

    Attributes
    ----------
    values : array of samples × features
        The values themselves, with NaN for gaps.
    measured : array of int
        How many of them each sample has.
    quantiles : array of samples × 20
        Each sample's distribution.
    lifted : array of samples × 20
        The same, with its lowest value raised to its next lowest. The lowest may be a mere code for "undetected".
    ranks : array of samples × features
        Centred ranks within each sample, of length one, so that their products are correlations.
    """

    values: Floats
    measured: Indices
    quantiles: Floats
    lifted: Floats
    ranks: Floats

    @classmethod
    def of(cls, cohort: Cohort) -> "SampleChecks":
        """Describe every sample of `cohort`."""
        view = logged(cohort.view())
        values = view.take(np.linspace(0, view.shape[1] - 1, min(_FEATURES, view.shape[1])).astype(np.intp))
        measured = np.count_nonzero(~np.isnan(values), axis=1)
        places = np.rint(np.maximum(measured - 1, 0)[:, None] * _QUANTILES).astype(np.intp)
        quantiles = np.take_along_axis(np.sort(values, axis=1), places, axis=1).astype(float)
        next_lowest = np.fmin.reduce(np.where(values > np.fmin.reduce(values, axis=1)[:, None], values, np.nan), axis=1)
        lifted = np.fmax(quantiles, next_lowest[:, None])
        ranks = pd.DataFrame(values).rank(axis=1).to_numpy() - (measured[:, None] + 1) / 2
        return cls(values, measured, quantiles, lifted, unit_rows(np.nan_to_num(ranks).astype(np.float32)))

    def faults(self, rows: Indices, y: Indices, sources: Indices | None = None) -> dict[int, Fault]:
        """Find the spoilt samples of a training set.

        Parameters
        ----------
        rows : array of int
            The training rows. No other row is looked at.
        y : array of int
            Their class codes. What most of a class shares is not a fault.
        sources : array of int, optional
            Codes of their studies or batches. Each may be on a scale of its own.

        Returns
        -------
        dict
            The fault of each spoilt row.
        """
        if len(rows) < _FEWEST_SAMPLES or np.median(self.measured[rows]) < _FEWEST_FEATURES:
            return {}
        checks = {
            Fault.MISSING: self._mostly_missing,
            Fault.CONSTANT: self._constant,
            Fault.SCALE: self._on_another_scale,
            Fault.SCRAMBLED: self._scrambled,
        }
        found: dict[int, Fault] = {}
        groupings = np.array([y] if sources is None else [y, sources])
        for fault, check in checks.items():
            fails = check(rows)
            for codes in groupings if fault is Fault.SCALE else groupings[:1]:
                fails &= (2 * np.bincount(codes, fails) <= np.bincount(codes))[codes]
            if fails.mean() <= _MOST_SPOILT:
                found |= dict.fromkeys(rows[fails].tolist(), fault)
                rows, groupings = rows[~fails], groupings[:, ~fails]
        return found

    def _mostly_missing(self, rows: Indices) -> Array:
        return self.measured[rows] < 0.5 * np.median(self.measured[rows])

    def _constant(self, rows: Indices) -> Array:
        return ~(np.ptp(self.quantiles[rows], axis=1) > 0)

    def _on_another_scale(self, rows: Indices) -> Array:
        """The sample's distribution of values is far from the usual one, which biology seldom changes much."""
        # An undetected target lies far below all the others, which stretches a sample but does not change its scale.
        return self._is_far_from_usual(self.quantiles, rows) & self._is_far_from_usual(self.lifted, rows)

    def _is_far_from_usual(self, distributions: Floats, rows: Indices) -> Array:
        quantiles = np.nan_to_num(distributions[rows])
        widths = np.ptp(quantiles, axis=1)
        is_stretched = _far_above(np.abs(widths - np.median(widths)), _LEAST_STRETCH * np.median(widths))
        # A higher floor narrows the range too, but leaves the high values where they were.
        is_stretched &= np.abs(quantiles[:, -1] - np.median(quantiles[:, -1])) > 0.1 * np.median(widths)
        shifts = np.abs(quantiles - np.median(quantiles, axis=0)).mean(axis=1)
        is_shifted = _far_above(shifts, 0)
        if is_shifted.any():
            spreads = pd.DataFrame(self.values[_spaced(rows[~is_shifted])]).std()
            is_shifted &= shifts > _LEAST_SHIFT * spreads.mean()
        return is_stretched | is_shifted

    def _scrambled(self, rows: Indices) -> Array:
        """The order of the sample's values has little in common with that of other samples, where most have much."""
        reference = _spaced(rows)
        correlations = self.ranks[rows] @ self.ranks[reference].T
        correlations[rows[:, None] == reference] = -1
        # A few samples may be scrambled alike, so the very closest others do not count.
        place = len(reference) - 2 - len(reference) // 25
        likeness = np.partition(correlations, place, axis=1)[:, place]
        low, usual = np.quantile(likeness, [_MOST_SPOILT, 0.5])
        by_chance = 4 / np.sqrt(np.maximum(self.measured[rows], 1))
        stands_out = likeness < min(0.4 * usual, usual - 4 * (usual - low))
        return stands_out & (likeness < by_chance) & (by_chance < low)


def _spaced(rows: Indices) -> Indices:
    return rows[:: 1 + len(rows) // _REFERENCE_SAMPLES]


def _far_above(gaps: Floats, least: float) -> Array:
    times = _TIMES_USUAL * max(1, _STEADY_FROM / len(gaps))
    return gaps > max(least, times * float(np.quantile(gaps, 1 - _MOST_SPOILT)))
