"""The default method: a logistic regression on a gene's place in the network and its nearness to known genes."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import standard_scaling
from fewmark.network.evidence import nearness, surprise
from fewmark.network.rankers import GeneRanker
from fewmark.network.structure import Structure, describe
from fewmark.study.design.folds import stratified_folds

INNER_FOLDS = 8
_STRUCTURE_PENALTY = 100.0
_EVIDENCE_PENALTY = 30.0
_NEWTON_STEPS = 50


class NetworkStack(GeneRanker):
    """A cross-fitted stack of network scores.

    1. A logistic regression on `structure.describe`'s features says how likely a gene of that degree and
       surroundings is to be known.
    2. The training genes are split into eight folds. For each, the labels outside it give every gene the
       scores of `evidence.nearness` and `evidence.surprise`.
    3. A training gene takes the scores that left out its fold; any other gene takes the mean of the eight.
    4. An L2 logistic regression on the scores and the structure, both standardised, gives the log odds.
       Its coefficients shrink toward the walk alone, which is thus what a very short list falls back on.

    Each further network adds its own features and scores. How much a gene has been studied is never a feature.
    """

    method = (
        "a cross-fitted stack (an L2 logistic regression on each gene's degree, clustering and edge profile, and on "
        "scores of its nearness to the known genes that were computed in eight inner folds)"
    )
    parts = ("nearness", "structure")

    def prepare(self) -> Structure:
        return self.network.derived(describe, n_jobs=self.n_jobs)

    def _fit(self, genes: Indices, known: Array) -> None:
        structure = self.prepare().features
        evidence = self.evidence(genes, known)
        penalty = np.repeat([_EVIDENCE_PENALTY, _STRUCTURE_PENALTY], [evidence.shape[1], structure.shape[1]])
        prior, n_layers = np.zeros(len(penalty)), len(self.network.layers)
        prior[:n_layers] = 1 / n_layers
        features, coef = _fit_logistic(np.hstack([evidence, structure]), genes, known, penalty, prior)
        self.scores_ = features @ coef
        self.nearness_ = features[:, : evidence.shape[1]] @ coef[: evidence.shape[1]]

    def evidence(self, genes: Indices, known: Array) -> Floats:
        """The scores that depend on labels, as all genes × scores. Each network's walk comes first."""
        fold = stratified_folds(known, INNER_FOLDS, self.random_state)
        visible, seeds = np.zeros((2, len(self.network), INNER_FOLDS), np.float32)
        visible[genes] = fold[:, None] != np.arange(INNER_FOLDS)
        seeds[genes] = visible[genes] * known[:, None]
        expected = expit(log_odds(self.prepare().features, genes, known, _STRUCTURE_PENALTY))[:, None]
        columns = []
        for scores in self._scores(seeds, visible, expected.astype(np.float32)):
            column = scores.mean(axis=1)
            column[genes] = scores[genes, fold]
            columns.append(column)
        return np.column_stack(columns)

    def _scores(self, seeds: Floats, visible: Floats, expected: Floats) -> Iterator[Floats]:
        for of_each_layer in zip(*(nearness(graph, seeds) for graph in self.network.layers), strict=True):
            yield from of_each_layer
        for graph in self.prepare().weightings:
            yield from surprise(graph, seeds - visible * expected, visible * expected * (1 - expected))

    def decision_function(self, X: Indices) -> Floats:
        return self.scores_[np.ravel(X)]

    def staged_scores(self, X: Indices) -> Floats:
        return np.array([self.scores_, self.nearness_, self.scores_ - self.nearness_])[:, np.ravel(X)]


def log_odds(
    features: Floats, genes: Indices, known: Array, penalty: Floats | float, prior: Floats | float = 0
) -> Floats:
    """Every gene's log odds, from a logistic regression on the standardised features of the training `genes`.

    The loss is the summed cross-entropy plus Σ penalty·(coefficient − prior)²/2, with a free intercept.
    """
    standardised, coef = _fit_logistic(features, genes, known, penalty, prior)
    return standardised @ coef


def _fit_logistic(
    features: Floats, genes: Indices, known: Array, penalty: Floats | float, prior: Floats | float
) -> tuple[Floats, Floats]:
    """Every gene's standardised features with a last column of ones, and their coefficients."""
    centre, factor = standard_scaling(features[genes])
    everyone = np.column_stack([(features - centre) * factor, np.ones(len(features))])
    design, rough = everyone[genes], everyone[genes].astype(np.float32)
    penalty, prior = (np.r_[np.broadcast_to(value, len(centre)), 0] for value in (penalty, prior))
    coef = np.zeros(len(prior))
    coef[-1] = np.log(known.mean() / (1 - known.mean()))

    def loss(coef: Floats) -> float:
        odds = design @ coef
        return float(np.logaddexp(0, odds).sum() - odds[known].sum() + penalty @ (coef - prior) ** 2 / 2)

    lowest = loss(coef)
    for _ in range(_NEWTON_STEPS):
        chance = expit(design @ coef)
        slope = (chance - known) @ design + penalty * (coef - prior)
        weighted = rough * np.sqrt(chance * (1 - chance), dtype=np.float32)[:, None]
        step = np.linalg.solve(weighted.T @ weighted + np.diag(penalty + 1e-6), slope)
        if slope @ step < 1e-4:
            break
        while (reached := loss(coef - step)) > lowest:
            step /= 2
        coef, lowest = coef - step, reached
    return everyone, coef
