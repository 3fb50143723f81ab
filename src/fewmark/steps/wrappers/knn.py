"""Nearest neighbours under the parameter increasing method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from fewmark.arrays import Floats, Indices
from fewmark.kernels.wrappers import neighbour_errors
from fewmark.steps.wrappers.combination import CombinationModels
from fewmark.steps.wrappers.pim import PIM, Wrapper


def _n_neighbours(n_samples: int) -> int:
    return 3 if n_samples > 3 else 1


@dataclass(frozen=True)
class _Neighbours:
    """`distances` are squared, and infinite from a sample to itself; a candidate adds its own term to them."""

    z: Floats
    y: Floats
    distances: Floats
    has_genes: bool = False

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        order = self.distances.argsort(axis=1)
        rising = np.take_along_axis(self.distances, order, axis=1)
        return neighbour_errors(self.z, candidates, rising, order, self.y, _n_neighbours(len(self.y)), self.has_genes)

    def plus(self, gene: int) -> Self:
        values = self.z[gene]
        return replace(self, distances=self.distances + (values[:, None] - values) ** 2, has_genes=True)

    def weights(self) -> Floats:
        return np.empty(0)


class NeighbourModels(CombinationModels):
    """Combination models that score by the mean target of the three nearest training samples.

    Attributes
    ----------
    samples_, targets_ : the training samples' standardised values, and their targets in each task.
    """

    keeps_samples = True
    scores_are_votes = True

    def keep(self, z: Floats, y: Floats) -> None:
        self.samples_, self.targets_ = z, y

    def _scores(self, z: Floats) -> Floats:
        k, rows = _n_neighbours(len(self.samples_)), np.arange(len(z))
        votes = np.zeros((len(z), *self.genes_.shape[:2]))
        for task, model in np.ndindex(self.genes_.shape[:2]):
            genes = self.genes_[task, model]
            distances = cdist(z[:, genes], self.samples_[:, genes], "sqeuclidean")
            for _ in range(k):
                nearest = distances.argmin(axis=1)
                votes[:, task, model] += self.targets_[task, nearest]
                distances[rows, nearest] = np.inf
        return votes / k


class KNNWrapper(Wrapper):
    """The majority of the three nearest neighbours by Euclidean distance, with genes added one at a time.

    In the search a sample is never its own neighbour, and ties in accuracy go to the gene with more correct votes.
    Equally distant samples count in input order. Under four training samples, the nearest alone decides.
    A saved model holds the training samples' values on its genes.

    Parameters
    ----------
    n_models : int, default 10
        The number of combination models. Each starts from another of the best single genes.
    max_genes : int, default 10
        The most genes in one model. Genes are added one at a time, by training accuracy.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = f"three nearest neighbours {PIM}"
    keeps_samples = True
    part = NeighbourModels

    def _empty_model(self, z: Floats, y: Floats) -> _Neighbours:
        return _Neighbours(z, y, np.diag(np.full(len(y), np.inf)))

    def _seconds_per_gene(self, n_samples: int, n_features: int) -> float:
        return n_samples * n_features * (2e-8 + 1e-10 * n_samples)
