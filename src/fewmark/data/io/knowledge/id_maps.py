"""Tables that translate a network's ids, such as Entrez or STRING ids, into gene symbols."""

import re
from collections.abc import Iterable

from fewmark.data.io.knowledge.annotation import GENE_COLUMNS
from fewmark.data.io.text.cells import MISSING_VALUES, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError, counted, some

_SYMBOL_COLUMNS = ("preferred_name", "approved symbol", *GENE_COLUMNS)
_ID_COLUMN = re.compile(
    r"(string)?protein(external|stable)?id|(ncbi|entrez|ensembl)?gene(stable)?id|entrez(id|gene)?|ensembl(peptide)?id|id"
)
_TAXON = re.compile(r"^\d+\.(?=[A-Z])")


def without_taxon(name: str) -> str:
    """STRING's 9606.ENSP00000269305 is everyone else's ENSP00000269305."""
    return _TAXON.sub("", name)


def read_id_map(paths: Iterable[PathLike]) -> tuple[dict[str, str], list[str]]:
    """Read STRING's protein.info, NCBI's gene_info, HGNC's table, or two columns: an id and its symbol.

    Parameters
    ----------
    paths : iterable of path
        The files. Where they disagree, the first row about an id counts.

    Returns
    -------
    symbols : dict of str to str
        The symbol of each id. STRING's ids are listed without their taxon.
    notes : list of str
        What was read.
    """
    symbols, notes = dict[str, str](), []
    for path in paths:
        pairs = _pairs(File.at(path))
        symbols = dict(reversed(pairs)) | symbols
        notes.append(f"Read the symbols of {counted(len(dict(pairs)), 'id')} from {File.at(path).name}.")
    return symbols, notes


def _pairs(file: File) -> list[tuple[str, str]]:
    table = find_table(file)
    symbol = table.column(*_SYMBOL_COLUMNS)
    ids = [at for at, name in enumerate(table.header) if _ID_COLUMN.fullmatch(plain(name)) and at != symbol]
    if len(table.header) == 2:
        table = table if symbol is not None or ids else table.without_header()
        symbol = (0 if ids == [1] else 1) if symbol is None else symbol
        ids = [1 - symbol]
    if symbol is None or not ids:
        raise FewmarkError(
            f"{file.name} has no column of ids and of symbols among {some(table.header, 8)}. "
            "Give a table of two columns: the network's id, and the gene's symbol."
        )
    symbols, *columns = (cells.to_pylist() for cells in table.texts([symbol, *ids], pad=True))
    pairs = [pair for column in columns for pair in zip(map(without_taxon, column), symbols, strict=True)]
    return [pair for pair in pairs if MISSING_VALUES.isdisjoint(pair)]
