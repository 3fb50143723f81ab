"""What a method of ranking genes is, and the two plain ones that every result is set beside."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fewmark.arrays import Array, Floats, Indices
from fewmark.network.graph import Network


class GeneRanker(ClassifierMixin, BaseEstimator):
    """An estimator whose X is indices of a network's genes and whose y is true for the known ones.

    A fit is given the labels of its training genes alone. Supply `decision_function`, and `_fit` if it learns.
    """

    #: How the methods paragraph names it.
    method: ClassVar[str] = ""
    #: The ensemble sizes of the further rows that `staged_scores` gives.
    curve_sizes: ClassVar[tuple[int, ...]] = ()
    #: The names of the terms that add up to the score. `staged_scores` gives a row for each, after those.
    parts: ClassVar[tuple[str, ...]] = ()
    #: Splits into folds, unless the user says.
    repeats: ClassVar[int] = 3

    def __init__(self, network: Network, random_state: Any = None, n_jobs: int | None = None) -> None:
        self.network = network
        self.random_state = random_state
        self.n_jobs = n_jobs

    def prepare(self) -> Any:
        """Work out what needs no labels, once for each network. Call it ahead of the fits to give it every thread."""

    def fit(self, X: Indices, y: Array) -> Self:
        self.classes_ = np.array([False, True])
        self._fit(np.ravel(X), np.asarray(y, bool))
        return self

    def _fit(self, genes: Indices, known: Array) -> None:
        """Learn from the training genes."""

    def decision_function(self, X: Indices) -> Floats:
        """Higher for likelier genes. Only the scores of genes outside the training set mean anything."""
        raise NotImplementedError

    def staged_scores(self, X: Indices) -> Floats:
        """The scores as the first row, then a row for each of `curve_sizes` and of `parts`."""
        return self.decision_function(X)[None]


class DegreeRanker(GeneRanker):
    """The number of neighbours. It ignores the known genes, so it shows what their being well connected is worth."""

    method = "their number of neighbours"

    def decision_function(self, X: Indices) -> Floats:
        return self.network.merged.neighbour_counts[np.ravel(X)].astype(float)


class WalkRanker(GeneRanker):
    """The mass that a random walk from the known genes leaves on each gene."""

    method = "a random walk from the known genes (restart probability 0.5, 12 steps)"

    def _fit(self, genes: Indices, known: Array) -> None:
        seeds = np.zeros((len(self.network), 1), np.float32)
        seeds[genes[known]] = 1
        self.scores_ = self.network.merged.walk(seeds)[:, 0]

    def decision_function(self, X: Indices) -> Floats:
        return self.scores_[np.ravel(X)]
