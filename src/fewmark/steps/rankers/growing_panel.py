"""The joint panel's forward selection."""

from copy import copy

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.denoising import class_averages
from fewmark.kernels.linear.pair_errors import ClassPairs, total_errors_after
from fewmark.kernels.linear.panel_growth import Candidates, add_marker, contenders, grow_one_by_one, open_pairs_of

#: With more unsettled pairs than this, one search of all the candidates yields a round of several markers.
_MANY_PAIRS = 2000
_FINALISTS, _MOST_IN_A_ROUND = 64, 16
#: A round ends when its next marker would gain less than this share of what its first did.
_NEARLY_AS_GOOD = 0.9
#: How many times as much arithmetic a product of matrices does in the time of a product with a vector.
_PRODUCT_SPEEDUP = 16
_NO_COVARIANCES = np.empty((0, 0), np.float32)


class GrowingPanel:
    """A panel that takes the candidate which most lowers the total error between pairs of classes.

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
    chosen : ndarray of int
        The columns in the panel, in their order of choice. The first `n_chosen` are filled.
    """

    def __init__(self, values: Floats, y: Indices, averages: Floats, size: int) -> None:
        counts, width = np.bincount(y), values.shape[1]
        plain_means = class_averages(y) @ values
        freedom = len(y) - len(counts)
        shrinkage = min(0.9, 0.1 + 120 / (freedom + 120))
        residuals = plain_means.T.take(y, axis=1)
        np.subtract(values.T, residuals, out=residuals)
        residuals *= np.float32(np.sqrt((1 - shrinkage) / max(freedom, 1)))
        # With many samples, one product of matrices is quicker than a pass over the residuals for every pick.
        is_worth_it = width <= min(2 * len(y), _PRODUCT_SPEEDUP * size)
        self.chosen, self.n_chosen = np.zeros(min(size, width), np.intp), 0
        self.candidates = Candidates(
            # Fully denoised means hide a lone strong marker, which is what the smallest panels need.
            means=(plain_means + averages @ values) / 2,
            variances=np.ones(width, np.float32),
            is_free=np.ones(width, bool),
            factor=np.zeros((len(self.chosen), width), np.float32),
            residuals=residuals,
            covariances=residuals @ residuals.T if is_worth_it else _NO_COVARIANCES,
        )
        first, second = (np.ascontiguousarray(side) for side in np.triu_indices(len(counts), 1))
        noise = (1 / counts[first] + 1 / counts[second]).astype(np.float32)
        self.pairs = ClassPairs(first, second, noise, distances=np.zeros(len(first), np.float32))

    def grow(self) -> None:
        """Add the best candidates until the panel is full."""
        while True:
            self.n_chosen = grow_one_by_one(self.candidates, self.pairs, self.chosen, self.n_chosen, _MANY_PAIRS)
            if not (room := len(self.chosen) - self.n_chosen):
                return
            open_pairs = open_pairs_of(self.pairs)
            columns, gains, after = contenders(self.candidates, self.pairs, open_pairs)
            finalists = columns[np.lexsort((-gains, after))[:_FINALISTS]]
            self.add(finalists[self._among(finalists, open_pairs)._round(min(room, _MOST_IN_A_ROUND))])

    def add(self, columns: Indices) -> None:
        """Add these `columns` to the panel, in turn."""
        start, stop = self.n_chosen, self.n_chosen + len(columns)
        factor, residuals, covariances = self.candidates.factor, self.candidates.residuals, self.candidates.covariances
        whole = covariances[columns] if len(covariances) else residuals[columns] @ residuals.T
        factor[start:stop] = whole - factor[:start, columns].T @ factor[:start]
        for step, column in enumerate(columns.tolist(), start):
            add_marker(self.candidates, self.pairs, column, step, start)
        self.chosen[start:stop], self.n_chosen = columns, stop

    def _among(self, columns: Indices, pairs: Indices) -> "GrowingPanel":
        """A copy that knows only these candidates and pairs."""
        few, every = copy(self), self.candidates
        few.candidates = Candidates(
            means=every.means.take(columns, axis=1),
            variances=every.variances[columns],
            is_free=every.is_free[columns],
            factor=every.factor.take(columns, axis=1),
            residuals=every.residuals[columns],
            covariances=_NO_COVARIANCES,
        )
        few.pairs, few.chosen = ClassPairs._make(part[pairs] for part in self.pairs), self.chosen.copy()
        return few

    def _round(self, most: int) -> Indices:
        """Add up to `most` candidates while each gains nearly as much as the first, and return them."""
        start, least_gain = self.n_chosen, -np.inf
        candidates, every_pair = self.candidates, np.arange(len(self.pairs.first))
        useless_marker = np.zeros((len(candidates.means), 1), np.float32)
        (total,) = total_errors_after(useless_marker, self.pairs, every_pair)
        for place in range(most):
            after = total_errors_after(candidates.means / np.sqrt(candidates.variances), self.pairs, every_pair)
            after[~candidates.is_free] = np.inf
            gain, total = total - after.min(), after.min()
            if gain < least_gain:
                break
            if place == 0:
                least_gain = _NEARLY_AS_GOOD * gain
            self.add(after.argmin(keepdims=True))
        return self.chosen[start : self.n_chosen]
