"""A matrix as its file holds it, before it is known which way round it lies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.data.io.matrices import cache
from fewmark.data.io.matrices.layouts import Layout
from fewmark.data.io.matrices.memory import check_fits
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.numbers import Parsed, ValueReader, decimal_mark
from fewmark.data.io.text.tables import distinct_names
from fewmark.data.origin import Origin
from fewmark.errors import FewmarkError, counted


class Grid(ABC):
    """The attributes come from the start of the file; the methods may read all of it.

    Attributes
    ----------
    corner : the name of the column of row ids.
    first_row_ids : the ids of some rows, or of all.
    column_sheet : what the file says about the samples in its columns.
    text_names : the columns that hold neither ids nor values.
    strays : those of `text_names` that lie among the values, each with a sample of its text.
    has_row_ids : False if rows are only numbered.
    samples_in_rows : None if the format allows both; `usually_in_rows` is then the last resort.
    """

    source: str
    format: str
    corner: str = ""
    column_ids: pd.Index
    first_row_ids: pd.Index
    column_sheet: pd.DataFrame | None = None
    text_names: Sequence[str] = ()
    strays: dict[str, str]
    has_row_ids: bool = True
    samples_in_rows: bool | None = None
    usually_in_rows: bool = False
    notes: list[str]
    origin: Origin = Origin()

    def row_ids(self) -> pd.Index:
        return self.first_row_ids

    @abstractmethod
    def row_sheet(self) -> pd.DataFrame:
        """The columns of `text_names`."""

    @abstractmethod
    def values(self, samples_in_rows: bool) -> Floats:
        """Samples × features, in Fortran order. The array is the caller's to change."""


def row_numbers(count: int) -> pd.Index:
    return pd.Index([str(number + 1) for number in range(count)], dtype=object)


def fortran_copy(values: Floats) -> Floats:
    """Copied in strips that stay in the processor's cache, which is several times faster than all at once."""
    copy = np.empty(values.shape, np.float32, order="F")
    with np.errstate(over="ignore"):  # what overflows is refused as infinite
        for start in range(0, values.shape[1], 256):
            copy[:, start : start + 256] = values[:, start : start + 256]
    return copy


class TextGrid(Grid):
    """A matrix in a text file or workbook."""

    def __init__(self, layout: Layout, hints: Hints) -> None:
        table, self.layout, self._hints = layout.table, layout, hints
        self.source, self.format, self.notes = table.file.name, layout.format, [*table.file.notes, *layout.notes]
        self.column_ids, self.column_sheet = pd.Index(layout.names, dtype=object), layout.sheet
        self.has_row_ids, self.corner = layout.ids is not None, table.header[layout.ids or 0]
        self.first_row_ids = pd.Index([] if layout.ids is None else list(table.peeked(layout.ids)), dtype=object)
        self.text_names = distinct_names(table.header[column] for column in layout.texts)
        self.samples_in_rows = None if layout.either_way else False
        self.strays = {
            table.header[column]: f"'{next(filter(None, table.peeked(column)), '')}' near line {table.peek[0].line:,}"
            for column in layout.texts
            if column > layout.values[0] and table.header[column] and not hints.is_no_value(table.header[column])
        }
        self._expected_rows = int(table.file.text_bytes / table.line_bytes) + 1
        check_fits(self.source, self._expected_rows, len(layout.values))

    def row_ids(self) -> pd.Index:
        if not self.has_row_ids:
            return row_numbers(len(self._parsed.values))
        return pd.Index(self._parsed.texts[0].to_numpy(zero_copy_only=False), dtype=object)

    def row_sheet(self) -> pd.DataFrame:
        texts = [text.to_numpy(zero_copy_only=False) for text in self._parsed.texts[self.has_row_ids :]]
        return pd.DataFrame(dict(zip(self.text_names, texts, strict=True)), range(len(self._parsed.values)))

    def values(self, samples_in_rows: bool) -> Floats:
        if samples_in_rows:
            check_fits(self.source, self._expected_rows, len(self.column_ids), copies=2)
        return fortran_copy(self._parsed.values) if samples_in_rows else self._parsed.values.T

    @cached_property
    def _parsed(self) -> Parsed:
        layout, table, limit = self.layout, self.layout.table, self._hints.max_detection_p
        texts = layout.texts if layout.ids is None else [layout.ids, *layout.texts]
        if limit is not None and not layout.has_p_values:
            raise FewmarkError(
                f"{self.source} does not have a column of detection p-values for each sample, so no value can be "
                "masked. Leave out --max-detection-p."
            )
        p_values = [] if limit is None else layout.own_p_values
        reader = ValueReader(table, layout.values, texts, decimal_mark(table, layout.values), p_values, limit or 0)
        if self._hints.cache and table.file.text_bytes >= cache.SMALLEST_BYTES:
            request = (table.start, layout.values, texts, reader.decimal, limit)
            parsed, notes = cache.cached(table.file.path, request, lambda: reader.read(self._expected_rows))
            self.notes += notes
        else:
            parsed = reader.read(self._expected_rows)
        if not len(parsed.values):
            raise FewmarkError(f"{self.source} has a header and only comments under it. Download or save it again.")
        if layout.declared_rows not in (None, len(parsed.values)):
            raise FewmarkError(
                f"Line 2 of {self.source} declares {layout.declared_rows:,} rows, but "
                f"{counted(len(parsed.values), 'row')} follow. Correct that line, or download it again."
            )
        if table.file.ends_mid_line:
            self.notes.append(f"The last line of {self.source} has no line ending. Check that it is not cut off.")
        if limit is not None:
            self.notes.append(f"Values with a detection p-value above {limit:g} were made missing.")
        return parsed
