"""Rankers that fit a model to many features at once, and so cannot read them in blocks."""

from math import inf

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Selector, best_first
from fewmark.steps.moments import f_statistic, moments_by_block
from fewmark.steps.settings import require_number


class ShortlistRanker(Selector):
    """Supply `_importances`. ANOVA F breaks the ties that remain, such as those among unused features.

    Of more than `max_candidates` features, the model sees only a shortlist, for which the classes take turns
    to name the feature that correlates best with them. The other features score zero.
    """

    n_features_to_select: int | None
    max_candidates: int | None

    def check_settings(self) -> None:
        require_number(self, "n_features_to_select", 1, whole=True, also=[None])
        require_number(self, "max_candidates", 1, whole=True, also=[None])

    def _importances(self, X: View, y: Indices) -> Floats:
        """Keys × features: the score, then anything that breaks its ties."""
        raise NotImplementedError

    def _n_candidates(self, n_features: int) -> int:
        return int(min(n_features, self.max_candidates or inf))

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        f, n_candidates = f_statistic(X, y), self._n_candidates(X.shape[1])
        candidates = np.arange(X.shape[1])
        if n_candidates < X.shape[1]:
            candidates = np.sort(by_turns(X, y, f)[:n_candidates])
        importances = self._importances(X.select(candidates), y)
        keys = np.zeros((len(importances), X.shape[1]))
        keys[:, candidates] = importances
        return keys[0], best_first(*keys, f)

    def details(self) -> dict[str, Array]:
        return {"entered": self.scores_ > 0}


def by_turns(X: View, y: Indices, f: Floats) -> Indices:
    """Return the columns of `X` as the classes `y` would name them, taking turns. The F statistics `f` break ties."""
    return best_first(-_turns(X, y), f)


def _turns(X: View, y: Indices) -> Indices:
    """Each feature's best place among the classes' lists, which fall by absolute correlation with the class."""
    strengths = np.empty((y.max() + 1, X.shape[1]), np.float32)
    for span, moments in moments_by_block(X, y):
        spread = np.sqrt(moments.total_squares)
        strengths[:, span] = np.abs(moments.means - moments.overall_mean) / np.where(spread > 0, spread, np.inf)
    turns = np.full(X.shape[1], X.shape[1])
    for strength in strengths:
        np.minimum.at(turns, best_first(strength), np.arange(X.shape[1]))
    return turns
