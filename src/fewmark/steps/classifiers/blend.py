"""The default classifier."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.gaussian import LEADING, pooled_gaussian
from fewmark.kernels.softmax import softmax
from fewmark.steps.classifiers.logistic import LogisticClassifier

_TAIL_FREEDOM = 10
_SAMPLES_OF_PRIOR = 10


class BlendClassifier(LogisticClassifier):
    """The geometric mean of balanced logistic regression and a heavy-tailed discriminant with class-specific spread.

    A marker is often tight in one class and scattered in another, which a linear boundary cannot use. The
    discriminant whitens the panel by its pooled, shrunk covariance and models each class there as a Student
    distribution with 10 degrees of freedom. A class's variances are shrunk toward the pooled ones as if by ten
    samples, so a tiny class falls back on linear discriminant analysis. It uses the 256 leading features.
    """

    method = (
        "the geometric mean of class-balanced L2 logistic regression (C = {C}) and a Student discriminant with "
        "shrunken class-specific variances"
    )

    def __init__(self, C: float = 0.2) -> None:
        self.C = C

    def _fit(self, X: Floats, y: Indices) -> None:
        super()._fit(X, y)
        n_classes = len(self.classes_)
        gaussian = pooled_gaussian(X[:, :LEADING], y, n_classes)
        values, axes = np.linalg.eigh(gaussian.correlation)
        whitening = (axes / np.sqrt(values)) @ axes.T  # of all whitenings, the one nearest to the markers themselves
        squares = (np.arange(n_classes)[:, None] == y) @ (gaussian.residuals @ whitening) ** 2
        self.variances_ = (squares + _SAMPLES_OF_PRIOR) / (np.bincount(y)[:, None] - 1 + _SAMPLES_OF_PRIOR)
        self.centre_, self.means_ = gaussian.centre, gaussian.means @ whitening
        self.whitening_ = whitening / gaussian.spread[:, None]

    def _predict_proba(self, X: Floats) -> Floats:
        white, precisions = (X[:, :LEADING] - self.centre_) @ self.whitening_, 1 / self.variances_
        squared = white**2 @ precisions.T - 2 * white @ (self.means_ * precisions).T
        squared = np.maximum(squared + (self.means_**2 * precisions).sum(axis=1), 0)
        tails = (_TAIL_FREEDOM + white.shape[1]) * np.log1p(squared / _TAIL_FREEDOM)
        discriminant = -0.5 * (tails + np.log(self.variances_).sum(axis=1))
        return softmax((X @ self.coef_.T + self.intercept_ + discriminant) / 2)
