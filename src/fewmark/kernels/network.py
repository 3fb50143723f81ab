"""Loops over a network held as compressed sparse rows."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel, vector_kernel


@vector_kernel
def sparse_product(starts: Indices, neighbours: Indices, weights: Floats, values: Floats) -> Floats:
    """The adjacency matrix times `values` (genes × columns). Four edges a pass spare writes to the product."""
    product = np.zeros_like(values)
    for gene in range(len(values)):
        start, end = starts[gene], starts[gene + 1]
        rest = end - (end - start) % 4
        for edge in range(start, rest, 4):
            a, b = np.uint64(neighbours[edge]), np.uint64(neighbours[edge + 1])
            c, d = np.uint64(neighbours[edge + 2]), np.uint64(neighbours[edge + 3])
            wa, wb, wc, wd = weights[edge], weights[edge + 1], weights[edge + 2], weights[edge + 3]
            for k in range(values.shape[1]):
                product[gene, k] += wa * values[a, k] + wb * values[b, k] + wc * values[c, k] + wd * values[d, k]
        for edge in range(rest, end):
            a, wa = np.uint64(neighbours[edge]), weights[edge]
            for k in range(values.shape[1]):
                product[gene, k] += wa * values[a, k]
    return product


@kernel
def shared_neighbours(starts: Indices, neighbours: Indices) -> Floats:
    """For each stored edge of a symmetric matrix with sorted rows, how many neighbours its genes share."""
    n_genes = len(starts) - 1
    shared = np.zeros(len(neighbours), np.float32)
    near = np.zeros(n_genes, np.uint8)
    for gene in range(n_genes):
        for edge in range(starts[gene], starts[gene + 1]):
            near[neighbours[edge]] = 1
        for edge in range(starts[gene], starts[gene + 1]):
            other, count = neighbours[edge], 0
            # Each edge is counted once, through its shorter list, so hubs are not read again and again.
            if (starts[other + 1] - starts[other], other) < (starts[gene + 1] - starts[gene], gene):
                for far in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
                    count += near[np.uint64(neighbours[far])]
                shared[edge] = count
        for edge in range(starts[gene], starts[gene + 1]):
            near[neighbours[edge]] = 0
    # Sorted rows list a gene's neighbours in the order in which this loop meets the reverse edges.
    seen = np.zeros(n_genes, np.int64)
    for edge in range(len(neighbours)):
        other = neighbours[edge]
        reverse = starts[other] + seen[other]
        shared[edge] = max(shared[edge], shared[reverse])
        seen[other] += 1
    return shared
