"""A matrix in a file, from which a few columns are read at a time."""

import os
import weakref
from itertools import pairwise
from threading import Lock
from typing import IO, Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.storage.scratch import out_of_room, scratch_file

VALUE_BYTES = 4
_PIECE_VALUES = 1 << 21
_MOST_BYTES_A_READ = 1 << 30  # macOS refuses 2 GB

Positions = slice | int | np.integer | Indices | list[int]


class ValueFile:
    """A file of float32 values that threads share. It is closed when nothing uses it any more.

    It is read, not mapped, because mapped pages would count as this process's memory.

    Parameters
    ----------
    file : binary file
        An open file. If it is not writable, a matrix in it moves to a file of its own when it is changed.
    start : int
        The byte at which the values begin.
    """

    def __init__(self, file: IO[bytes], start: int = 0) -> None:
        self._file: Any = file
        self._start, self._lock, self.is_writable = start, Lock(), file.writable()
        weakref.finalize(self, file.close)

    def read_into(self, values: Floats, position: int) -> None:
        """Fill the contiguous array `values`, from the value at `position` on."""
        empty, offset = values.reshape(-1).view(np.uint8).data, self._start + VALUE_BYTES * position
        while empty:
            if not (n_read := self._read_at(empty, offset)):
                raise OSError("The file that holds the matrix was cut short while it was in use.")
            empty, offset = empty[n_read:], offset + n_read

    def _read_at(self, buffer: memoryview, offset: int) -> int:
        if hasattr(os, "preadv"):  # it lets threads read side by side, but Windows lacks it
            return os.preadv(self._file.fileno(), [buffer[:_MOST_BYTES_A_READ]], offset)
        with self._lock:
            self._file.seek(offset)
            return int(self._file.readinto(buffer))

    def write(self, values: Floats, position: int) -> None:
        """Write `values` row after row, from the value at `position` on."""
        contiguous = np.ascontiguousarray(values, np.float32)
        try:
            with self._lock:
                self._file.seek(self._start + VALUE_BYTES * position)
                self._file.write(contiguous)
                self._file.flush()
        except OSError as error:
            raise out_of_room("The matrix", error) from error


class DiskMatrix:
    """A float32 matrix that lies in a file column after column.

    It stands in for an array in Fortran order. ``matrix[rows, columns]`` reads a copy, and may be assigned to. Unlike
    in NumPy, two lists of positions stand for all those rows of all those columns.

    Parameters
    ----------
    file : ValueFile
        The values.
    shape : tuple of int
        The numbers of rows and columns.
    """

    def __init__(self, file: ValueFile, shape: tuple[int, ...]) -> None:
        self.file, self.shape = file, shape

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        """The size of the values."""
        return VALUE_BYTES * self.shape[0] * self.shape[1]

    def __getitem__(self, where: tuple[Positions, Positions]) -> Floats:
        rows, columns = where
        wanted = self._positions(columns)
        if isinstance(rows, slice) and rows == slice(None):
            values = self._read(wanted)
        else:
            spans = column_spans((len(self), len(wanted))) or [slice(0)]
            values = np.concatenate([self._read(wanted[span])[rows].copy() for span in spans], axis=-1)
        return values[..., 0] if isinstance(columns, int | np.integer) else values

    def __setitem__(self, where: tuple[Positions, Positions], values: Floats) -> None:
        if not self.file.is_writable:
            self.file = self._own_file()
        rows, wanted = where[0], self._positions(where[1])
        values = np.reshape(values, (-1, len(wanted)))
        for span in column_spans((len(self), len(wanted))):
            block = self._read(wanted[span])
            block[rows] = values[:, span]
            for run in _runs(wanted[span]):
                self.file.write(block.T[run], int(wanted[span][run.start]) * len(self))

    def _own_file(self) -> ValueFile:
        file = ValueFile(scratch_file("A changed copy of the matrix", self.nbytes))
        for span in column_spans(self.shape):
            file.write(self[:, span].T, span.start * len(self))
        return file

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.asarray(self[:, :], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:, :],)  # the file has no name by which another process could open it

    def _positions(self, columns: Positions) -> Indices:
        if isinstance(columns, slice):
            return np.arange(*columns.indices(self.shape[1]))
        positions = np.atleast_1d(np.asarray(columns, np.intp))
        return np.where(positions < 0, positions + self.shape[1], positions)

    def _read(self, columns: Indices) -> Floats:
        runs = _runs(columns)
        if len(runs) > 1 and np.ptp(columns) < 2 * len(columns):  # one long read is quicker than many short ones
            first = columns.min()
            return self._read(np.arange(first, columns.max() + 1)).T[columns - first].T
        by_column = np.empty((len(columns), len(self)), np.float32)
        for run in runs:
            self.file.read_into(by_column[run], int(columns[run.start]) * len(self))
        return by_column.T


#: A matrix in memory or on disk.
Stored = Floats | DiskMatrix


def make_read_only(matrix: Stored) -> None:
    """Guard an array that cohorts will share. What is read from a file is a copy anyway."""
    if not isinstance(matrix, DiskMatrix):
        matrix.flags.writeable = False


def column_spans(shape: tuple[int, ...], least: int = 1) -> list[slice]:
    """Return the columns of a matrix of this `shape` in runs that are small enough to copy, but `least` wide."""
    width = max(least, _PIECE_VALUES // max(1, shape[0]))
    return [slice(start, min(start + width, shape[1])) for start in range(0, shape[1], width)]


def _runs(columns: Indices) -> list[slice]:
    """The stretches of `columns` that lie side by side in the file."""
    ends = [0, *(np.flatnonzero(np.diff(columns) != 1) + 1).tolist(), len(columns)]
    return [slice(start, stop) for start, stop in pairwise(ends) if stop > start]
