"""Normalise by a few steady markers, so that a model needs no whole profile."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betainc

from fewmark.arrays import Array, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError, some
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.reference import RelativeToReference, as_logs
from fewmark.steps.prepare.normalise import READS_IN_OFFSET
from fewmark.steps.prepare.with_classes import ClassAware
from fewmark.steps.settings import require_number

#: At most one feature in this many becomes a reference marker, which leaves the others to choose a panel from.
FEATURES_FOR_EACH_REFERENCE = 4
_MOST_COMPARED = 2000
#: A feature follows the classes if they explain more than this share of its variance, with a p-value below this.
_NOTABLE_SHARE, _SIGNIFICANT = 0.05, 0.01


class ReferenceMarkers(ClassAware):
    """Brings every sample to the same level of a few reference markers, which then leave the candidates.

    It takes the place of a library size, so that the model runs on an assay of just its markers and these. Beta
    values are left alone.

    Parameters
    ----------
    markers : "auto" or sequence of str, default "auto"
        The reference markers' ids. "auto" takes, of the abundant features that are measured in every training sample,
        those that vary least about the sample's level over all such features. Any that differ between the
        classes come last.
    n_markers : int, default 10
        How many "auto" takes.

    Attributes
    ----------
    references_ : ndarray of int
        The reference markers' columns.
    levels_ : ndarray
        Their usual levels in training, on a log scale.
    """

    method = "normalisation to the median log ratio of reference markers"
    accepts_missing = True

    def __init__(self, markers: str | Sequence[str] = "auto", n_markers: int = 10) -> None:
        self.markers = markers
        self.n_markers = n_markers

    def check_settings(self) -> None:
        require_number(self, "n_markers", 1, whole=True)
        if self.markers != "auto" and not (isinstance(self.markers, list | tuple) and self.markers):
            raise FewmarkError(f'ReferenceMarkers: markers must be "auto" or a list of ids, not {self.markers!r}.')

    def _fit_with_classes(self, X: View, y: Indices) -> None:
        self.are_logs_ = X.scale == "log"
        self.references_ = np.empty(0, np.intp) if X.scale == "beta" else self._choose(X, y)
        logs = pd.DataFrame(as_logs(X.take(self.references_), self.are_logs_), dtype=np.float64)
        self.levels_ = logs.mean().to_numpy()
        if X.scale == "counts" and self.is_active:
            # As with a library size, the 1 in a later log2(x + 1) must be worth several reads of a shallow sample.
            shallow = (logs - self.levels_).median(axis=1).quantile(0.1)
            self.levels_ = self.levels_ + shallow - np.log2(READS_IN_OFFSET)

    def _choose(self, X: View, y: Indices) -> Indices:
        if self.markers == "auto":
            return steadiest(X, y, min(self.n_markers, X.shape[1] // FEATURES_FOR_EACH_REFERENCE))
        is_named = pd.Index(X.describe().names).isin(self.markers)
        if is_named.sum() < len(set(self.markers)):
            raise FewmarkError(f"Not all of the reference markers {some(self.markers)} are in the matrix. Check them.")
        return np.flatnonzero(is_named)

    @property
    def is_active(self) -> bool:
        return bool(len(self.references_))

    @property
    def n_features_out(self) -> int:
        return self.n_features_in_ - len(self.references_)

    @property
    def _candidates(self) -> Indices:
        return np.delete(np.arange(self.n_features_in_), self.references_)

    def apply(self, X: View) -> View:
        if not self.is_active:
            return X
        return RelativeToReference(self._candidates, self.references_, self.levels_, self.are_logs_).apply(X)

    def sources(self, columns: Indices) -> Indices:
        return self._candidates[columns][:, None]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        if not self.is_active:
            return None, columns
        inputs = np.r_[self._candidates[columns], self.references_]
        markers, references = np.split(np.arange(len(inputs)), [len(columns)])
        return RelativeToReference(markers, references, self.levels_, self.are_logs_), inputs


def steadiest(X: View, y: Indices, count: int) -> Indices:
    """Find the features that best follow the level of the whole profile, and do not follow the classes.

    Parameters
    ----------
    X : View
        Counts, intensities or logs.
    y : ndarray of int
        Each sample's class.
    count : int
        How many to find.

    Returns
    -------
    ndarray of int
        Their columns, steadiest first. None of them is required in the panel.
    """
    columns = well_measured(X, count)
    columns = columns[~np.isin(columns, X.required)]
    logs = deviations(X, columns, columns)
    return columns[np.lexsort((logs.std(), _follow_classes(logs, y)))[:count]]


def _follow_classes(logs: pd.DataFrame, y: Indices) -> Array:
    """Tell which columns differ between the classes, by analysis of variance. As references they would be lost."""
    counts, means = logs.groupby(y).count(), logs.groupby(y).mean()
    shares = (counts * (means - logs.mean()) ** 2).sum() / ((logs - logs.mean()) ** 2).sum()
    n_classes = (counts > 0).sum()
    p_values = betainc((logs.count() - n_classes) / 2, (n_classes - 1) / 2, 1 - shares.clip(upper=1))
    return np.asarray((shares > _NOTABLE_SHARE) & (p_values < _SIGNIFICANT))


def well_measured(X: View, fewest: int) -> Indices:
    """Find the more abundant half of the features that vary and are measured in the most samples.

    Parameters
    ----------
    X : View
        Counts, intensities or logs.
    fewest : int
        Features with more gaps are let in until there are about twice this many.

    Returns
    -------
    ndarray of int
        Their columns.
    """
    gaps, means = np.empty((2, X.shape[1]))
    for span, block in X.blocks():
        logs = as_logs(block, X.scale == "log")
        varies = np.fmax.reduce(logs) > np.fmin.reduce(logs)
        gaps[span] = np.where(varies, np.isnan(logs).sum(axis=0), len(logs))
        means[span] = np.nansum(logs, axis=0) / np.maximum(len(logs) - gaps[span], 1)
    # A few failed samples must not rule out every feature, so the bar is set by the features with the fewest gaps.
    allowed = np.sort(gaps)[: FEATURES_FOR_EACH_REFERENCE * max(fewest, 1)][-1]
    measured = np.flatnonzero((gaps <= allowed) & (gaps < X.shape[0]))
    by_abundance = measured[np.argsort(-means[measured], kind="stable")]
    return by_abundance[: min((len(measured) + 1) // 2, _MOST_COMPARED)]


def deviations(X: View, columns: Indices, profile: Indices) -> pd.DataFrame:
    """Give features' logs less the level of each sample's profile.

    Parameters
    ----------
    X : View
        Counts, intensities or logs.
    columns : ndarray of int
        The features wanted.
    profile : ndarray of int
        The features that give a sample's level: the median of their logs, each less its mean.

    Returns
    -------
    DataFrame
        Samples × `columns`.
    """
    wanted, others = (pd.DataFrame(as_logs(X.take(part), X.scale == "log")) for part in (columns, profile))
    return wanted.sub((others - others.mean()).median(axis=1), axis=0)
