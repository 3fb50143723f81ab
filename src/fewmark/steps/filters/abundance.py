"""Drop features whose signal is too low to be told from background."""

from math import ceil

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Selector, best_first
from fewmark.steps.filters.contrasts import from_moments
from fewmark.steps.settings import require_number


def _look_centred(means: Floats) -> bool:
    """Log ratios and z-scores: many features lie below zero, and hardly any far above it."""
    return bool(np.mean(means < 0) >= 0.1 and np.quantile(means, 0.95) < 3)


class AbundanceFilter(Selector):
    """Keeps the features that are measured well: the most abundant share, or those above a threshold.

    A feature's level is its highest class mean, so that a marker of one small class is not lost for being
    absent from the others. A low beta value or log ratio does not mean a weak signal, so on those scales
    every feature is kept unless there is a `threshold`.

    Parameters
    ----------
    share : float, default 0.55
        The share of the features to keep. The default is about what Takahashi et al. (2006) kept.
    min_features : int, default 250
        The share never cuts below this, since a short list of assays was chosen to be measurable.
    threshold : float or None, default None
        Instead of a share, keep the features that are strictly above this in at least `min_samples` of the samples. It
        is in the units that this step sees: log2 after the step `log`. The serum miRNA-pair study used 8.
    min_samples : float, default 0.5
        The share of the samples that must be above `threshold`.

    Attributes
    ----------
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "removal of features of low abundance"

    def __init__(
        self, share: float = 0.55, min_features: int = 250, threshold: float | None = None, min_samples: float = 0.5
    ) -> None:
        self.share = share
        self.min_features = min_features
        self.threshold = threshold
        self.min_samples = min_samples

    def check_settings(self) -> None:
        require_number(self, "share", 0, 1)
        require_number(self, "min_features", 1, whole=True)
        require_number(self, "threshold", -np.inf, also=[None])
        require_number(self, "min_samples", 0, 1)

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        if self.threshold is not None:
            above = np.concatenate([np.empty(0), *((block > self.threshold).mean(axis=0) for _, block in X.blocks())])
            return above, best_first(above)[: np.count_nonzero(above >= self.min_samples)]
        levels, means = from_moments(X, y, lambda moments: (moments.means.max(axis=0), moments.overall_mean))
        if len(levels) <= self.min_features or X.scale == "beta" or _look_centred(means):
            return levels, best_first(levels)
        return levels, best_first(levels)[: max(self.min_features, ceil(round(self.share * len(levels), 6)))]
