"""Folds of genes, and a method's scores for the genes whose labels it did not see."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fewmark.arrays import Array, Floats, Indices
from fewmark.network.graph import Network
from fewmark.network.rankers import GeneRanker
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.runtime.runner import Runner
from fewmark.runtime.task import Task
from fewmark.study.design.folds import stratified_folds


@dataclass(frozen=True)
class Splits:
    """Which genes are `known`, and each gene's fold in each repeat (repeats × genes)."""

    known: Array
    folds: Indices
    seed: int

    @classmethod
    def draw(cls, known: Array, n_folds: int, repeats: int, seed: int) -> "Splits":
        folds = [stratified_folds(known, n_folds, derived_seed(seed, "folds", repeat)) for repeat in range(repeats)]
        return cls(known, np.array(folds), seed)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    def __iter__(self) -> Iterator[tuple[int, int, Array]]:
        """Each repeat and fold, with the mask of the genes that it holds out."""
        for repeat, fold in np.ndindex(len(self.folds), self.n_folds):
            yield repeat, fold, self.folds[repeat] == fold


def held_out_scores(method: type[GeneRanker], network: Network, splits: Splits, runner: Runner, title: str) -> Floats:
    """Stages × repeats × genes: each gene's percentile within its fold, from a fit on the other folds.

    The first stage is the method's score; the others follow its `curve_sizes` and its `parts`.
    """
    tasks = []
    for repeat, fold, held in splits:
        training = np.flatnonzero(~held)
        given = training, splits.known[training], derived_seed(splits.seed, "fit", repeat, fold)
        tasks.append(Task(content_key(network.key, method.__qualname__, given), score_fold, (method, *given)))
    scores = np.empty((1 + len(method.curve_sizes) + len(method.parts), *splits.folds.shape))
    for (repeat, _, held), stages in zip(splits, runner.map(title, network, tasks), strict=True):
        scores[:, repeat, held] = (rankdata(stages, axis=1) - 0.5) / held.sum()
    return scores


def score_fold(
    network: Network, method: type[GeneRanker], training: Indices, known: Array, seed: int, n_jobs: int
) -> Floats:
    """The scores of all genes but the training ones. Their labels are not among the arguments."""
    ranker = method(network, seed, n_jobs).fit(training, known)
    return ranker.staged_scores(np.setdiff1d(np.arange(len(network)), training))
