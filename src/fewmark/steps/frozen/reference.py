"""Normalisation by a few reference markers, as a model holds it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.frozen.base import FrozenTransform


@dataclass(frozen=True, eq=False)
class RelativeToReference(FrozenTransform):
    """Gives `columns` as they would be if the sample's reference markers were at fixed levels.

    A sample's offset is the median, over the reference markers, of log2(value) − level. Its values are divided by
    2 ** offset. Where the values are logs already, no log is taken and the offset is subtracted. A sample that
    lacks more than half of the reference markers gets no values; a count of 0 is lacking too.

    Attributes
    ----------
    columns, references : ndarray of int
        The positions of the markers and of the reference markers among the inputs.
    levels : ndarray
        Each reference marker's mean log in training. For counts, all are lowered by the same amount.
    are_logs : bool
        Whether the inputs are logs.
    """

    columns: Indices
    references: Indices
    levels: Floats
    are_logs: bool

    @property
    def n_features_out(self) -> int:
        return len(self.columns)

    def offsets(self, X: View) -> Floats:
        """Return the offset of each sample of `X`."""
        gaps = pd.DataFrame(as_logs(X.take(self.references), self.are_logs) - self.levels)
        is_enough = 2 * gaps.count(axis=1) >= len(self.references)
        return gaps[is_enough].median(axis=1).reindex(gaps.index).to_numpy(np.float32)

    def apply(self, X: View) -> View:
        offsets, markers = self.offsets(X)[:, None], X.select(self.columns)
        if self.are_logs:
            return markers.map(lambda block, _: np.subtract(block, offsets, out=block))
        factors = np.exp2(-offsets)
        return markers.map(lambda block, _: np.multiply(block, factors, out=block), "linear")

    def sources(self, columns: Indices) -> Indices:
        return self.columns[columns][:, None]

    def name_feature(self, *sources: str) -> str:
        return f"normalised({sources[0]})"


def as_logs(values: Floats, are_logs: bool) -> Floats:
    """Return log2 of the `values`, with NaN for those that have none; or the values themselves if they `are_logs`."""
    return values if are_logs else np.log2(np.where(values > 0, values, np.float32(np.nan)))
