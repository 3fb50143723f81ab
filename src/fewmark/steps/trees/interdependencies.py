"""The interdependency graph of MCFS, in bounded memory. An edge is one number: source · 2³² + target."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.steps.base import best_first

MAX_EDGES = 250_000
_ANCESTORS = 5


def _edges_of(splits: Array) -> Iterator[tuple[Indices, Floats]]:
    """For each node b and ancestor a on another feature: feature(a) → feature(b), ratio(b) · rows(b) / rows(a)."""
    feature, parent, rows = splits["feature"].astype(np.int64), splits["parent"], splits["rows"].astype(float)
    below = above = np.arange(len(splits))
    for _ in range(_ANCESTORS):
        has_parent = parent[above] >= 0
        below, above = below[has_parent], parent[above][has_parent]
        differ = feature[above] != feature[below]
        b, a = below[differ], above[differ]
        yield feature[a] << 32 | feature[b], splits["ratio"][b] * rows[b] / rows[a]


def add_edges(edges: Indices, weights: Floats, batches: Iterable[Array]) -> tuple[Indices, Floats]:
    """The graph with these batches of splits added. Beyond `MAX_EDGES`, the weakest edges are forgotten."""
    all_edges, all_weights = zip((edges, weights), *(part for own in batches for part in _edges_of(own)), strict=True)
    codes, edges = pd.factorize(np.concatenate(all_edges))
    weights = np.bincount(codes, np.concatenate(all_weights)).astype(float)
    if len(edges) <= MAX_EDGES:
        return edges, weights
    kept = weights > np.partition(weights, -MAX_EDGES)[-MAX_EDGES]
    return edges[kept], weights[kept]


def strongest(edges: Indices, weights: Floats, count: int) -> dict[str, Array]:
    best = best_first(weights)[:count]
    return {"source": edges[best] >> 32, "target": edges[best] & (2**32 - 1), "weight": weights[best]}
