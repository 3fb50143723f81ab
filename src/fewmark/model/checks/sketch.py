"""A summary of the whole training profile, against which each new sample is held alone.

A small panel sees only its own markers, so it cannot tell a sample of another class from a sample on another scale.
A few hundred other features can. The sketch holds statistics of them, and no sample's values.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.scales import Scale
from fewmark.data.view import View

FEWEST_FEATURES = 20
_MOST_FEATURES = 500
_MOST_ROWS = 400
_FEWEST_ROWS_OF_CLASS = 12
_MEASURED_SHARE = 0.8
MOST_AXES = 8
_USUAL_SHARE = 0.95  # of training samples; the rest may be spoilt, and must not widen the limits
_WIDENING = 1.7  # takes the 95% range of a normal distribution to 3.3 standard deviations
_HARMLESS_SHIFT = 0.3  # in standard deviations
_HARMLESS_STRETCH = np.log(1.2)
_CHANCE_LIMIT = 36.0  # chi-squared on eight degrees of freedom passes this twice in 100,000 tries
_RARE_BY_CHANCE = 20.1  # and this once in 100
COUNT_UNIT = 30.0


@dataclass(frozen=True, eq=False)
class ProfileSketch:
    """What the training profiles looked like outside the panel.

    A profile is judged by its *levels* (its 5th percentile, mean, 95th percentile and log standard deviation), which
    a change of scale moves, and by its *pattern* (the order of its features), which no change of scale moves.

    Attributes
    ----------
    features : ndarray of str
        The ids of the reference features.
    centres, spreads : ndarray
        Each reference feature's robust mean and standard deviation.
    class_levels : ndarray of shape (n_classes, 4)
        The usual levels of each class, less those that `centres` and `spreads` imply.
    margins : ndarray of shape (4,)
        How far a sample's levels may lie from its class's: the training range, and a change too small to matter.
    axes : ndarray of shape (n_axes, n_features)
        The mean of the features' ranks within a sample, and then the principal axes of those ranks.
    class_patterns : ndarray of shape (n_classes, n_axes)
        Each class's usual correlations with the axes.
    pattern_radius : float
        How far a sample's correlations may lie from its class's.
    weak_pattern : float
        The sum of squared correlations with the axes that nearly all training samples exceed.
    weak_correlation : float
        The correlation with the first axis that nearly all training samples exceed.
    chance_limit : float
        Divided by the number of features measured, the sum of squared correlations that chance hardly ever gives.
    """

    features: Array
    centres: Floats
    spreads: Floats
    class_levels: Floats
    margins: Floats
    axes: Floats
    class_patterns: Floats
    pattern_radius: float
    weak_pattern: float
    weak_correlation: float
    chance_limit: float = _CHANCE_LIMIT

    @classmethod
    def fit(cls, training: View, y: Indices, ids: Array, markers: Indices) -> "ProfileSketch | None":
        """Sketch the training samples.

        Parameters
        ----------
        training : View
            The training samples' values, as they were read.
        y : ndarray of int
            Their classes.
        ids : ndarray of str
            The id of each column.
        markers : ndarray of int
            The columns of the panel.

        Returns
        -------
        ProfileSketch or None
            None if there are too few features outside the panel.
        """
        rows = _rows_of_every_class(y)
        columns = np.setdiff1d(_spaced(np.arange(training.shape[1]), 2 * _MOST_FEATURES), markers)
        if len(columns) < FEWEST_FEATURES:
            return None
        values = training.take(columns)[rows]
        is_measured = np.isfinite(values).mean(axis=0) >= _MEASURED_SHARE
        varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
        kept = _spaced(np.flatnonzero(is_measured & varies), _MOST_FEATURES)
        usable = np.isfinite(values[:, kept]).sum(axis=1) >= FEWEST_FEATURES
        if usable.sum() < 4:
            return None
        values, rows = values[np.ix_(usable, kept)], rows[usable]
        classes = np.unique(y[rows], return_inverse=True)[1]

        comparable = _comparable(values, training.scale)
        centres, spreads = _centres_and_spreads(comparable)
        class_levels, margins = _level_limits(_levels(comparable, centres, spreads), classes)
        harmless_shift = _harmless_shift(logged(training.take(markers)[rows], training.scale), comparable)

        ranks, measured = _unit_ranks(values), np.isfinite(values)
        axes = _axes(ranks)
        patterns = _correlations(ranks, measured, axes)
        class_patterns = _class_medians(patterns, classes)
        usual_radius = np.quantile(np.linalg.norm(patterns - class_patterns[classes], axis=1), _USUAL_SHARE)
        held_out = _held_out_correlations(ranks, measured)
        return cls(
            features=ids[columns[kept]],
            centres=centres.astype(np.float32),
            spreads=spreads.astype(np.float32),
            class_levels=class_levels,
            margins=np.hypot(margins, [harmless_shift] * 3 + [_HARMLESS_STRETCH]),
            axes=axes.astype(np.float32),
            class_patterns=class_patterns,
            pattern_radius=float(usual_radius),
            weak_pattern=_low_end((held_out**2).sum(axis=1), classes),
            weak_correlation=_low_end(held_out[:, 0], classes),
        )

    def at_any_level(self) -> "ProfileSketch":
        """Return the sketch for a model that takes off each sample's own level, so that only the spread is judged."""
        return replace(self, margins=np.r_[np.full(3, np.inf), self.margins[3]])

    def patterns(self, values: Floats) -> Floats:
        """Correlate each sample's ranks with the axes.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_features)
            The reference features, of which each sample has at least `FEWEST_FEATURES`.

        Returns
        -------
        ndarray of shape (n_samples, n_axes)
        """
        return _correlations(_unit_ranks(values), np.isfinite(values), self.axes)

    def misfit(self, values: Floats, patterns: Floats, scale: Scale) -> Floats:
        """Measure how far each sample's levels lie from the nearest of the classes that its pattern allows.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_features)
            The reference features, of which each sample has at least `FEWEST_FEATURES`.
        patterns : ndarray of shape (n_samples, n_axes)
            The samples' `patterns`.
        scale : str
            The training scale.

        Returns
        -------
        ndarray of shape (n_samples, 4)
            For each level, as signed multiples of the limit.
        """
        levels = _levels(_comparable(values, scale), self.centres, self.spreads)
        # Part of a profile is less certain than the whole, and its percentiles more so than its mean.
        shortfall = 1 / np.isfinite(values).sum(axis=1) - 1 / len(self.features)
        noise = float(np.mean(self.spreads**2))
        sampling = np.outer(shortfall, [64 * noise, 9 * noise, 64 * noise, 9])
        limits = np.sqrt(self.margins**2 + sampling)
        gaps = (levels[:, None] - self.class_levels) / np.maximum(limits, 1e-6)[:, None]
        apart = np.linalg.norm(patterns[:, None] - self.class_patterns, axis=2)
        reach = np.maximum(apart.min(axis=1), self.pattern_radius + np.sqrt(MOST_AXES * shortfall))
        nearest = np.where(apart <= reach[:, None], np.abs(gaps).max(axis=2), np.inf).argmin(axis=1)
        return gaps[np.arange(len(gaps)), nearest]

    def pattern_faults(self, patterns: Floats, n_measured: Indices) -> tuple[Array, Array]:
        """Find the samples whose features are in no known order, or in the reverse of the usual one.

        The bar is chance, not the training samples' own fit, so a sample from another platform passes.

        Parameters
        ----------
        patterns : ndarray of shape (n_samples, n_axes)
            The samples' `patterns`.
        n_measured : ndarray of int
            How many of the reference features each sample has.

        Returns
        -------
        scrambled, reversed : ndarray of bool
        """
        chance = self.chance_limit / n_measured
        scrambled = (patterns**2).sum(axis=1) < np.minimum(chance, self.weak_pattern / 2)
        has_direction = self.weak_correlation > 0.2
        is_reversed = patterns[:, 0] < -np.maximum(self.weak_correlation / 2, np.sqrt(chance) / 2)
        return scrambled, has_direction & is_reversed

    def shows_scrambling(self, n_measured: Indices) -> Array:
        """Tell where the training pattern is strong enough to catch 99 in 100 scrambled profiles.

        Parameters
        ----------
        n_measured : ndarray of int
            How many of the reference features each sample has.

        Returns
        -------
        ndarray of bool
        """
        return n_measured * self.weak_pattern / 2 > _RARE_BY_CHANCE


def _spaced(items: Indices, most: int) -> Indices:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(np.intp)]


def _rows_of_every_class(y: Indices) -> Indices:
    classes = np.unique(y)
    most = max(_MOST_ROWS // len(classes), _FEWEST_ROWS_OF_CLASS)
    return np.concatenate([_spaced(np.flatnonzero(y == code), most) for code in classes])


def logged(values: Floats, scale: Scale) -> Floats:
    """Take log2(x + 1) of linear values and counts, mirrored below zero, and leave other scales alone.

    Parameters
    ----------
    values : ndarray
        Any values.
    scale : str
        Their scale.

    Returns
    -------
    ndarray
    """
    return values if scale in ("beta", "log") else np.copysign(np.log2(np.abs(values) + 1), values)


def _comparable(values: Floats, scale: Scale) -> Floats:
    """Values on a scale where differences mean the same everywhere. Counts also lose their depth."""
    values = values.astype(np.float64)
    if scale == "counts":
        depth = np.nanmean(np.abs(values), axis=1, keepdims=True)
        values = COUNT_UNIT * values / np.where(depth > 0, depth, 1)
    return logged(values, scale)


def _row_quantiles(values: Floats, shares: list[float]) -> Floats:
    """Shares × rows, without the missing values. NumPy's `nanquantile` loops over the rows in Python."""
    last = np.maximum(np.isfinite(values).sum(axis=1) - 1, 0)
    places = np.rint(np.outer(last, shares)).astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=1), places, axis=1).T


def _centres_and_spreads(values: Floats) -> tuple[Floats, Floats]:
    """Means and standard deviations that a few wild values cannot move. A median would be one sample's own value."""
    low, high = _row_quantiles(values.T, [0.05, 0.95])
    n_measured = np.maximum(np.isfinite(values).sum(axis=0), 1)
    return np.nansum(values.clip(low, high), axis=0) / n_measured, (high - low) / 3.29


def _harmless_shift(panel: Floats, profiles: Floats) -> float:
    """A shift that is small beside both a typical marker's spread and a typical profile's."""
    of_markers = np.nan_to_num(_centres_and_spreads(panel)[1]) if panel.size else np.array([np.inf])
    of_profiles = np.nanstd(profiles, axis=1)
    return _HARMLESS_SHIFT * float(min(np.median(of_markers), np.median(of_profiles)))


def _levels(values: Floats, centres: Floats, spreads: Floats) -> Floats:
    """Each sample's four levels, less those expected of the features that it has."""

    def of(profiles: Floats) -> Floats:
        low, high = _row_quantiles(profiles, [0.05, 0.95])
        measured = np.isfinite(profiles)
        mean, sd = profiles.mean(axis=1, where=measured), profiles.std(axis=1, where=measured)
        return np.column_stack([low, mean, high, np.log(sd + 1e-12)])

    usual = np.r_[centres - spreads, centres + spreads].astype(np.float64)
    expected = np.repeat(of(usual[None]), len(values), axis=0)
    has_gaps = np.isnan(values).any(axis=1)
    expected[has_gaps] = of(np.where(np.tile(np.isfinite(values[has_gaps]), 2), usual, np.nan))
    return of(values) - expected


def _class_medians(statistics: Floats, classes: Indices) -> Floats:
    return np.array([np.median(statistics[classes == code], axis=0) for code in range(classes.max() + 1)])


def _level_limits(levels: Floats, classes: Indices) -> tuple[Floats, Floats]:
    class_levels = _class_medians(levels, classes)
    usual = np.quantile(np.abs(levels - class_levels[classes]), _USUAL_SHARE, axis=0)
    # Few samples understate the range, the more so around medians that were fitted to them.
    allowance = 1 + (len(class_levels) + 4) / len(levels)
    return class_levels, _WIDENING * allowance * usual


def _unit_ranks(values: Floats) -> Floats:
    """Ranks within each sample, centred and scaled to length 1. A missing value gets 0."""
    order = np.argsort(values, axis=1)  # missing values come last
    ordered, places = np.take_along_axis(values, order, axis=1), np.arange(values.shape[1], dtype=np.int32)
    # Tied values share the middle of their run.
    starts_run = np.c_[np.ones(len(values), bool), ordered[:, 1:] != ordered[:, :-1]]
    first = np.maximum.accumulate(np.where(starts_run, places, 0), axis=1)
    ends_run = np.roll(starts_run, -1, axis=1)
    last = np.minimum.accumulate(np.where(ends_run, places, len(places))[:, ::-1], axis=1)[:, ::-1]
    n_measured = np.isfinite(values).sum(axis=1, keepdims=True)
    centred = np.empty(values.shape)
    np.put_along_axis(centred, order, (first + last - n_measured + 1) * (places < n_measured), axis=1)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def _axes(ranks: Floats) -> Floats:
    mean = ranks.mean(axis=0)
    mean /= max(float(np.linalg.norm(mean)), 1e-12)
    rest = ranks - np.outer(ranks @ mean, mean)
    # With an axis for every few samples, the axes would give the samples themselves away.
    n_further = min(MOST_AXES - 1, len(ranks) // 4)
    # Many classes bring more samples than there are features, and the smaller product gives the same axes.
    is_wide = len(rest) <= rest.shape[1]
    leading = np.linalg.eigh(rest @ rest.T if is_wide else rest.T @ rest)[1][:, ::-1][:, :n_further].T
    further = leading @ rest if is_wide else leading
    return np.vstack([mean, further / np.maximum(np.linalg.norm(further, axis=1, keepdims=True), 1e-12)])


def _correlations(ranks: Floats, measured: Array, axes: Floats) -> Floats:
    """Samples × axes, each over the features that the sample has."""
    axes, present = axes.astype(np.float64), measured.astype(np.float64)
    squares = present @ (axes**2).T - (present @ axes.T) ** 2 / present.sum(axis=1, keepdims=True)
    return ranks @ axes.T / np.sqrt(np.maximum(squares, 1e-12))


def _held_out_correlations(ranks: Floats, measured: Array) -> Floats:
    """Each half of the samples against the other half's axes, since samples fit their own axes too well."""
    correlations = np.zeros((len(ranks), MOST_AXES))
    for half in (0, 1):
        rows = np.arange(len(ranks)) % 2 == half
        found = _correlations(ranks[rows], measured[rows], _axes(ranks[~rows]))
        correlations[rows, : found.shape[1]] = found
    return correlations


def _low_end(statistic: Floats, classes: Indices) -> float:
    """A value that nearly all samples exceed, and the middle sample of every class, however rare."""
    return float(min(np.quantile(statistic, 1 - _USUAL_SHARE), _class_medians(statistic, classes).min()))
