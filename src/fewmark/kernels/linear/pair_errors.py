"""The Gaussian errors between pairs of classes, as each candidate marker would leave them."""

from math import factorial, log
from typing import NamedTuple

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import vector_kernel

#: Lin's (1989) approximation, which is far quicker than the exact tail: log Φ(−d/2) ≈ constant + a·d + b·d².
_LINEAR, _QUADRATIC = np.float32(-0.3585), np.float32(-0.104)
_LOG2_E = np.float32(1 / log(2))
_POWER_SERIES = tuple(np.float32(log(2) ** n / factorial(n)) for n in range(6, -1, -1))  # of 2^x, highest term first


class ClassPairs(NamedTuple):
    """Pairs of classes.

    Attributes
    ----------
    first, second : ndarray of int
        Each pair's classes.
    noise : ndarray
        The rise in squared distance that a marker would give by sampling noise alone.
    distances : ndarray
        The squared distances on the panel so far.
    """

    first: Indices
    second: Indices
    noise: Floats
    distances: Floats


@vector_kernel
def log_error(distance: float) -> float:
    """Return the logarithm, up to a constant, of the error between two classes at a squared `distance`."""
    return _LINEAR * np.sqrt(distance) + _QUADRATIC * distance


@vector_kernel
def distance_after(distance: float, gap: float, noise: float) -> float:
    """Return a squared `distance` with a further marker's `gap` in it, less what `noise` would give."""
    rise = gap * gap - noise
    return distance + (rise if rise > 0 else np.float32(0))  # type: ignore[return-value]


@vector_kernel
def small_exp(x: float) -> float:
    """Return e to the power of a float32 `x` that is at most 0. Unlike numba's own, it vectorises."""
    power = (x if x > -80 else np.float32(-80)) * _LOG2_E  # lower ones would be slow denormal numbers
    whole, value = np.rint(power), np.float32(0)
    for term in _POWER_SERIES:
        value = value * (power - whole) + term
    two_to_the_whole = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return value * two_to_the_whole  # type: ignore[return-value]


@vector_kernel
def total_errors_after(means: Floats, pairs: ClassPairs, open_pairs: Indices) -> Floats:
    """Return the logarithm, up to a constant, of the total error after each candidate is added.

    Parameters
    ----------
    means : ndarray of shape (n_classes, n_candidates)
        The class means given the panel, in units of the candidate's remaining SD.
    pairs : ClassPairs
        All the pairs.
    open_pairs : ndarray of int
        Those that count.

    Returns
    -------
    ndarray of shape (n_candidates,)
    """
    count = means.shape[1]
    after, highest = np.empty((len(open_pairs), count), np.float32), np.empty(count, np.float32)
    sums, totals = np.empty(count, np.float32), np.empty(count, np.float64)
    for candidate in range(count):
        highest[candidate], sums[candidate] = -np.inf, 0
    for place, pair in enumerate(open_pairs):
        one, other, noise, distance = pairs.first[pair], pairs.second[pair], pairs.noise[pair], pairs.distances[pair]
        for candidate in range(count):
            error = log_error(distance_after(distance, means[one, candidate] - means[other, candidate], noise))
            after[place, candidate] = error
            highest[candidate] = error if error > highest[candidate] else highest[candidate]
    for place in range(len(open_pairs)):
        for candidate in range(count):
            sums[candidate] += small_exp(after[place, candidate] - highest[candidate])
    for candidate in range(count):
        totals[candidate] = np.log(np.float64(sums[candidate])) + highest[candidate]
    return totals


@vector_kernel
def first_order_gains(means: Floats, variances: Floats, pairs: ClassPairs, open_pairs: Indices) -> Floats:
    """Return how far each candidate would lower the total error, to first order and up to a factor.

    Parameters
    ----------
    means : ndarray of shape (n_classes, n_candidates)
        The class means given the panel.
    variances : ndarray of shape (n_candidates,)
        The variances that remain.
    pairs : ClassPairs
        All the pairs.
    open_pairs : ndarray of int
        Those that count.

    Returns
    -------
    ndarray of shape (n_candidates,)
    """
    gains, hardest = np.zeros(len(variances), np.float32), log_error(pairs.distances.min())
    for pair in open_pairs:
        one, other, distance = pairs.first[pair], pairs.second[pair], pairs.distances[pair]
        slope = small_exp(log_error(distance) - hardest) / np.sqrt(distance + np.float32(1))
        for candidate in range(len(gains)):
            gap = means[one, candidate] - means[other, candidate]
            gains[candidate] += slope * gap * gap
    for candidate in range(len(gains)):
        gains[candidate] /= variances[candidate]
    return gains
