"""Known genes and covariates, matched to a network's genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.io.knowledge.id_maps import without_taxon
from fewmark.data.io.text.cells import cell_text
from fewmark.errors import FewmarkError, some, suggest
from fewmark.network.evaluation import strata_of
from fewmark.network.graph import Network

MAX_LEVELS = 50
MAX_COVARIATES = 20


def match_known(network: Network, ids: Sequence[str], n_folds: int, source: str) -> tuple[Array, pd.DataFrame]:
    """Which genes are known, and the ids that the network lacks, each with any gene that differs only in case."""
    full_ids = {without_taxon(gene): gene for gene in network.genes}
    ids = [full_ids.get(without_taxon(gene), gene) for gene in ids]
    known, present = pd.Index(network.genes).isin(ids), set(network.genes)
    by_folded = {gene.casefold(): gene for gene in network.genes}
    absent = [gene for gene in dict.fromkeys(ids) if gene not in present]
    similar = [by_folded.get(gene.casefold(), "") for gene in absent]
    if known.sum() < n_folds:
        advice = (
            "Both must use the same kind of id, or --id-map must translate the network's."
            if absent
            else "Give a longer list."
        )
        if any(similar):
            advice = f"Some differ only in upper and lower case: the network has {some(filter(None, similar))}."
        elif known.sum() >= 2 and not absent:
            advice = f"Give a longer list, or --folds {known.sum()}."
        unmatched = (
            f" Not found: {some(absent)}. The network's ids look like {some(network.genes[:3])}." if absent else ""
        )
        raise FewmarkError(
            f"{known.sum()} of the {known.sum() + len(absent):,} genes in {source} are in the network, but "
            f"{n_folds} folds need at least {n_folds}.{unmatched} {advice}"
        )
    if (~known).sum() < n_folds:
        raise FewmarkError(
            f"{source} lists {known.sum():,} of the network's {len(network):,} genes, which leaves too few to rank. "
            "Give the whole network, not just the part among the known genes."
        )
    return known, pd.DataFrame({"gene": absent, "similar": similar}, dtype=object)


@dataclass(frozen=True)
class Covariate:
    """A control, never a feature. `values` is NaN where missing, and None for a covariate of categories."""

    name: str
    strata: Indices
    values: Floats | None


def match_covariates(
    network: Network, known: Array, table: pd.DataFrame, columns: Sequence[str], source: str
) -> tuple[list[Covariate], list[str]]:
    """The named columns, or else all that can be matched on, and notes. The genes are a column or the index."""
    aligned, notes, covariates = _aligned(network, table, source), [], []
    for name in columns:
        if name not in aligned:
            raise FewmarkError(f"{source} has no covariate '{name}'. {suggest(name, aligned.columns)}")
    for name in dict.fromkeys(columns or aligned.columns):
        covariate = _covariate(f"given_{name}" if name == "degree" else name, aligned[name], known)
        if covariate is None:
            reason = f"it must hold numbers or up to {MAX_LEVELS} categories, shared by known and unlabelled genes"
            if columns:
                raise FewmarkError(f"'{name}' in {source} cannot be matched on: {reason}.")
            notes.append(f"Did not match on '{name}': {reason}.")
            continue
        covariates.append(covariate)
        if lacking := int((covariate.strata < 0).sum()):
            notes.append(f"The match on '{name}' leaves out the genes without a value ({lacking:,}).")
    if not 0 < len(covariates) <= MAX_COVARIATES:
        raise FewmarkError(
            f"{source} has {len(covariates)} columns to match on; it needs from 1 to {MAX_COVARIATES}. Give a table "
            "of genes and a number for each, and choose among its columns with --match."
        )
    return covariates, notes


def _aligned(network: Network, table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The table's other columns, with a row for each gene of the network."""
    table = (table if isinstance(table.index, pd.RangeIndex) else table.reset_index()).rename(columns=str)
    if table.columns.has_duplicates:
        raise FewmarkError(f"{source} repeats the column {table.columns[table.columns.duplicated()][0]}. Rename one.")
    found = {name: table[name].map(cell_text).drop_duplicates().isin(network.genes).sum() for name in table}
    if not any(found.values()):
        raise FewmarkError(
            f"No column of {source} holds the network's genes, which look like {some(network.genes[:3])}. "
            "Both must use the same kind of id."
        )
    ids = max(found, key=found.__getitem__)
    table = table.assign(**{ids: table[ids].map(cell_text)}).drop_duplicates().set_index(ids)
    table = table[table.index.isin(network.genes)]
    if table.index.has_duplicates:
        repeated = some(table.index[table.index.duplicated()].unique())
        raise FewmarkError(f"{source} gives different values for the same gene: {repeated}. Keep one row a gene.")
    return table.reindex(network.genes)


def _covariate(name: str, column: pd.Series, known: Array) -> Covariate | None:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if np.array_equal(np.isnan(values), column.isna()):
        covariate = Covariate(name, strata_of(values, known), values)
    elif column.nunique() <= MAX_LEVELS:
        covariate = Covariate(name, pd.factorize(column)[0], None)
    else:
        return None
    shared = np.intersect1d(covariate.strata[known], covariate.strata[~known])
    return covariate if (shared >= 0).any() else None
