"""A run in words: what to worry about, and the methods paragraph."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fewmark.errors import some
from fewmark.network.evaluation import BALANCED_DRAWS, MATCH_BINS, TOP, matched_name
from fewmark.network.machines import walk_origins
from fewmark.network.methods import BASELINES, METHODS
from fewmark.network.ranking import Ranking
from fewmark.version import __version__

SHORT_LIST = 30
_MANY_MISSING = 0.25
_MOSTLY = 0.5
_TITLES = {"walk": "the plain random walk", "degree": "ranking by degree alone", "stack": "the stack"}


def input_warnings(summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    found, missing, genes = summary["n_known"], tables["missing"], tables["genes"]
    if len(missing) > _MANY_MISSING * (found + len(missing)):
        yield (
            f"The network lacks {len(missing):,} of the {found + len(missing):,} known genes "
            f"({some(missing['gene'])}). Check that both use the same kind and edition of id."
        )
    if len(near := missing[missing["similar"] != ""]):
        pairs = some(f"{gene} ({similar})" for gene, similar in zip(near["gene"], near["similar"], strict=True))
        yield f"Some known genes were left out because the network writes them in another case: {pairs}."
    if found < SHORT_LIST:
        yield f"Only {found} known genes are in the network, so the ranking and its figures are rough."
    if summary["known_edge_share"] > 0.95 and found < _MOSTLY * len(genes):
        yield (
            f"{summary['known_edge_share']:.0%} of the edges touch a known gene, so the network seems to have been "
            "built around them. It then gives away their labels, and every figure is too high. Use the whole network."
        )


def result_warnings(ranking: Ranking, summary: Mapping[str, Any]) -> Iterator[str]:
    held_out = summary["held_out"]
    auroc = held_out["auroc"]
    if auroc["low"] <= 0.5:
        yield (
            f"The ranking is not clearly better than chance (AUROC {auroc['value']:.2f}, 95% interval "
            f"{auroc['low']:.2f} to {auroc['high']:.2f}). Do not rely on its candidates."
        )
        return
    for name, gain in summary["gain_over"].items() if ranking.method not in BASELINES else ():
        if gain["auroc"]["low"] <= 0 and gain["aupr"]["low"] <= 0:
            yield f"On this list, {ranking.method} is not clearly better than {_TITLES[name]}."
    for name in summary["matched_on"]:
        matched = held_out[matched_name(name)]["value"]
        if matched - 0.5 < _MOSTLY * (auroc["value"] - 0.5):
            yield (
                f"Most of the ranking's lead over chance goes with {name}: among genes alike in it, the AUC falls "
                f"from {auroc['value']:.2f} to {matched:.2f}."
            )


def result_notes(ranking: Ranking, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if cut_off := int((~tables["genes"]["reachable"]).sum()):
        yield (
            f"{cut_off:,} genes lie in parts of the network with no other known gene (`reachable` is false), so no "
            "known gene supports their scores."
        )
    if "published" in tables and (walks := len(walk_origins(ranking.network))) < len(ranking.network):
        yield f"The network is large, so the paper's methods use walks from {walks:,} random genes, not from all."
    if not ranking.covariates:
        yield (
            "Well-studied genes have more edges and more known diseases, which flatters any ranking. Give a study "
            "count with --covariates to see by how much."
        )


def methods_paragraph(ranking: Ranking, summary: Mapping[str, Any]) -> str:
    layers, repeats = len(ranking.network.layers), len(ranking.splits.folds)
    others = [_TITLES.get(name, name.upper()) for name in ranking.roles if name != ranking.method]
    listed = " and ".join(filter(None, [", ".join(others[:-1]), others[-1]]))
    file, disease, id_maps = summary["known_genes"]["file"], summary["settings"]["disease"], summary["id_maps"]
    whose = (f" for {disease}" if disease else "") + (f" in {file}" if file else "")
    sentences = [
        f"The {summary['n_genes']:,} genes of {'a network' if layers == 1 else f'{layers} networks'} with "
        f"{summary['n_edges']:,} edges were ranked with fewmark {__version__} by {METHODS[ranking.method].method}.",
        *([f"Ids were translated into symbols with {', '.join(id_maps)}."] if id_maps else []),
        f"Of {summary['n_known'] + summary['n_missing']:,} known genes{whose}, {summary['n_known']:,} were in the "
        "network; all other genes were treated as unlabelled, and the network was used whole.",
        f"All genes were split into {ranking.splits.n_folds} stratified folds"
        f"{f', {repeats} times over' if repeats > 1 else ''} (seed {ranking.splits.seed}). Each gene was scored by a "
        "model fitted without its fold's labels, and its score is its mean percentile within the fold.",
        f"Each fold's known genes were compared with all unlabelled genes (AUROC, average precision, and precision "
        f"among the top {TOP}), with as many randomly drawn unlabelled genes of the fold ({BALANCED_DRAWS} draws), "
        f"and with unlabelled genes matched on {' and, separately, on '.join(summary['matched_on'])} (categories, or "
        f"{MATCH_BINS} quantile bins of the known genes).",
        f"The same folds were used for {listed}. Intervals are 95% t intervals over folds.",
    ]
    return " ".join(sentences)
