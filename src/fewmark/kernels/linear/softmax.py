"""Multinomial ridge regression."""

from functools import partial

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.linear.lbfgs import minimise

_MOST_AXES = 2000  # finding more costs more than the iterations that they save
#: A row whose own class is this far ahead of every other has a loss of about 1e-7; at half of it, about 3e-4.
_SETTLED_LEAD = 16


def softmax(scores: Floats) -> Floats:
    """Along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds


def balanced_weights(y: Indices) -> Floats:
    """Row weights that give every class present the same total, and sum to the number of rows."""
    counts = np.bincount(y)
    return len(y) / (np.count_nonzero(counts) * counts[y])


def steady_weights(y: Indices) -> Floats:
    """Nearly class-balanced row weights, with mean 1. In full balance one sample of a tiny class could decide much."""
    weights = 1 / (np.bincount(y)[y] + 10)
    return weights / weights.mean()


def principal_axes(X: Floats) -> tuple[Floats, Floats]:
    """The rising eigenvalues of XᵀX and its eigenvectors, in columns, through the smaller Gram matrix."""
    if X.shape[1] <= len(X):
        values, axes = np.linalg.eigh((X.T @ X).astype(np.float64))
        return np.maximum(values, 0), axes.astype(np.float32)
    values, mixtures = _row_mixtures(X)
    return values, X.T @ mixtures


def _row_mixtures(X: Floats) -> tuple[Floats, Floats]:
    """For a wide X: the eigenvalues of XᵀX that are not zero, and its eigenvectors as mixtures of the rows."""
    from scipy.linalg import eigh  # unlike NumPy's it stays in float32, but a prediction should not import it

    values, vectors = eigh(X @ X.T, overwrite_a=True, check_finite=False, driver="evd")
    kept = values > 1e-6 * values[-1]
    return values[kept], (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)


def fit_softmax(
    X: Floats, y: Indices, n_classes: int, penalty: float, offset: Floats | None = None, most_steps: int = 300
) -> tuple[Floats, Floats]:
    """Classes × features weights and intercepts that minimise class-balanced log loss + penalty · ‖weights‖² / 2.

    `offset` is added to the scores, and then the intercepts are penalised too. L-BFGS works on the principal
    axes of X, each scaled by its expected curvature, which takes a fraction of the iterations. Rows that the offset
    already classifies beyond doubt pull on no weight, and are left out of the iterations.
    """
    if offset is not None and not (in_doubt := _is_in_doubt(offset, y, _SETTLED_LEAD)).all():
        if not in_doubt.any():
            return np.zeros((n_classes, X.shape[1])), np.zeros(n_classes)
        weights, intercepts = _fit_rows(X, y, np.flatnonzero(in_doubt), n_classes, penalty, offset, most_steps)
        # A few mislabelled rows can pull the fit over the settled ones, which must then have their say.
        scores = offset + X @ weights.T.astype(np.float32) + intercepts.astype(np.float32)
        if not _is_in_doubt(scores, y, _SETTLED_LEAD / 2)[~in_doubt].any():
            return weights, intercepts
    return _fit_rows(X, y, np.arange(len(y)), n_classes, penalty, offset, most_steps)


def _is_in_doubt(scores: Floats, y: Indices, lead: float) -> Array:
    own = scores[np.arange(len(y)), y]
    return np.count_nonzero(scores > own[:, None] - lead, axis=1) > 1


def _fit_rows(
    X: Floats, y: Indices, rows: Indices, n_classes: int, penalty: float, offset: Floats | None, most_steps: int
) -> tuple[Floats, Floats]:
    """The fit to the loss of some `rows`. The centre, the axes and the classes' weights come from all of them."""
    weights = balanced_weights(y).astype(np.float32)
    centre, roots = weights @ X / len(X), np.sqrt(weights)[:, None]
    weighted = np.asarray(X - centre, np.float32)
    solve = partial(
        _fit_on_axes, y=y, rows=rows, n_classes=n_classes, penalty=penalty, offset=offset, most_steps=most_steps
    )
    if min(X.shape) > _MOST_AXES:
        solution = solve(weighted, np.einsum("i,ij,ij->j", weights, weighted, weighted))
        return solution[:, :-1], solution[:, -1] - solution[:, :-1] @ centre
    weighted *= roots
    if X.shape[1] <= len(X):
        values, axes = principal_axes(weighted)
        solution = solve(weighted @ axes / roots, values)
        coefficients = solution[:, :-1] @ axes.T
    else:  # the axes themselves would be as large as X
        values, mixtures = _row_mixtures(weighted)
        # The wider X is, the surer a fit from nothing becomes of its own rows, and the flatter its loss.
        flatness = len(X) / X.shape[1] if offset is None else 1
        solution = solve(mixtures * values / roots, values * flatness)
        coefficients = ((solution[:, :-1] @ mixtures.T).astype(np.float32) @ weighted).astype(np.float64)
    return coefficients, solution[:, -1] - coefficients @ centre


def _fit_on_axes(
    X: Floats,
    values: Floats,
    y: Indices,
    rows: Indices,
    n_classes: int,
    penalty: float,
    offset: Floats | None,
    most_steps: int,
) -> Floats:
    """Classes × (weights, intercept) for columns, best uncorrelated, whose weighted sums of squares are `values`."""
    weights = balanced_weights(y)[rows].astype(np.float32)
    penalties = np.r_[np.full(len(values), penalty), 0 if offset is None else penalty]
    scales = (penalties + 0.1 / n_classes * np.r_[values, len(X)]) ** -0.5
    design = np.ones((X.shape[1] + 1, len(rows)), np.float32)
    design[:-1] = X.T if len(rows) == len(X) else X[rows].T  # a wide X is not copied twice
    design *= scales[:, None].astype(np.float32)
    penalties = (penalties * scales**2).astype(np.float32)
    offset = None if offset is None else np.ascontiguousarray(offset[rows].T, np.float32)
    own_class = y[rows], np.arange(len(rows))

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        scores = coefficients @ design
        if offset is not None:
            scores += offset
        scores -= scores.max(axis=0)
        own = scores[own_class]
        np.exp(np.maximum(scores, -40, out=scores), out=scores)  # smaller odds would be slow denormal numbers
        totals = scores.sum(axis=0)
        scores *= weights / totals
        scores[own_class] -= weights
        pull = penalties * coefficients
        misfit = (weights * (np.log(totals) - own)).sum(dtype=np.float64)
        return float(misfit + 0.5 * (pull * coefficients).sum(dtype=np.float64)), scores @ design.T + pull

    return minimise(loss, np.zeros((n_classes, len(design)), np.float32), most_steps, 1e-6) * scales
