"""Two controls against which to judge a filter."""

from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Selector, best_first
from fewmark.steps.filters.contrasts import Filter


class RandomFilter(Filter):
    """Keeps features drawn at random, whatever their values.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "a random draw of features"

    def __init__(self, n_features_to_select: int | None = 1000, random_state: Any = None) -> None:
        self.n_features_to_select = n_features_to_select
        self.random_state = random_state

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        scores = self._rng().random(X.shape[1])
        return scores, best_first(scores)


class NoFilter(Selector):
    """Keeps every feature, in the matrix's order.

    Attributes
    ----------
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "no filtering"

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        return np.zeros(X.shape[1]), np.arange(X.shape[1])
