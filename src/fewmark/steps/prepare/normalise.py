"""Bring counts and intensities to a scale on which differences mean the same everywhere."""

from copy import copy

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform


class LibrarySize(Transform):
    """Turns counts into counts per million; leaves other scales alone.

    A sample's total is over all its features, so a model that holds this step needs whole profiles.
    """

    method = "scaling of counts to counts per million"
    accepts_missing = True
    keeps_order = True

    def _fit(self, X: View) -> None:
        self.active_ = X.scale == "counts"
        self.columns_: Indices | None = np.arange(X.shape[1]) if self.active_ else None

    @property
    def needs_profile(self) -> bool:
        return self.active_

    @property
    def n_features_out(self) -> int:
        return self.n_features_in_ if self.columns_ is None else len(self.columns_)

    def sources(self, columns: Indices) -> Indices:
        return (columns if self.columns_ is None else self.columns_[columns])[:, None]

    def apply(self, X: View) -> View:
        if self.columns_ is None:
            return X
        totals = sum((np.nansum(block, axis=1, dtype=np.float64) for _, block in X.blocks()), np.zeros(X.shape[0]))
        factors = (1e6 / np.where(totals > 0, totals, np.nan)).astype(np.float32)[:, None]
        return X.select(self.columns_).map(lambda block, _: np.multiply(block, factors, out=block), "linear")

    def name_feature(self, *sources: str) -> str:
        return f"CPM({sources[0]})" if self.active_ else sources[0]

    def narrow(self, columns: Indices) -> tuple[Transform | None, Indices]:
        if not self.active_:
            return None, columns
        narrowed = copy(self)
        narrowed.columns_ = columns
        return narrowed, np.arange(self.n_features_in_)


class LogScale(Transform):
    """log2(x + 1) of intensities and counts; leaves beta and log values alone.

    Negative intensities are mirrored, -log2(1 - x), which keeps the values' order.
    """

    method = "a log2(x + 1) transform"
    accepts_missing = True
    keeps_order = True

    def _fit(self, X: View) -> None:
        self.active_ = X.scale in ("linear", "counts")

    def apply(self, X: View) -> View:
        return X.map(_signed_log, "log") if self.active_ else X

    def name_feature(self, *sources: str) -> str:
        return f"log2({sources[0]} + 1)" if self.active_ else sources[0]

    def narrow(self, columns: Indices) -> tuple[Transform | None, Indices]:
        narrowed = copy(self)
        narrowed.n_features_in_ = len(columns)
        return narrowed if self.active_ else None, columns


def _signed_log(block: Floats, _: Indices) -> Floats:
    return np.copysign(np.log2(np.abs(block) + 1), block, out=block)
