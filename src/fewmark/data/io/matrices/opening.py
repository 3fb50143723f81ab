"""From a path or an object in memory to the grid of its format."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fewmark.data.io.matrices.formats.anndata import AnnDataGrid, is_anndata
from fewmark.data.io.matrices.formats.frame import FrameGrid
from fewmark.data.io.matrices.formats.long_table import long_columns, pivoted
from fewmark.data.io.matrices.formats.parquet import ParquetGrid
from fewmark.data.io.matrices.formats.text import describe
from fewmark.data.io.matrices.grids import Grid, TextGrid
from fewmark.data.io.matrices.sample_names import sample_name
from fewmark.data.io.matrices.typed import as_texts, text_frame
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.files import File
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError

_PEEK_ROWS, _MOST_LONG_COLUMNS = 500, 100


def open_matrix(matrix: Any, hints: Hints) -> Grid:
    """The grid of a file, a data frame or an AnnData object."""
    if is_anndata(matrix):
        return AnnDataGrid(matrix, hints.layer)
    if not isinstance(matrix, str | os.PathLike | pd.DataFrame):
        advice = " Give it ids with pandas.DataFrame(values, index, columns)." * isinstance(matrix, np.ndarray)
        raise FewmarkError(
            f"A matrix is a file's path, a DataFrame with ids or an AnnData object, not a {type(matrix).__name__}."
            + advice
        )
    file = None if isinstance(matrix, pd.DataFrame) else File.at(matrix)
    if file is not None and file.container == "h5ad":
        return AnnDataGrid(file, hints.layer)
    if hints.layer is not None:
        raise FewmarkError(f"--layer is for AnnData, which {file.name if file else 'the matrix'} is not. Leave it out.")
    if file is None:
        return _long_frame(matrix, hints, FrameGrid.source) or FrameGrid(matrix, hints)
    grid = _parquet(file, hints) if file.container == "parquet" else _first_matrix(file, hints)
    grid.name_as_sample = sample_name(file.path)
    return grid


def _long_frame(frame: pd.DataFrame, hints: Hints, source: str) -> Grid | None:
    if frame.shape[1] > _MOST_LONG_COLUMNS:
        return None
    names = as_texts(frame.columns.to_flat_index())
    columns = long_columns(names, lambda column: as_texts(frame.iloc[:_PEEK_ROWS, column]), hints, source)
    return None if columns is None else pivoted(text_frame(frame), columns, hints, source)


def _parquet(file: File, hints: Hints) -> Grid:
    grid = ParquetGrid(file, hints)
    columns = long_columns(grid.names, lambda column: grid.texts(column)[:_PEEK_ROWS], hints, file.name)
    return grid if columns is None else pivoted(text_frame(pd.read_parquet(file.path)), columns, hints, file.name)


def _first_matrix(file: File, hints: Hints) -> Grid:
    """Of a workbook, the first worksheet that holds a matrix. If none does, the first one's refusal stands."""
    refusals = []
    for page in _pages(file):
        try:
            return _text(page, hints)
        except FewmarkError as refusal:
            if "has no column of numbers" not in str(refusal):
                raise
            refusals.append(refusal)
    raise refusals[0]


def _pages(file: File) -> Iterator[File]:
    yield file
    yield from file.other_worksheets()


def _text(file: File, hints: Hints) -> Grid:
    table = find_table(file)
    if columns := long_columns(table.header, lambda column: list(table.peeked(column)), hints, file.name):
        grid = pivoted(table.frame(pad=True), columns, hints, file.name)
        grid.notes[:0] = file.notes
        return grid
    return TextGrid(describe(table, hints), hints)
