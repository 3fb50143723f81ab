"""Significance analysis of microarrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.arithmetic import unbounded_ratio
from fewmark.kernels.filters import relabelled_sums
from fewmark.runtime.threads import thread_map
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import Filter, from_moments
from fewmark.steps.moments import Moments
from fewmark.steps.settings import require_number

MOST_PERMUTATIONS = 10_000
_FEATURES_TO_ESTIMATE_S0 = 500
_DELTAS = 50
_PERMUTATIONS_AT_ONCE = 25


def _numerator(counts: Indices, gaps: Floats) -> Floats:
    """From the class means less the overall mean, with classes on the last axis but one."""
    if len(counts) == 2:
        return gaps[..., 1, :] - gaps[..., 0, :]
    factor = np.exp((np.log(counts.sum()) - np.log(counts).sum()) / 2)
    return (factor if factor >= 1e-6 else 1.0) * np.sqrt(counts @ gaps**2)


def _standard_error(counts: Indices, within_squares: Floats) -> Floats:
    return np.sqrt(within_squares / max(counts.sum() - len(counts), 1) * (1 / counts).sum())


def _observed(moments: Moments) -> tuple[Floats, Floats]:
    numerator = _numerator(moments.counts, moments.means - moments.overall_mean)
    return numerator, _standard_error(moments.counts, moments.squares.sum(axis=0))


def estimate_s0(numerator: Floats, s: Floats) -> float:
    """The quantile of s that makes the spread of d most even over 100 quantile bins of s."""
    if not s.any():
        return 0.0
    order = np.argsort(s)
    numerator, s = numerator[order], s[order]
    edges = np.unique(np.quantile(s, np.linspace(0, 1, 101)))
    if len(s) < _FEATURES_TO_ESTIMATE_S0 or len(edges) < 3:
        return float(np.quantile(s[s > 0], 0.05))
    levels = np.linspace(0, 1, 21)
    candidates = np.r_[0, np.quantile(s, levels[1:])][:, None]
    stops = np.unique(np.searchsorted(s, edges[1:], side="right"))
    spreads = []
    for start, stop in zip(np.r_[0, stops[:-1]], stops, strict=True):
        varying = start + np.flatnonzero(s[start:stop])
        if len(varying):
            d = numerator[varying] / (s[varying] + candidates)
            spreads.append(np.median(np.abs(d - np.median(d, axis=1, keepdims=True)), axis=1))
    variation = unbounded_ratio(np.std(spreads, axis=0), np.mean(spreads, axis=0))
    return float(np.quantile(s[s > 0], levels[variation.argmin()]))


def _permuted_scores(block: Floats, labelings: Indices, s0: float) -> Floats:
    """Labelings × features. The total sum of squares is the same under each, so class sums are enough."""
    counts = np.bincount(labelings[0])
    centred = np.ascontiguousarray(block, np.float64)
    centred -= centred.mean(axis=0)
    total, scores = np.einsum("ij,ij->j", centred, centred), []
    for start in range(0, len(labelings), _PERMUTATIONS_AT_ONCE):
        gaps = relabelled_sums(centred, labelings[start : start + _PERMUTATIONS_AT_ONCE], len(counts)) / counts[:, None]
        s = _standard_error(counts, np.maximum(total - counts @ gaps**2, 0))
        scores.append(unbounded_ratio(_numerator(counts, gaps), s + s0))
    return np.concatenate(scores)


def delta_table(d: Floats, permuted: Floats, pi0: float) -> dict[str, Array]:
    """The cuts, calls and false discovery rate at each Δ. Each row of `permuted` is sorted."""
    d, expected = np.sort(d), permuted.mean(axis=0, dtype=np.float64)
    excess = d - expected
    deltas = np.linspace(0, np.sqrt(np.abs(excess).max()), _DELTAS) ** 2
    high = np.array([d[(expected > 0) & (excess > delta)].min(initial=np.inf) for delta in deltas])
    low = np.array([d[(expected < 0) & (-excess > delta)].max(initial=-np.inf) for delta in deltas])

    def beyond(scores: Floats) -> Indices:
        # A permutation that ties with a cut counts as beyond it, as the observed feature does.
        below = np.searchsorted(scores, low.astype(scores.dtype), side="right")
        return np.minimum(below + len(scores) - np.searchsorted(scores, high.astype(scores.dtype)), len(scores))

    called, false = beyond(d), pi0 * np.median([beyond(scores) for scores in permuted], axis=0)
    fdr = np.minimum(false / np.where(called > 0, called, np.nan), 1)
    return {"delta": deltas, "called": called, "false_positives": false, "fdr": fdr, "cut_low": low, "cut_high": high}


class SAMFilter(Filter):
    """Ranks features by |d|, where d = r / (s + s₀), as the R package samr does.

    For two classes r is the second mean less the first and s is Student's denominator. For more,
    r = √(Σn/Πn · Σ n(m − m̄)²) and s = √(pooled variance · Σ 1/n). The constant s₀ stops features of tiny
    variance from leading; with under 500 features it is the 5% quantile of s.

    Departures from samr: the factor √(Σn/Πn), which is common to all features and underflows with many classes,
    is left out when below 10⁻⁶; features without spread take no part in choosing s₀; π₀ and the FDR stop at 1.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.
    n_permutations : int, default 0
        The number of shuffles of the labels, for the false discovery rate. The ranking needs none; samr uses 100.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    statistic_ : ndarray of shape (n_features,)
        Each feature's d.
    s0_ : float
        The constant s₀.
    pi0_ : float
        With permutations, the share of unchanged features.
    qvalues_ : ndarray of shape (n_features,)
        With permutations, the lowest false discovery rate at which each feature is called.
    deltas_ : dict
        With permutations, the columns of the table `sam_fdr`.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "significance analysis of microarrays (SAM)"
    citation = "Tusher et al. 2001"

    def __init__(
        self,
        n_features_to_select: int | None = 1000,
        n_permutations: int = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_permutations = n_permutations
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "n_permutations", 0, MOST_PERMUTATIONS, whole=True)

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        return 2e-10 * self.n_permutations * n_samples * n_features

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        numerator, s = from_moments(X, y, _observed)
        self.s0_ = estimate_s0(numerator, s)
        self.statistic_ = unbounded_ratio(numerator, s + self.s0_)
        self.pi0_, self.qvalues_ = np.nan, np.full(len(s), np.nan)
        self.deltas_: dict[str, Array] = {}
        if self.n_permutations and self.s0_ > 0:
            self._estimate_fdr(X, y)
        return np.abs(self.statistic_), best_first(np.abs(self.statistic_))

    def _estimate_fdr(self, X: View, y: Indices) -> None:
        labelings = self._rng().permuted(np.tile(y, (self.n_permutations, 1)), axis=1)
        d, permuted = self.statistic_, np.empty((self.n_permutations, X.shape[1]), np.float32)

        def score(span: slice) -> None:
            permuted[:, span] = _permuted_scores(X.block(span), labelings, self.s0_)

        thread_map(score, X.spans(), self.n_jobs)
        permuted.sort(axis=1)
        low, high = np.quantile(permuted, [0.25, 0.75] if len(self.classes_) == 2 else [0, 0.5])
        # The ends count, or features that are constant (d = 0 under every labeling) would pass for changed.
        self.pi0_ = min(1.0, 2 * float(np.mean((d >= low) & (d <= high))))
        self.deltas_, self.qvalues_ = delta_table(d, permuted, self.pi0_), np.ones(len(d))
        for fdr, low, high in zip(*(self.deltas_[name] for name in ("fdr", "cut_low", "cut_high")), strict=True):
            np.minimum(self.qvalues_, fdr, out=self.qvalues_, where=(d <= low) | (d >= high))

    def details(self) -> dict[str, Array]:
        return {"statistic": self.statistic_, **({"q_value": self.qvalues_} if self.deltas_ else {})}

    def tables(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        return {"sam_fdr": pd.DataFrame(self.deltas_)} if self.deltas_ else {}
