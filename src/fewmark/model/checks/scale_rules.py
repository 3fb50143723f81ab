"""Decide whether a sample is on the training scale, and if not, whether one conversion certainly puts it there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.scales import LARGEST_LOG, Scale
from fewmark.model.checks.conversions import (
    CONVERSIONS,
    FROM_BETAS,
    FROM_M_VALUES,
    FROM_PERCENT,
    Conversion,
    could_be_betas,
)
from fewmark.model.checks.sketch import ProfileSketch, logged

AS_GIVEN = -1

SLIGHTLY_OFF = "the values are slightly"
# Misfits and distances are in multiples of their limits.
CLEAR_MISFIT = 1.5  # a sample nearer than this may only be unusual, and is never converted
_CLOSE_FIT = 0.75
_RIVAL_GAP = 0.5  # a conversion that fits this much worse than the best is no rival to it
_RIVAL_DISTANCE = 3.0
_SAME_VALUE = 0.1  # on a log or beta scale
_ENOUGH_MARKERS = 10  # a wrong conversion can fit fewer by chance
_LARGER_THAN_Z = 1.5
DOUBT = np.log(10)  # likelihood ratios in favour of a conversion
_CERTAINTY = np.log(1e6)

#: From the model's inputs to each sample's likeliest class, and its distance from that class.
Classify = Callable[[Floats], tuple[Indices, Floats]]


@dataclass(frozen=True)
class ScaleRules:
    """The two ways to judge a sample's scale: by its profile, or failing that by its markers.

    Attributes
    ----------
    scale : str
        The training scale.
    form : str or None
        What the training values were as they came, such as `percent`.
    stated : str or None
        The scale that the user stated for the new values.
    marker_columns : ndarray of int
        The markers' positions among the model's inputs.
    are_probes : bool
        Whether the markers are methylation probes, whose logs are M-values.
    classify : callable
        The model.
    """

    scale: Scale
    form: str | None
    stated: Scale | None
    marker_columns: Indices
    are_probes: bool
    classify: Classify

    @cached_property
    def conversions(self) -> list[Conversion]:
        """The conversions that the stated scale leaves open."""
        return [each for each in CONVERSIONS[self.scale] if self.stated is None or _same(each.source, self.stated)]

    def by_profile(
        self, inputs: Floats, reference: Floats, patterns: Floats, sketch: ProfileSketch
    ) -> tuple[Indices, Array]:
        """Judge samples by the levels of their reference features.

        Parameters
        ----------
        inputs : ndarray of shape (n_samples, n_inputs)
            The model's inputs as they were given.
        reference : ndarray of shape (n_samples, n_reference)
            The sketch's features as they were given.
        patterns : ndarray of shape (n_samples, n_axes)
            From `ProfileSketch.patterns`.
        sketch : ProfileSketch
            The training profile.

        Returns
        -------
        choices : ndarray of int
            For each sample, a position in `conversions`, or `AS_GIVEN`.
        doubts : ndarray of str
            Why the sample is declined, or empty.
        """
        choices, doubts = self._start(len(inputs))
        if self._is_settled:
            reference = np.nan_to_num(self.conversions[0].apply(reference)) + 0 * reference  # gaps stay gaps
        gaps = sketch.misfit(reference, patterns, self.scale)
        as_given = np.where(doubts == "", np.abs(gaps).max(axis=1), np.inf)
        for row in np.flatnonzero((as_given > 1) & (doubts == "")):
            opening = SLIGHTLY_OFF if as_given[row] <= CLEAR_MISFIT else "the values are"
            doubts[row] = f"{opening} {_described(gaps[row])} than in training"
        rows = np.flatnonzero(as_given > CLEAR_MISFIT)
        if self._is_settled or not self.conversions or not len(rows):
            return choices, doubts

        misfits = np.full((len(self.conversions), len(rows)), np.inf)
        for misfit, conversion in zip(misfits, self.conversions, strict=True):
            changed = conversion.apply(reference[rows])
            possible = _loses_nothing(reference[rows], changed)
            misfit[possible] = np.abs(sketch.misfit(changed[possible], patterns[rows[possible]], self.scale)).max(
                axis=1
            )
        best, least = misfits.argmin(axis=0), misfits.min(axis=0)
        # Betas are known by their range, so to or from them even an odd sample is converted, and then declined as odd.
        has_range = np.array(["beta" in (self.scale, each.source) for each in self.conversions])[best]
        fits = least < np.where(has_range, np.minimum(_RIVAL_DISTANCE, as_given[rows] / 2), _CLOSE_FIT)
        is_certain = fits & self._rivals_agree(inputs[rows], best, misfits < least + _RIVAL_GAP)
        choices[rows[is_certain]] = best[is_certain]
        doubts[rows[is_certain]] = np.where(least[is_certain] > 1, "the values differ from training even so", "")
        return choices, doubts

    def by_range(self, values: Floats) -> Indices:
        """Tell beta values from M-values by their range alone, where a sample has enough values but no sketch fits.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_values)
            Any of each sample's values, as they were given.

        Returns
        -------
        ndarray of int
            For each sample, a position in `conversions`, or `AS_GIVEN` if the range settles nothing.
        """
        conversion = FROM_M_VALUES if self.scale == "beta" else FROM_BETAS
        if self.stated is not None or conversion not in self.conversions:
            return np.full(len(values), AS_GIVEN)
        n_measured = np.isfinite(values).sum(axis=1)
        is_clear = (n_measured >= _ENOUGH_MARKERS) & self._is_impossible(values)
        is_clear &= _loses_nothing(values, conversion.apply(values))
        if conversion is FROM_M_VALUES:
            is_large = np.nansum(values.astype(np.float64) ** 2, axis=1) > n_measured * _LARGER_THAN_Z**2
            is_clear &= is_large & ~_loses_nothing(values, FROM_PERCENT.apply(values))
        return np.where(is_clear, self.conversions.index(conversion), AS_GIVEN)

    def by_panel(self, inputs: Floats) -> tuple[Indices, Array]:
        """Judge samples by how likely their markers' values are, as given and after each conversion.

        Parameters
        ----------
        inputs : ndarray of shape (n_samples, n_inputs)
            The model's inputs as they were given.

        Returns
        -------
        choices, doubts : ndarray
            As for `by_profile`.
        """
        choices, doubts = self._start(len(inputs))
        if self._is_settled:
            return choices, doubts
        doubts[self._is_impossible(inputs)] = f"these do not look like {self.scale} values, as in training"
        # Betas that lie in range need no second look, and the depth of counts leaves no likelihood to compare.
        rows = np.flatnonzero((doubts != "") | (self.scale in ("log", "linear")))
        if not self.conversions or not len(rows):
            return choices, doubts

        inputs, is_impossible, each = inputs[rows], doubts[rows] != "", np.arange(len(rows))
        given_class, given_distance, given_likelihood = self._fit(inputs, None)
        fits = [self._fit(inputs, conversion) for conversion in self.conversions]
        classes, distances, likelihoods = (np.array(part) for part in zip(*fits, strict=True))
        is_rival = (distances <= _RIVAL_DISTANCE) & (likelihoods > likelihoods.max(axis=0) - _CERTAINTY)
        if self.scale != "beta":  # what cannot be betas is percentages or M-values, however odd the sample
            likelihoods[distances > 1] = -np.inf
        best = likelihoods.argmax(axis=0)
        if self.form == "percent" and FROM_PERCENT in self.conversions:  # as in training, then, if they can be
            percent = self.conversions.index(FROM_PERCENT)
            could_be = np.isfinite(likelihoods[percent])
            best[could_be], is_rival[:, could_be] = percent, False
        has_fit = np.isfinite(likelihoods[best, each])
        evidence = np.where(has_fit, likelihoods[best, each], 0) - np.where(has_fit, given_likelihood, 0)

        would_matter = (classes[best, each] != given_class) | (given_distance > 1)
        for row in np.flatnonzero(has_fit & (is_impossible | ((evidence > DOUBT) & would_matter))):
            doubts[rows[row]] = f"the values may be {self.conversions[best[row]].name}{self._way_out(best[row])}"
        # On the panel alone, an offset or a factor can pass for another base of logs.
        changes_kind = np.array([conversion.source != self.scale for conversion in self.conversions])[best]
        markers = inputs[:, self.marker_columns]
        is_enough = np.isfinite(markers).sum(axis=1) >= _ENOUGH_MARKERS
        if self.scale == "beta":  # z-scores would pass for M-values, but for their size
            is_enough &= np.sqrt(np.nanmean(markers.astype(np.float64) ** 2, axis=1)) > _LARGER_THAN_Z
        is_evident = changes_kind & (evidence > _CERTAINTY) & (given_distance > CLEAR_MISFIT)
        is_percent = np.array([conversion is FROM_PERCENT for conversion in self.conversions])[best]
        is_clear = (is_enough & (is_impossible | is_evident)) | is_percent
        is_certain = has_fit & is_clear & self._rivals_agree(inputs, best, is_rival)
        choices[rows[is_certain]], doubts[rows[is_certain]] = best[is_certain], ""
        return choices, doubts

    @property
    def _is_stated_otherwise(self) -> bool:
        return self.stated is not None and not _same(self.stated, self.scale)

    @property
    def _is_settled(self) -> bool:
        """Whether the stated scale leaves just one way to the training scale."""
        return self._is_stated_otherwise and len(self.conversions) == 1

    def _way_out(self, choice: int) -> str:
        conversion = self.conversions[choice]
        if conversion is FROM_PERCENT:
            return "; if so, say --scale percent"
        return f"; if so, say --scale {conversion.source}" if "beta" in (self.scale, conversion.source) else ""

    def _start(self, n_samples: int) -> tuple[Indices, Array]:
        """The choices and doubts that follow from the stated scale alone."""
        is_open = self._is_stated_otherwise and not self._is_settled
        doubt = f"the values are {self.stated}, and were {self.scale} in training" if is_open else ""
        return np.full(n_samples, 0 if self._is_settled else AS_GIVEN), np.full(n_samples, doubt, object)

    def _is_impossible(self, inputs: Floats) -> Array:
        """Whether the values' range alone rules out the training scale, whatever the class."""
        measured = np.isfinite(inputs)
        if self.scale == "beta":
            return (measured & ~could_be_betas(inputs)).sum(axis=1) > measured.sum(axis=1) / 10
        if self.scale == "log" and self.are_probes and self.stated is None:  # M-values seldom all lie in 0 to 1
            return np.count_nonzero((inputs < 0) | (inputs > 1), axis=1) == 0
        if self.scale == "counts" and self.stated is None:
            are_logs = (inputs % 1 > 0).any(axis=1) & ~(inputs > LARGEST_LOG).any(axis=1)
            return np.asarray(are_logs | (inputs < 0).any(axis=1))
        return np.zeros(len(inputs), bool)

    def _fit(self, inputs: Floats, conversion: Conversion | None) -> tuple[Indices, Floats, Floats]:
        """Each sample's class, distance and log-likelihood (less a constant), if it needs this conversion."""
        changed = inputs if conversion is None else conversion.apply(inputs)
        possible = _loses_nothing(inputs, changed) & ~(np.abs(changed) > 2**LARGEST_LOG).any(axis=1)
        classes, distances = np.zeros(len(inputs), np.intp), np.full(len(inputs), np.inf)
        if possible.any():
            classes[possible], distances[possible] = self.classify(changed[possible])
        markers = inputs[:, self.marker_columns]
        n = np.isfinite(markers).sum(axis=1)
        chi_squared = distances * (n + 2.33 * np.sqrt(n) + 0.5)  # the limit stands for its 95th percentile
        stretch = 0 if conversion is None else _log_stretch(markers, conversion, self.scale)
        return classes, distances, stretch - chi_squared / 2

    def _rivals_agree(self, inputs: Floats, best: Indices, is_rival: Array) -> Array:
        """Whether the conversions that fit nearly as well as the best all give the markers the same values."""
        markers = inputs[:, self.marker_columns]
        results = logged(np.array([conversion.apply(markers) for conversion in self.conversions]), self.scale)
        chosen = results[best, np.arange(len(markers))]
        differs = (np.abs(results - chosen) > _SAME_VALUE).any(axis=2)
        return _loses_nothing(markers, chosen) & ~(differs & is_rival).any(axis=0)


def _same(first: Scale, second: Scale) -> bool:
    return first == second or {first, second} == {"linear", "counts"}


def _loses_nothing(given: Floats, changed: Floats) -> Array:
    return np.isfinite(changed).sum(axis=1) == np.isfinite(given).sum(axis=1)


def _log_stretch(markers: Floats, conversion: Conversion, scale: Scale) -> Floats:
    """The log of the conversion's Jacobian, without which any change that shrinks values would seem to fit."""
    here = markers.astype(np.float64)
    near = here * (1 - 1e-6)
    with np.errstate(all="ignore"):
        converted = logged(conversion.change(here), scale) - logged(conversion.change(near), scale)
        slopes = np.log(np.abs(converted / (logged(here, scale) - logged(near, scale))))
    return np.where(np.isfinite(slopes), slopes, 0).sum(axis=1)  # a zero is a floor, and no evidence


def _described(gaps: Floats) -> str:
    *levels, spread = gaps
    if abs(spread) > 1:
        return "more spread out" if spread > 0 else "less spread out"
    return "higher" if max(levels, key=abs) > 0 else "lower"
