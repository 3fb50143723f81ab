"""Class means under a pooled, shrunk covariance."""

from typing import NamedTuple

import numpy as np

from fewmark.arrays import Floats, Indices

#: Correlations are estimated among this many leading features, which bounds time and a model's size.
LEADING = 256


class Gaussian(NamedTuple):
    """`means` (classes × features) and `residuals` are in units of `spread`, the pooled SD, about `centre`."""

    centre: Floats
    spread: Floats
    means: Floats
    correlation: Floats
    residuals: Floats


def pooled_gaussian(X: Floats, y: Indices, n_classes: int) -> Gaussian:
    """The more features for each sample, the more the correlations shrink. An absent class lies at the centre."""
    counts = np.bincount(y, minlength=n_classes)
    origin = X.mean(axis=0, dtype=np.float64)
    X = X - origin
    means = (np.arange(n_classes)[:, None] == y) @ X / np.maximum(counts, 1)[:, None]
    residuals, freedom = X - means[y], max(len(y) - int(np.count_nonzero(counts)), 1)
    # The floor keeps a feature that happens to be constant within classes from deciding everything.
    variances = np.einsum("ij,ij->j", residuals, residuals) / freedom + 0.01 * np.einsum("ij,ij->j", X, X) / len(X)
    spread = np.sqrt(np.where(variances > 0, variances, 1))
    residuals /= spread
    leading = residuals[:, :LEADING]
    shrinkage = min(0.9, 0.02 + 1.5 * leading.shape[1] / (freedom + leading.shape[1]))
    correlation = (1 - shrinkage) / freedom * (leading.T @ leading)
    np.fill_diagonal(correlation, 1)
    middle = means[counts > 0].mean(axis=0)
    standard_means = np.where(counts[:, None] > 0, means - middle, 0) / spread
    return Gaussian(origin + middle, spread, standard_means, correlation, residuals)
