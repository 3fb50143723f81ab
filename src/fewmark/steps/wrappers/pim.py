"""The parameter increasing method, which every wrapper shares."""

from collections.abc import Sequence
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.errors import FewmarkError
from fewmark.runtime.rounds import allow_stop
from fewmark.runtime.threads import thread_map
from fewmark.steps.classifier import StagedClassifier
from fewmark.steps.one_against_rest import class_signs, modelled_classes
from fewmark.steps.settings import require_number
from fewmark.steps.wrappers.combination import CombinationModels

MAX_GENES = 30
MAX_VALUES = 100_000_000  # the search holds a few float64 copies of its input
TAKAHASHI = "Takahashi et al. 2006, BMC Bioinformatics 7:399"
PIM = "({n_models} combination models of at most {max_genes} genes, grown by the parameter increasing method)"

#: One member's genes in the order chosen, and its weights after each of them.
Path = tuple[list[int], list[Floats]]


class Growing(Protocol):
    """A two-class model on the genes chosen so far. It never changes, so all paths share the empty one."""

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        """Training errors and the loss that breaks their ties, were each candidate added.

        Errors are infinite for a candidate that cannot be added or, unless the model is empty, cannot win.
        Candidates come in order of their single-gene rank, which breaks the remaining ties.
        """

    def plus(self, gene: int) -> Self:
        """The model with one more gene."""

    def weights(self) -> Floats:
        """The fitted member, as the wrapper's `part` reads it."""


class Wrapper(StagedClassifier):
    """Forward selection by training accuracy, from several starting genes. Supply `_empty_model`.

    Genes are standardised and ranked by the accuracy of single-gene models. Each of the best `n_models` starts
    a combination model, which then takes the gene that gives the fewest training errors, again and again. Ties go
    to the lower loss, then to the better single gene. Stage k holds the models with k + 1 genes each. More than
    two classes go one against the rest. Constant genes are never chosen; where there are fewer genes than models,
    the starting genes repeat.
    """

    citation = TAKAHASHI
    part: ClassVar[type[CombinationModels]] = CombinationModels

    def __init__(self, n_models: int = 10, max_genes: int = 10, n_jobs: int | None = None) -> None:
        self.n_models = n_models
        self.max_genes = max_genes
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        require_number(self, "n_models", 1, 1000, whole=True)
        require_number(self, "max_genes", 1, MAX_GENES, whole=True)

    def _empty_model(self, z: Floats, y: Floats) -> Growing:
        """The model without genes, given standardised genes × samples and targets of ±1."""
        raise NotImplementedError

    def _most_genes(self, n_samples: int) -> int:
        return self.max_genes

    def _seconds_per_gene(self, n_samples: int, n_features: int) -> float:
        """Rough CPU time to add one gene to one member."""
        return 4e-9 * n_samples * n_features

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        steps = len(modelled_classes(n_classes)) * self.n_models * self._most_genes(n_samples)
        return steps * self._seconds_per_gene(n_samples, n_features)

    def _fit(self, X: Floats, y: Indices) -> None:
        if X.size > MAX_VALUES:
            raise FewmarkError(
                f"{type(self).__name__} takes at most {MAX_VALUES:,} values, but got {X.shape[0]:,} samples × "
                f"{X.shape[1]:,} features. Put a filter, such as 'signal-to-noise', before it."
            )
        varying = np.flatnonzero(X.min(axis=0) < X.max(axis=0))
        z = np.ascontiguousarray(X.T[varying], np.float64)
        mean, scale = z.mean(axis=1), z.std(axis=1, ddof=1)
        z -= mean[:, None]
        z /= scale[:, None]
        tasks = class_signs(y)
        paths = [path for task in tasks for path in self._paths(z, task)] if len(z) else []

        self.columns_: list[Indices] = []
        self.stages_: list[CombinationModels] = []
        for size in range(1, 1 + max((len(genes) for genes, _ in paths), default=0)):
            genes, weights = _stacked(paths, size, len(tasks))
            used = _most_used_first(genes)
            state = {
                "classes_": self.classes_,
                "priors_": np.bincount(y) / len(y),
                "n_features_in_": len(used),
                "genes_": np.where(genes < 0, -1, pd.Index(used).get_indexer(genes.ravel()).reshape(genes.shape)),
                "weights_": weights,
                "mean_": mean[used],
                "scale_": scale[used],
            }
            self.columns_.append(varying[used])
            self.stages_.append(self.part.from_arrays({}, state))
            self.stages_[-1].keep(z[used].T, tasks)

    def _paths(self, z: Floats, y: Floats) -> list[Path]:
        empty = self._empty_model(z, y)
        errors, loss = empty.assess(np.arange(len(z)))
        ranking = np.lexsort((loss, errors))
        size = min(self._most_genes(len(y)), len(z))
        starts = np.resize(ranking, self.n_models)
        return thread_map(lambda start: _grow(empty, int(start), ranking, size), starts, self.n_jobs)

    def stage_columns(self) -> list[Indices]:
        return self.columns_

    def at_stage(self, stage: int) -> CombinationModels:
        return self.stages_[stage]

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Those of the last stage."""
        if not self.stages_:
            return {}
        columns = self.columns_[-1]
        return self.stages_[-1].tables(X[:, columns], labels, [names[column] for column in columns])


def _grow(empty: Growing, start: int, candidates: Indices, size: int) -> Path:
    allow_stop()
    model = empty.plus(start)
    genes, weights = [start], [model.weights()]
    while len(genes) < size:
        candidates = candidates[candidates != genes[-1]]
        errors, loss = model.assess(candidates)
        fewest = np.flatnonzero(errors == errors.min())
        if np.isinf(errors[fewest[0]]):
            break
        genes.append(int(candidates[fewest[loss[fewest].argmin()]]))
        model = model.plus(genes[-1])
        weights.append(model.weights())
    return genes, weights


def _stacked(paths: list[Path], size: int, n_tasks: int) -> tuple[Indices, Floats]:
    """The members' genes and weights at one size, each tasks × models × a padded row."""
    latest = [weights[:size][-1] for _, weights in paths]
    all_genes = np.full((len(paths), size), -1)
    all_weights = np.zeros((len(paths), max(map(len, latest))))
    for member, ((genes, _), weights) in enumerate(zip(paths, latest, strict=True)):
        all_genes[member, : len(genes)] = genes[:size]
        all_weights[member, : len(weights)] = weights
    shape = (n_tasks, len(paths) // n_tasks)
    return all_genes.reshape(*shape, size), all_weights.reshape(*shape, all_weights.shape[1])


def _most_used_first(genes: Indices) -> Indices:
    """The distinct genes; of those used equally often, the one chosen at the earlier step by the better model."""
    by_step = genes.T[genes.T >= 0]
    distinct, first, uses = np.unique(by_step, return_index=True, return_counts=True)
    return distinct[np.lexsort((first, -uses))]
