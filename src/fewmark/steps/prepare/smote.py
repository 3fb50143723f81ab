"""Synthetic training rows for the smaller classes."""

from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.steps.base import Sampler
from fewmark.steps.settings import require_number


class SMOTE(Sampler):
    """Raise every class to the size of the largest (Chawla et al. 2002).

    A new row is x + u·(z − x), for a random member x of the class, a random one z of its nearest neighbours in
    that class (Euclidean, unscaled), and one u from 0 to 1 for all features. The original rows come first.

    A class too small for `k_neighbors` uses all its other members, and a class of one is repeated.

    Parameters
    ----------
    k_neighbors : int, default 5
        The number of nearest neighbours from which z is drawn.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Examples
    --------
    >>> SMOTE(random_state=0).fit_resample([[0], [1], [2], [8], [9]], ["a", "a", "a", "b", "b"])[1].tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    method = "SMOTE of the training rows ({k_neighbors} neighbours)"
    citation = "Chawla et al. 2002"

    def __init__(self, k_neighbors: int = 5, random_state: Any = None) -> None:
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    def check_settings(self) -> None:
        require_number(self, "k_neighbors", 1, whole=True)

    def _resample(self, X: Floats, y: Indices) -> tuple[Floats, Indices]:
        sizes, rng = np.bincount(y), self._rng()
        lacking = sizes.max() - sizes
        resampled = np.empty((len(X) + lacking.sum(), X.shape[1]), np.float32)
        resampled[: len(X)] = X
        for code, new in enumerate(np.split(resampled[len(X) :], lacking.cumsum()[:-1])):
            if len(new):
                self._interpolate(resampled[np.flatnonzero(y == code)], new, rng)
        return resampled, np.r_[y, np.repeat(np.arange(len(sizes)), lacking)]

    def _interpolate(self, members: Floats, new: Floats, rng: np.random.Generator) -> None:
        neighbours = _nearest(members, max(1, min(self.k_neighbors, len(members) - 1)))
        source, which = np.divmod(rng.integers(neighbours.size, size=len(new)), neighbours.shape[1])
        start = members[source]
        np.subtract(members[neighbours[source, which]], start, out=new)
        new *= rng.random((len(new), 1), np.float32)
        new += start


def _nearest(members: Floats, count: int) -> Indices:
    """Each member's nearest others, in row order. A lone member gets itself."""
    centred = members - members[0].astype(np.float64)  # a large common offset would swamp the differences
    products = centred @ centred.T
    distances = products.diagonal() - 2 * products  # squared, less a constant for each row
    np.fill_diagonal(distances, np.inf)
    return np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
