"""The probes on which a single read says most."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import Filter, from_moments, in_turns, strongest
from fewmark.steps.moments import Moments

#: A read is sometimes miscalled, so even a probe that is never methylated has some variance.
_LEAST_VARIANCE = 0.05


def _gaps_in_reads(moments: Moments) -> tuple[Floats, Indices]:
    """Each probe's largest gap of a class from the average class, in standard deviations of one read."""
    average = moments.means[moments.counts > 0].mean(axis=0)
    gaps = np.where(moments.counts[:, None] > 0, moments.means - average, 0)
    return strongest(gaps / np.sqrt(np.maximum(average * (1 - average), _LEAST_VARIANCE)))


class ReadInformationFilter(Filter):
    """Ranks methylation probes by how well one read of them tells a class from the others.

    A read is methylated or not, so at a mean beta value of b its variance is b(1 − b), however little the arrays
    vary. A probe scores its largest gap between a class's mean and the average class's, over √(b(1 − b)). Large gaps
    thus win over small, steady ones. The classes take turns in the ranking.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        How many probes to keep; None keeps all.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's score. Higher is better.
    order_ : ndarray of int
        The features kept, best first.

    Examples
    --------
    >>> betas = [[0.10, 0.1], [0.11, 0.3], [0.20, 0.7], [0.21, 0.9]]
    >>> ReadInformationFilter(1).fit(betas, ["a", "a", "b", "b"]).get_support().tolist()
    [False, True]
    """

    method = "the gap between class means over the standard deviation of a single read"

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        gaps, classes = from_moments(X, y, _gaps_in_reads)
        scores = np.abs(gaps)
        order = best_first(scores)[: np.count_nonzero(scores)]
        return scores, np.r_[in_turns(order, classes), np.flatnonzero(scores == 0)]
