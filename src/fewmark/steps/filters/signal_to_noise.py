"""Golub's signal-to-noise ratio."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.arithmetic import unbounded_ratio
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import Filter, from_moments, gaps_from_rest, in_turns, strongest, variances_of_rest
from fewmark.steps.moments import Moments


def signal_to_noise(moments: Moments) -> tuple[Floats, Indices]:
    """Each feature's strongest (m₁ − m₂) / (s₁ + s₂) of a class against the rest, and that class."""
    noise = np.sqrt(moments.variances) + np.sqrt(variances_of_rest(moments))
    return strongest(unbounded_ratio(gaps_from_rest(moments), noise))


class SignalToNoiseFilter(Filter):
    """Ranks features by |m₁ − m₂| / (s₁ + s₂), the class means' gap over the sum of their standard deviations.

    With more than two classes a feature belongs to the class that it best tells from the rest, and the classes
    take turns in the ranking.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.

    Attributes
    ----------
    statistic_ : ndarray of shape (n_features,)
        The signed ratio. Of two classes, it is the first less the second.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "the signal-to-noise ratio"
    citation = "Golub et al. 1999"

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        self.statistic_, classes = from_moments(X, y, signal_to_noise)
        scores = np.abs(self.statistic_)
        order = best_first(scores)[: np.count_nonzero(scores)]
        return scores, np.r_[in_turns(order, classes), np.flatnonzero(scores == 0)]

    def details(self) -> dict[str, Array]:
        return {"statistic": self.statistic_}
