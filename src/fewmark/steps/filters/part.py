"""A reconstruction of the PART filter."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.filters import class_radii
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import Filter, joined
from fewmark.steps.filters.signal_to_noise import signal_to_noise
from fewmark.steps.moments import class_moments
from fewmark.steps.settings import require_number

SMALLEST_CLASS = 3


def _radii(block: Floats, y: Indices) -> tuple[Floats, Floats]:
    """Classes × features radii in overall standard deviations, and each feature's |signal-to-noise ratio|."""
    moments = class_moments(block, y)
    spread = np.sqrt(moments.total_squares / (len(y) - 1))
    radii = class_radii(np.ascontiguousarray(block.T), y, np.ascontiguousarray(moments.means.T)).T
    radii /= np.where(spread > 0, spread, 1)
    radii[moments.counts < SMALLEST_CLASS] = np.inf
    radii[:, spread == 0] = np.inf
    return radii.astype(np.float32, order="C"), np.abs(signal_to_noise(moments)[0])


def _tightest(radii: Floats, tie_breaks: Floats, count: int) -> Indices:
    """The features with the `count` smallest finite radii."""
    if count == 0:
        return np.empty(0, np.intp)
    limit = np.partition(radii, count - 1)[count - 1] if count < len(radii) else np.inf
    near = np.flatnonzero((radii <= limit) & np.isfinite(radii))
    return near[best_first(-radii[near], tie_breaks[near])[:count]]


class PARTFilter(Filter):
    """Keeps features that are tight in some class, whatever they do in the others. A reconstruction.

    The published filter modifies projective adaptive resonance theory (PART), in which each cluster has its own
    dimensions; how it uses the labels is not published. Here each class is one cluster. A feature's radius in a
    class is the greatest distance of a member from the class mean, in standard deviations of all samples. Each
    class first keeps its `vigilance` features of least radius, since small classes look tighter and would take
    every place. The distance σ is then raised until `n_features_to_select` features lie within it in some
    class. They are ordered by least radius, ties by the signal-to-noise ratio.

    Constant features are dropped. A class of under three samples has no radius; if no class has one, the
    order is that of the signal-to-noise ratio.

    Parameters
    ----------
    n_features_to_select : int or None, default 1000
        The most features to keep. None keeps them all, in order.
    vigilance : int or "auto", default "auto"
        The features that each class keeps first. "auto" shares half of the places evenly among the classes.

    Attributes
    ----------
    radius_, tightest_class_ : ndarray of shape (n_features,)
        Each feature's least radius, and the class that has it. `scores_` is 1 / (1 + radius).
    sigma_ : float
        The σ that was reached.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "a reconstruction of the PART filter, which keeps features with little spread in some class"
    citation = "Takahashi, Kobayashi & Honda 2005, Bioinformatics 21:179"

    def __init__(self, n_features_to_select: int | None = 1000, vigilance: int | str = "auto") -> None:
        self.n_features_to_select = n_features_to_select
        self.vigilance = vigilance

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "vigilance", 0, whole=True, also=["auto"])

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        k, places = len(self.classes_), self.n_features_to_select or X.shape[1]
        radii, s2n = joined(_radii(block, y) for _, block in X.blocks()) or (np.empty((k, 0)), np.empty(0))
        self.radius_, self.tightest_class_ = radii.min(axis=0), self.classes_[radii.argmin(axis=0)]
        order = best_first(-self.radius_, s2n)
        order = order[np.isfinite(self.radius_[order]) | (s2n[order] > 0)]

        vigilance = places // (2 * k) if self.vigilance == "auto" else min(int(self.vigilance), places // k)
        kept = np.zeros(X.shape[1], bool)
        for class_radius in radii:
            kept[_tightest(class_radius, s2n, vigilance)] = True
        within_sigma = order[~kept[order]][: places - np.count_nonzero(kept)]
        kept[within_sigma] = True
        self.sigma_ = float(self.radius_[within_sigma].max(initial=0))
        return 1 / (1 + self.radius_.astype(float)), order[kept[order]]

    def details(self) -> dict[str, Array]:
        return {"radius": self.radius_, "class": self.tightest_class_}
