"""Class means with less sampling noise, borrowed from the features that move together."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fewmark.arrays import Floats, Indices


def class_averages(y: Indices) -> Floats:
    """Classes × samples weights whose product with a matrix gives its plain class means."""
    counts = np.bincount(y)
    return ((np.arange(len(counts))[:, None] == y) / counts[:, None]).astype(np.float32)


def denoising_averages(X: Floats, y: Indices) -> Floats:
    """Classes × samples weights whose product with X gives class means that are shrunk along its weak axes.

    Along a principal axis with squared singular value w the means keep the share w / (w + Σw / n), for n samples.
    That is ridge regression of the classes on X, so one linear system replaces the decomposition.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        Centred and standardised values.
    y : array of shape (n_samples,)
        Class codes from 0, all of them present.

    Returns
    -------
    array of shape (n_classes, n_samples)
    """
    averages = class_averages(y)
    is_wide = X.shape[1] >= len(X)
    gram = X @ X.T if is_wide else X.T @ X
    ridge = gram.trace() / len(X)
    if ridge == 0:
        return averages
    gram[np.diag_indices_from(gram)] += ridge
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    if is_wide:
        return averages - ridge * cho_solve(factor, averages.T, check_finite=False).T
    return (X @ cho_solve(factor, (averages @ X).T, check_finite=False)).T
