"""The extreme learning machine: a random hidden layer, and a ridge regression on top."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fewmark.arrays import Floats
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.arithmetic import standard_scaling
from fewmark.steps.base import as_view
from fewmark.steps.classifier import Classifier
from fewmark.steps.classifiers.layers import (
    SHARPNESS,
    check_layer_settings,
    fit_outputs,
    random_layer,
    sigmoid_in_place,
    to_probabilities,
)

MAX_WEIGHTS = 250_000_000  # 2 GB


class ELMClassifier(Classifier):
    """One hidden layer of sigmoid units with random weights; only the output layer is fitted.

    For m features the input weights are uniform in ±√(3/m), which gives a unit's input a variance near one,
    and the biases are uniform in ±1. The outputs are a ridge regression, with a free intercept, on targets of
    +1 for a sample's class and −1 for the others. Every class has the same total weight. The original method
    takes the pseudo-inverse, which is the limit of a small `alpha` and overfits when samples are few.

    Parameters
    ----------
    n_hidden : int, default 500
        The number of hidden units.
    alpha : float, default 1.0
        The ridge penalty.
    standardize : bool, default True
        Whether to scale each feature to mean 0 and variance 1 on the training samples.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    weights_, biases_ : ndarray
        The hidden layer's random weights and biases.
    coef_, intercept_ : ndarray
        The fitted output layer.
    """

    method = "an extreme learning machine of {n_hidden} sigmoid units (ridge penalty {alpha})"
    sharpness = SHARPNESS

    def __init__(
        self, n_hidden: int = 500, alpha: float = 1.0, standardize: bool = True, random_state: Any = None
    ) -> None:
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.standardize = standardize
        self.random_state = random_state

    def check_settings(self) -> None:
        check_layer_settings(self)

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        view = as_view(X)
        if view.shape[1] * self.n_hidden > MAX_WEIGHTS:
            raise FewmarkError(
                f"An extreme learning machine holds at most {MAX_WEIGHTS:,} weights, but {view.shape[1]:,} features "
                f"× {self.n_hidden:,} units are more. Choose a smaller panel or a smaller n_hidden."
            )
        self.weights_, self.biases_ = random_layer(view.shape[1], self.n_hidden, self._rng())
        if self.standardize:
            for span, block in view.blocks():
                centre, factor = standard_scaling(block)
                self.weights_[span] *= factor[:, None]
                self.biases_ -= centre @ self.weights_[span]
        self.coef_, self.intercept_ = fit_outputs(self._hidden(view), codes, self.alpha)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._predict_proba(X if isinstance(X, View) else self._validated(X, reset=False))

    def _predict_proba(self, X: Floats | View) -> Floats:
        return to_probabilities(self._hidden(as_view(X)) @ self.coef_ + self.intercept_, self.sharpness)

    def _hidden(self, X: View) -> Floats:
        inputs = np.tile(self.biases_, (X.shape[0], 1))
        for span, block in X.blocks():
            inputs += block.astype(np.float64) @ self.weights_[span]
        return sigmoid_in_place(inputs)
