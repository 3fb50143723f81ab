"""What kind of file this is, judged from its start."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from fewmark.data.io.knowledge.annotation import FEATURE_COLUMNS, GENE_COLUMNS
from fewmark.data.io.knowledge.gene_sets import gene_set_format
from fewmark.data.io.knowledge.network import BIOGRID_NODES, is_sif, names_both_ends
from fewmark.data.io.matrices.features import FEATURE_LIKE, matching
from fewmark.data.io.matrices.formats import headerless
from fewmark.data.io.matrices.formats.long_table import long_columns
from fewmark.data.io.matrices.formats.parquet import ParquetGrid
from fewmark.data.io.matrices.quantities import are_one_samples_quantities
from fewmark.data.io.sheets.sheets import is_cls, sheet_format
from fewmark.data.io.text import geo
from fewmark.data.io.text.cells import is_fraction, is_number, is_text, plain
from fewmark.data.io.text.columns import SAMPLE_ID, Hints
from fewmark.data.io.text.files import File
from fewmark.data.io.text.locating import find_table
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError

Kind = Literal["matrix", "samples", "annotation", "targets", "gene-sets", "network", "id-map", "ids"]


def kind_of(file: File) -> Kind:
    if not file.is_text:
        return "samples" if file.container == "parquet" and _is_parquet_sheet(file) else "matrix"
    if is_cls(file):
        return "samples"
    if gene_set_format(file) != "GMT" or _is_gmt(file):
        return "gene-sets"
    table = find_table(file)
    return _by_marks(table) or _by_columns(table)


def _is_parquet_sheet(file: File) -> bool:
    try:
        grid = ParquetGrid(file, Hints())
    except FewmarkError as error:
        return "no column of numbers" in str(error)
    return _is_sheet(grid.first_row_ids, grid.column_ids, len(grid.text_names))


def _is_gmt(file: File) -> bool:
    """GMT has no mark, but its lines hold words and differ in length."""
    rows = [line.rstrip().split("\t") for line in file.first_lines[:50] if line.strip()]
    if not rows or any(
        len(row) < 3 or row[0].startswith(("#", "!")) or any(map(is_fraction, row[2:9])) for row in rows
    ):
        return False
    return ".gmt" in file.name.lower() or (len(set(map(len, rows))) > max(2, len(rows) / 4))


def _by_marks(table: Table) -> Kind | None:
    """The formats that announce themselves."""
    if table.opening in geo.FORMATS:
        return "matrix" if table.peek else "samples"
    if table.opening in ("!platform_table_begin", "[assay]"):
        return "annotation"
    if sheet_format(table) != "sample sheet":
        return "samples"
    if table.opening or (table.preamble and "#1." in table.preamble[0]) or table.header[0].endswith(" REF"):
        return "matrix"
    if table.column("miRNA") is not None and table.column("target gene", "target", "gene") is not None:
        return "targets" if len(table.header) == 2 or table.column("Support Type") is not None else None
    if table.column("preferred_name") is not None and "protein" in table.header[0]:
        return "id-map"
    if long_columns(table.header, lambda column: list(table.peeked(column)), Hints(), table.file.name):
        return "matrix"
    is_biogrid = table.column(BIOGRID_NODES[0]) is not None
    return "network" if is_biogrid or _is_edge_list(table) or _has_only_links(table) else None


def _has_only_links(table: Table) -> bool:
    """Whether it is SIF. A sheet, too, may have a few words in its second column, but SIF has no header."""
    is_headerless = len(table.header) > 2 and table.header[1] in table.peeked(1)
    return (is_headerless or ".sif" in table.file.name.lower()) and is_sif(table)


def _is_edge_list(table: Table) -> bool:
    header = table.header
    if len(header) < 2 or any(is_fraction(cell) for column in (0, 1) for cell in table.peeked(column)):
        return False
    if names_both_ends(header):
        return True
    first, second = (list(table.peeked(column)) for column in (0, 1))
    same_ids = len(set(first)) < len(first) and not set(first).isdisjoint(second)
    return len(header) <= 3 and (same_ids or (len(header) == 3 and is_fraction(header[2])))


def _by_columns(table: Table) -> Kind:
    if len(table.header) == 1:
        return "ids"
    values = _value_columns(table)
    has_sample_ids = bool(SAMPLE_ID.fullmatch(plain(table.header[0]))) and len(values) < len(table.header) - 1
    is_sample_a_row = has_sample_ids or any(map(Hints().is_about_samples, table.header[1:]))
    if headerless.layout_of(table, Hints()) or (are_one_samples_quantities(values) and not is_sample_a_row):
        return "matrix"
    n_texts, corner = len(table.header) - 1 - len(values), plain(table.header[0])
    if (
        table.column(*GENE_COLUMNS) not in (None, 0)
        and len(values) <= n_texts
        and corner in map(plain, FEATURE_COLUMNS)
    ):
        return "annotation"
    names_features = corner in map(plain, FEATURE_COLUMNS + GENE_COLUMNS) and not SAMPLE_ID.fullmatch(corner)
    if names_features or (corner == "geneid" and values) or not table.peek:
        return "matrix" if values or not table.peek else "annotation"
    return "samples" if _is_sheet(list(table.peeked(0)), values, n_texts) else "matrix"


def _value_columns(table: Table) -> list[str]:
    numeric = (column for column in range(1, len(table.header)) if any(map(is_number, table.peeked(column))))
    named = ((table.header[column], column) for column in numeric)
    return [name for name, column in named if not (Hints().is_no_value(name) or is_text(table.peeked(column)))]


def _is_sheet(row_ids: Sequence[str], values: Sequence[str], n_texts: int) -> bool:
    """A sheet has few columns of numbers beside those of words, and neither side has the ids of features."""
    if len(values) > 2 * n_texts:
        return False
    return not len(values) or not any(matching(pd.Index(ids), FEATURE_LIKE).any() for ids in (row_ids, values))
