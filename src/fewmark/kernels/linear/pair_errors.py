"""The Gaussian errors between pairs of classes, as each candidate marker would leave them."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import vector_kernel

#: Lin's (1989) approximation, which is far quicker than the exact tail: log Φ(−d/2) ≈ constant + a·d + b·d².
LINEAR, QUADRATIC = np.float32(-0.3585), np.float32(-0.104)


@vector_kernel
def log_errors_after(means: Floats, first: Indices, second: Indices, noise: Floats, distances: Floats) -> Floats:
    """Return the logarithm, up to a constant, of each pair's error after each candidate is added.

    Parameters
    ----------
    means : ndarray of shape (n_classes, n_candidates)
        The class means given the panel, in units of the candidate's remaining SD.
    first, second : ndarray of shape (n_pairs,)
        Each pair's classes.
    noise : ndarray of shape (n_pairs,)
        The rise in squared distance that sampling noise alone would give.
    distances : ndarray of shape (n_pairs,)
        The squared distances on the panel so far.

    Returns
    -------
    ndarray of shape (n_pairs, n_candidates)
    """
    log_errors = np.empty((len(first), means.shape[1]), np.float32)
    for pair in range(len(first)):
        one, other, by_chance, so_far = first[pair], second[pair], noise[pair], distances[pair]
        for candidate in range(means.shape[1]):
            gap = means[one, candidate] - means[other, candidate]
            rise = gap * gap - by_chance
            squared = so_far + (rise if rise > 0 else np.float32(0))
            log_errors[pair, candidate] = LINEAR * np.sqrt(squared) + QUADRATIC * squared
    return log_errors


@vector_kernel
def weighted_squared_gaps(means: Floats, first: Indices, second: Indices, weights: Floats) -> Floats:
    """Return each candidate's weighted sum, over pairs of classes, of the squared difference in means.

    Parameters
    ----------
    means : ndarray of shape (n_classes, n_candidates)
        The class means.
    first, second, weights : ndarray of shape (n_pairs,)
        Each pair's classes, and its weight.

    Returns
    -------
    ndarray of shape (n_candidates,)
    """
    sums = np.zeros(means.shape[1], np.float32)
    for pair in range(len(first)):
        one, other, weight = first[pair], second[pair], weights[pair]
        for candidate in range(len(sums)):
            gap = means[one, candidate] - means[other, candidate]
            sums[candidate] += weight * gap * gap
    return sums
