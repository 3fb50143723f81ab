"""Named lists of features tested against one background, as tables and sentences."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewmark.errors import some
from fewmark.steps.explain.set_tests import FDR, Background, significant
from fewmark.steps.frames import stacked

if TYPE_CHECKING:
    from fewmark.data.io.knowledge import GeneSets

_LIST_NOTE = (
    "List '{name}' (features: {n_features:,}, genes: {n_genes:,}, unmapped ids: {n_unmapped:,}): "
    "{n_significant:,} of the sets pass a false discovery rate of {fdr}."
)


def why_untestable(
    background: Background, sets: Mapping[str, Collection[str]], links: pd.DataFrame | None, source: str = "annotation"
) -> str:
    """The reason, with ids from both sides, if no set has a gene in the background; else nothing."""
    if len(background.set_names):
        return ""
    theirs = some(next(iter(sets.values()), []), 3)
    if links is None:
        return (
            f"No feature ({some(background.features[:3])}) is a gene of any gene set ({theirs}). "
            "If the features are not gene symbols, give their genes with --annotation."
        )
    if not len(background.genes):
        return (
            f"No feature ({some(background.features[:3])}) has a gene in the annotation "
            f"({some(links['feature'].head(3))}). Give --annotation the table for this platform."
        )
    return (
        f"No gene of the {source} ({some(background.genes[:3])}) is in any gene set ({theirs}). "
        "Give gene sets of the same species and the same kind of id."
    )


def with_descriptions(table: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """A test's table with each set's `description`, and its `collection` where the sets are of several."""
    table = table.assign(description=[sets.descriptions.get(name, "") for name in table["set"]])
    collections = sets.collections
    return table.assign(collection=table["set"].map(collections)) if len(set(collections.values())) > 1 else table


def enrich_lists(
    background: Background, lists: Mapping[str, Collection[str]], sets: GeneSets, correct: bool
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables `enrichment` and `unmapped`, and their facts. Each list is its own family of tests."""
    corrected = correct and background.is_uneven
    notes = [
        f"{len(background.set_names):,} gene sets were tested against a background of "
        f"{len(background.features):,} features in {len(background.genes):,} genes.",
        "The test is corrected for genes with many probes (Wallenius' distribution)."
        if corrected
        else "The test is the plain hypergeometric one, "
        + (
            "which favours sets of genes with many probes." if background.is_uneven else "as each gene has one feature."
        ),
    ]
    tested, unmapped, about = {}, {}, {}
    for name, ids in lists.items():
        tested[name] = with_descriptions(background.test(ids, correct), sets)
        unmapped[name] = background.unmapped(ids)
        about[name] = {
            "n_features": len(set(ids)),
            "n_genes": int(np.count_nonzero(background.hits(ids))),
            "n_unmapped": len(unmapped[name]),
            **significant(tested[name]),
        }
        notes.append(_LIST_NOTE.format(name=name, fdr=FDR, **about[name]))
    facts = {
        "tested": True,
        "corrected": corrected,
        "fdr": FDR,
        "n_sets": len(background.set_names),
        "background": {"n_features": len(background.features), "n_genes": len(background.genes)},
        "lists": about,
        "notes": notes,
    }
    return {"enrichment": stacked(tested, "list"), "unmapped": stacked(unmapped, "list")}, facts
