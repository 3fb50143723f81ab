"""Fill missing values with training means."""

import numpy as np

from fewmark.arrays import Indices
from fewmark.data.summary import Summary
from fewmark.data.view import View
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transforms import FillMissing
from fewmark.steps.settings import require_number
from fewmark.steps.summaries import keeping_summaries_of_filled, summarise


class MeanImputer(Transform):
    """Fills missing values with the feature's training mean, and drops features that carry nothing.

    Dropped are the features that are constant in training, or missing in more than `max_missing` of it.

    Parameters
    ----------
    max_missing : float, default 0.5
        A feature that is missing in a larger share of the training samples is dropped.

    Attributes
    ----------
    kept_ : ndarray of int
        The features that are kept.
    means_ : ndarray
        The training means, which fill the gaps.

    Examples
    --------
    >>> MeanImputer().fit_transform([[1.0, 5.0], [float("nan"), 5.0], [3.0, 5.0]]).tolist()
    [[1.0], [2.0], [3.0]]
    """

    method = "removal of constant and mostly missing features, with mean imputation of other missing values"
    accepts_missing = True
    fills_missing = True

    def __init__(self, max_missing: float = 0.5) -> None:
        self.max_missing = max_missing

    def check_settings(self) -> None:
        require_number(self, "max_missing", 0, 1)

    def _fit(self, X: View) -> None:
        self._learn(X, summarise(X))

    def _learn(self, X: View, summary: Summary) -> None:
        varies, n_missing = summary.highest > summary.lowest, X.shape[0] - summary.n_measured
        is_mostly_missing = n_missing > self.max_missing * X.shape[0]
        useful = varies & ~is_mostly_missing
        useful[X.required] = True
        self.mostly_missing_ = np.flatnonzero(is_mostly_missing & ~useful).astype(np.int32)
        self.kept_ = np.flatnonzero(useful).astype(np.int32)
        self.means_ = summary.means[self.kept_, 0].astype(np.float32)

    def apply(self, X: View) -> View:
        kept = X.select(self.kept_)
        return keeping_summaries_of_filled(kept, FillMissing(self.means_).apply(kept), self.means_)

    @property
    def n_features_out(self) -> int:
        return len(self.kept_)

    def sources(self, columns: Indices) -> Indices:
        return self.kept_[columns][:, None]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        return FillMissing(self.means_[columns]), self.kept_[columns]
