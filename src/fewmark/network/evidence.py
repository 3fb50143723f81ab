"""Scores of how near each gene lies to the known ones. Arrays are genes × inner folds."""

from collections.abc import Iterator

import numpy as np

from fewmark.arrays import Floats
from fewmark.kernels.arithmetic import ratio
from fewmark.network.graph import Graph

_PRIOR_EDGES = 2.5
_FLOOR = 0.1
_HOPS = 3
_RIDGE = 1.0
_SOLVER_STEPS = 10


def nearness(graph: Graph, seeds: Floats) -> Iterator[Floats]:
    """Five views of guilt by association, most of them relative to the share π of genes that are seeds.

    With s the seeds, Q = D⁻¹A, W = AD⁻¹ and p the walk from s: log(Wp/π + 0.1), log(1 + As),
    (As + 2.5π)/((d + 2.5)π), log(Q²s/π + 0.1) and log(Ws/π + 0.1).
    """
    share = np.maximum(seeds.sum(axis=0), 1) / len(seeds)
    beside = graph.sum_around(seeds)
    yield np.log(graph.step(graph.walk(seeds)) / share + _FLOOR)
    yield np.log1p(beside)
    yield (beside / share + _PRIOR_EDGES) / (graph.degree + _PRIOR_EDGES)
    yield np.log(graph.mean_around(beside * graph.inverse_degree) / share + _FLOOR)
    yield np.log(graph.step(seeds) / share + _FLOOR)


def surprise(graph: Graph, residuals: Floats, variances: Floats) -> Iterator[Floats]:
    """Whether more known genes lie around a gene than the network's structure alone predicts.

    `residuals` are labels less their predicted probabilities, and `variances` are p(1 − p); both are zero
    for a gene whose label is hidden. Yields the residuals spread over one, two and three edges of
    D^-½·A·D^-½, then a regression on each gene's row of D^-½·A.
    """
    damping = 1 / np.sqrt(graph.degree + _FLOOR * graph.degree.mean())
    spread = residuals
    for _ in range(_HOPS):
        spread = damping * graph.sum_around(damping * spread)
        yield spread
    yield ridge_on_rows(graph, damping, residuals, variances)


def ridge_on_rows(
    graph: Graph, damping: Floats, residuals: Floats, variances: Floats, steps: int = _SOLVER_STEPS
) -> Floats:
    """One Newton step of an L2 logistic regression on the rows of Φ = diag(damping)·A, scaled to mean square one.

    With K = ΦΦᵀ and V the variances, the result is K·V^½·x, where (V^½·K·V^½ + I)·x = V^-½·residuals.
    Conjugate gradients solve that for all columns at once.
    """
    squares = graph.reweighted(graph.adjacency.data**2).degree * damping**2
    scale, root = damping / np.sqrt(squares.mean()), np.sqrt(variances)
    preconditioner = 1 / (_RIDGE + variances * squares / squares.mean())
    left = ratio(residuals, root).astype(np.float32)
    direction, fitted = left * preconditioner, np.zeros_like(left)
    size = _dots(left, direction)
    for _ in range(steps):
        change = scale * graph.sum_around(graph.sum_around(scale * root * direction))
        image = root * change + _RIDGE * direction
        length = ratio(size, _dots(direction, image)).astype(np.float32)
        fitted += length * change
        left -= length * image
        eased = left * preconditioner
        size, last_size = _dots(left, eased), size
        direction = eased + ratio(size, last_size).astype(np.float32) * direction
    return fitted


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)
