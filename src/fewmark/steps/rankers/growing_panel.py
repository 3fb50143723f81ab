"""The joint panel's forward selection."""

from copy import copy

import numpy as np
from scipy.linalg.blas import sger

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.denoising import class_averages
from fewmark.kernels.linear.pair_errors import LINEAR, QUADRATIC, log_errors_after, weighted_squared_gaps

SHORTLIST = 200
#: A pair whose error is below this share of the hardest pair's is settled, and is left out of the sums.
_SETTLED = 1e-4
#: With more unsettled pairs than this, one search of all the candidates yields a round of several markers.
_MANY_PAIRS = 2000
_FINALISTS, _MOST_IN_A_ROUND = 64, 16
#: A round ends when its next marker would gain less than this share of what its first did.
_NEARLY_AS_GOOD = 0.9
#: How many times as much arithmetic a product of matrices does in the time of a product with a vector.
_PRODUCT_SPEEDUP = 16


class GrowingPanel:
    """Every candidate's class means and variance given the panel. One Cholesky column for each pick updates them all.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_candidates)
        Centred and standardised values.
    y : ndarray of shape (n_samples,)
        Class codes from 0.
    averages : ndarray of shape (n_classes, n_samples)
        The weights that give the denoised class means.
    size : int
        The number of markers to choose.

    Attributes
    ----------
    chosen : list of int
        The columns in the panel, in their order of choice.
    """

    def __init__(self, values: Floats, y: Indices, averages: Floats, size: int) -> None:
        counts = np.bincount(y)
        plain_means = class_averages(y) @ values
        # Fully denoised means hide a lone strong marker, which is what the smallest panels need.
        self.means = (plain_means + averages @ values) / 2
        freedom = len(y) - len(counts)
        shrinkage = min(0.9, 0.1 + 120 / (freedom + 120))
        self.residuals = np.ascontiguousarray((values - plain_means[y]).T)
        self.residuals *= np.float32(np.sqrt((1 - shrinkage) / max(freedom, 1)))
        # With many samples, one product of matrices is quicker than a pass over the residuals for every pick.
        is_worth_it = values.shape[1] <= min(2 * len(y), _PRODUCT_SPEEDUP * size)
        self.covariances = self.residuals @ self.residuals.T if is_worth_it else None
        self.variances = np.ones(values.shape[1], np.float32)
        self.is_free = np.ones(values.shape[1], bool)
        self.factor = np.zeros((min(size, values.shape[1]), values.shape[1]), np.float32)
        self.first, self.second = np.triu_indices(len(counts), 1)
        self.noise = (1 / counts[self.first] + 1 / counts[self.second]).astype(np.float32)
        self.distances = np.zeros(len(self.first), np.float32)
        self.chosen: list[int] = []

    def grow(self) -> None:
        """Add the best candidates until the panel is full."""
        while (room := len(self.factor) - len(self.chosen)) > 0:
            errors = self._errors()
            pairs = np.flatnonzero(errors > _SETTLED)
            shortlist = self._shortlist(pairs, errors[pairs])
            after = self._total_after(shortlist, pairs)
            if len(pairs) <= _MANY_PAIRS:
                self.add(shortlist[[after.argmin()]])
            else:
                finalists = shortlist[np.argsort(after, kind="stable")[:_FINALISTS]]
                self.add(finalists[self._among(finalists, pairs)._round(min(room, _MOST_IN_A_ROUND))])

    def add(self, columns: Indices) -> None:
        """Add these `columns` to the panel, in turn."""
        start = len(self.chosen)
        whole = self.residuals[columns] @ self.residuals.T if self.covariances is None else self.covariances[columns]
        covariances = whole - self.factor[:start, columns].T @ self.factor[:start]
        for step, (column, covariance) in enumerate(zip(columns.tolist(), covariances, strict=True), start):
            spread = np.sqrt(self.variances[column])
            means = self.means[:, column] / spread
            gaps = means[self.first] - means[self.second]
            self.distances += np.maximum(gaps * gaps - self.noise, 0)
            if step > start:
                covariance = covariance - self.factor[start:step, column] @ self.factor[start:step]
            self.factor[step] = covariance / spread
            # This takes an outer product off the means in place, where NumPy would first build it.
            self.means = sger(-1, self.factor[step], means, a=self.means.T, overwrite_a=True).T
            self.variances = np.maximum(self.variances - self.factor[step] ** 2, np.float32(1e-3))
            self.is_free[column] = False
            self.chosen.append(column)

    def _log_errors(self) -> Floats:
        return LINEAR * np.sqrt(self.distances) + QUADRATIC * self.distances

    def _errors(self) -> Floats:
        """Each pair's error, as a share of the hardest pair's."""
        log_errors = self._log_errors()
        return np.exp(log_errors - log_errors.max())

    def _shortlist(self, pairs: Indices, errors: Floats) -> Indices:
        """The candidates that lower the pairs' errors most, to first order, best first."""
        slopes = errors / np.sqrt(self.distances[pairs] + 1)
        gains = weighted_squared_gaps(self.means, self.first[pairs], self.second[pairs], slopes) / self.variances
        losses = np.where(self.is_free, -gains, np.inf)
        count = min(SHORTLIST, len(gains) - len(self.chosen))
        shortlist = np.sort(np.argpartition(losses, count - 1)[:count])
        return shortlist[np.argsort(losses[shortlist], kind="stable")]

    def _total_after(self, columns: Indices, pairs: Indices | slice) -> Floats:
        """The logarithm of the pairs' total error after each of the columns is added."""
        means = self.means.take(columns, axis=1) / np.sqrt(self.variances[columns])
        after = log_errors_after(means, self.first[pairs], self.second[pairs], self.noise[pairs], self.distances[pairs])
        reference = after.max(axis=0).min()
        after -= reference
        # The limits keep the powers from overflowing, and from becoming slow denormal numbers.
        return np.log(np.exp(after.clip(-80, 50, out=after), out=after).sum(axis=0), dtype=np.float64) + reference

    def _among(self, columns: Indices, pairs: Indices) -> "GrowingPanel":
        """A copy that knows only these candidates and pairs."""
        few = copy(self)
        few.means, few.factor = self.means.take(columns, axis=1), self.factor.take(columns, axis=1)
        few.residuals, few.variances = self.residuals[columns], self.variances[columns]
        few.is_free = self.is_free[columns]
        few.first, few.second = self.first[pairs], self.second[pairs]
        few.noise, few.distances = self.noise[pairs], self.distances[pairs]
        few.chosen, few.covariances = self.chosen.copy(), None
        return few

    def _round(self, most: int) -> list[int]:
        """Add up to `most` candidates while each gains nearly as much as the first, and return them."""
        start, least_gain = len(self.chosen), -np.inf
        total = np.log(self._errors().sum(dtype=np.float64)) + self._log_errors().max()
        for place in range(most):
            free = np.flatnonzero(self.is_free)
            after = self._total_after(free, slice(None))
            gain, total = total - after.min(), after.min()
            if gain < least_gain:
                break
            if place == 0:
                least_gain = _NEARLY_AS_GOOD * gain
            self.add(free[[after.argmin()]])
        return self.chosen[start:]
