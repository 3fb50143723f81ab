"""Nearest shrunken centroids, as a filter and as a classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.arithmetic import unbounded_ratio
from fewmark.kernels.linear.softmax import softmax
from fewmark.steps.base import as_view, best_first
from fewmark.steps.classifier import Classifier, StagedClassifier
from fewmark.steps.filters.contrasts import Filter, from_moments, strongest
from fewmark.steps.moments import Moments
from fewmark.steps.settings import require_choice, require_number

CITATION = "Tibshirani et al. 2002"


def _class_scales(counts: Indices) -> Floats:
    return np.sqrt(1 / counts - 1 / counts.sum())[:, None]


def _scaled_gaps(moments: Moments) -> Floats:
    return (moments.means - moments.overall_mean) / _class_scales(moments.counts)


def _padded(variances: Floats) -> Floats:
    """s + s₀, where s₀ is the median s: of the features that vary, if most do not."""
    s = np.sqrt(variances)
    return s + ((np.median(s) or np.median(s[s > 0])) if s.any() else 1.0)


class CentroidFilter(Filter):
    """Ranks features by the shrinkage at which they drop out of the nearest shrunken centroids.

    That is the largest |d| over classes, where d = (class mean − overall mean) / (√(1/n_c − 1/n) · (s + s₀)),
    s is the pooled standard deviation within classes, and s₀ is its median over features.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's score. Higher is better.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "nearest shrunken centroids"
    citation = CITATION

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        gaps, variances = from_moments(X, y, lambda m: (strongest(_scaled_gaps(m))[0], m.pooled_variance))
        scores = unbounded_ratio(np.abs(gaps), _padded(variances))
        return scores, best_first(scores)


class ShrunkenCentroids(Classifier):
    """The centroids at one threshold, on the features that survive it.

    Attributes
    ----------
    overall_, scale_ : each feature's mean, and its s + s₀.
    offsets_ : classes × features, the centroids' distances from `overall_` in units of `scale_`.
    """

    method = "nearest shrunken centroids"
    citation = CITATION
    overall_: Floats
    scale_: Floats
    offsets_: Floats
    priors_: Floats

    @property
    def centroids(self) -> Floats:
        return self.overall_ + self.offsets_ * self.scale_

    def _predict_proba(self, X: Floats) -> Floats:
        weights = self.offsets_ / self.scale_
        intercepts = np.log(self.priors_) - (self.offsets_**2).sum(axis=1) / 2
        return softmax((X - self.overall_) @ weights.T + intercepts)

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        features, classes = np.nonzero(self.offsets_.T)
        columns = {
            "feature": np.asarray(names, object)[features],
            "class": np.unique(labels)[classes],
            "centroid": self.centroids[classes, features],
            "overall": self.overall_[features],
        }
        return {"centroids": pd.DataFrame(columns)}


class ShrunkenCentroidsClassifier(StagedClassifier):
    """Nearest shrunken centroids, as in the R package pamr.

    Each d of `CentroidFilter` moves toward zero by the threshold, and stops there. A sample goes to the class
    that minimises Σ (x − centroid)² / (s + s₀)² − 2·ln(prior). The stages are the thresholds that leave 1, 2, 3
    and more features, so a study chooses the threshold in its inner folds.

    Parameters
    ----------
    threshold : float, default 0.0
        The shrinkage when the classifier is used alone, and the least that a study tries.
    priors : "empirical" or "equal", default "empirical"
        Whether the priors are the classes' shares of the training samples, or all the same.

    Attributes
    ----------
    differences_ : ndarray of shape (n_classes, n_features)
        d before shrinkage.
    scores_ : ndarray of shape (n_features,)
        Each feature's largest absolute d.
    order_ : ndarray of int
        The features by falling score.
    """

    method = "nearest shrunken centroids"
    citation = CITATION

    def __init__(self, threshold: float = 0.0, priors: str = "empirical") -> None:
        self.threshold = threshold
        self.priors = priors

    def check_settings(self) -> None:
        require_number(self, "threshold")
        require_choice(self, "priors", "empirical", "equal")

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        self.differences_, self.overall_, variances = from_moments(
            as_view(X), codes, lambda m: (_scaled_gaps(m), m.overall_mean, m.pooled_variance)
        )
        self.counts_, self.scale_ = np.bincount(codes), _padded(variances)
        self.differences_ /= self.scale_
        self.scores_ = np.maximum(self.differences_.max(axis=0), -self.differences_.min(axis=0))
        self.order_ = best_first(self.scores_)
        return self

    def surviving(self, threshold: float) -> Indices:
        """Find the features that a shrinkage leaves.

        Parameters
        ----------
        threshold : float
            The shrinkage.

        Returns
        -------
        ndarray of int
            Their positions, best first.
        """
        return self.order_[: np.count_nonzero(self.scores_ > threshold)]

    def at_threshold(self, threshold: float) -> ShrunkenCentroids:
        """Give the model at one shrinkage.

        Parameters
        ----------
        threshold : float
            The shrinkage.

        Returns
        -------
        Classifier
            A fitted classifier of the columns `surviving(threshold)`.
        """
        columns = self.surviving(threshold)
        d = self.differences_[:, columns]
        priors = self.counts_ if self.priors == "empirical" else np.ones(len(self.counts_))
        state = {
            "classes_": self.classes_,
            "n_features_in_": len(columns),
            "overall_": self.overall_[columns],
            "scale_": self.scale_[columns],
            "offsets_": (d - np.clip(d, -threshold, threshold)) * _class_scales(self.counts_),
            "priors_": priors / priors.sum(),
        }
        return ShrunkenCentroids.from_arrays({}, state)

    def _stage_thresholds(self) -> Floats:
        """Those that leave each number of features up to 50, then about a tenth more each time."""
        scores = self.scores_[self.surviving(self.threshold)]
        sizes = np.r_[1:50, (50 * 1.1 ** np.arange(150)).astype(int)]
        thresholds = np.unique(np.r_[scores[sizes[sizes < len(scores)]], self.threshold])[::-1]
        return thresholds[thresholds < scores.max(initial=0)]

    def stage_columns(self) -> list[Indices]:
        return [self.surviving(threshold) for threshold in self._stage_thresholds()]

    def at_stage(self, stage: int) -> ShrunkenCentroids:
        return self.at_threshold(self._stage_thresholds()[stage])

    def _predict_proba(self, X: Floats) -> Floats:
        return self.at_threshold(self.threshold)._predict_proba(X[:, self.surviving(self.threshold)])
