"""Fill missing values with training means."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transforms import FillMissing
from fewmark.steps.settings import require_number


class MeanImputer(Transform):
    """Fills missing values with the feature's training mean, and drops features that carry nothing.

    Dropped are the features that are constant in training, or missing in more than `max_missing` of it.
    """

    method = "removal of constant and mostly missing features, with mean imputation of other missing values"
    accepts_missing = True
    fills_missing = True

    def __init__(self, max_missing: float = 0.5) -> None:
        self.max_missing = max_missing

    def check_settings(self) -> None:
        require_number(self, "max_missing", 0, 1)

    def _fit(self, X: View) -> None:
        means = np.zeros(X.shape[1], np.float32)
        varies, n_missing = np.zeros(X.shape[1], bool), np.zeros(X.shape[1], np.intp)
        for span, block in X.blocks():
            means[span], varies[span], n_missing[span] = self._summarise(block)
        is_mostly_missing = n_missing > self.max_missing * X.shape[0]
        useful = varies & ~is_mostly_missing
        useful[X.required] = True
        self.mostly_missing_ = np.flatnonzero(is_mostly_missing & ~useful).astype(np.int32)
        self.kept_ = np.flatnonzero(useful).astype(np.int32)
        self.means_ = means[self.kept_]

    def _summarise(self, block: Floats) -> tuple[Floats, Array, Indices | int]:
        """Each feature's mean, whether it varies, and its number of gaps."""
        sums = np.einsum("ij->j", block)
        if not np.isnan(sums).any():
            varies = block[0] != block[-1]
            varies[~varies] = (block[:, ~varies] != block[0, ~varies]).any(axis=0)
            return sums / len(block), varies, 0
        missing = np.isnan(block)
        n_missing = np.count_nonzero(missing, axis=0)
        varies = np.fmax.reduce(block) > np.fmin.reduce(block)
        block[missing] = 0
        means = block.sum(axis=0) / np.maximum(len(block) - n_missing, 1).astype(np.float32)
        return means, varies, n_missing

    def apply(self, X: View) -> View:
        return FillMissing(self.means_).apply(X.select(self.kept_))

    @property
    def n_features_out(self) -> int:
        return len(self.kept_)

    def sources(self, columns: Indices) -> Indices:
        return self.kept_[columns][:, None]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        return FillMissing(self.means_[columns]), self.kept_[columns]
