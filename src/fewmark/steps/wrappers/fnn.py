"""FNN-SWEEP: a fuzzy neural network under the parameter increasing method. A reconstruction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.fuzzy import backpropagate, sweep_fits
from fewmark.steps.settings import require_number
from fewmark.steps.wrappers.combination import CombinationModels
from fewmark.steps.wrappers.fuzzy_rules import SLOPE, condition, evidence, membership
from fewmark.steps.wrappers.pim import PIM, Wrapper

MOST_GENES = 6  # 64 rules; each further gene doubles the rules and triples the search
_RIDGE = 0.001
_BLOCK = 512  # candidates whose normal equations are held at once


def _split(rows: Floats, factors: Sequence[Floats]) -> Floats:
    """Each row times each factor, with the factors varying fastest."""
    return (rows[:, None] * np.array(factors)).reshape(-1, rows.shape[1])


def _pair_factors(high: Floats) -> list[Floats]:
    """The product of two rules' memberships in one gene, where none, one or both say high."""
    low = 1 - high
    return [low * low, low * high, high * high]


@dataclass(frozen=True)
class _Network:
    """`activations` has a row for each rule, and `products` one for each distinct product of two activations."""

    z: Floats
    y: Floats
    high: Floats
    activations: Floats
    products: Floats
    n_epochs: int
    learning_rate: float
    genes: tuple[int, ...] = ()

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        errors, squares = np.empty((2, len(candidates)))
        signed = (self.activations * self.y).T
        for start in range(0, len(candidates), _BLOCK):
            span = slice(start, start + _BLOCK)
            high = self.high[candidates[span]]
            moments = np.stack([factor @ self.products.T for factor in _pair_factors(high)], -1).reshape(len(high), -1)
            right_sides = np.stack([(1 - high) @ signed, high @ signed], -1).reshape(len(high), -1)
            errors[span], squares[span] = sweep_fits(moments, right_sides, self.activations, high, self.y, _RIDGE)
        return errors, squares

    def plus(self, gene: int) -> Self:
        high = self.high[gene]
        activations, products = _split(self.activations, [1 - high, high]), _split(self.products, _pair_factors(high))
        return replace(self, activations=activations, products=products, genes=(*self.genes, gene))

    def weights(self) -> Floats:
        rules, k = self.activations, len(self.genes)
        outputs = np.linalg.solve(rules @ rules.T + _RIDGE * np.eye(len(rules)), rules @ self.y)
        start = np.r_[np.zeros(k), np.full(k, SLOPE), outputs]
        return backpropagate(self.z[list(self.genes)], self.y, start, self.n_epochs, self.learning_rate)


class FuzzyNetworks(CombinationModels):
    """Combination models that are fuzzy networks. A member's weights are k centres, k slopes and 2**k rule outputs."""

    def _scores(self, z: Floats) -> Floats:
        k = self.genes_per_model
        centres, slopes, values = np.split(self.weights_, [k, 2 * k], axis=-1)
        high = expit(slopes * (z[:, self.genes_] - centres))
        for gene in reversed(range(k)):
            values = values[..., ::2] + high[..., [gene]] * (values[..., 1::2] - values[..., ::2])
        return values[..., 0]

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Adds `rules`: one for each low/high pattern of each member, with the samples that activate it most."""
        k, z, rows = self.genes_per_model, self._standardised(X), []
        for model, positive, negative, genes, weights in self.members(labels):
            centres, slopes, outputs = np.split(weights, [k, 2 * k])
            boundaries = self.mean_[genes] + centres * self.scale_[genes]
            for pattern, output in zip(product((False, True), repeat=k), outputs, strict=True):
                is_high = np.array(pattern) == (slopes >= 0)  # a negative slope swaps the words
                covered = labels[((z[:, genes] > centres) == is_high).all(axis=1)]
                rule = " AND ".join(map(condition, [names[gene] for gene in genes], is_high, boundaries))
                counted = evidence(covered, positive, negative, output > 0)
                rows.append({"rule": rule, **counted, "model": model, "weight": abs(output)})
        return {**super().tables(X, labels, names), "rules": pd.DataFrame(rows)}


class FNNSweepWrapper(Wrapper):
    """A reconstruction of FNN-SWEEP from the description in Takahashi 2006, with genes added one at a time.

    A standardised gene is high to the degree 1/(1 + exp(−wg·(z − wc))), and low otherwise. k genes give 2ᵏ rules,
    each activated by the product of its memberships, and the score is the sum of activations times the rules'
    outputs wf. During the search wc = 0 and wg = 2, and wf is fitted by least squares with a ridge of 0.001, which
    is what the SWEEP operator solves; every candidate is scored exactly. All three kinds of weight of each chosen
    model are then trained by back-propagation.

    Our own choices: the starting weights and the ridge; at most log₂ n genes, and never more than six; and keeping
    the epoch with the least training error, which is the last unless the descent overshoots.

    Parameters
    ----------
    n_models : int, default 10
        The number of combination models. Each starts from another of the best single genes.
    max_genes : int, default 10
        The most genes in one model. Genes are added one at a time, by training accuracy.
    n_epochs : int, default 5000
        The number of passes of back-propagation.
    learning_rate : float, default 0.1
        The size of its steps.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = f"a reconstruction of the fuzzy neural network FNN-SWEEP {PIM}"
    part = FuzzyNetworks

    def __init__(
        self,
        n_models: int = 10,
        max_genes: int = 10,
        n_epochs: int = 5000,
        learning_rate: float = 0.1,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_models, max_genes, n_jobs)
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "n_epochs", 0, 1_000_000, whole=True)
        require_number(self, "learning_rate", 0, 1)

    def _empty_model(self, z: Floats, y: Floats) -> _Network:
        always = np.ones((1, len(y)))
        return _Network(z, y, membership(z), always, always, int(self.n_epochs), float(self.learning_rate))

    def _most_genes(self, n_samples: int) -> int:
        return min(self.max_genes, int(np.log2(n_samples)), MOST_GENES)

    def _seconds_per_gene(self, n_samples: int, n_features: int) -> float:
        k = self._most_genes(n_samples)
        return n_samples * 2**k / k * (3e-9 * self.n_epochs + 5e-9 * n_features)
