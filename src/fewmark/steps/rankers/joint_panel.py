"""The default ranker: a panel grown one marker at a time, each for what it adds to the others."""

import numpy as np
from sklearn.base import clone

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.linear.denoising import denoising_averages
from fewmark.steps.base import Selector
from fewmark.steps.rankers.growing_panel import GrowingPanel
from fewmark.steps.rankers.pair_screen import screen_pairs
from fewmark.steps.settings import require_number


class JointPanel(Selector):
    """Grows a panel that lowers the sum, over pairs of classes, of the Gaussian error Φ(−d/2).

    d is the pair's Mahalanobis distance on the panel, under a pooled covariance shrunk toward its diagonal, so
    a near-copy of a chosen marker gains nothing and a pair that is already apart stops attracting markers.
    Only the `n_candidates` features that best separate some pair compete. The class means lie halfway between
    the plain ones and those denoised along the candidates' principal axes.

    Parameters
    ----------
    n_features_to_select : int or "auto", default "auto"
        "auto" grows max(50, 3 × classes) markers, or in a study as many as the largest size asks for.
    n_candidates : int, default 4000
        About how many features compete.
    noise : float, default 0.0
        A variance that is added to every feature's own, such as that of another platform. With it, markers are chosen
        for large differences rather than for small spreads.

    Attributes
    ----------
    order_ : ndarray of int
        The order of choice. Any prefix of it is a panel.
    scores_ : ndarray of shape (n_features,)
        Each feature's largest standardised difference between two classes.

    Examples
    --------
    >>> X = [[0.1, 0.5], [0.2, 0.1], [0.1, 0.9], [0.8, 0.4], [0.9, 0.8], [0.8, 0.2]]
    >>> JointPanel(1).fit(X, ["a", "a", "a", "b", "b", "b"]).order_.tolist()
    [0]
    """

    method = "forward selection of markers that jointly lower the pairwise Gaussian error between classes"

    def __init__(self, n_features_to_select: int | str = "auto", n_candidates: int = 4000, noise: float = 0.0) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_candidates = n_candidates
        self.noise = noise

    def check_settings(self) -> None:
        require_number(self, "n_features_to_select", 1, whole=True, also=["auto"])
        require_number(self, "n_candidates", 1, whole=True)
        require_number(self, "noise", 0)

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        """Return the rough CPU time of a fit on `n_samples` × `n_features` with `n_classes`."""
        n_candidates, size = min(n_features, self.n_candidates), max(200, 3 * n_classes)
        covariances = 1e-11 * n_samples * n_candidates * (min(n_samples, n_candidates) + n_candidates)
        return covariances + 6e-10 * size * n_candidates * n_classes

    def class_averages(self) -> Floats:
        """Return the weights that give the denoised class means."""
        return self.averages_

    def contest(self, size: int) -> tuple[Selector, Indices]:
        """Return a copy that grows `size` markers from twice the candidates, and this fit's candidates."""
        return clone(self).set_params(n_features_to_select=size, n_candidates=2 * self.n_candidates), self.candidates_

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        counts = np.bincount(y)
        size = self.n_features_to_select
        size = max(50, 3 * len(counts)) if isinstance(size, str) else size
        screened, scores, spread = screen_pairs(X, y, max(self.n_candidates, 2 * size), self.noise)
        candidates = np.union1d(screened, X.required)
        values = X.take(candidates)
        values /= spread[candidates]
        values -= values.mean(axis=0)
        self.candidates_, self.averages_ = candidates, denoising_averages(values, y)
        panel = GrowingPanel(values, y, self.averages_, max(size, len(X.required)))
        panel.add(np.searchsorted(candidates, X.required))
        panel.grow()
        return scores, candidates[panel.chosen]
