"""A matrix as its file holds it, before it is known which way round it lies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.data.io.matrices import cache
from fewmark.data.io.matrices.layout import Layout
from fewmark.data.io.matrices.quantities import Choice, form_of
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.numbers import ParsedTable, ValueReader, decimal_mark, look_like_cts
from fewmark.data.io.text.tables import distinct_names
from fewmark.data.origin import Origin
from fewmark.data.scales import Form
from fewmark.data.storage.disk import Stored
from fewmark.data.storage.writer import (
    check_room,
    interim,
    loaded_if_it_fits,
    part_of,
    transposed,
)
from fewmark.errors import FewmarkError, counted

_PEEKED_COLUMNS = 2_000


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
    form, quantity : what the file says that its values are, and its own word for them, where it says so.
    name_as_sample : the id to give the sample if the whole file is about one.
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
    form: Form | None = None
    quantity: str | None = None
    name_as_sample: str = "sample"

    def row_ids(self) -> pd.Index:
        return self.first_row_ids

    @abstractmethod
    def row_sheet(self) -> pd.DataFrame:
        """The columns of `text_names`."""

    def other_feature_ids(self, samples_in_rows: bool) -> pd.DataFrame:
        """Further columns of text with a row for each feature, such as symbols beside Ensembl ids."""
        return pd.DataFrame() if samples_in_rows else self.row_sheet()

    @abstractmethod
    def values(self, samples_in_rows: bool) -> Stored:
        """Samples × features, in Fortran order. The matrix is the caller's to change."""


def row_numbers(count: int) -> pd.Index:
    return pd.Index([str(number + 1) for number in range(count)], dtype=object)


class ArrayGrid(Grid):
    """Samples × features that have been read already."""

    samples_in_rows = True

    def __init__(
        self,
        values: Stored,
        samples: pd.Index,
        features: pd.Index,
        *,
        source: str,
        format: str,
        notes: list[str],
        form: Form | None = None,
        sheet: pd.DataFrame | None = None,
    ) -> None:
        self._values, self.first_row_ids, self.column_ids = values, samples, features
        self.source, self.format, self.notes, self.form, self.strays = source, format, notes, form, {}
        self._sheet = pd.DataFrame() if sheet is None else sheet
        self.text_names = list(self._sheet.columns)

    def row_sheet(self) -> pd.DataFrame:
        return self._sheet

    def values(self, samples_in_rows: bool) -> Stored:
        return self._values if samples_in_rows else transposed(self.source, self._values)


class ChosenColumns(Grid):
    """A grid with samples in columns, less the columns that are not samples."""

    samples_in_rows = False

    def __init__(self, whole: Grid, choice: Choice) -> None:
        self._whole, self._positions = whole, choice.positions
        self.source, self.format, self.corner, self.strays = whole.source, whole.format, whole.corner, whole.strays
        self.first_row_ids, self.has_row_ids, self.text_names = whole.first_row_ids, whole.has_row_ids, whole.text_names
        self.column_ids = pd.Index(choice.samples, dtype=object)
        self.column_sheet = None if whole.column_sheet is None else whole.column_sheet.iloc[choice.positions]
        self.quantity, self.form = choice.quantity, whole.form or form_of(choice.quantity)
        self.notes = whole.notes  # the same list, since reading the values adds to it
        self.notes.append(choice.note)

    def row_ids(self) -> pd.Index:
        return self._whole.row_ids()

    def row_sheet(self) -> pd.DataFrame:
        return self._whole.row_sheet()

    def values(self, samples_in_rows: bool) -> Stored:
        with interim():
            whole = self._whole.values(samples_in_rows=False)
        return part_of(self.source, whole, np.asarray(self._positions), np.arange(whole.shape[1]))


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
        first_values = (
            row.cells[at] for row in table.peek for at in layout.values[:_PEEKED_COLUMNS] if at < len(row.cells)
        )
        self.quantity, self.form = layout.quantity, "ct" if hints.are_cts or look_like_cts(first_values) else None
        self._expected_rows = int(table.file.text_bytes / table.line_bytes) + 1
        check_room(self.source, (len(layout.values), self._expected_rows))

    def row_ids(self) -> pd.Index:
        if not self.has_row_ids:
            return row_numbers(self._parsed.n_lines)
        return pd.Index(self._parsed.texts[0].to_numpy(zero_copy_only=False), dtype=object)

    def row_sheet(self) -> pd.DataFrame:
        texts = [text.to_numpy(zero_copy_only=False) for text in self._parsed.texts[self.has_row_ids :]]
        return pd.DataFrame(dict(zip(self.text_names, texts, strict=True)), range(self._parsed.n_lines))

    def values(self, samples_in_rows: bool) -> Stored:
        with interim(samples_in_rows):
            by_line = self._parsed.by_line
        return transposed(self.source, by_line) if samples_in_rows else loaded_if_it_fits(by_line)

    @cached_property
    def _parsed(self) -> ParsedTable:
        layout, table, limit = self.layout, self.layout.table, self._hints.max_detection_p
        texts = layout.texts if layout.ids is None else [layout.ids, *layout.texts]
        if limit is not None and not layout.has_p_values:
            raise FewmarkError(
                f"{self.source} does not have a column of detection p-values for each sample, so no value can be "
                "masked. Leave out --max-detection-p."
            )
        p_values = [] if limit is None else layout.own_p_values
        reader = ValueReader(
            table, layout.values, texts, decimal_mark(table, layout.values), p_values, limit or 0, self.form == "ct"
        )

        def parse() -> ParsedTable:
            # A table that is wider than long probably has its samples in rows, and will be turned.
            with interim(len(layout.values) > self._expected_rows):
                return reader.read(self._expected_rows)

        if self._hints.cache and table.file.text_bytes >= cache.SMALLEST_BYTES:
            request = (table.start, layout.values, texts, reader.decimal, limit, self.form)
            parsed, notes = cache.cached(table.file.path, request, parse)
            self.notes += notes
        else:
            parsed = parse()
        if not parsed.n_lines:
            raise FewmarkError(f"{self.source} has a header and only comments under it. Download or save it again.")
        if layout.declared_rows not in (None, parsed.n_lines):
            raise FewmarkError(
                f"Line 2 of {self.source} declares {layout.declared_rows:,} rows, but "
                f"{counted(parsed.n_lines, 'row')} follow. Correct that line, or download it again."
            )
        if table.file.ends_mid_line:
            self.notes.append(f"The last line of {self.source} has no line ending. Check that it is not cut off.")
        if limit is not None:
            self.notes.append(f"Values with a detection p-value above {limit:g} were made missing.")
        return parsed
