"""Logistic regression."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.softmax import fit_softmax
from fewmark.steps.classifier import Classifier
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.settings import require_number


class LogisticClassifier(Classifier):
    """Class-balanced multinomial logistic regression on standardised features, with an L2 penalty of 1 / C.

    `coef_` (classes × features) and `intercept_` are in the input's own units.

    Parameters
    ----------
    C : float, default 1.0
        The inverse of the penalty. A smaller value shrinks the weights more.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features)
        The weights, in the input's own units.
    intercept_ : ndarray of shape (n_classes,)
        The intercepts.

    Examples
    --------
    >>> LogisticClassifier().fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[2], [4]]).tolist()
    ['a', 'b']
    """

    method = "class-balanced multinomial logistic regression with an L2 penalty (C = {C})"

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def check_settings(self) -> None:
        require_number(self, "C", 1e-9, 1e9)

    def _fit(self, X: Floats, y: Indices) -> None:
        centre = X.mean(axis=0, dtype=np.float64).astype(np.float32)
        standard = X - centre
        spread = np.sqrt(np.einsum("ij,ij->j", standard, standard, dtype=np.float64) / len(X)).astype(np.float32)
        spread[spread == 0] = 1
        standard /= spread
        coefficients, intercepts = fit_softmax(standard, y, len(self.classes_), 1 / self.C)
        self.coef_ = coefficients / spread
        self.intercept_ = intercepts - self.coef_ @ centre

    def freeze(self) -> LinearPredictor:
        """Return the fitted model as a saved model holds it."""
        return LinearPredictor(self.classes_, self.coef_, self.intercept_)

    def _predict_proba(self, X: Floats) -> Floats:
        return self.freeze().predict_proba(X)
