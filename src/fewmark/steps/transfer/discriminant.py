"""A linear discriminant that expects its markers to move on another platform."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.steps.classifier import Classifier
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.settings import require_number

_SHRINKAGE = 0.3  # of the correlations within classes
_COMMON_SHIFT = 0.5  # the SD of a shift that all markers share
_FLATTENING = 0.1  # the SD of a change in all markers' levels, as a share of each level


class PortableDiscriminant(Classifier):
    """Linear discriminant analysis with a platform's effects added to the covariance within classes.

    Three effects are added: an offset for each marker, a shift of all markers together, and a flattening of the
    differences between their levels. The weights therefore spread over many markers with large differences, and
    nearly cancel between those that rise and those that fall. It is meant to follow `ReferenceRanks`, whose units
    it assumes.

    Parameters
    ----------
    noise : float, default 1.5
        The variance of each marker's offset.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features)
        The weights.
    intercept_ : ndarray of shape (n_classes,)
        The intercepts, for equally likely classes.
    """

    method = "a linear discriminant with a platform's noise (a variance of {noise}) added to each marker's"

    def __init__(self, noise: float = 1.5) -> None:
        self.noise = noise

    def check_settings(self) -> None:
        require_number(self, "noise", 1e-6, 1e6)

    def _fit(self, X: Floats, y: Indices) -> None:
        means = np.array([X[y == code].mean(axis=0, dtype=np.float64) for code in range(len(self.classes_))])
        residuals, centre = X - means[y], means.mean(axis=0)
        within = residuals.T @ residuals / max(len(y) - len(means), 1)
        covariance = (1 - _SHRINKAGE) * within + np.diag(_SHRINKAGE * within.diagonal() + self.noise)
        covariance += _COMMON_SHIFT**2 + _FLATTENING**2 * np.outer(centre, centre)
        self.coef_ = np.linalg.solve(covariance, (means - centre).T).T
        self.intercept_ = -(self.coef_ * (means + centre)).sum(axis=1) / 2

    def freeze(self) -> LinearPredictor:
        """Return the fitted model as a saved model holds it."""
        return LinearPredictor(self.classes_, self.coef_, self.intercept_)

    def _predict_proba(self, X: Floats) -> Floats:
        return self.freeze().predict_proba(X)
