"""Matrices whose columns have types: data frames, Parquet and AnnData."""

import json
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fewmark.arrays import Floats
from fewmark.data.io.matrices.grids import Grid, fortran_copy, row_numbers
from fewmark.data.io.matrices.memory import check_fits
from fewmark.data.io.text.cells import is_number, is_text
from fewmark.data.io.text.columns import Hints, find_id_column, is_id_name
from fewmark.data.io.text.files import File, cell_text
from fewmark.data.io.text.numbers import BadCell, to_floats
from fewmark.data.io.text.tables import distinct_names, trimmed
from fewmark.errors import FewmarkError
from fewmark.runtime.threads import thread_map

_STRIP_VALUES = 2_000_000
_PEEK = 500
_READERS, _MOST_COLUMNS_TO_SHARE = 2, 20_000  # each reader of a Parquet file keeps a record for every column

#: Pieces of a matrix, each with its rows and its place among the columns asked for.
Strips = Iterator[tuple[slice, slice, Floats]]


def as_texts(cells: Any) -> list[str]:
    """The cells of a typed column or index as text, with "" for a missing one."""
    cells = pd.Series(cells, dtype=object)
    return [cell_text(cell) for cell in cells.where(cells.notna(), "")]


def text_frame(frame: pd.DataFrame) -> pd.DataFrame:
    names = distinct_names(as_texts(frame.columns.to_flat_index()))
    return pd.DataFrame(
        {name: as_texts(frame.iloc[:, at]) for at, name in enumerate(names)}, range(len(frame)), dtype=object
    )


class TypedGrid(Grid):
    """Sorts columns into ids, values and text. A subclass says how to fetch them."""

    def _sort_columns(
        self, names: list[str], numeric: Sequence[bool], ids: list[str] | None, hints: Hints, skip: int = -1
    ) -> None:
        """`ids` is the stored index, if there is one; `skip` is its column."""
        if ids is None and names:
            found = find_id_column(names, cache(lambda column: self._texts(column)[:_PEEK]), hints)
            named = found is not None and (not numeric[found] or not names[found] or is_id_name(names[found]))
            if found is not None and named:
                ids, skip = self._texts(found), found
        self.corner = names[skip] if skip >= 0 else ""
        kinds = {
            column: not hints.is_no_value(name)
            and (numeric[column] or name in hints.known_features or self._holds_numbers(column))
            for column, name in enumerate(names)
            if column != skip
        }
        self._values = [column for column, is_value in kinds.items() if is_value]
        self._others = [column for column, is_value in kinds.items() if not is_value]
        if not self._values or not self._n_rows:
            raise FewmarkError(
                f"{self.source} has no {'column of numbers' if self._n_rows else 'rows'}, so it is not a matrix."
            )
        self._numeric = np.array(numeric, bool)[self._values]
        self.column_ids = pd.Index([names[column] for column in self._values], dtype=object)
        self.text_names = distinct_names(names[column] for column in self._others)
        self.has_row_ids, self.notes, self.strays = ids is not None, [], {}
        self.first_row_ids = row_numbers(self._n_rows) if ids is None else pd.Index(ids, dtype=object)
        check_fits(self.source, self._n_rows, len(self._values))

    _n_rows: int

    @abstractmethod
    def _texts(self, column: int) -> list[str]: ...

    @abstractmethod
    def _strips(self, columns: list[int]) -> list[Strips]:
        """Pieces of these numeric columns, in series that threads may read side by side."""

    def _holds_numbers(self, column: int) -> bool:
        """Whether a column of objects is one of values, perhaps with a stray word that is refused later."""
        cells = self._texts(column)
        return not is_text(cells) and any(map(is_number, cells))

    def row_sheet(self) -> pd.DataFrame:
        texts = {name: self._texts(column) for name, column in zip(self.text_names, self._others, strict=True)}
        return pd.DataFrame(texts, range(self._n_rows), dtype=object)

    def values(self, samples_in_rows: bool) -> Floats:
        stored = np.empty((self._n_rows, len(self._values)), np.float32, order="F" if samples_in_rows else "C")
        places = np.flatnonzero(self._numeric)

        def store(strips: Strips) -> None:
            for rows, among, strip in strips:
                at = among if self._numeric.all() else places[among]
                with np.errstate(over="ignore"):
                    stored[rows, at] = strip = strip.astype(np.float32, copy=False)
                refuse_infinity(strip, self.first_row_ids[rows], self.column_ids[at], self.source)

        series = self._strips([self._values[place] for place in places])
        thread_map(store, series, len(series))
        for place in np.flatnonzero(~self._numeric):
            cells = self._texts(self._values[place])
            try:
                stored[:, place] = to_floats(pa.array(cells, pa.string()), ".")
            except BadCell as bad:
                raise FewmarkError(
                    f"Row '{self.first_row_ids[bad.position]}', column '{self.column_ids[place]}' of {self.source}: "
                    f"'{cells[bad.position]}' is not a finite number. Correct it, or make it missing."
                ) from None
        return stored if samples_in_rows else stored.T


def refuse_infinity(values: Floats, rows: pd.Index, columns: pd.Index, source: str) -> None:
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise FewmarkError(
            f"Row '{rows[row]}', column '{columns[column]}' of {source} is infinite or too large. "
            "If it is the log of 0, take logs after adding 1; else make it missing."
        )


class FrameGrid(TypedGrid):
    format, source, usually_in_rows = "data frame", "the matrix", True

    def __init__(self, frame: pd.DataFrame, hints: Hints) -> None:
        self._frame, self._n_rows = frame, len(frame)
        names, numeric = as_texts(frame.columns.to_flat_index()), [kind.kind in "fiub" for kind in frame.dtypes]
        index = as_texts(frame.index.to_flat_index())
        unnamed = frame.index.name is None and frame.index.dtype.kind in "iu"
        self._sort_columns(names, numeric, None if unnamed else index, hints)
        if not self.has_row_ids:  # as in pandas, even a default index holds ids
            self.has_row_ids, self.first_row_ids = True, pd.Index(index, dtype=object)

    def _texts(self, column: int) -> list[str]:
        return as_texts(self._frame.iloc[:, column])

    def _holds_numbers(self, column: int) -> bool:
        return self._frame.iloc[:, column].dtype != "category" and super()._holds_numbers(column)

    def _strips(self, columns: list[int]) -> list[Strips]:
        parts = ((among, self._frame.iloc[:, columns[among]]) for among in _slices(len(columns), self._n_rows))
        return [((slice(None), among, part.to_numpy(np.float64, na_value=np.nan)) for among, part in parts)]


def _slices(n_columns: int, n_rows: int) -> Iterator[slice]:
    step = min(2048, max(16, _STRIP_VALUES // max(1, n_rows)))
    return (slice(start, min(start + step, n_columns)) for start in range(0, n_columns, step))


@contextmanager
def refusing_damage(file: File) -> Iterator[None]:
    try:
        yield
    except FewmarkError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise FewmarkError(
            f"{file.name} is cut off, damaged, or not a {file.container} file ({error}). Download or save it again."
        ) from None


class ParquetGrid(TypedGrid):
    """Read a few columns of a row group at a time, so that little is held beside the matrix."""

    format = "Parquet"

    def __init__(self, file: File, hints: Hints) -> None:
        self.source, self._file = file.name, file
        with refusing_damage(file):
            self._reader = self._open()
            self._n_rows, schema = self._reader.metadata.num_rows, self._reader.schema_arrow
            names, types = schema.names, schema.types
            if any(kind.num_fields for kind in set(types)):
                raise FewmarkError(
                    f"{file.name} has nested columns. A matrix has a plain column for each sample or feature."
                )
            index = _pandas_index(schema.metadata, names)
            is_numeric = {kind: _is_numeric(kind) for kind in set(types)}
            ids = None if index < 0 else self._texts(index)
            self._sort_columns(
                [name.strip() for name in names], [is_numeric[kind] for kind in types], ids, hints, index
            )

    def _texts(self, column: int) -> list[str]:
        with refusing_damage(self._file):
            cells = self._reader.read_all([column], use_threads=False).column(0)
        if cells.type in (pa.string(), pa.large_string()):
            return list(trimmed(cells).fill_null("").to_numpy(zero_copy_only=False))
        return as_texts(cells.to_pylist())

    def _strips(self, columns: list[int]) -> list[Strips]:
        metadata = self._reader.metadata
        starts = np.cumsum([0, *(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))])

        def read(reader: Any, groups: range) -> Strips:
            with refusing_damage(self._file):
                for group in groups:
                    rows = slice(starts[group], starts[group + 1])
                    for among in _slices(len(columns) if rows.stop > rows.start else 0, rows.stop - rows.start):
                        yield rows, among, _as_array(reader.read_row_group(group, columns[among], use_threads=False))

        count = min(_READERS, metadata.num_row_groups) if metadata.num_columns <= _MOST_COLUMNS_TO_SHARE else 1
        readers = [self._reader, *(self._open(metadata) for _ in range(count - 1))]
        return [read(reader, range(first, len(starts) - 1, len(readers))) for first, reader in enumerate(readers)]

    def _open(self, metadata: Any = None) -> Any:
        import pyarrow.parquet

        most = 2**31 - 1  # the defaults refuse the footer of a file with a column for each probe
        reader, limits = pyarrow.parquet.ParquetReader(), ("thrift_string_size_limit", "thrift_container_size_limit")
        reader.open(str(self._file.path), metadata=metadata, **dict.fromkeys(limits, most))
        return reader


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def _as_array(part: pa.Table) -> Floats:
    if not set(part.schema.types) <= {pa.float32(), pa.float64()}:
        part = pa.table([column.cast(pa.float64(), safe=False) for column in part.columns], part.column_names)
    return part.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()


def _pandas_index(metadata: dict[bytes, bytes] | None, names: list[str]) -> int:
    """The column in which pandas stored the index, or -1. Only the start of its long description is decoded."""
    described = (metadata or {}).get(b"pandas", b"").partition(b'"index_columns":')[2][:10_000]
    stored = json.JSONDecoder().raw_decode(described.decode(errors="ignore").lstrip())[0] if described else []
    return next((names.index(name) for name in stored if name in names), -1)


class AnnDataGrid(Grid):
    """`X` with `obs` as the sheet."""

    format, samples_in_rows = "AnnData", True

    def __init__(self, file: File) -> None:
        try:
            import anndata
        except ImportError:
            raise FewmarkError(f"Reading {file.name} needs anndata. Install it with: pip install anndata") from None
        self.source, self.notes, self.strays, self._file = file.name, [], {}, file
        with refusing_damage(file):
            self._data = anndata.read_h5ad(file.path, backed="r")
            self._data.file.close()
        self.first_row_ids = pd.Index(as_texts(self._data.obs_names), dtype=object)
        self.column_ids = pd.Index(as_texts(self._data.var_names), dtype=object)
        self.text_names = list(self.row_sheet().columns)

    def row_sheet(self) -> pd.DataFrame:
        return text_frame(self._data.obs)

    def values(self, samples_in_rows: bool) -> Floats:
        check_fits(self.source, len(self.first_row_ids), len(self.column_ids), copies=2)
        with refusing_damage(self._file):
            stored = self._data.X[:]
            self._data.file.close()
        dense = stored if isinstance(stored, np.ndarray) else stored.toarray()
        values = fortran_copy(dense if samples_in_rows else dense.T)
        refuse_infinity(values if samples_in_rows else values.T, self.first_row_ids, self.column_ids, self.source)
        return values
