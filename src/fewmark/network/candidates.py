"""The ranked genes, and the known genes behind the best of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from fewmark.arrays import Array, Floats, Indices
from fewmark.network.graph import Network
from fewmark.steps.base import best_first

EXPLAINED = 200
SUPPORTERS = 5


def gene_tables(
    network: Network, known: Array, score: Floats, walk_score: Floats, parts: Mapping[str, Floats]
) -> dict[str, pd.DataFrame]:
    """`genes`, best first, and `support`. `rank` counts unlabelled genes only. Ties fall to the walk, then the id.

    `parts` has each gene's percentile by each term of the score alone.
    """
    graph, order = network.merged, best_first(score, walk_score)
    candidates = order[~known[order]]
    rank = pd.Series(np.arange(1, len(candidates) + 1), candidates, "Int64").reindex(range(len(network)))
    support = support_table(network, known, candidates[:EXPLAINED])
    supporters = support.groupby("gene")["known_gene"].agg(", ".join)
    component = connected_components(graph.adjacency, connection="strong")[1]  # symmetric, so no transpose is needed
    unweighted = graph.reweighted(np.ones(graph.adjacency.nnz))
    genes = {
        "gene": network.genes,
        "score": score,
        "known": known,
        "rank": rank,
        **{f"{name}_score": part for name, part in parts.items()},
        "walk_score": walk_score,
        "neighbours": graph.neighbour_counts,
        "known_neighbours": unweighted.sum_around(known[:, None])[:, 0].astype(int),
        "reachable": np.bincount(component, known)[component] > known,
        "support": supporters.reindex(network.genes, fill_value="").to_numpy(object),
    }
    return {"genes": pd.DataFrame(genes).iloc[order].reset_index(drop=True), "support": support}


def support_table(network: Network, known: Array, candidates: Indices) -> pd.DataFrame:
    """For each candidate, the known genes that send it the largest `share` of the walk from all known genes.

    The walk is reversible: gene j sends gene i the mass that i sends j, times dᵢ/dⱼ. So one walk from the
    candidate gives every known gene's share.
    """
    graph, seeds = network.merged, np.flatnonzero(known)
    sent = (graph.walk_from_each(candidates) * graph.inverse_degree)[seeds].T
    rows = []
    for rank, (gene, mass) in enumerate(zip(candidates, sent, strict=True), 1):
        neighbours = graph.adjacency.indices[graph.adjacency.indptr[gene] : graph.adjacency.indptr[gene + 1]]
        rows += [
            (rank, network.genes[gene], network.genes[seeds[at]], float(mass[at] / mass.sum()), seeds[at] in neighbours)
            for at in best_first(mass)[:SUPPORTERS]
            if mass[at] > 0
        ]
    return pd.DataFrame(rows, columns=["rank", "gene", "known_gene", "share", "neighbour"])
