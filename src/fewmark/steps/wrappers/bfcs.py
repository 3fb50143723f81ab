"""BFCS: boosted single-gene fuzzy classifiers, with a reliability index. A reconstruction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.wrappers import line_errors, tie_lean
from fewmark.steps.wrappers.combination import CombinationModels
from fewmark.steps.wrappers.fuzzy_rules import SLOPE, condition, evidence, membership
from fewmark.steps.wrappers.pim import PIM, TAKAHASHI, Wrapper

_TINY = 1e-12


def _votes(high: Floats, offsets: Any, slopes: Any) -> Floats:
    return np.where(offsets + slopes * high > 0, 1.0, -1.0)


def _margin(votes: Floats, alphas: Floats) -> Floats:
    """F, from −1 to 1."""
    return (votes * alphas).sum(axis=-1) / np.maximum(alphas.sum(axis=-1), _TINY)


@dataclass(frozen=True)
class _Boosting:
    """`shares` are the samples' weights, and `rounds` holds α, an offset and a slope for each gene so far."""

    high: Floats
    y: Floats
    shares: Floats
    rounds: tuple[float, ...] = ()

    def _fits(self, high: Floats) -> tuple[Floats, Floats, Floats]:
        """Offset, slope and squared error of the weighted least-squares line on each row of memberships."""
        mean, target = high @ self.shares, self.shares @ self.y
        variance = np.einsum("gi,gi,i->g", high, high, self.shares) - mean**2
        covariance = high @ (self.shares * (self.y - target))
        slopes = covariance / np.maximum(variance, _TINY)
        return target - slopes * mean, slopes, 1 - target**2 - slopes * covariance

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        offsets, slopes, squares = self._fits(self.high)
        errors = line_errors(np.zeros(len(self.y)), self.high, slopes, offsets, self.y, self.shares)
        errors = errors.round(12)  # equal weights summed in another order are still a tie
        return np.where(errors < 0.5, errors, np.inf)[candidates], squares[candidates]

    def plus(self, gene: int) -> Self:
        (offset,), (slope,), _ = self._fits(self.high[[gene]])
        offset += tie_lean(self.y)
        agreement = self.y * _votes(self.high[gene], offset, slope)
        error = np.clip(self.shares[agreement < 0].sum(), 1 / (20 * len(self.y)), 0.5)
        alpha = np.log((1 - error) / error) / 2
        shares = self.shares * np.exp(-alpha * agreement)
        return replace(self, shares=shares / shares.sum(), rounds=(*self.rounds, alpha, offset, slope))

    def weights(self) -> Floats:
        return np.array(self.rounds)


class BoostedModels(CombinationModels):
    """Combination models that are weighted votes. A member's weights are α, an offset and a slope for each gene."""

    has_reliability_index = True
    scores_are_votes = True

    def _scores(self, z: Floats) -> Floats:
        alphas, offsets, slopes = (self.weights_[..., first::3] for first in range(3))
        return _margin(_votes(membership(z)[:, self.genes_], offsets, slopes), alphas)

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Adds `rules`, one for each gene of each member, and the `patterns` of low and high that samples show."""
        high, rules, patterns = membership(self._standardised(X)), [], []
        for model, positive, negative, genes, weights in self.members(labels):
            alphas, offsets, slopes = weights.reshape(-1, 3)[: len(genes)].T
            votes = _votes(high[:, genes], offsets, slopes)
            words = list(self._conditions(genes, offsets, slopes, names))
            for conditions, cast, alpha, slope in zip(words, votes.T, alphas, slopes, strict=True):
                # A rule states its high side, unless that only says which class a sample is not.
                vote = max(conditions) if len(self.classes_) > 2 or slope > 0 else min(conditions)
                counted = evidence(labels[cast == vote], positive, negative, vote > 0)
                rules.append({"rule": conditions[vote] or "always", **counted, "model": model, "weight": alpha})
            for pattern in np.unique(votes, axis=0):
                score = float(_margin(pattern, alphas))
                text = " AND ".join(filter(None, map(dict.get, words, pattern))) or "always"
                counted = evidence(labels[(votes == pattern).all(axis=1)], positive, negative, score > 0)
                patterns.append({"pattern": text, **counted, "model": model, "reliability": abs(score)})
        return {**super().tables(X, labels, names), "rules": pd.DataFrame(rules), "patterns": pd.DataFrame(patterns)}

    def _conditions(
        self, genes: Indices, offsets: Floats, slopes: Floats, names: Sequence[str]
    ) -> Iterator[dict[int, str]]:
        """For each gene, the words for when it casts each vote; no words where it casts the same at any value."""
        for gene, offset, slope in zip(genes, offsets, slopes, strict=True):
            if offset * (offset + slope) >= 0:
                yield {1 if offset + slope / 2 > 0 else -1: ""}
            else:
                boundary = self.mean_[gene] + self.scale_[gene] * logit(-offset / slope) / SLOPE
                yield {vote: condition(names[gene], vote * slope > 0, boundary) for vote in (1, -1)}


class BFCSClassifier(Wrapper):
    """A reconstruction of BFCS, the boosted fuzzy classifier with SWEEP operator: AdaBoost over single genes.

    No published formula was available. Each round fits f = wf_low·low + wf_high·high to every unused gene by weighted
    least squares, and takes the one whose vote h = sign(f) has the least weighted error ε, then the least squared
    error. Its weight is α = ½·ln((1 − ε)/ε), with ε at least 1/(20n), and the samples' weights are multiplied by
    exp(−α·y·h). A model stops when no gene has ε under ½. The models start from different genes.

    A model's score is F = Σαh/Σα. The reliability index is |F|, of the models' mean score: a margin of votes,
    which is neither a probability nor the published index.

    Parameters
    ----------
    n_models : int, default 10
        The number of combination models. Each starts from another of the best single genes.
    max_genes : int, default 10
        The most rounds, and so the most genes, in one model.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = f"a reconstruction of the boosted fuzzy classifier BFCS {PIM}"
    citation = f"Takahashi & Honda 2005, J Chem Eng Japan 38:763; {TAKAHASHI}"
    part = BoostedModels

    def _empty_model(self, z: Floats, y: Floats) -> _Boosting:
        return _Boosting(membership(z), y, np.full(len(y), 1 / len(y)))
