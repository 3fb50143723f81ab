"""The default classifier."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import clone

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.linear.denoising import class_averages
from fewmark.kernels.linear.softmax import fit_softmax, steady_weights
from fewmark.steps.classifier import Classifier
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.settings import require_number

#: The discriminant is too sure of itself, so only this share of its scores is the starting point.
_TRUST = 0.25
_MOST_STEPS = 10


@dataclass(frozen=True)
class _Classes:
    """Values and class means about `centre`, in units of `spread`, and the correlations within classes."""

    centre: Floats
    spread: Floats
    values: Floats
    means: Floats
    correlation: Floats

    @classmethod
    def of(cls, X: View | Floats, y: Indices) -> "_Classes":
        averages = X.class_averages if isinstance(X, View) else None
        values = np.asarray(X)
        centre = values.mean(axis=0, dtype=np.float64)
        values = (values - centre).astype(np.float32)
        means = (class_averages(y) if averages is None else averages) @ values
        residuals = (values - means[y]) * np.sqrt(steady_weights(y) / len(y), dtype=np.float32)[:, None]
        covariance = (residuals.T @ residuals).astype(np.float64)
        # The floor keeps a feature that happens to be constant within classes from deciding everything.
        variances = covariance.diagonal() + 0.02 * np.mean(values**2, axis=0)
        spread = np.sqrt(np.where(variances > 0, variances, 1)).astype(np.float32)
        return cls(centre, spread, values / spread, means / spread, covariance / np.outer(spread, spread))

    def weights(self, y: Indices, width: int, penalty: float) -> tuple[Floats, Floats]:
        """The coefficients and intercepts of a model on the leading columns, in the input's own units."""
        values, means = self.values[:, :width], self.means[:, :width]
        freedom = len(y) - len(means)
        shrinkage = min(0.9, 0.1 + 2 * width / (freedom + width))
        correlation = (1 - shrinkage) * self.correlation[:width, :width]
        np.fill_diagonal(correlation, 1)
        start = _TRUST * cho_solve(cho_factor(correlation, check_finite=False), means.T, check_finite=False).T
        offsets = -0.5 * (start * means).sum(axis=1)
        scores = values @ start.T.astype(np.float32) + offsets.astype(np.float32)
        change, shift = fit_softmax(values, y, len(means), float(penalty), scores, _MOST_STEPS)
        coefficients = (start + change) / self.spread[:width]
        return coefficients, offsets + shift - coefficients @ self.centre[:width]


class DiscriminantClassifier(Classifier):
    """A linear discriminant on denoised class means, refined by penalised logistic regression.

    The discriminant uses a pooled covariance that is shrunk toward its diagonal, the more so the more features there
    are for each sample. A quarter of its scores is the starting point for up to ten steps of class-balanced logistic
    regression, whose penalty pulls the weights back to that point. So a small cohort keeps nearly the discriminant,
    and a large one corrects it where the classes are not Gaussian.

    After the ranker `joint-panel` the class means are its denoised ones, so that features outside the panel help to
    fit the panel. Otherwise they are the plain means.

    Parameters
    ----------
    penalty : float, default 30.0
        How strongly the weights are held to the discriminant's.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features)
        The weights, in the input's own units.
    intercept_ : ndarray of shape (n_classes,)
        The probabilities are ``softmax(X @ coef_.T + intercept_)``.

    Examples
    --------
    >>> DiscriminantClassifier().fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[2], [4]]).tolist()
    ['a', 'b']
    """

    method = (
        "a linear discriminant with a shrunken covariance, refined by class-balanced logistic regression "
        "(L2 penalty {penalty:g})"
    )

    def __init__(self, penalty: float = 30.0) -> None:
        self.penalty = penalty

    def check_settings(self) -> None:
        require_number(self, "penalty", 1e-9, 1e9)

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        """Return the rough CPU time of a fit on `n_samples` × `n_features` with `n_classes`."""
        return n_samples * n_classes * (2e-8 + 3e-10 * n_features) + 1.5e-10 * n_features**3

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the training values `X` and their classes `y`, and return the classifier."""
        X, codes = self._training_data(X, y)
        self.coef_, self.intercept_ = _Classes.of(X, codes).weights(codes, X.shape[1], self.penalty)
        return self

    def fit_widths(self, X: View, y: Indices, widths: Sequence[int]) -> Iterator[Self]:
        """Yield a copy fitted to `y` on each of these `widths` of `X`. All share one covariance matrix."""
        template = clone(self)
        X, codes = template._training_data(X, y)
        classes = _Classes.of(X, codes)
        for width in widths:
            fitted = copy(template)
            fitted.n_features_in_ = width
            fitted.coef_, fitted.intercept_ = classes.weights(codes, width, self.penalty)
            yield fitted

    def freeze(self) -> LinearPredictor:
        """Return the fitted model as a saved model holds it."""
        return LinearPredictor(self.classes_, self.coef_, self.intercept_)

    def _predict_proba(self, X: Floats) -> Floats:
        return self.freeze().predict_proba(X)
