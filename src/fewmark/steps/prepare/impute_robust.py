"""Mean imputation that single wild values, such as a typing error or the code -999, cannot spoil."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.prepare.impute_mean import MeanImputer
from fewmark.steps.prepare.with_classes import ClassAware
from fewmark.steps.summaries import keeping_summaries_of_unchanged, summarise

_SAMPLED_VALUES = 50_000
_MARGIN = 0.75  # how far outside the usual range a wild value lies, in units of that range
_MOST_WILD = 0.1  # a feature with a larger share of such values is merely on a scale of its own


class RobustImputer(ClassAware, MeanImputer):
    """Does what `MeanImputer` does, and treats wild training values as missing too.

    A value is wild if it lies outside the usual range of the whole matrix by three quarters of that range, unless
    half of a class or a tenth of all samples have such a value in that feature. Unlogged counts and intensities
    have long tails, so none of them is wild. A saved model keeps nothing of this step: a wild value in a new sample
    stays as it is, and makes that sample unlike every class.

    Parameters
    ----------
    max_missing : float, default 0.5
        A feature that is missing in a larger share of the training samples is dropped.

    Attributes
    ----------
    wild_rows_, wild_columns_ : arrays of int
        Where the wild values were.
    """

    method = (
        "removal of constant and mostly missing features, with mean imputation of other missing values and of single "
        "values far outside the matrix's range"
    )

    def _fit_with_classes(self, X: View, y: Indices) -> None:
        self.limits_ = _usual_limits(X)
        summary, (low, high) = summarise(X), self.limits_
        suspects = np.flatnonzero((summary.lowest < low) | (summary.highest > high))
        rows: list[Indices] = [np.empty(0, np.intp)]
        columns: list[Indices] = [np.empty(0, np.intp)]
        for span, block in X.select(suspects).blocks():
            wild_rows, wild_columns = _wild_cells(block, y, self.limits_)
            rows.append(wild_rows)
            columns.append(suspects[span][wild_columns])
        self.wild_rows_, self.wild_columns_ = np.concatenate(rows), np.concatenate(columns)
        if len(changed := np.unique(self.wild_columns_)):
            summary = summary.with_features(changed, summarise(X.map(self._blank_wild), columns=changed))
        self._learn(X, summary)

    def apply(self, X: View) -> View:
        if len(self.wild_columns_):
            X = keeping_summaries_of_unchanged(X, X.map(self._blank_wild), self.wild_columns_)
        return super().apply(X)

    def _blank_wild(self, block: Floats, columns: Indices) -> Floats:
        low, high = self.limits_
        block[((block < low) | (block > high)) & np.isin(columns, self.wild_columns_)] = np.nan
        return block


def _usual_limits(X: View) -> Floats:
    """The two limits outside which a value of X may be wild."""
    count = min(X.shape[1], max(100, _SAMPLED_VALUES // X.shape[0]))
    sampled = X.take(np.linspace(0, X.shape[1] - 1, count).astype(np.intp))
    sampled = sampled[:, ~np.isnan(sampled).all(axis=0)]
    if X.scale in ("linear", "counts") or not sampled.size:
        return np.array([-np.inf, np.inf])
    # Each feature's most extreme 4% are skipped, so that wild values do not widen the range themselves.
    ordered, last = np.sort(sampled, axis=0), np.count_nonzero(~np.isnan(sampled), axis=0) - 1
    skipped, features = (last + 1) // 25 + (last > 3), np.arange(sampled.shape[1])
    low, high = float(ordered[skipped, features].min()), float(ordered[last - skipped, features].max())
    if X.scale == "beta":
        low, high = 0.0, 1.0
    margin = _MARGIN * (high - low) if high > low else np.inf
    return np.array([low - margin, high + margin])


def _wild_cells(block: Floats, y: Indices, limits: Floats) -> tuple[Indices, Indices]:
    """The rows and columns of a block's wild values. What half of a class shows is a marker, however extreme."""
    low, high = limits
    outside = (block < low) | (block > high)
    columns = np.flatnonzero(outside.any(axis=0))
    by_class = (np.arange(y.max() + 1)[:, None] == y).astype(np.float32) @ outside[:, columns]
    is_marker = ((2 * by_class >= np.bincount(y)[:, None]) & (by_class > 1)).any(axis=0)
    columns = columns[~is_marker & (by_class.sum(axis=0) <= max(1, _MOST_WILD * len(y)))]
    rows, places = np.nonzero(outside[:, columns])
    return rows, columns[places]
