"""The best single markers of each class, and of each pair of classes, among all features."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewmark.analysis.markers.moderated import ModeratedFit
from fewmark.arrays import Array, Floats, Indices

#: This many are listed from all features, and then the best few of the panel, where they are not among them.
_FROM_ALL, _FROM_PANEL = 10, 3
_COLUMNS = ["rank", "feature", "in_panel", "direction", "difference", "effect", "t"]
_PIECE_MEANS = 1 << 18


class _Contrasts(NamedTuple):
    """Features × comparisons. A feature without a difference, or that some class lacks, has the merit -inf."""

    merit: Floats
    difference: Floats
    effect: Floats
    t: Floats
    margin: Floats


def class_markers(fit: ModeratedFit, classes: Array, features: Array, in_panel: Array) -> pd.DataFrame:
    """List each class's best markers.

    A feature is compared with the mean of the other classes. It ranks by that gap plus its `margin`, the gap from the
    nearest other class, so that a marker of the class alone comes before one that it shares with its relatives.

    Parameters
    ----------
    fit : ModeratedFit
        The tests of all features.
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
    parts = _best(partial(_against_the_rest, fit), len(classes), features, in_panel)
    named = [rows.assign(**{"class": name}) for name, rows in zip(classes, parts, strict=True)]
    return pd.concat(named, ignore_index=True)[["class", *_COLUMNS, "margin"]]


def _against_the_rest(fit: ModeratedFit, columns: Indices) -> _Contrasts:
    (means, counts), spread = fit.class_means(columns), np.sqrt(fit.variances[columns, None]).astype(np.float32)
    n_others, shares = means.shape[1] - 1, 1 / np.maximum(counts, 1)
    lowest, next_lowest, next_highest, highest = np.sort(means, axis=1)[:, [0, 1, -2, -1]].T[:, :, None]
    difference = means - (means.sum(axis=1, keepdims=True) - means) / n_others
    above = means - np.where(means == highest, next_highest, highest)
    below = np.where(means == lowest, next_lowest, lowest) - means
    effect, margin = difference / spread, np.where(difference > 0, above, below) / spread
    error = np.sqrt(shares + (shares.sum(axis=1, keepdims=True) - shares) / n_others**2)
    merit = np.where(np.abs(difference) > 0, np.abs(effect) + margin, -np.inf)
    return _Contrasts(merit, difference, effect, effect / error, margin)


def pair_markers(
    fit: ModeratedFit, pairs: Iterable[tuple[str, str]], classes: Array, features: Array, in_panel: Array
) -> pd.DataFrame:
    """List the markers that best part each pair of classes.

    Parameters
    ----------
    fit : ModeratedFit
        The tests of all features.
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
    columns, listed = ["class_a", "class_b", *_COLUMNS], list(pairs)
    if not listed:
        return pd.DataFrame(columns=columns)
    codes = np.array([pd.Index(classes).get_indexer(pair) for pair in listed])
    parts = _best(partial(_between_pairs, fit, codes), len(classes), features, in_panel)
    named = [rows.assign(class_a=pair[0], class_b=pair[1]) for pair, rows in zip(listed, parts, strict=True)]
    return pd.concat(named, ignore_index=True)[columns]


def _between_pairs(fit: ModeratedFit, codes: Indices, columns: Indices) -> _Contrasts:
    means, counts = fit.class_means(columns)
    difference = means[:, codes[:, 0]] - means[:, codes[:, 1]]
    effect = difference / np.sqrt(fit.variances[columns, None])
    t = effect / np.sqrt((1 / np.maximum(counts[:, codes], 1)).sum(axis=2))
    return _Contrasts(np.where(np.abs(difference) > 0, np.abs(t), -np.inf), difference, effect, t, np.abs(effect))


def _best(
    contrasts_of: Callable[[Indices], _Contrasts], n_classes: int, features: Array, in_panel: Array
) -> list[pd.DataFrame]:
    """For each comparison, a table of the leading features, and then of the panel's leading ones."""
    panel = np.flatnonzero(in_panel)
    panel_merit = contrasts_of(panel).merit
    bars = _highest(panel_merit, _FROM_PANEL)
    contenders, n_ahead = _scan(contrasts_of, np.flatnonzero(~in_panel), _PIECE_MEANS // n_classes + 1, bars)
    n_ahead += (panel_merit[:, None] >= bars).sum(axis=0)
    shortlist = np.union1d(panel, contenders)
    found, tables = contrasts_of(shortlist), []
    for comparison, merit in enumerate(found.merit.T):
        order = np.argsort(-merit, kind="stable")[: np.count_nonzero(merit > -np.inf)]
        of_panel = np.flatnonzero(in_panel[shortlist[order]])[:_FROM_PANEL]
        listed = np.r_[order[:_FROM_ALL], order[of_panel[of_panel >= _FROM_ALL]]]
        further_ranks = n_ahead[np.flatnonzero(of_panel >= _FROM_ALL), comparison]
        table = {
            "rank": np.r_[1 : len(order[:_FROM_ALL]) + 1, further_ranks],
            "feature": features[shortlist[listed]],
            "in_panel": in_panel[shortlist[listed]],
            "direction": np.where(found.effect[listed, comparison] > 0, "high", "low"),
        }
        tables.append(pd.DataFrame(table | {name: part[listed, comparison] for name, part in found._asdict().items()}))
    return tables


def _scan(
    contrasts_of: Callable[[Indices], _Contrasts], columns: Indices, width: int, bars: Floats
) -> tuple[Indices, Indices]:
    """The columns that may lead in some comparison, and how many of all reach each of its `bars`.

    The columns are taken `width` at a time, since the class means of all would be a large part of the matrix.
    """
    leading, n_ahead = np.full((_FROM_ALL, bars.shape[1]), -np.inf, bars.dtype), np.zeros(bars.shape, np.intp)
    contenders = [columns[:0]]
    for start in range(0, len(columns), width):
        piece = columns[start : start + width]
        merit = contrasts_of(piece).merit
        n_ahead += [np.count_nonzero(merit >= bar, axis=0) for bar in bars]
        rising = np.flatnonzero((merit > leading[-1]).any(axis=1))
        leading = _highest(np.vstack([leading, merit[rising]]), _FROM_ALL)
        contenders.append(piece[rising[(merit[rising] >= leading[-1]).any(axis=1)]])
    return np.concatenate(contenders), n_ahead


def _highest(merit: Floats, count: int) -> Floats:
    """Each comparison's `count` highest merits, falling; -inf where there are fewer."""
    padded = np.vstack([merit, np.full((count, merit.shape[1]), -np.inf, merit.dtype)])
    return np.sort(padded, axis=0)[: -count - 1 : -1]
