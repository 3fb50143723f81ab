"""Filters by a test of each feature: Student's, Welch's and Mann-Whitney's, and their many-class forms."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.arithmetic import unbounded_ratio
from fewmark.kernels.filters import rank_sums, sort_keys
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import Filter, from_moments, gaps_from_rest, in_turns, joined, strongest
from fewmark.steps.filters.signal_to_noise import signal_to_noise
from fewmark.steps.moments import Moments
from fewmark.steps.settings import require_choice, require_number

_TIED_DIGITS = 12  # differences of proportions that are equal on paper differ in their last bits


class _TestFilter(Filter):
    statistic_: Floats
    pvalues_: Floats

    def _keep_test(self, squared: Floats, direction: Floats, pvalues: Floats) -> None:
        """Two classes get the signed root of the many-class statistic, which is the familiar t or z."""
        self.statistic_ = np.copysign(np.sqrt(squared), direction) if len(self.classes_) == 2 else squared
        self.pvalues_ = pvalues

    def details(self) -> dict[str, Array]:
        return {"statistic": self.statistic_, "p_value": self.pvalues_}


class StudentFilter(_TestFilter):
    """Ranks features by the pooled-variance t-test, or by one-way ANOVA for more than two classes.

    A feature that differs between classes and is constant within them has p = 0.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.
    rank_by : "p" or "difference", default "p"
        Whether to rank by p, or by the size of the difference of means with ties broken by p. With more than two
        classes that is the largest difference of a class from the rest, and the classes take turns.
    alpha : float, "auto" or None, default "auto"
        Keep only the features whose p is below this. "auto" is 0.05 when ranking by difference, and otherwise no limit.

    Attributes
    ----------
    statistic_ : ndarray of shape (n_features,)
        t, or F for more than two classes.
    pvalues_ : ndarray of shape (n_features,)
        Each feature's two-sided p-value.
    difference_ : ndarray of shape (n_features,)
        Of two classes, the first mean less the second.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "Student's t-test (one-way ANOVA for more than two classes), ranking by {rank_by}"

    def __init__(
        self, n_features_to_select: int | None = 1000, rank_by: str = "p", alpha: float | str | None = "auto"
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.rank_by = rank_by
        self.alpha = alpha

    def check_settings(self) -> None:
        super().check_settings()
        require_choice(self, "rank_by", "p", "difference")
        require_number(self, "alpha", 0, 1, also=["auto", None])

    def _worth_testing(self, moments: Moments) -> Array:
        return np.ones(moments.means.shape[1], bool)

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        f, self.difference_, classes, kept = from_moments(
            X, y, lambda m: (m.f_statistic, *strongest(gaps_from_rest(m)), self._worth_testing(m))
        )
        k = len(self.classes_)
        # Where every class has one sample there is no spread to test against.
        self._keep_test(f, self.difference_, fdtrc(k - 1, len(y) - k, f) if len(y) > k else np.ones(len(f)))
        alpha = {"p": None, "difference": 0.05}[self.rank_by] if self.alpha == "auto" else self.alpha
        if alpha is not None:
            kept &= self.pvalues_ < float(alpha)
        scores = np.abs(self.statistic_) if self.rank_by == "p" else np.abs(self.difference_).round(_TIED_DIGITS)
        candidates = np.flatnonzero(kept)
        order = candidates[best_first(scores[kept], f[kept].astype(np.float32))]
        return scores, order if self.rank_by == "p" else in_turns(order, classes)

    def details(self) -> dict[str, Array]:
        return {**super().details(), "difference": self.difference_}


def _welch(moments: Moments) -> tuple[Floats, Floats, Floats]:
    """Welch's F, its denominator's degrees of freedom, and the first class's mean less the second's."""
    counts, k = moments.counts[:, None], len(moments.counts)
    total = moments.total_squares / counts.sum()
    variances = np.where(counts > 1, moments.variances, moments.pooled_variance)
    weights = counts / np.where(total > 0, np.maximum(variances, 1e-12 * total), 1)
    shares = weights / weights.sum(axis=0)
    gaps = moments.means - moments.means[0]
    spread = (weights * (gaps - (shares * gaps).sum(axis=0)) ** 2).sum(axis=0) / (k - 1)
    unevenness = ((1 - shares) ** 2 / np.maximum(counts - 1, 1)).sum(axis=0) / (k * k - 1)
    return spread / (1 + 2 * (k - 2) * unevenness), 1 / (3 * unevenness), -gaps[1]


class WelchFilter(_TestFilter):
    """Ranks features by the p of Welch's t-test, or of Welch's ANOVA for more than two classes.

    Neither assumes equal variances. A class of one borrows the pooled variance, and a constant class gets a
    vanishing one. `scores_` is −log₁₀ p.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.

    Attributes
    ----------
    statistic_ : ndarray of shape (n_features,)
        t (the first class less the second), or F for more than two classes.
    pvalues_ : ndarray of shape (n_features,)
        Each feature's two-sided p-value.
    order_ : ndarray of int
        The features kept, best first.

    Examples
    --------
    >>> X = [[0.1, 0.5], [0.2, 0.1], [0.8, 0.4], [0.9, 0.3]]
    >>> WelchFilter(1).fit(X, ["a", "a", "b", "b"]).get_support().tolist()
    [True, False]
    """

    method = "Welch's t-test (Welch's ANOVA for more than two classes)"

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        f, freedom, difference = from_moments(X, y, _welch)
        self._keep_test(f, difference, fdtrc(len(self.classes_) - 1, freedom, f))
        scores = np.abs(np.log10(np.maximum(self.pvalues_, np.finfo(float).tiny)))
        return scores, best_first(scores, f)


def _kruskal_wallis(block: Floats, y: Indices) -> tuple[Floats, Floats]:
    """H with its correction for ties, and the first class's rank sum less its expectation."""
    counts, n = np.bincount(y), float(len(y))
    keys = sort_keys(np.ascontiguousarray(block.T).view(np.int32), y)
    keys.sort(axis=1)
    sums, ties = rank_sums(keys, len(counts))
    excess = sums - counts * (n + 1) / 2
    return unbounded_ratio(12 * (n - 1) * (excess**2 / counts).sum(axis=1), n**3 - n - ties), excess[:, 0]


def rank_test(X: View, y: Indices) -> list[Array]:
    """Every feature's Kruskal-Wallis H, and a number that is positive where the first class ranks high."""
    return joined(_kruskal_wallis(block, y) for _, block in X.blocks()) or [np.empty(0), np.empty(0)]


class MannWhitneyFilter(_TestFilter):
    """Ranks features by the Mann-Whitney test, or by the Kruskal-Wallis test for more than two classes.

    p comes from the normal or χ² approximation, corrected for ties and not for continuity. Features with equal
    statistics, which are common in small cohorts, are ordered by their signal-to-noise ratio.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.

    Attributes
    ----------
    statistic_ : ndarray of shape (n_features,)
        z (positive where the first class is higher), or H for more than two classes.
    pvalues_ : ndarray of shape (n_features,)
        Each feature's two-sided p-value.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "the Mann-Whitney test (the Kruskal-Wallis test for more than two classes)"

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        h, direction = rank_test(X, y)
        self._keep_test(h, direction, chdtrc(len(self.classes_) - 1, h))
        tie_breaks = np.abs(from_moments(X, y, signal_to_noise)[0])
        return np.abs(self.statistic_), best_first(h.astype(np.float32), tie_breaks)  # rounding must not break ties
