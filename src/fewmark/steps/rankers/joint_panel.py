"""The default ranker: a panel grown one marker at a time, each for what it adds to the others."""

import numpy as np
from scipy.linalg.blas import sger
from sklearn.base import clone

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.linear.denoising import class_averages, denoising_averages
from fewmark.steps.base import Selector, best_first
from fewmark.steps.rankers.pair_screen import screen_pairs
from fewmark.steps.settings import require_number

SHORTLIST = 200


class JointPanel(Selector):
    """Grows a panel that lowers the sum, over pairs of classes, of the Gaussian error Φ(−d/2).

    d is the pair's Mahalanobis distance on the panel, under a pooled covariance shrunk toward its diagonal, so
    a near-copy of a chosen marker gains nothing and a pair that is already apart stops attracting markers.
    Only the `n_candidates` features that best separate some pair compete. The class means lie halfway between
    the plain ones and those denoised along the candidates' principal axes.

    Parameters
    ----------
    n_features_to_select : int or "auto"
        "auto" grows max(50, 3 × classes) markers, or in a study as many as the largest size asks for.
    n_candidates : int
        About how many features compete.
    noise : float
        A variance that is added to every feature's own, such as that of another platform. With it, markers are chosen
        for large differences rather than for small spreads.

    Attributes
    ----------
    order_ : ndarray of int
        The order of choice. Any prefix of it is a panel.
    scores_ : ndarray of shape (n_features,)
        Each feature's largest standardised difference between two classes.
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
        panel = _GrowingPanel(values, y, self.averages_, max(size, len(X.required)))
        for column in np.searchsorted(candidates, X.required):
            panel.add(column)
        while len(panel.chosen) < min(size, len(candidates)):
            panel.add(panel.best_addition())
        return scores, candidates[panel.chosen]


def _log_error(squared_distance: Floats) -> Floats:
    """log Φ(−d/2) up to a constant, by Lin's (1989) approximation, which is far quicker than the exact tail."""
    return np.float32(-0.3585) * np.sqrt(squared_distance) - np.float32(0.104) * squared_distance


class _GrowingPanel:
    """Every candidate's class means and variance given the panel; one Cholesky column a pick updates them all."""

    def __init__(self, values: Floats, y: Indices, averages: Floats, size: int) -> None:
        counts = np.bincount(y)
        plain_means = class_averages(y) @ values
        # Fully denoised means hide a lone strong marker, which is what the smallest panels need.
        self.means = (plain_means + averages @ values) / 2
        freedom = len(y) - len(counts)
        shrinkage = min(0.9, 0.1 + 120 / (freedom + 120))
        self.residuals = np.ascontiguousarray((values - plain_means[y]).T)
        self.residuals *= np.float32(np.sqrt((1 - shrinkage) / max(freedom, 1)))
        self.variances = np.ones(values.shape[1], np.float32)
        self.factor = np.zeros((min(size, values.shape[1]), values.shape[1]), np.float32)
        self.first, self.second = np.triu_indices(len(counts), 1)
        self.noise = (1 / counts[self.first] + 1 / counts[self.second]).astype(np.float32)
        self.distances = np.zeros(len(self.first), np.float32)
        self.chosen: list[int] = []

    def _gains(self, columns: Indices, pairs: Indices | slice) -> Floats:
        """Pairs × columns rise in d², less what sampling noise alone would give."""
        means = self.means[:, columns] / np.sqrt(self.variances[columns])
        gaps = means[self.first[pairs]] - means[self.second[pairs]]
        return np.maximum(gaps * gaps - self.noise[pairs, None], 0)

    def best_addition(self) -> int:
        log_errors = _log_error(self.distances)
        errors = np.exp(log_errors - log_errors.max())
        shortlist = self._shortlist(errors / np.sqrt(self.distances + 1))
        pairs = np.flatnonzero(errors > 1e-4)
        after = _log_error(self.distances[pairs, None] + self._gains(shortlist, pairs))
        return int(shortlist[np.exp(np.minimum(after - after.max(axis=0).min(), 50)).sum(axis=0).argmin()])

    def _shortlist(self, slopes: Floats) -> Indices:
        """The candidates of highest first-order gain: a quadratic form in the graph Laplacian of the pairs."""
        weights = np.zeros((len(self.means), len(self.means)), np.float32)
        weights[self.first, self.second] = weights[self.second, self.first] = np.where(slopes > 1e-12, slopes, 0)
        laplacian = np.diag(weights.sum(axis=0)) - weights
        gains = np.einsum("kc,kc->c", laplacian @ self.means, self.means) / self.variances
        gains[self.chosen] = -np.inf
        count = min(SHORTLIST, len(gains) - len(self.chosen))
        shortlist = np.argpartition(-gains, count - 1)[:count]
        return shortlist[best_first(gains[shortlist], -shortlist)]

    def add(self, column: int) -> None:
        step, spread = len(self.chosen), np.sqrt(self.variances[column])
        self.distances += self._gains(np.array([column]), slice(None))[:, 0]
        covariances = self.residuals @ self.residuals[column] - self.factor[:step, column] @ self.factor[:step]
        self.factor[step] = covariances / spread
        # This takes an outer product off the means in place, where NumPy would first build it.
        self.means = sger(-1, self.factor[step], self.means[:, column] / spread, a=self.means.T, overwrite_a=True).T
        self.variances = np.maximum(self.variances - self.factor[step] ** 2, np.float32(1e-3))
        self.chosen.append(column)
