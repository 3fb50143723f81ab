"""Gene networks, lists of known genes, and tables of gene covariates."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.io.knowledge.annotation import one_species
from fewmark.data.io.knowledge.gene_sets import disease_genes
from fewmark.data.io.knowledge.id_lists import read_ids
from fewmark.data.io.knowledge.id_maps import without_taxon
from fewmark.data.io.text.cells import MISSING_VALUES, cell_text, is_number, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.data.io.text.numbers import BadCell, to_floats
from fewmark.data.io.text.tables import Table, filled_width, split_rows
from fewmark.errors import FewmarkError, counted, some, suggest

BIOGRID_NODES = ("Official Symbol Interactor A", "Official Symbol Interactor B")
_WEIGHT_COLUMNS = ("combined_score", "weight", "score", "LLS", "confidence")
_MEANS_STRENGTH = re.compile(r"weight|score|conf|prob|corr|strength|similar|count|^(w|r|n|value|[vx]\d+)$")
_MEANS_OTHER = re.compile(r"ids?$|pubmed|pmid|year|date|taxon|organism|dist|^(adj)?[pq](val(ue)?|adj)?$|fdr|sign$|rank")
_MOST_WEIGHT_DIGITS = 5
_LINK_KIND = re.compile(r"pp|pd|pr|rc|cr|gl|pm|mp|interacts.?with|[a-z]+(-[a-z]+)+")
_LINK_HEADER = re.compile(r"(interaction|relation(ship)?|edge|link)?(type)?")
NODE_COLUMN = re.compile(
    r"(gene|protein|node|symbol|interactor|entrez|vertex|id|name)+[12ab]|a|b|source|target|from|to"
)


@dataclass(frozen=True, eq=False)
class Edges:
    """Distinct undirected edges without self-loops. `first` < `second` index `nodes`, which are sorted.

    `counts` describes the rows of the file before they were merged.
    """

    nodes: Array
    first: Indices
    second: Indices
    weight: Floats
    notes: tuple[str, ...] = ()
    source: str = "the network"
    counts: dict[str, Any] = field(default_factory=dict)


def read_edges(
    edges: PathLike | pd.DataFrame, *, all_species: bool = False, symbols: Mapping[str, str] | None = None
) -> Edges:
    """Read STRING, BioGRID, HumanNet, SIF, or any list of two nodes and an optional weight, with or without a header.

    An edge listed more than once keeps its largest weight. Without weights, each edge weighs 1. Of BioGRID's
    species, human is kept if present, else the commonest; its physical and genetic links both count. An id in
    `symbols` is replaced by its symbol.
    """
    counts: dict[str, Any] = {}
    notes: list[str] = []
    if isinstance(edges, pd.DataFrame):
        source = "the network"
        chosen = [edges.iloc[:, column] for column in _edge_columns(list(map(str, edges.columns)), source)]
        cells = [pa.chunked_array([_as_text(column)]) for column in chosen]
        if (
            len(cells) > 2
            and not isinstance(chosen[2].name, int)
            and (notes := _no_weights(str(chosen[2].name), cells[2][:500].to_pylist(), source))
        ):
            cells.pop()
    else:
        table = find_table(File.at(edges))
        source = table.file.name
        is_biogrid = table.column(BIOGRID_NODES[0]) is not None
        if is_biogrid:
            cells, notes = _biogrid(table, all_species, counts)
        else:
            cells, notes = (_sif(table), []) if is_sif(table) else _listed_edges(table)
    if symbols:
        cells[:2] = _translated(cells[:2], symbols, source, notes)
    nodes, first, second = _numbered(cells[0], cells[1])
    named = (first >= 0) & (second >= 0)
    weight = _weights(cells, named, source) if len(cells) > 2 else np.ones(len(first), np.float32)
    kept = named & (first != second) & (weight > 0)
    if not kept.any():
        raise FewmarkError(f"{source} holds no edge between two different genes. Each line needs two ids.")
    loops = int((named & (first == second)).sum())
    counts |= {"n_rows": len(kept), "n_self_loops": loops, "first_weight": float(str(weight[kept.argmax()]))}
    nodes, first, second, weight = _distinct(nodes, first[kept], second[kept], weight[kept])
    notes.append(f"Read {counted(len(first), 'edge')} between {counted(len(nodes), 'gene')} from {source}.")
    if repeats := int(kept.sum()) - len(first):
        notes.append(f"Merged {counted(repeats, 'repeated edge')}, keeping the largest weight.")
    if not kept.all():
        notes.append(f"Left out {counted(int((~kept).sum()), 'row')} with a self-loop, a blank id or a weight of 0.")
    return Edges(nodes, first, second, weight, tuple(notes), source, counts)


def _as_text(column: pd.Series) -> pa.Array:
    codes, distinct = pd.factorize(column)
    return pa.array([*map(cell_text, distinct.tolist()), ""], pa.string()).take(codes % (len(distinct) + 1))


def _edge_columns(header: list[str], source: str) -> list[int]:
    """The two columns of nodes, then that of weights if there is one."""
    names = [plain(name) for name in header]
    nodes = [column for column, name in enumerate(names) if NODE_COLUMN.fullmatch(name)][:2]
    if len(nodes) < 2:
        nodes = [1, 2] if names[:1] == [""] else [0, 1]  # after R's row numbers
    if len(names) <= nodes[1]:
        raise FewmarkError(f"{source} has one column, but a network needs two: the genes at each end of an edge.")
    weights = [names.index(plain(name)) for name in _WEIGHT_COLUMNS if plain(name) in names]
    if not weights and len(names) > nodes[1] + 2:
        raise FewmarkError(f"It is unclear which column of {source} holds weights: {some(header)}. Name it 'weight'.")
    return nodes + (weights[:1] or list(range(nodes[1] + 1, len(names))))


def _listed_edges(table: Table) -> tuple[list[pa.ChunkedArray], list[str]]:
    header = table.header
    columns = _edge_columns(header, table.file.name)
    if table.peek and len(columns) == 3 and not any(map(is_number, table.peeked(columns[2]))):
        if is_number(header[columns[2]]) or plain(header[columns[2]]) in map(plain, _WEIGHT_COLUMNS):
            return table.texts(columns), []
        columns.pop()  # a kind of link, not a weight
    named = all(NODE_COLUMN.fullmatch(plain(header[column])) for column in columns[:2])
    if len(columns) == 3:
        headed = not is_number(header[columns[2]])
    else:
        # "A" and "B" head many tables, and are nodes in many small examples.
        below = {cell for column in columns for cell in table.peeked(column)}
        headed = named and below.isdisjoint(header[column] for column in columns)
    headed = headed or table.commented or not header[0]
    notes = []
    if len(columns) == 3:
        notes = _no_weights(header[columns[2]] if headed else "", list(table.peeked(columns[2])), table.file.name)
    body = table if headed else table.without_header()
    return body.texts(columns[:2] if notes else columns), [*table.file.notes, *notes]


def _no_weights(name: str, cells: list[str], source: str) -> list[str]:
    """A note if this column's numbers are something else than weights, such as PubMed ids or p-values."""
    key, numbers = plain(name), [cell for cell in cells if is_number(cell)]
    if key in map(plain, _WEIGHT_COLUMNS) or (_MEANS_STRENGTH.search(key) and not _MEANS_OTHER.search(key)):
        return []
    are_whole = bool(numbers) and all(cell.isdigit() for cell in numbers)
    if not (_MEANS_OTHER.search(key) or (are_whole and (key or max(map(len, numbers)) > _MOST_WEIGHT_DIGITS))):
        return []
    column = f"column '{name}'" if name else "third column"
    return [
        f"The {column} of {source} does not look like weights, so each edge weighs 1. If it does, head it 'weight'."
    ]


def names_both_ends(header: list[str]) -> bool:
    """Whether two of the first three columns are named as the ends of an edge, such as source and target."""
    return sum(len(name) > 1 and NODE_COLUMN.fullmatch(plain(name)) is not None for name in header[:3]) >= 2


def is_sif(table: Table) -> bool:
    """Whether this is Cytoscape's SIF: a node, a kind of link, and then one node or several."""
    rows = [row for row in (table.header, *(row.cells for row in table.peek)) if filled_width(row) > 2]
    if not rows or names_both_ends(table.header) or any(is_number(cell) for row in rows for cell in row[1:2]):
        return False
    kinds, others = {row[1] for row in rows[1:] or rows}, {row[2] for row in rows}
    if ".sif" in table.file.name.lower() or all(map(_LINK_KIND.fullmatch, kinds)):
        return True
    # Of a weight or a kind of link in the third column, few values are also in the first.
    return 10 * len(kinds) < len(others) and 10 * len(others & {row[0] for row in rows}) > len(others)


def _sif(table: Table) -> list[pa.ChunkedArray]:
    lines = list(table.file.lines())
    delimiter = table.delimiter if any(table.delimiter in line for line in lines[:1000]) else " "
    rows = [row.cells for row in split_rows(lines, delimiter, 1, table.file.name) if not row.cells[0].startswith("#")]
    if (
        len(rows[0]) > 2
        and _LINK_HEADER.fullmatch(plain(rows[0][1]))
        and all(row[1:2] != rows[0][1:2] for row in rows[1:])
    ):
        rows = [row[:3] for row in rows[1:]]  # under a header, later columns are about the link
    nodes, later = {cell for row in rows for cell in row[:3]}, [cell for row in rows for cell in row[3:] if cell]
    if len({filled_width(row) for row in rows}) == 1 and 2 * sum(cell in nodes for cell in later) < len(later):
        rows = [row[:3] for row in rows]  # a table with further columns, not a list of targets
    pairs = [(row[0], other) for row in rows for other in row[2:] if other]
    return [pa.chunked_array([pa.array([pair[end] for pair in pairs], pa.string())]) for end in (0, 1)]


def _translated(
    ends: list[pa.ChunkedArray], symbols: Mapping[str, str], source: str, notes: list[str]
) -> list[pa.ChunkedArray]:
    """Both ends with symbols for ids. An id without a symbol stays."""
    ids = pc.unique(pa.chunked_array(ends[0].chunks + ends[1].chunks, pa.string()))
    old = ids.to_pylist()
    new = [symbols.get(without_taxon(name), name) for name in old]
    n_changed = sum(before != after for before, after in zip(old, new, strict=True))
    notes.append(f"--id-map gave symbols to {n_changed:,} of the {counted(len(old), 'id')} in {source}.")
    return [pa.chunked_array([pa.array(new, pa.string())]).take(pc.index_in(end, ids)) for end in ends]


def _biogrid(table: Table, all_species: bool, counts: dict[str, Any]) -> tuple[list[pa.ChunkedArray], list[str]]:
    ends = dict(zip("ab", BIOGRID_NODES, strict=True))
    wanted = {end: table.column(name) for end, name in ends.items()} | {
        "kind": table.column("Experimental System Type")
    }
    for end in ends:
        wanted[f"species {end}"] = table.column(f"Organism ID Interactor {end}", f"Organism Interactor {end}")
    found = {name: column for name, column in wanted.items() if column is not None}
    if len(found) < len(wanted):
        raise FewmarkError(f"{table.file.name} lacks some of BioGRID's columns. Download the TAB2 or TAB3 file.")
    frame, notes = table.frame(found), []
    counts["rows_by_type"] = frame["kind"].value_counts().to_dict()
    counts["rows_by_organism_pair"] = (frame["species a"] + "-" + frame["species b"]).value_counts().to_dict()
    if len(frame) and not all_species:
        species = one_species(frame["species a"])
        within = (frame["species a"] == species) & (frame["species b"] == species)
        frame = frame[within]
        kinds = some(f"{count:,} {kind}" for kind, count in frame["kind"].value_counts().items())
        notes.append(f"Kept the links within organism {species} ({kinds}); left out {(~within).sum():,} others.")
    return [pa.chunked_array([pa.array(frame[end], pa.string())]) for end in ends], notes


def _numbered(first: pa.ChunkedArray, second: pa.ChunkedArray) -> tuple[Array, Indices, Indices]:
    """The sorted ids, and each end's position among them, which is -1 for a blank."""
    coded = pc.dictionary_encode(pa.chunked_array(first.chunks + second.chunks, pa.string())).combine_chunks()
    ids = coded.dictionary.to_numpy(zero_copy_only=False)
    order = np.argsort(ids)
    positions = np.where(pd.Index(ids).isin(MISSING_VALUES), -1, np.argsort(order)).astype(np.int32)
    ends = positions[coded.indices.to_numpy()]
    return ids[order], ends[: len(first)], ends[len(first) :]


def _weights(cells: list[pa.ChunkedArray], named: Array, source: str) -> Floats:
    text = cells[2].combine_chunks()
    try:
        weight = to_floats(text, "," if _has_decimal_commas(text[:1000].to_pylist()) else ".")
        faulty = np.flatnonzero(named & ~(weight >= 0))
    except BadCell as bad:
        faulty = np.array([bad.position])
    if len(faulty):
        first, second, value = (column[int(faulty[0])].as_py() for column in cells)
        raise FewmarkError(
            f"The edge between {first} and {second} in {source} has the weight '{value}'. Weights must be finite "
            "numbers of 0 or more; for correlations, give their absolute values."
        )
    return weight


def _has_decimal_commas(cells: list[str]) -> bool:
    return any("," in cell for cell in cells) and not any("." in cell for cell in cells)


def _distinct(nodes: Array, first: Indices, second: Indices, weight: Floats) -> tuple[Array, Indices, Indices, Floats]:
    keys = np.minimum(first, second).astype(np.int64) * len(nodes) + np.maximum(first, second)
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    low, high = np.divmod(keys[starts], len(nodes))
    used = np.zeros(len(nodes), bool)
    used[low] = used[high] = True
    position = np.cumsum(used, dtype=np.int32) - 1
    return nodes[used], position[low], position[high], np.maximum.reduceat(weight[order], starts)


def read_known_genes(
    path: PathLike, disease: str | None = None, nodes: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """The genes of a plain list, or those of a disease in a DisGeNET table, and notes on what was used.

    `disease` is a disease's id or whole name; failing that, every disease whose name holds it is used.
    DisGeNET's genes are named by symbol, or by Entrez id if more of those are among the network's `nodes`.
    """
    file = File.at(path)
    frame = disease_genes(find_table(file))
    if frame is None:
        if disease:
            raise FewmarkError(f"{file.name} has no columns geneSymbol and diseaseName in which to find '{disease}'.")
        genes = read_ids(file.path)
        return genes, [f"Read {counted(len(genes), 'known gene')} from {file.name}."]
    if disease:
        frame = _of_disease(frame, disease, file.name)
    elif frame["id"].nunique() != 1:
        commonest = some(frame["name"].value_counts().index)
        raise FewmarkError(
            f"{file.name} lists {frame['id'].nunique():,} diseases. Name one with --disease: {commonest}."
        )
    column = max(frame.columns.intersection(["gene", "entrez"]), key=lambda name: frame[name].isin(nodes).sum())
    genes, used = list(frame[column].unique()), frame.drop_duplicates("id")
    by = " by Entrez id" if column == "entrez" else ""
    diseases = some((f"{name} ({code})" for name, code in zip(used["name"], used["id"], strict=True)), 20)
    return genes, [f"Read {counted(len(genes), 'known gene')}{by} from {file.name}, for {diseases}."]


def _of_disease(frame: pd.DataFrame, disease: str, source: str) -> pd.DataFrame:
    wanted, names = disease.strip().casefold(), frame["name"].str.casefold()
    codes = frame["id"].str.casefold().str.removeprefix("umls:")
    chosen = (names == wanted) | (codes == wanted.removeprefix("umls:"))
    if not chosen.any():
        chosen = names.str.contains(wanted, regex=False)
    if not chosen.any():
        raise FewmarkError(f"{source} has no disease '{disease}'. {suggest(disease, frame['name'].unique())}")
    return frame[chosen]


def read_table(path: PathLike) -> pd.DataFrame:
    """A table with a header, as text, with None where a cell is blank or says NA."""
    frame = find_table(File.at(path)).frame()
    return frame.where(~frame.isin(MISSING_VALUES), None)
