"""The best single markers of each class, and of each pair of classes, among all features."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fewmark.analysis.markers.moderated import ModeratedFit
from fewmark.arrays import Array, Floats, Indices

#: This many are listed from all features, and then the best few of the panel, where they are not among them.
_FROM_ALL, _FROM_PANEL = 10, 3
_COLUMNS = ["rank", "feature", "in_panel", "direction", "difference", "effect", "t"]


def class_markers(fit: ModeratedFit, classes: Array, features: Array, in_panel: Array) -> pd.DataFrame:
    """List each class's best markers.

    A feature is compared with the mean of the other classes. It ranks by that gap plus its `margin`, the gap from the
    nearest other class, so that a marker of the class alone comes before one that it shares with its relatives.

    Parameters
    ----------
    fit : ModeratedFit
        The class means of all features.
    classes, features : array of str
        Their names.
    in_panel : array of bool
        Whether each feature is a marker of the panel.

    Returns
    -------
    DataFrame
        `class`, `rank`, `feature`, `in_panel`, `direction`, `difference`, `effect`, `t` and `margin`. The effect and
        the margin are in standard deviations.
    """
    n_others, spread = len(classes) - 1, np.sqrt(fit.variances).astype(np.float32)
    ordered = np.sort(fit.means, axis=0)
    lowest, next_lowest, next_highest, highest = ordered[[0, 1, -2, -1]]
    total, shares = fit.means.sum(axis=0), 1 / np.maximum(fit.counts, 1)
    total_share, parts = shares.sum(axis=0), []
    for name, own, share in zip(classes, fit.means, shares, strict=True):
        difference = own - (total - own) / n_others
        above = own - np.where(own == highest, next_highest, highest)
        below = np.where(own == lowest, next_lowest, lowest) - own
        margin = np.where(difference > 0, above, below)
        error = np.sqrt(share + (total_share - share) / n_others**2)
        rows = _best((np.abs(difference) + margin) / spread, difference, spread, error, features, in_panel)
        parts.append(rows.assign(**{"class": name}, margin=(margin / spread)[rows.index]))
    return pd.concat(parts, ignore_index=True)[["class", *_COLUMNS, "margin"]]


def pair_markers(
    fit: ModeratedFit, pairs: Iterable[tuple[str, str]], classes: Array, features: Array, in_panel: Array
) -> pd.DataFrame:
    """List the markers that best part each pair of classes.

    Parameters
    ----------
    fit : ModeratedFit
        The class means of all features.
    pairs : iterable of (str, str)
        The classes to compare.
    classes, features : array of str
        The names of all classes and features.
    in_panel : array of bool
        Whether each feature is a marker of the panel.

    Returns
    -------
    DataFrame
        `class_a`, `class_b`, and columns like those of `class_markers`, for the first class less the second.
    """
    columns, spread, parts = ["class_a", "class_b", *_COLUMNS], np.sqrt(fit.variances), []
    for pair in pairs:
        codes = pd.Index(classes).get_indexer(pair)
        difference = fit.means[codes[0]] - fit.means[codes[1]]
        error = np.sqrt((1 / np.maximum(fit.counts[codes], 1)).sum(axis=0))
        rows = _best(np.abs(difference) / spread / error, difference, spread, error, features, in_panel)
        parts.append(rows.assign(class_a=pair[0], class_b=pair[1]))
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


def _leading(merit: Floats, among: Indices, count: int) -> Indices:
    if len(among) > count:
        among = np.sort(among[np.argpartition(-merit[among], count)[:count]])
    return among[np.argsort(-merit[among], kind="stable")]


def _best(
    merit: Floats, difference: Floats, spread: Floats, error: Floats, features: Array, in_panel: Array
) -> pd.DataFrame:
    """Rows indexed by feature position. `error` is the standard error of a difference, in standard deviations."""
    differs = np.abs(difference) > 0  # false too for a feature that some class lacks
    overall = _leading(merit, np.flatnonzero(differs), _FROM_ALL)
    of_panel = _leading(merit, np.flatnonzero(differs & in_panel), _FROM_PANEL)
    further = of_panel[~np.isin(of_panel, overall)]
    listed = np.r_[overall, further]
    ranks = [*range(1, len(overall) + 1), *(np.count_nonzero(differs & (merit >= merit[j])) for j in further)]
    effect = difference[listed] / spread[listed]
    direction = np.where(effect > 0, "high", "low")
    values = ranks, features[listed], in_panel[listed], direction, difference[listed], effect, effect / error[listed]
    return pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)), index=listed)
