"""Ranking disease genes: the paper's protocol.

Osteosarcoma (DisGeNET v7) on HumanNet-FN with `--published-protocol`: ten folds, five repeats, and each fold's known
genes against as many unlabelled ones. The paper is "Large Scale Identification of Osteosarcoma Pathogenic Genes by
Multiple Extreme Learning Machine". Its methods are reconstructed, and its edition of HumanNet is not stated.
"""

import pandas as pd

from benchmarks.harness import shared, table
from benchmarks.suites.network_accuracy import RELMWithoutCurve, known_for
from fewmark import prioritize
from fewmark.data.io.knowledge.network import read_edges
from fewmark.network.evaluation import balanced
from fewmark.network.graph import Network
from fewmark.network.held_out import Splits, held_out_scores
from fewmark.runtime.runner import open_runner

PAPER_CURVE = {10: 0.66, 20: 0.72, 50: 0.82, 100: 0.92, 200: 0.92}


def with_a_leak(edges_file, known_genes):
    """RELM on just the edges that touch a known gene, held-out ones included."""
    edges = pd.read_csv(edges_file, sep="\t", keep_default_na=False)
    network = Network.of([read_edges(edges[edges["gene_a"].isin(known_genes) | edges["gene_b"].isin(known_genes)])])
    splits = Splits.draw(known_for(network, "osteosarcoma"), 10, 1, 0)
    with open_runner() as runner:
        return balanced(held_out_scores(RELMWithoutCurve, network, splits, runner, "")[0], splits).mean()


def run():
    edges = shared("network/edges.tsv.gz")
    results = prioritize(edges, shared("network/known/osteosarcoma.txt"), published_protocol=True)
    paper = {row.method: f"{row.paper_auc} / {row.paper_aupr}" for row in results.published.itertuples()}
    yield table(
        [
            {"Method": row.method, "AUC / AUPR here": f"{row.balanced_auc:.3f} / {row.balanced_aupr:.3f}"}
            | {"In the paper": paper.get(row.method, "")}
            for row in results.comparison.itertuples()
        ]
    )
    curve = results.ensemble_curve.query("method == 'relm'")
    yield "## RELM's AUC by ensemble size"
    yield table(
        [
            {"Members": row.members, "Here": row.balanced_auc, "In the paper": PAPER_CURVE.get(row.members, "")}
            for row in curve.itertuples()
        ]
    )
    leak = with_a_leak(edges, results.genes.query("known")["gene"])
    yield (
        "## With a deliberate leak\n\nOn a network cut down to the edges that touch a known gene, held-out genes "
        f"included, the same RELM scores {leak.balanced_auc:.3f} / {leak.balanced_aupr:.3f} (ten folds, once). "
        "This shows what such a cut can do, not that the paper's figures came from it."
    )
