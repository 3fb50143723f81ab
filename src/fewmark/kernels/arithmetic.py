"""Quotients, scaling and counts that several layers need."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices


def ratio(top: Array | float, bottom: Array, otherwise: float = 0.0) -> Floats:
    """`top / bottom`, and `otherwise` where `bottom` is zero."""
    return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, otherwise), where=bottom != 0)


def unbounded_ratio(numerator: Floats, denominator: Floats) -> Floats:
    """A quotient in which 0/0 is 0 and any other division by zero is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(numerator == 0, 0.0, numerator / denominator)


def standard_scaling(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and the inverse of its standard deviation; 0 for a constant column."""
    return X.mean(axis=0, dtype=np.float64), ratio(1, X.std(axis=0, dtype=np.float64))


def cross_counts(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Indices:
    """How often each pair of codes occurs."""
    cells = np.asarray(rows, np.intp) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def false_discovery_rates(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjustment of the p-values `p`. Importing SciPy's takes a tenth of a small run."""
    falling = np.argsort(p)[::-1]
    rates = np.empty(len(p))
    rates[falling] = np.minimum.accumulate(p[falling] * len(p) / np.arange(len(p), 0, -1))
    return rates.clip(max=1)
