"""Bring counts and intensities to a scale on which differences mean the same everywhere."""

import numpy as np

from fewmark.arrays import Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transforms import MILLION, Log2, PerMillion, library_sizes

READS_IN_OFFSET = 8


class LibrarySize(Transform):
    """Scales each sample's counts to one total; leaves other scales alone.

    The total is a million, or less where the training libraries are shallow, so that the 1 in a later log2(x + 1) is
    worth several reads. Otherwise the leap from no read to one read would show each sample's depth in every feature.

    A sample's total is over all its features, so a model that holds this step needs whole profiles.

    Attributes
    ----------
    active_ : bool
        Whether the training values were on a scale that this step changes.
    total_ : float
        The total to which each sample is scaled.
    """

    method = "scaling of each sample's counts to a common total"
    accepts_missing = True
    keeps_order = True

    def _fit(self, X: View) -> None:
        self.active_ = X.scale == "counts"
        sizes = library_sizes(X) if self.active_ else np.empty(0)
        shallow = np.quantile(sizes[sizes > 0], 0.1) if (sizes > 0).any() else np.inf
        rounded = float(f"{shallow / READS_IN_OFFSET:.1g}")
        self.total_ = min(MILLION, max(1.0, rounded))

    @property
    def is_active(self) -> bool:
        return self.active_

    def apply(self, X: View) -> View:
        return PerMillion(np.arange(X.shape[1]), self.total_).apply(X) if self.active_ else X

    def name_feature(self, *sources: str) -> str:
        return PerMillion(np.arange(1), self.total_).name_feature(*sources) if self.active_ else sources[0]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        return (PerMillion(columns, self.total_), np.arange(self.n_features_in_)) if self.active_ else (None, columns)


class LogScale(Transform):
    """log2(x + 1) of intensities and counts; leaves beta and log values alone.

    Negative intensities are mirrored, -log2(1 - x), which keeps the values' order.

    Attributes
    ----------
    active_ : bool
        Whether the training values were on a scale that this step changes.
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
