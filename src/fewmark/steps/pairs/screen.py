"""Choose the pairs whose order differs most between classes."""

import numpy as np

from fewmark.arrays import Array
from fewmark.steps.filters.significance import StudentFilter
from fewmark.steps.moments import Moments
from fewmark.steps.settings import require_number


class PairScreen(StudentFilter):
    """Drops nearly constant pairs, t-tests the rest, and ranks those with p < `alpha` by difference in proportions.

    Pairs are read a block at a time, so the samples × pairs matrix never exists. With more than two classes the
    test is an ANOVA, the difference is that of one class from the rest, and the classes take turns.

    Parameters
    ----------
    n_features_to_select : int or None, default 80
        The most features to keep. None keeps them all, in order.
    rank_by : "p" or "difference", default "difference"
        Whether to rank by p, or by the size of the difference of means with ties broken by p. With more than two
        classes that is the largest difference of a class from the rest, and the classes take turns.
    alpha : float, "auto" or None, default 0.05
        Keep only the pairs whose p is below this. None sets no limit.
    max_constant : float, default 0.9
        Drop a pair that has one value in more than this share of the samples. The perfect marker of a small class is
        nearly constant too, so a pair stays if its rarer value is as frequent as half the smallest class. That departs
        from the published rule only where a class has under a fifth of the samples.

    Attributes
    ----------
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "a t-test of the pairs that are not nearly constant, ranking by {rank_by}"

    def __init__(
        self,
        n_features_to_select: int | None = 80,
        rank_by: str = "difference",
        alpha: float | str | None = 0.05,
        max_constant: float = 0.9,
    ) -> None:
        super().__init__(n_features_to_select, rank_by, alpha)
        self.max_constant = max_constant

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "max_constant", 0.5, 1)

    def _worth_testing(self, moments: Moments) -> Array:
        n, ones = moments.counts.sum(), moments.counts @ moments.means
        is_pair = np.isclose(moments.total_squares, ones * (n - ones) / n)  # as for every column of 0s and 1s
        rarer = np.round(np.minimum(ones, n - ones))
        return ~is_pair | ((n - rarer) / n <= self.max_constant) | (2 * rarer >= moments.counts.min())
