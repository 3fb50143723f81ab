"""Gaps that mean "too low to detect", as opposed to "not measured"."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transforms import FillUndetected
from fewmark.steps.prepare.with_classes import ClassAware
from fewmark.steps.summaries import keeping_summaries_of_filled, summarise

_LEAST_CORRELATION, _LEAST_Z = 0.3, 4  # between a feature's share of gaps and the lowness of its values
_LEVEL = 0.01  # for gaps that follow the classes, over all features with gaps
_LEAST_CONTRAST = 0.5  # between two classes' shares of gaps
# Gaps that more features than this have in common come from an array or a panel that lacks those features.
_FEW_FEATURES, _FEW_SHARE = 20, 0.02
_FEWEST_DETECTED = 2


class UndetectedFiller(ClassAware):
    """Fills the gaps that mean "undetected" with half of the feature's lowest training value; zero for counts.

    All gaps mean that if the features with many gaps are those with low values. Otherwise only gaps that follow the
    classes do, and only in a matrix where few features have such gaps. Gaps that many features have in the very same
    samples are left alone, as are all gaps in beta values. In a recipe this step comes first.

    Attributes
    ----------
    values_ : array of shape (n_features,)
        What a gap becomes; NaN where it stays a gap.
    """

    method = "replacement of undetected values by half of the feature's lowest value"
    accepts_missing = True

    def _fit_with_classes(self, X: View, y: Indices) -> None:
        self.values_ = np.full(X.shape[1], np.nan, np.float32)
        if X.scale == "beta":
            return
        summary = summarise(X)
        means, columns = summary.means[:, 0], np.flatnonzero(summary.n_measured < X.shape[0])
        gaps = [_describe_gaps(block, y).set_axis(columns[span]) for span, block in X.select(columns).blocks()]
        if not gaps:
            return
        features = pd.concat(gaps).reindex(range(X.shape[1]))
        features = features.fillna({"mean": pd.Series(means), "missing": 0})
        undetected = _are_undetected(features, len(y))
        lowest = features["lowest"].to_numpy()[undetected]
        self.values_[undetected] = just_below(lowest, X.scale)

    @property
    def is_active(self) -> bool:
        return not np.isnan(self.values_).all()

    def apply(self, X: View) -> View:
        if not self.is_active:
            return X
        return keeping_summaries_of_filled(X, FillUndetected(self.values_).apply(X), self.values_)

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        values = self.values_[columns]
        return None if np.isnan(values).all() else FillUndetected(values), columns


def just_below(lowest: Floats, scale: str) -> Floats:
    """Return what stands for an undetected value, given each feature's `lowest` one on this `scale` (not beta)."""
    return {"log": lowest - 1, "linear": np.minimum(lowest, lowest / 2), "counts": 0 * lowest}[scale]


def _describe_gaps(block: Floats, y: Indices) -> pd.DataFrame:
    """A row for each feature. `pattern` is equal for features that are missing in the same samples."""
    missing, sizes = np.isnan(block).astype(np.float32), np.bincount(y)
    by_class = (np.arange(len(sizes))[:, None] == y).astype(np.float32) @ missing / sizes[:, None]
    n_missing = missing.sum(axis=0)
    share = n_missing / len(y)
    chi_squared = sizes @ (by_class - share) ** 2 / np.maximum(share * (1 - share), 1e-9)
    differs = np.ptp(by_class, axis=0) >= _LEAST_CONTRAST
    return pd.DataFrame(
        {
            "missing": n_missing,
            "mean": np.nansum(block, axis=0) / np.maximum(len(y) - n_missing, 1),
            "lowest": np.fmin.reduce(block),
            "pattern": np.random.default_rng(0).integers(1 << 32, size=len(y)).astype(float) @ missing,
            "class_p": np.where(differs, chdtrc(max(len(sizes) - 1, 1), chi_squared), 1),
        }
    )


def _are_undetected(features: pd.DataFrame, n_samples: int) -> Array:
    few = max(_FEW_FEATURES, _FEW_SHARE * len(features))
    sharing = features["pattern"].map(features["pattern"].value_counts())
    not_assayed = (sharing > few) & features["missing"].between(3, n_samples - 3)
    compared = (features["missing"] <= n_samples - _FEWEST_DETECTED) & ~not_assayed
    candidates = compared & (features["missing"] > 0)
    correlation = features.loc[compared, ["mean", "missing"]].corr(method="spearman").iloc[0, 1]
    if -correlation >= max(_LEAST_CORRELATION, _LEAST_Z / np.sqrt(max(compared.sum(), 1))):
        return candidates.to_numpy()
    follows_class = features["class_p"] * candidates.sum() <= _LEVEL
    return (candidates & follows_class & (follows_class.sum() <= few)).to_numpy()
