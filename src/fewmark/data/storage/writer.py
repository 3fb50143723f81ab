"""Filling a new matrix piece by piece, in memory or on disk."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from math import inf
from threading import Lock

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.storage.disk import VALUE_BYTES, DiskMatrix, Stored, ValueFile, column_spans
from fewmark.data.storage.scratch import check_disk, is_on_local_disk, scratch_file
from fewmark.errors import FewmarkError
from fewmark.runtime.memory import spare_bytes, study_bytes

#: A matrix up to this size always stays in memory, and an interim one up to that size wherever it fits.
SMALL_BYTES, SMALL_INTERIM_BYTES = 16e6, 64e6
#: Above this size, `sparing_memory` puts a matrix on disk.
LARGE_BYTES = 1e9
_DISK_MARGIN = 1.2  # a study also keeps its class sums on the disk
_TILE = 256  # columns that are transposed at a time, to stay in the processor's cache
_FEWEST_ROWS = 16  # fewer rows at once would be written in tiny pieces

_most_in_memory = ContextVar("most_in_memory", default=inf)


@contextmanager
def _on_disk_above(n_bytes: float) -> Iterator[None]:
    token = _most_in_memory.set(min(n_bytes, _most_in_memory.get()))
    try:
        yield
    finally:
        _most_in_memory.reset(token)


def interim(applies: bool = True) -> AbstractContextManager[None]:
    """Mark the matrices made in this block as steps on the way. Large ones go to disk, so as to be no second copy."""
    return _on_disk_above(SMALL_INTERIM_BYTES if applies else inf)


def sparing_memory(applies: bool = True) -> AbstractContextManager[None]:
    """Put the very large matrices made in this block on a local disk, even where memory has room.

    A study is only a little slower from a file in the system's cache, and that memory gives way to other programs.
    """
    return _on_disk_above(LARGE_BYTES if applies and is_on_local_disk() else inf)


def _is_better_on_disk(shape: tuple[int, ...]) -> bool:
    return VALUE_BYTES * shape[0] * shape[1] > _most_in_memory.get()


def fits_in_memory(shape: tuple[int, ...]) -> bool:
    """Return whether memory holds a matrix of samples × features, and a study of it on two threads."""
    n_bytes = VALUE_BYTES * shape[0] * shape[1]
    n_classes = min(shape[0] // 30, 200)  # they are not known yet, so as many as reference cohorts have
    return n_bytes <= SMALL_BYTES or n_bytes + study_bytes(shape[0], shape[1], n_classes, 2) <= spare_bytes()


def check_room(source: str, shape: tuple[int, ...]) -> None:
    """Refuse the matrix of `source`, before it is read, if neither memory nor the disk holds its `shape`."""
    if not fits_in_memory(shape):
        check_disk(_describe(source, shape), _DISK_MARGIN * VALUE_BYTES * shape[0] * shape[1])


def file_for(source: str, shape: tuple[int, ...]) -> ValueFile | None:
    """Return a file for a new matrix of this `shape` from `source`, or None if it belongs in memory."""
    n_bytes, fits = VALUE_BYTES * shape[0] * shape[1], fits_in_memory(shape)
    if fits and not _is_better_on_disk(shape):
        return None
    try:
        return ValueFile(scratch_file(_describe(source, shape), n_bytes))
    except FewmarkError:
        if fits:
            return None
        raise


def _describe(source: str, shape: tuple[int, ...]) -> str:
    return f"{source}, with about {shape[0]:,} × {shape[1]:,} values,"


class MatrixWriter:
    """Fills a new float32 matrix with tiles. Threads may `put` tiles side by side.

    Each value is put once, and tiles that share a column share all their columns.

    Parameters
    ----------
    source : str
        What messages call the matrix.
    shape : tuple of int
        Its numbers of rows and columns.

    Attributes
    ----------
    matrix : ndarray in Fortran order, or DiskMatrix
        A column can be read once all its rows have been put.
    """

    def __init__(self, source: str, shape: tuple[int, int]) -> None:
        file = file_for(source, shape)
        self.matrix: Stored = np.empty(shape, np.float32, order="F") if file is None else DiskMatrix(file, shape)
        self._rows_put: Counter[int] = Counter()
        self._lock = Lock()

    def put(self, rows: slice, columns: slice, tile: Floats) -> None:
        """Set the values of these `rows` and `columns` to `tile`."""
        first_row, first_column = rows.start or 0, columns.start or 0
        if not isinstance(self.matrix, DiskMatrix):
            _copy(tile, self.matrix[rows, columns])
            return
        for strip in column_spans((len(self.matrix), tile.shape[1])):
            self._put_strip(self.matrix, first_row, first_column + strip.start, tile[:, strip])

    def _put_strip(self, matrix: DiskMatrix, row: int, column: int, values: Floats) -> None:
        """Rows collect one after another in the strip's own part of the file, which is turned when the last arrives."""
        start, width = column * len(matrix), values.shape[1]
        if len(values) < len(matrix):
            matrix.file.write(values, start + row * width)
            with self._lock:
                self._rows_put[column] += len(values)
                if self._rows_put[column] < len(matrix):
                    return
            values = np.empty((len(matrix), width), np.float32)
            matrix.file.read_into(values, start)
        matrix.file.write(_in_fortran_order(values).T, start)


def _copy(values: Floats, target: Floats) -> None:
    with np.errstate(over="ignore"):  # what overflows is refused as infinite
        for start in range(0, values.shape[1], _TILE):
            target[:, start : start + _TILE] = values[:, start : start + _TILE]


def _in_fortran_order(values: Floats) -> Floats:
    if values.flags.f_contiguous:
        return values
    turned = np.empty(values.shape, np.float32, order="F")
    _copy(values, turned)
    return turned


class ColumnAppender:
    """Builds a matrix from left to right, where the number of columns is only roughly known.

    Parameters
    ----------
    source : str
        What messages call the matrix.
    expected : tuple of int
        Its number of rows, and about its number of columns.
    """

    def __init__(self, source: str, expected: tuple[int, int]) -> None:
        self._source, self._n_rows, self._n_columns = source, expected[0], 0
        self._file = file_for(source, expected)
        # Pages that are never written take no memory, so room to spare costs nothing.
        self._by_column = np.empty((0 if self._file else int(expected[1] * 1.2) + 16, self._n_rows), np.float32)

    def append(self, block: Floats) -> None:
        """Add the columns of `block`."""
        start, stop = self._n_columns, self._n_columns + block.shape[1]
        if self._file is None and stop > len(self._by_column):
            self._grow(int(start * 0.1) + block.shape[1])
        if self._file is None:
            self._by_column[start:stop] = block.T
        else:
            self._file.write(block.T, start * self._n_rows)
        self._n_columns = stop

    def _grow(self, n_more: int) -> None:
        if not fits_in_memory((self._n_rows, n_more)):
            self._file = file_for(self._source, (self._n_rows, self._n_columns + n_more))
        if self._file is not None:
            self._file.write(self._by_column[: self._n_columns], 0)
        self._by_column.resize((0 if self._file else self._n_columns + n_more, self._n_rows), refcheck=False)

    def finish(self) -> Stored:
        """Return the matrix."""
        if self._file is not None:
            return DiskMatrix(self._file, (self._n_rows, self._n_columns))
        self._by_column.resize((self._n_columns, self._n_rows), refcheck=False)
        return self._by_column.T


def row_spans(shape: tuple[int, ...]) -> list[slice]:
    """Return the rows of a matrix of this `shape` in runs that suit `MatrixWriter.put`."""
    return column_spans(shape[::-1], _FEWEST_ROWS)


def transposed(source: str, matrix: Stored) -> Stored:
    """Return a new matrix whose rows are the columns of `matrix`, which messages call `source`."""
    writer = MatrixWriter(source, (matrix.shape[1], matrix.shape[0]))
    for span in row_spans(writer.matrix.shape):
        writer.put(span, slice(None), matrix[:, span].T)
    return writer.matrix


def loaded_if_it_fits(matrix: Stored) -> Stored:
    """Return `matrix` as an array if there is room for it, and it is not better on disk."""
    stays = not isinstance(matrix, DiskMatrix) or _is_better_on_disk(matrix.shape) or not fits_in_memory(matrix.shape)
    return matrix if stays else np.asarray(matrix)


def part_of(source: str, matrix: Stored, rows: Indices, columns: Indices) -> Stored:
    """Return a new matrix with these `rows` and `columns` of `matrix`, which messages call `source`."""
    writer = MatrixWriter(source, (len(rows), len(columns)))
    for span in column_spans((len(matrix), len(columns))):
        writer.put(slice(None), span, matrix[:, columns[span]].T.take(rows, axis=1).T)
    return writer.matrix


def changed_in_place(matrix: Stored, change: Callable[[Floats], None]) -> None:
    """Run `change`, which alters an array in place, over all of `matrix`."""
    for span in column_spans(matrix.shape):
        block = matrix[:, span]
        change(block)
        matrix[:, span] = block


class Shelf:
    """Keeps the values of many samples until their matrix can be made. Past a modest size, they go to disk."""

    def __init__(self) -> None:
        self._file: ValueFile | None = None
        self._n_kept = self._n_written = 0

    def keep(self, source: str, values: Floats) -> Callable[[], Floats]:
        """Take a vector of `values` from `source`, and return a function that gives it back."""
        self._n_kept += len(values)
        with interim():
            self._file = file = self._file or file_for(source, (1, self._n_kept))
        if file is None:
            return lambda: values
        position, length = self._n_written, len(values)
        file.write(values, position)
        self._n_written += length

        def fetch() -> Floats:
            fetched = np.empty(length, np.float32)
            file.read_into(fetched, position)
            return fetched

        return fetch
