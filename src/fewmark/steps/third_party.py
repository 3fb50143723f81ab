"""Other libraries' estimators as steps."""

from typing import Any

import numpy as np
from sklearn.base import clone

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.linear.softmax import softmax
from fewmark.steps.base import Selector, best_first


class ForeignSelector(Selector):
    """Ranks by an estimator's `scores_`, `feature_importances_`, `coef_` or `ranking_`, within its `get_support()`."""

    method = "feature ranking by {estimator}"

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        fitted = clone(self.estimator).fit(np.asarray(X), y)
        scores = _importances(fitted)
        order = best_first(scores)
        return scores, order[fitted.get_support()[order]] if hasattr(fitted, "get_support") else order


def _importances(fitted: Any) -> Floats:
    for name in ("scores_", "feature_importances_"):
        if hasattr(fitted, name):
            return np.asarray(getattr(fitted, name), float)
    if hasattr(fitted, "coef_"):
        return np.abs(np.atleast_2d(fitted.coef_)).max(axis=0)
    if hasattr(fitted, "ranking_"):
        return -np.asarray(fitted.ranking_, float)
    if hasattr(fitted, "get_support"):
        return _importances(fitted.estimator_) if hasattr(fitted, "threshold_") else fitted.get_support().astype(float)
    raise FewmarkError(
        f"{type(fitted).__name__} cannot rank features: it has no scores_, feature_importances_, coef_, ranking_ "
        "or get_support()."
    )


def class_probabilities(classifier: Any, X: Floats) -> Floats:
    """Samples × `classes_`, from any fitted classifier."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(X)
        return softmax(np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores)
    return (classifier.predict(X)[:, None] == classifier.classes_).astype(float)
