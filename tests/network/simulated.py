"""Simulated networks with a planted disease module."""

import numpy as np
import pandas as pd

from fewmark.data.io.knowledge.network import read_edges
from fewmark.network.graph import Network


def simulated_edges(n_genes=400, n_edges=3000, n_modules=8, within=0.5, seed=0):
    """Gene g is in module g % n_modules. Degrees are uneven, and a share `within` of the edges stay in a module."""
    rng = np.random.default_rng(seed)
    appeal = 0.5 + rng.lognormal(0, 0.8, n_genes)
    first, second = rng.choice(n_genes, (2, n_edges * 3 // 2), p=appeal / appeal.sum())
    stays = rng.random(len(first)) < within
    for module in range(n_modules):
        members, moved = np.arange(module, n_genes, n_modules), stays & (first % n_modules == module)
        second[moved] = rng.choice(members, moved.sum(), p=appeal[members] / appeal[members].sum())
    pairs = pd.unique((np.minimum(first, second) * n_genes + np.maximum(first, second))[first != second])[:n_edges]
    names = np.array([gene_name(gene) for gene in range(n_genes)], object)
    weight = (1 + rng.exponential(size=len(pairs))).round(3)
    return pd.DataFrame({"gene_a": names[pairs // n_genes], "gene_b": names[pairs % n_genes], "weight": weight})


def gene_name(gene):
    return f"G{gene:05d}"


def module_genes(n_genes=400, n_modules=8):
    """The genes of the first module."""
    return [gene_name(gene) for gene in range(0, n_genes, n_modules)]


def network_of(*edge_lists):
    return Network.of([read_edges(edges) for edges in edge_lists])
