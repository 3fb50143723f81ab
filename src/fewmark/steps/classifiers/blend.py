"""Logistic regression blended with a heavy-tailed discriminant."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.gaussian import LEADING, pooled_gaussian
from fewmark.kernels.linear.softmax import principal_axes
from fewmark.steps.classifiers.logistic import LogisticClassifier
from fewmark.steps.frozen.predictors import BlendPredictor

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

    Parameters
    ----------
    C : float, default 0.2
        The inverse of the logistic regression's L2 penalty.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features)
        The weights of the logistic regression.
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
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

    def freeze(self) -> BlendPredictor:
        """Return the fitted model as a saved model holds it."""
        return BlendPredictor(
            classes_=self.classes_,
            weights=self.coef_,
            intercepts=self.intercept_,
            centre=self.centre_,
            whitening=self.whitening_,
            means=self.means_,
            precisions=self.precisions_,
            axes=self.axes_,
            log_determinants=self.log_determinants_,
            degrees_of_freedom=_TAIL_FREEDOM,
        )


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
