"""Parquet files."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from fewmark.arrays import Floats
from fewmark.data.io.matrices.typed import (
    Strips,
    TypedGrid,
    as_texts,
    column_slices,
    refusing_damage,
)
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.files import File
from fewmark.data.io.text.tables import trimmed
from fewmark.errors import FewmarkError

_READERS, _MOST_COLUMNS_TO_SHARE = 2, 20_000  # each reader of a Parquet file keeps a record for every column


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
            # Filtering a data frame leaves row numbers that pandas stores, although the ids are in a column.
            is_left_over = index >= 0 and names[index].startswith("__index_level") and is_numeric[types[index]]
            ids = None if index < 0 or is_left_over else self.texts(index)
            self._sort_columns(
                [name.strip() for name in names], [is_numeric[kind] for kind in types], ids, hints, index
            )

    def texts(self, column: int) -> list[str]:
        with refusing_damage(self._file):
            cells = self._reader.read_all([column], use_threads=False).column(0)
        if cells.type in (pa.string(), pa.large_string()):
            return list(trimmed(cells).fill_null("").to_numpy(zero_copy_only=False))
        return as_texts(cells.to_pylist())

    def _strips(self, columns: list[int]) -> list[Strips]:
        metadata = self._reader.metadata
        starts = np.cumsum([0, *(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))])
        runs = list(column_slices(len(columns), int(np.diff(starts).max())))

        def read(reader: Any, groups: range) -> Strips:
            with refusing_damage(self._file):
                for group in groups:
                    rows = slice(int(starts[group]), int(starts[group + 1]))
                    for among in runs if rows.stop > rows.start else ():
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
