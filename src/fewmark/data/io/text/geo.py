"""What GEO writes about samples above its tables."""

import re
from collections import defaultdict

import pandas as pd

from fewmark.data.io.text.tables import Table, distinct_names, split_rows
from fewmark.errors import FewmarkError, some

FORMATS = {"!series_matrix_table_begin": "GEO series matrix", "!dataset_table_begin": "GEO DataSet SOFT"}
ID_COLUMN = "geo_accession"


def sample_columns(table: Table) -> list[int]:
    """A DataSet has IDENTIFIER before its samples, and the full edition has annotation after them."""
    if FORMATS[table.opening] == "GEO series matrix":
        return list(range(1, len(table.header)))
    return [column for column, name in enumerate(table.header) if name.startswith("GSM")]


def read_samples(table: Table) -> pd.DataFrame:
    """A row for each of the table's sample columns."""
    ids = [table.header[column] for column in sample_columns(table)]
    fields = _series_fields(table, ids) if FORMATS[table.opening] == "GEO series matrix" else _subset_fields(table)
    sheet = pd.DataFrame([fields.get(sample, {}) for sample in ids], dtype=object).fillna("")
    sheet.insert(0, ID_COLUMN, ids)
    return sheet


def supplementary_files(table: Table) -> list[str]:
    return [cells[0].rsplit("/", 1)[-1] for _, cells in _tagged(table, "!Series_supplementary_file") if cells]


def _tagged(table: Table, prefix: str) -> list[tuple[str, list[str]]]:
    rows = split_rows((f"{line}\n" for line in table.preamble), table.delimiter, 1, table.file.name)
    return [(cells[0].removeprefix(prefix), cells[1:]) for _, cells in rows if cells[0].startswith(prefix)]


def _series_fields(table: Table, ids: list[str]) -> dict[str, dict[str, str]]:
    """Each characteristic is keyed by its own cell: a sample that lacks one has its later ones moved up."""
    lines = _tagged(table, "!Sample_")
    accessions = next(([cell for cell in cells if cell] for tag, cells in lines if tag == ID_COLUMN), ids)
    if sorted(accessions) != sorted(ids):
        strays = some(sorted(set(accessions) ^ set(ids))) or "some are repeated"
        raise FewmarkError(
            f"The samples described in {table.file.name} are not those of its table ({strays}). Download it again."
        )
    fields: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for tag, cells in lines:
        if tag == ID_COLUMN or tag.startswith("contact_"):
            continue
        for sample, cell in zip(accessions, cells, strict=False):
            key, colon, value = cell.partition(":")
            if tag.startswith("characteristics") and colon:
                fields[sample].append((key.strip() + " (ch2)" * tag.endswith("ch2"), value.strip()))
            elif cell or not tag.startswith("characteristics"):
                fields[sample].append((tag, cell))
    return {sample: _keyed(pairs) for sample, pairs in fields.items()}


def _keyed(pairs: list[tuple[str, str]]) -> dict[str, str]:
    names = distinct_names([ID_COLUMN, *(key for key, _ in pairs)])[1:]
    return {name: value for name, (_, value) in zip(names, pairs, strict=True)}


def _subset_fields(table: Table) -> dict[str, dict[str, str]]:
    """Each ^SUBSET block gives some samples a description of some type, such as a disease state."""
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    for block in "\n".join(table.preamble).split("^SUBSET")[1:]:
        tags = {tag: value.strip() for tag, value in re.findall(r"!subset_(\w+) *= *(.*)", block)}
        for sample in re.findall(r"GSM\d+", tags.get("sample_id", "")):
            fields[sample][tags.get("type", "subset")] = tags.get("description", "")
    return fields
