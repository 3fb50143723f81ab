"""Gene sets and miRNA targets."""

import re

import numpy as np
import pandas as pd

from fewmark.errors import counted, some
from fewmark.report.blocks import Blocks, Chart, Headline, Run, Table, Text, Tile
from fewmark.report.figures import grids, rows
from fewmark.report.wording import sentences

_FDR, _MOST_TERMS, _MOST_GENES = 0.05, 12, 12
_MOST_COLLECTIONS = 6  # the table has them all; those with the best sets get a figure
_MOST_MIRNAS, _MOST_TARGETS = 25, 36


def headline(run: Run) -> Headline:
    facts = run.fact("enrichment")
    (listed,) = facts["lists"].values()
    found = listed["n_significant"]
    title = f"{counted(found, 'gene set')} enriched in the list" if found else "No gene set is enriched in the list"
    lead = (
        f"A list of {counted(listed['n_features'], 'id')} was tested against {counted(facts['n_sets'], 'gene set')}, "
        f"with {counted(facts['background']['n_features'], 'id')} that could have been chosen as the background."
    )
    tiles = [
        Tile("Genes in the list", f"{listed['n_genes']:,}", f"of {facts['background']['n_genes']:,} in the background"),
        Tile("Enriched sets", f"{found:,}", f"at a false discovery rate of {facts['fdr']}"),
        Tile("Distinct themes", f"{listed['n_groups']:,}", "once overlapping sets are grouped"),
        Tile("Unmapped ids", f"{listed['n_unmapped']:,}", "reached no gene set"),
    ]
    return Headline(title, lead, tiles)


def enrichment(run: Run) -> Blocks:
    yield Text(sentences(run.fact("enrichment.notes", ())))
    for name, tests in run["enrichment"].groupby("list", sort=False) if len(run["enrichment"]) else ():
        file = f"enrichment_{_as_file_name(name)}"
        yield from _gene_sets(tests.drop(columns="list"), file, f"the {name}", "enrichment")
    yield run.table("unmapped", "Ids that reached no gene set", folded=True)


def _gene_sets(tests: pd.DataFrame, file: str, among: str, source: str) -> Blocks:
    tests = tests[tests["overlap"] > 0]
    if tests.empty:
        return
    if "collection" not in tests:
        yield _best_sets(tests, file, f"Gene sets in {among}")
    else:
        for name, part in list(tests.groupby("collection", sort=False))[:_MOST_COLLECTIONS]:
            yield _best_sets(part, f"{file}_{_as_file_name(name)}", f"Gene sets in {among}: {name}")
    shown = tests.assign(
        genes=[some(genes.split(";"), _MOST_GENES) for genes in tests["genes"]],
        group=tests["group"].mask(tests["group"] == tests["set"], ""),
    )
    caption = (
        "Sets with at least one gene in the list, best first. A set that overlaps a better one names it as its group."
    )
    yield Table(f"Gene sets in {among}", caption, shown, source, folded=not (tests["fdr"] < _FDR).any())


def _as_file_name(name: str) -> str:
    return re.sub(r"\W+", "_", name)


def _best_sets(tests: pd.DataFrame, file: str, title: str) -> Chart:
    # Within one collection, a group's best set need not be the one that the group is named after.
    leaders = tests[(tests["group"] == "") | ~tests["group"].duplicated()].head(_MOST_TERMS)
    strength, passes = -np.log10(leaders["p"].clip(lower=1e-300)), leaders["fdr"] < _FDR
    return Chart(
        file,
        title,
        sentences(
            "The best set of each group of overlapping ones; brackets give the genes found and the set's size.",
            "Further right is stronger evidence; hollow dots may well be chance."
            if passes.any()
            else "None passes the false discovery rate: among so many sets, p-values like these arise by chance.",
        ),
        rows.dots(
            [f"{term.set} ({term.overlap:,}/{term.set_size:,})" for term in leaders.itertuples()],
            {
                f"FDR < {_FDR}": (strength.where(passes), rows.STRONG),
                "not significant": (strength.mask(passes), rows.HOLLOW),
            },
            "−log10 p",
            limits=(0, max(strength.max(), 4)),
            wide=True,
        ),
    )


def targets(run: Run) -> Blocks:
    yield Text(sentences(run.fact("targets.notes", ())))
    if (edges := run["target_edges"]).empty:
        return
    edges = edges[edges["source"].isin(edges["source"].unique()[:_MOST_MIRNAS])]
    # Each miRNA keeps its most shared target, so that none drops out of the picture.
    ranked = edges.assign(shared=edges.groupby("target")["source"].transform("size"))
    ranked = ranked.sort_values("shared", ascending=False, kind="stable")
    turn = ranked.groupby("source").cumcount()
    ranked = ranked.assign(later=turn > 0, turn=turn).sort_values(
        ["later", "shared", "turn"], ascending=[True, False, True]
    )
    shown = edges[edges["target"].isin(ranked["target"].unique()[:_MOST_TARGETS])]
    total = counted(run["target_edges"]["target"].nunique(), "target")
    yield Chart(
        "target_network",
        "The panel's miRNAs and their targets",
        f"A line joins a miRNA to a known target. Shown are {counted(shown['source'].nunique(), 'miRNA')} and "
        f"{shown['target'].nunique():,} of the {total}, the most shared first. "
        "The whole network is in target_nodes.tsv and target_edges.tsv, which Cytoscape opens.",
        grids.links(shown.assign(left=shown["source"], right=shown["target"], weight=1), ("miRNA", "Target gene")),
    )
    yield run.table("target_nodes", "Nodes of the network", "Degree is a node's number of links.", folded=True)
    if len(tests := run["target_enrichment"]):
        yield from _gene_sets(tests, "target_enrichment", "the targets", "target_enrichment")
