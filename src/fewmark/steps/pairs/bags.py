"""One bag of the random generalised linear model: its draw, its forward selection and its thinned refits."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.forward_selection import fit_logistic, select_forward

_REDRAWS = 100


def default_features_in_bag(n_features: int) -> int:
    """randomGLM's rule: all of ten features, falling to a fifth of 300 or more."""
    if n_features <= 10:
        return n_features
    return ceil((1.0276 - 0.00276 * n_features) * n_features) if n_features <= 300 else ceil(n_features / 5)


def draw_rows(rng: np.random.Generator, signs: Floats) -> Indices:
    """How often each row is in a bootstrap sample that has both classes, enough distinct rows, and not all."""
    n = len(signs)
    fewest = min(max(n / 2, 5), 2 * n / 3)
    for _ in range(_REDRAWS):
        counts = np.bincount(rng.integers(n, size=n), minlength=n)
        if fewest <= np.count_nonzero(counts) < n and abs(counts @ signs) < n:
            return counts
    return np.ones(n, np.intp)  # two samples allow no such draw


@dataclass(frozen=True)
class Bag:
    """The distinct `rows` drawn, with their `counts` and their labels as `signs` (±1)."""

    by_feature: Floats
    rows: Indices
    counts: Floats
    signs: Floats

    def _standardised(self, features: Indices) -> tuple[Floats, Floats, Floats]:
        """These features' z-scores in the bag times the signs, with their means and standard deviations."""
        values = self.by_feature[features].take(self.rows, axis=1).astype(np.float64)
        origins, shares = values[:, 0].copy(), self.counts / self.counts.sum()
        values -= origins[:, None]  # so that a constant feature has exactly no spread
        means = values @ shares
        values -= means[:, None]
        spreads = np.sqrt((values * values) @ shares)
        values *= self.signs
        values /= np.where(spreads > 0, spreads, 1)[:, None]
        return values, origins + means, spreads

    def select(self, features: Indices, n_candidates: int) -> Indices:
        """Forward selection among those of the features that correlate most with the class."""
        values, _, spreads = self._standardised(features)
        strength = np.abs(values @ self.counts).round(8)  # equal correlations go by the order of the draw
        order = np.argsort(-strength, kind="stable")
        candidates = order[spreads[order] > 0][:n_candidates]
        if len(candidates) == 0:
            return features[:0]
        return features[candidates[select_forward(self.signs, values[candidates], self.counts)[0]]]

    def refits(self, features: Indices, widths: Indices) -> Floats:
        """For each width, the intercept and coefficients of a fit on that many leading features, padded with 0."""
        values, means, spreads = self._standardised(features)
        design, fits = np.vstack([self.signs, values]), np.zeros((len(widths), len(features) + 1))
        for fit, width in zip(fits, widths, strict=True):
            fit[: width + 1] = fit_logistic(design[: width + 1], self.counts)[1]
        fits[:, 1:] /= spreads
        fits[:, 0] -= fits[:, 1:] @ means
        return fits
