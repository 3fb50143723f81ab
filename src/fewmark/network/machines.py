"""The methods of "Large Scale Identification of Osteosarcoma Pathogenic Genes by Multiple Extreme Learning Machine".

The paper leaves its features and most settings open, so these are reconstructions. Unlike the paper, they take
their features from the whole network, which is never cut down to the surroundings of the known genes.
"""

from typing import ClassVar

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.arithmetic import standard_scaling
from fewmark.network.graph import Network
from fewmark.network.rankers import GeneRanker
from fewmark.runtime.threads import thread_map
from fewmark.steps.classifier import Classifier
from fewmark.steps.classifiers.elm import ELMClassifier
from fewmark.steps.classifiers.subspace import RandomSubspaceClassifier

MEMBERS = 100
_MAX_VALUES = 420_000_000  # 1.7 GB: a walk from each of 20,000 genes
_MAX_EDGE_VISITS = 20_000_000_000  # in one step of all walks
_FEWEST_WALKS = 2048
_WALKS_AT_ONCE = 64


def walk_origins(network: Network) -> Indices:
    """Every gene, or a fixed random choice where that would take too much memory or time."""
    affordable = max(_FEWEST_WALKS, _MAX_EDGE_VISITS // network.merged.adjacency.nnz)
    count = min(len(network), affordable, _MAX_VALUES // len(network))
    return np.sort(np.random.default_rng(0).choice(len(network), count, replace=False))


def influence(network: Network, n_jobs: int | None = None) -> Floats:
    """Features × genes. Feature j of gene i is log(1 + N·pᵢ) for the walk p from gene j, or 0 if i = j.

    Each feature is standardised over all genes. No label is involved.
    """
    origins = walk_origins(network)
    features = np.empty((len(origins), len(network)), np.float32)

    def fill(start: int) -> None:
        genes = origins[start : start + _WALKS_AT_ONCE]
        block = np.log1p(len(network) * network.merged.walk_from_each(genes))
        block[genes, np.arange(len(genes))] = 0
        centre, factor = standard_scaling(block)
        features[start : start + len(genes)] = ((block - centre.astype(np.float32)) * factor.astype(np.float32)).T

    thread_map(fill, range(0, len(origins), _WALKS_AT_ONCE), n_jobs)
    return features


class InfluenceRanker(GeneRanker):
    """A classifier on `influence`, trained on the known genes and as many random unlabelled ones."""

    repeats = 1

    def classifier(self) -> Classifier:
        raise NotImplementedError

    def prepare(self) -> Floats:
        return self.network.derived(influence, n_jobs=self.n_jobs)

    def _fit(self, genes: Indices, known: Array) -> None:
        unlabelled = np.random.default_rng(self.random_state).permutation(np.flatnonzero(~known))
        chosen = np.sort(np.r_[np.flatnonzero(known), unlabelled[: known.sum()]])
        self.classifier_ = self.classifier().fit(self.features_of(genes[chosen]), known[chosen])

    def features_of(self, X: Indices) -> View:
        features, genes = self.prepare(), np.ravel(X)

        def read(columns: Indices) -> Floats:
            return np.array([features[column].take(genes) for column in columns]).T

        return View((len(genes), len(features)), read, "log")

    def decision_function(self, X: Indices) -> Floats:
        return self.classifier_.predict_proba(self.features_of(X))[:, 1]


class SingleELM(InfluenceRanker):
    """One machine with all features and all training genes."""

    method = "one extreme learning machine of 50 sigmoid units on random-walk features (a reconstruction)"

    def classifier(self) -> Classifier:
        return ELMClassifier(n_hidden=50, standardize=False, random_state=self.random_state)


class EnsembleRanker(InfluenceRanker):
    """The first hundred members give the score; any more are there for the curve over ensemble size."""

    member: ClassVar[str]
    curve_sizes: ClassVar[tuple[int, ...]] = (1, 2, 5, 10, 20, 50, MEMBERS)
    classifier_: RandomSubspaceClassifier

    def classifier(self) -> Classifier:
        return RandomSubspaceClassifier(
            self.member, max(self.curve_sizes), standardize=False, n_jobs=self.n_jobs, random_state=self.random_state
        )

    def decision_function(self, X: Indices) -> Floats:
        return self.staged_scores(X)[0]

    def staged_scores(self, X: Indices) -> Floats:
        stages = [stage[:, 1] for stage in self.classifier_.staged_predict_proba(self.features_of(X))]
        return np.array([stages[size - 1] for size in (MEMBERS, *self.curve_sizes)])


def _ensemble_of(members: str) -> str:
    return (
        f"an ensemble of {MEMBERS} {members}, each on a random subset of the random-walk features and of the "
        "training genes, and weighted by its out-of-bag AUC (a reconstruction)"
    )


class RELM(EnsembleRanker):
    member = "elm"
    method = _ensemble_of("extreme learning machines of 50 sigmoid units")
    curve_sizes = (*EnsembleRanker.curve_sizes, 2 * MEMBERS)


class RSVM(EnsembleRanker):
    member = "svm"
    method = _ensemble_of("support vector machines with an RBF kernel")


class RANN(EnsembleRanker):
    member = "ann"
    method = _ensemble_of("neural networks of 50 sigmoid units")
