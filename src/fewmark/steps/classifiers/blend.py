"""The default classifier."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.gaussian import LEADING, pooled_gaussian
from fewmark.kernels.linear.softmax import principal_axes, softmax
from fewmark.steps.classifiers.logistic import LogisticClassifier

_TAIL_FREEDOM = 10
_SAMPLES_OF_PRIOR = 20
_MOST_AXES = 8
_SAMPLES_AN_AXIS = 4  # an axis of fewer samples would be noise, and would point at single patients


class BlendClassifier(LogisticClassifier):
    """The geometric mean of balanced logistic regression and a heavy-tailed discriminant with class-specific spread.

    A marker is often tight in one class and scattered in another, which a linear boundary cannot use. The
    discriminant whitens the 256 leading features by their pooled, shrunk covariance and models each class there as
    a Student distribution with 10 degrees of freedom. A class has its own variance in each feature and along up to
    eight principal axes, all shrunk toward the pooled ones, so a tiny class falls back on linear discriminant analysis.
    """

    method = (
        "the geometric mean of class-balanced L2 logistic regression (C = {C}) and a Student discriminant with "
        "shrunken class-specific covariances"
    )

    def __init__(self, C: float = 0.2) -> None:
        self.C = C

    def _fit(self, X: Floats, y: Indices) -> None:
        super()._fit(X, y)
        n_classes = len(self.classes_)
        gaussian = pooled_gaussian(X[:, :LEADING], y, n_classes)
        values, axes = np.linalg.eigh(gaussian.correlation)
        whitening = (axes / np.sqrt(values)) @ axes.T  # of all whitenings, the one nearest to the markers themselves
        residuals = gaussian.residuals @ whitening
        self.centre_, self.means_ = gaussian.centre, gaussian.means @ whitening
        self.whitening_ = whitening / gaussian.spread[:, None]
        shapes = zip(*(_class_shape(residuals[y == code]) for code in range(n_classes)), strict=True)
        self.precisions_, self.axes_, self.log_determinants_ = map(np.array, shapes)

    def _predict_proba(self, X: Floats) -> Floats:
        white = (X[:, :LEADING] - self.centre_) @ self.whitening_
        squared = white**2 @ self.precisions_.T - 2 * white @ (self.means_ * self.precisions_).T
        squared += (self.means_**2 * self.precisions_).sum(axis=1)
        along = (white @ self.axes_.reshape(-1, white.shape[1]).T).reshape(len(X), *self.axes_.shape[:2])
        along -= np.einsum("kaf,kf->ka", self.axes_, self.means_)
        squared = np.maximum(squared - np.einsum("nka,nka->nk", along, along), 0)
        tails = (_TAIL_FREEDOM + white.shape[1]) * np.log1p(squared / _TAIL_FREEDOM)
        return softmax((X @ self.coef_.T + self.intercept_ - (tails + self.log_determinants_) / 2) / 2)


def _class_shape(residuals: Floats) -> tuple[Floats, Floats, float]:
    """A class's inverse covariance as diag(precisions) − axesᵀ·axes, and the covariance's log determinant."""
    freedom, width = len(residuals) - 1, residuals.shape[1]
    variances = ((residuals**2).sum(axis=0) + _SAMPLES_OF_PRIOR) / (freedom + _SAMPLES_OF_PRIOR)
    standard, axes = residuals / np.sqrt(variances), np.zeros((_MOST_AXES, width))
    count = min(_MOST_AXES, freedom // _SAMPLES_AN_AXIS, width - 1)
    squares, directions = principal_axes(standard) if count else (np.empty(0), axes[:0].T)
    squares, directions = squares[::-1][:count], directions.T[::-1][:count]
    prior, others = _SAMPLES_OF_PRIOR + width, width - len(squares)
    along = (squares + prior) / (freedom + prior)
    across = (((standard**2).sum() - squares.sum()) / others + prior) / (freedom + prior)
    axes[: len(squares)] = np.sqrt(np.maximum(1 / across - 1 / along, 0))[:, None] * directions / np.sqrt(variances)
    return 1 / (across * variances), axes, np.log(variances).sum() + np.log(along).sum() + others * np.log(across)
