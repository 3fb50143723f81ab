"""What the formats with typed columns share: data frames, Parquet and AnnData."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fewmark.arrays import Floats, Indices
from fewmark.data.io.matrices.grids import Grid, row_numbers
from fewmark.data.io.text.cells import cell_text, is_number, is_text, is_undetected
from fewmark.data.io.text.columns import Hints, find_id_column, is_id_name
from fewmark.data.io.text.files import File
from fewmark.data.io.text.numbers import BadCell, look_like_cts, to_floats, with_undetected
from fewmark.data.io.text.tables import distinct_names
from fewmark.data.storage.disk import Stored
from fewmark.data.storage.writer import (
    MatrixWriter,
    check_room,
)
from fewmark.errors import FewmarkError
from fewmark.runtime.threads import thread_map

_STRIP_VALUES = 2_000_000
_PEEK = 500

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
        """`ids` is the stored index, if there is one; `skip` is its column, which holds no values."""
        index_column = skip
        if ids is None and names:
            found = find_id_column(names, cache(lambda column: self.texts(column)[:_PEEK]), hints)
            named = found is not None and (not numeric[found] or not names[found] or is_id_name(names[found]))
            if found is not None and named:
                ids, skip = self.texts(found), found
            elif index_column >= 0:
                ids = self.texts(index_column)
        self.corner = names[skip] if skip >= 0 else ""
        kinds = {
            column: not hints.is_no_value(name)
            and (numeric[column] or name in hints.known_features or self._holds_numbers(column))
            for column, name in enumerate(names)
            if column not in (skip, index_column)
        }
        self._values = [column for column, is_value in kinds.items() if is_value]
        self._others = [column for column, is_value in kinds.items() if not is_value]
        if not self._values or not self._n_rows:
            raise FewmarkError(
                f"{self.source} has no {'column of numbers' if self._n_rows else 'rows'}, so it is not a matrix."
            )
        self._numeric = np.array(numeric, bool)[self._values]
        mixed = (cell for column in self._values if not numeric[column] for cell in self.texts(column))
        self.names, self.form = names, "ct" if hints.are_cts or look_like_cts(mixed) else None
        self.column_ids = pd.Index([names[column] for column in self._values], dtype=object)
        self.text_names = distinct_names(names[column] for column in self._others)
        self.has_row_ids, self.notes, self.strays = ids is not None, [], {}
        self.first_row_ids = row_numbers(self._n_rows) if ids is None else pd.Index(ids, dtype=object)
        check_room(self.source, (self._n_rows, len(self._values)))

    _n_rows: int

    @abstractmethod
    def texts(self, column: int) -> list[str]:
        """A whole column as text."""

    @abstractmethod
    def _strips(self, columns: list[int]) -> list[Strips]:
        """Pieces of these numeric columns, in series that threads may read side by side."""

    def _holds_numbers(self, column: int) -> bool:
        """Whether a column of objects is one of values, perhaps with a stray word that is refused later."""
        cells = self.texts(column)
        return not is_text(cells) and any(is_number(cell) or is_undetected(cell) for cell in cells)

    def row_sheet(self) -> pd.DataFrame:
        texts = {name: self.texts(column) for name, column in zip(self.text_names, self._others, strict=True)}
        return pd.DataFrame(texts, range(self._n_rows), dtype=object)

    def values(self, samples_in_rows: bool) -> Stored:
        shape = self._n_rows, len(self._values)
        writer = MatrixWriter(self.source, shape if samples_in_rows else shape[::-1])
        places, others = np.flatnonzero(self._numeric), np.flatnonzero(~self._numeric)
        from_text = self._numbers_in_text(others)
        # The columns of text go in with the strip of numeric ones that they lie among.
        edges = [0, *places[1:].tolist(), len(self._values)]

        def store(strips: Strips) -> None:
            for rows, among, strip in strips:
                at = slice(edges[among.start], edges[among.stop])
                with np.errstate(over="ignore"):
                    strip = strip.astype(np.float32, copy=False)
                refuse_infinity(strip, self.first_row_ids[rows], self.column_ids[places[among]], self.source)
                if (inside := (others >= at.start) & (others < at.stop)).any():
                    order = np.argsort(np.r_[places[among], others[inside]])
                    strip = np.hstack([strip, from_text[rows, inside]])[:, order]
                writer.put(*((rows, at, strip) if samples_in_rows else (at, rows, strip.T)))

        if len(places):
            series = self._strips([self._values[place] for place in places])
            thread_map(store, series, len(series))
        else:
            writer.put(slice(None), slice(None), from_text if samples_in_rows else from_text.T)
        return writer.matrix

    def _numbers_in_text(self, places: Indices) -> Floats:
        numbers = np.empty((self._n_rows, len(places)), np.float32, order="F")
        for column, place in enumerate(places):
            cells = self.texts(self._values[place])
            cells = with_undetected(cells) if self.form == "ct" else cells
            try:
                numbers[:, column] = to_floats(pa.array(cells, pa.string()), ".")
            except BadCell as bad:
                raise FewmarkError(
                    f"Row '{self.first_row_ids[bad.position]}', column '{self.column_ids[place]}' of {self.source}: "
                    f"'{cells[bad.position]}' is not a finite number. Correct it, or make it missing."
                ) from None
        return numbers


def refuse_infinity(values: Floats, rows: pd.Index, columns: pd.Index, source: str) -> None:
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise FewmarkError(
            f"Row '{rows[row]}', column '{columns[column]}' of {source} is infinite or too large. "
            "If it is the log of 0, take logs after adding 1; else make it missing."
        )


def column_slices(n_columns: int, n_rows: int) -> Iterator[slice]:
    """The columns in runs that are small enough to copy."""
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
