"""What the stack takes from a network before it sees any label."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.arithmetic import ratio
from fewmark.kernels.network import shared_neighbours
from fewmark.network.graph import Graph, Network
from fewmark.runtime.threads import thread_map

_PROFILE_BINS = 8


@dataclass(frozen=True)
class Structure:
    """`features` is genes × features. `weightings` holds three graphs for each layer, or two if it has no weights."""

    features: Floats
    weightings: list[Graph]


def describe(network: Network, n_jobs: int | None = None) -> Structure:
    layers = thread_map(_describe_layer, network.layers, n_jobs)
    return Structure(
        np.hstack([layer.features for layer in layers]), [graph for layer in layers for graph in layer.weightings]
    )


def _describe_layer(graph: Graph) -> Structure:
    """Besides the given weights: their squares, which trust strong edges, and weights that discount cliques."""
    weights = graph.adjacency.data
    shared = shared_neighbours(graph.adjacency.indptr, graph.adjacency.indices)
    weightings = [graph, graph.reweighted(weights / np.sqrt(1 + shared))]
    if weights.min() < weights.max():
        weightings.append(graph.reweighted(weights**2))
    return Structure(_features(graph, shared), weightings)


def _features(graph: Graph, shared: Floats) -> Floats:
    """A gene's degree and clustering, the same for its neighbours, and what kinds of edge it has."""
    counts = graph.neighbour_counts
    far_counts = counts.astype(np.float32)[graph.adjacency.indices]
    overlap = (shared + 1) / (np.repeat(counts.astype(np.float32), counts) + far_counts - shared)
    log_degree, triangles = np.log1p(graph.degree), graph.reweighted(shared).degree
    own = np.column_stack(
        [
            log_degree,
            log_degree**2,
            np.log1p(counts),
            np.log1p(graph.adjacency.max(axis=1).toarray()),
            np.log1p(triangles),
            triangles[:, 0] / (counts * (counts - 1.0) + 1),
            np.log(graph.reweighted(1 / (1 + shared)).degree + 0.01),
            np.log(ratio(graph.reweighted(overlap).degree[:, 0], counts) + 0.001),
            np.log(graph.step(np.ones_like(log_degree)) + 0.001),
            np.log1p(graph.sum_around(graph.degree)),
        ]
    )
    near = graph.mean_around(own)
    profiles = [_profile(counts, values) for values in (graph.adjacency.data, overlap, far_counts)]
    return np.hstack([own, near, graph.mean_around(near[:, [0, 5]]), *profiles]).astype(np.float32)


def _profile(counts: Indices, values: Floats) -> Floats:
    """The log count of each gene's edges in each eighth of the edges' values."""
    cuts = np.unique(np.quantile(values, np.arange(1, _PROFILE_BINS) / _PROFILE_BINS))
    bins = len(cuts) + 1
    cells = cuts.searchsorted(values) + np.repeat(np.arange(len(counts)) * bins, counts)
    return np.log1p(np.bincount(cells, minlength=len(counts) * bins).reshape(-1, bins))
