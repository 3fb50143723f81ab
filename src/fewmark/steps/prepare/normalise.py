"""Bring counts and intensities to a scale on which differences mean the same everywhere."""

import numpy as np

from fewmark.arrays import Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transforms import Log2, PerMillion


class LibrarySize(Transform):
    """Turns counts into counts per million; leaves other scales alone.

    A sample's total is over all its features, so a model that holds this step needs whole profiles.
    """

    method = "scaling of counts to counts per million"
    accepts_missing = True
    keeps_order = True

    def _fit(self, X: View) -> None:
        self.active_ = X.scale == "counts"

    @property
    def is_active(self) -> bool:
        return self.active_

    def apply(self, X: View) -> View:
        return PerMillion(np.arange(X.shape[1])).apply(X) if self.active_ else X

    def name_feature(self, *sources: str) -> str:
        return PerMillion(np.arange(1)).name_feature(*sources) if self.active_ else sources[0]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        return (PerMillion(columns), np.arange(self.n_features_in_)) if self.active_ else (None, columns)


class LogScale(Transform):
    """log2(x + 1) of intensities and counts; leaves beta and log values alone.

    Negative intensities are mirrored, -log2(1 - x), which keeps the values' order.
    """

    method = "a log2(x + 1) transform"
    accepts_missing = True
    keeps_order = True

    def _fit(self, X: View) -> None:
        self.active_ = X.scale in ("linear", "counts")

    @property
    def is_active(self) -> bool:
        return self.active_

    def apply(self, X: View) -> View:
        return Log2(X.shape[1]).apply(X) if self.active_ else X

    def name_feature(self, *sources: str) -> str:
        return Log2(1).name_feature(*sources) if self.active_ else sources[0]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        return Log2(len(columns)) if self.active_ else None, columns
