"""Other libraries' estimators as steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.steps.base import Selector, best_first

# `coef_` comes first, since a linear model's `scores_` are those of its folds or iterations.
_IMPORTANCES: dict[str, Callable[[Floats], Floats]] = {
    "coef_": lambda weights: np.abs(np.atleast_2d(weights)).max(axis=0),
    "scores_": np.asarray,
    "feature_importances_": np.asarray,
    "ranking_": np.negative,
}


class ForeignSelector(Selector):
    """Ranks by an estimator's `coef_`, `scores_`, `feature_importances_` or `ranking_`, within its `get_support()`."""

    method = "feature ranking by {estimator}"

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        fitted = clone(self.estimator).fit(np.asarray(X), y)
        scores = _importances(fitted, X.shape[1])
        order = best_first(scores)
        return scores, order[fitted.get_support()[order]] if hasattr(fitted, "get_support") else order


def _importances(fitted: Any, n_features: int) -> Floats:
    """The first of the usual attributes that has a number for each feature. `scores_` may hold something else."""
    searched = getattr(fitted, "best_estimator_", fitted)
    for name, as_scores in _IMPORTANCES.items():
        try:
            scores = as_scores(np.asarray(getattr(searched, name), float))
        except (AttributeError, TypeError, ValueError):
            continue
        if scores.shape == (n_features,):
            return scores
    if hasattr(fitted, "threshold_") and hasattr(fitted, "estimator_"):
        return _importances(fitted.estimator_, n_features)
    if hasattr(fitted, "get_support"):
        return fitted.get_support().astype(float)
    raise FewmarkError(
        f"{type(fitted).__name__} cannot rank features: it has no coef_, scores_, feature_importances_, ranking_ "
        "or get_support() with an entry for each feature."
    )
