"""The gene network, and the random walk on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.io.knowledge.network import Edges
from fewmark.kernels.arithmetic import ratio
from fewmark.kernels.network import sparse_product
from fewmark.runtime.keys import content_key

RESTART = 0.5
WALK_STEPS = 12
_LIGHTEST = 1e-12  # relative to the mean weight; its square still fits a float32

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Graph:
    """A symmetric float32 adjacency matrix A with sorted rows and an empty diagonal. d is its row sums.

    Arguments and results with a value for each gene are genes × columns, one column for each set of seeds.
    """

    adjacency: csr_array

    @classmethod
    def of(cls, n_genes: int, first: Indices, second: Indices, weight: Floats) -> Self:
        """From distinct edges between distinct genes. Weights are scaled to mean one, so their unit never matters."""
        relative = np.asarray(weight, np.float64) / np.max(weight)
        relative = np.maximum(relative / relative.mean(), _LIGHTEST).astype(np.float32)
        one_way = csr_array((relative, (first.astype(np.int32), second.astype(np.int32))), (n_genes, n_genes))
        return cls((one_way + one_way.T).sorted_indices())

    def reweighted(self, weights: Floats) -> "Graph":
        """The same edges with other weights, one for each stored edge."""
        old = self.adjacency
        return Graph(csr_array((weights.astype(np.float32, copy=False), old.indices, old.indptr), old.shape))

    @cached_property
    def degree(self) -> Floats:
        return self.adjacency.sum(axis=1, dtype=np.float64).astype(np.float32)[:, None]

    @cached_property
    def inverse_degree(self) -> Floats:
        """Zero for a gene without edges."""
        return ratio(1, self.degree).astype(np.float32)

    @property
    def neighbour_counts(self) -> Indices:
        return np.diff(self.adjacency.indptr)

    def sum_around(self, values: Floats) -> Floats:
        """A·values."""
        matrix = self.adjacency
        return sparse_product(matrix.indptr, matrix.indices, matrix.data, np.ascontiguousarray(values, np.float32))

    def mean_around(self, values: Floats) -> Floats:
        """D⁻¹·A·values: the weighted mean over each gene's neighbours."""
        return self.sum_around(values) * self.inverse_degree

    def step(self, mass: Floats) -> Floats:
        """A·D⁻¹·mass: each gene hands its mass to its neighbours."""
        return self.sum_around(mass * self.inverse_degree)

    def walk(self, seeds: Floats) -> Floats:
        """The random walk with restart: p ← 0.5·A·D⁻¹·p + 0.5·seeds, twelve times from p = seeds."""
        mass, restart = seeds.astype(np.float32), np.nonzero(seeds)
        for _ in range(WALK_STEPS):
            mass *= (1 - RESTART) * self.inverse_degree
            mass = self.sum_around(mass)
            mass[restart] += RESTART * seeds[restart]
        return mass

    def walk_from_each(self, genes: Indices) -> Floats:
        """A separate walk from each of these genes."""
        seeds = np.zeros((len(self.degree), len(genes)), np.float32)
        seeds[genes, np.arange(len(genes))] = 1
        return self.walk(seeds)


@dataclass(frozen=True, eq=False)
class Network:
    """One network or several (`layers`) over the same `genes`. It never sees which genes are known."""

    genes: Array
    layers: tuple[Graph, ...]
    _derived: dict[Any, Any] = field(default_factory=dict, repr=False)
    _lock: Any = field(default_factory=Lock, repr=False)

    @classmethod
    def of(cls, edge_lists: Sequence[Edges]) -> Self:
        """Genes are sorted, so the order of a file's lines never matters."""
        genes = np.array(sorted({gene for edges in edge_lists for gene in edges.nodes}), object)
        layers = []
        for edges in edge_lists:
            place = genes.searchsorted(edges.nodes)
            layers.append(Graph.of(len(genes), place[edges.first], place[edges.second], edges.weight))
        return cls(genes, tuple(layers))

    def __len__(self) -> int:
        return len(self.genes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker gets the edges alone: what is derived from them can be a hundred times larger."""
        return type(self), (self.genes, self.layers)

    def __sklearn_clone__(self) -> Self:
        return self

    @cached_property
    def merged(self) -> Graph:
        """The sum of the layers."""
        first, *others = self.layers
        return Graph(sum((layer.adjacency for layer in others), first.adjacency)) if others else first

    @cached_property
    def key(self) -> str:
        matrices = [layer.adjacency for layer in self.layers]
        return content_key(self.genes, [(matrix.indptr, matrix.indices, matrix.data) for matrix in matrices])

    def derived(self, compute: Callable[["Network", int | None], Derived], n_jobs: int | None = None) -> Derived:
        """`compute(network, n_jobs)`, worked out once. It has no labels, so all folds may share it."""
        with self._lock:
            if compute not in self._derived:
                self._derived[compute] = compute(self, n_jobs)
        return self._derived[compute]
