"""The values of a text table, streamed into one float32 matrix."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewmark.arrays import Floats
from fewmark.data.io.text.cells import MISSING_VALUES, is_fraction, is_undetected
from fewmark.data.io.text.tables import Block, Table, needs_care, trimmed
from fewmark.data.scales import LAST_CYCLE
from fewmark.data.storage.disk import Stored
from fewmark.data.storage.writer import (
    ColumnAppender,
)
from fewmark.errors import FewmarkError

# pyarrow's reader pays for each column of each block, so beyond this it is faster to split lines into one long column.
_WIDE = 5_000
_PARSERS = 2  # one decompressing thread feeds no more
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")


class BadCell(Exception):
    """The cell at `position` is not a finite number."""

    def __init__(self, position: int) -> None:
        self.position = position


class Parsed(NamedTuple):
    """Rows × value columns, and the text columns of the same rows."""

    values: Floats
    texts: list[pa.Array]


class ParsedTable(NamedTuple):
    """A whole table. `by_line` has a row for each of its value columns, and a column for each of its lines."""

    by_line: Stored
    texts: list[pa.Array]

    @property
    def n_lines(self) -> int:
        """The number of lines that hold values."""
        return self.by_line.shape[1]


def to_floats(cells: pa.Array, decimal: str) -> Floats:
    """Trimmed text as float32, with NaN where it is missing."""
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_VALUES, cells.type)), pa.scalar(None, cells.type), cells)
    if decimal == ",":  # beside decimal commas, the point in 1.234 may group thousands, and must not pass
        cells = pc.replace_substring(pc.replace_substring_regex(cells, r"^-?[1-9]\d{0,2}\.\d{3}$", "?"), ",", ".")
    try:
        values = cells.cast(pa.float32()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        cells = pc.replace_substring(cells, "−", "-")
        number = pc.match_substring_regex(cells, r"(?i)^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$|^nan$")
        if (position := pc.index(number, False).as_py()) >= 0:
            raise BadCell(position) from None
        values = cells.cast(pa.float32()).to_numpy(zero_copy_only=False)
    if np.isinf(values).any():
        raise BadCell(int(np.isinf(values).argmax()))
    return values


def look_like_cts(cells: Iterable[str]) -> bool:
    """Whether some cells say "Undetermined" or the like, and the numbers among the others could be cycles."""
    cells = list(cells)
    if not any(map(is_undetected, cells)):
        return False
    numbers = [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"\d+([.,]\d+)?", cell)]
    return not numbers or 10 <= float(np.median(numbers)) <= 45


def with_undetected(cells: Iterable[str]) -> list[str]:
    """Ct values with the last cycle in place of each word for an undetected target."""
    return [f"{LAST_CYCLE:g}" if is_undetected(cell) else cell for cell in cells]


def decimal_mark(table: Table, columns: list[int]) -> str:
    """The decimal mark of the first values. Where it could as well group thousands, nothing is guessed."""
    rows = table.peek[: max(5, 5_000 // len(columns))]
    cells = [(at, row.cells[at], row.line) for row in rows for at in columns[:1_000] if at < len(row.cells)]
    commas, points = (
        [found for found in cells if mark in found[1][1:] and not is_undetected(found[1])] for mark in ",."
    )
    usual = "," if table.delimiter == ";" else "."
    if not commas and not points:
        return usual
    mark, marked = (",", commas) if sum(is_fraction(cell) for _, cell, _ in commas) > len(points) else (".", points)
    if marked and all(_GROUPED.fullmatch(cell) for _, cell, _ in marked):
        # Three fixed decimals would make 81 "81.000"; decimals without their last zeros would not always be three.
        whole = {at for at, cell, _ in cells if cell.isdigit() and cell != "0"} & {at for at, _, _ in marked}
        if (mark == "," != usual) or (whole and (mark != usual or len(marked) >= 30)):
            raise FewmarkError(
                f"'{marked[0][1]}' on line {marked[0][2]:,} of {table.file.name} is ambiguous: its '{mark}' may be a "
                "decimal mark or group thousands. Save the file with decimal points and no thousands separators."
            )
    return mark


@dataclass(frozen=True)
class ValueReader:
    """Reads the `values` columns of a table as numbers, and the `texts` columns, ids first, as text."""

    table: Table
    values: list[int]
    texts: list[int]
    decimal: str
    p_values: list[int] = field(default_factory=list)
    max_p: float = 1.0
    are_cts: bool = False

    def read(self, expected_rows: int) -> ParsedTable:
        values = ColumnAppender(self.table.file.name, (len(self.values), expected_rows))
        texts = [[pa.array([], pa.string())] for _ in self.texts]
        for part in self._parts():
            values.append(part.values.T)
            for chunks, chunk in zip(texts, part.texts, strict=True):
                chunks.append(chunk)
        return ParsedTable(values.finish(), [pa.concat_arrays(chunks) for chunks in texts])

    def _parts(self) -> Iterator[Parsed]:
        """Each block in order. Later ones are parsed while this thread decompresses."""
        with ThreadPoolExecutor(_PARSERS) as pool:
            waiting: deque[Future[Parsed]] = deque()
            for block in self.table.blocks():
                waiting.append(pool.submit(self._masked if self.p_values else self._parse, block))
                if len(waiting) > _PARSERS:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _masked(self, block: Block) -> Parsed:
        """With NaN where the detection p-value, which may be written "<1E-16", is too large."""
        values, texts = self._parse(block)
        p = replace(self, values=self.p_values)._parse(block._replace(data=block.data.replace(b"<", b""))).values
        return Parsed(np.where(p > np.float32(self.max_p), np.float32(np.nan), values), texts)

    def _parse(self, block: Block) -> Parsed:
        quick = self._by_cell if len(self.table.header) > _WIDE else self._by_column
        parsed = None if needs_care(block) else quick(block)
        return self._by_row(block) if parsed is None or _has_blank_row(parsed) else parsed

    def _by_column(self, block: Block) -> Parsed | None:
        types = dict.fromkeys(self.values, pa.float32()) | dict.fromkeys(self.texts, pa.string())
        parsed = self.table.parse(block, types, self.decimal)
        if parsed is None or not parsed.num_rows:
            return None
        batch = parsed.select(range(len(self.values))).combine_chunks().to_batches()[0]
        values = batch.to_tensor(null_to_nan=True).to_numpy()
        texts = [trimmed(parsed[str(column)]) for column in self.texts]
        return None if np.isinf(values).any() else Parsed(values, texts)

    def _by_cell(self, block: Block) -> Parsed | None:
        lines, width = self.table.file.decode(block.data).rstrip("\r\n").split("\n"), len(self.table.header)
        rows = pc.split_pattern(pa.array(lines, pa.string()), self.table.delimiter)
        if np.any(pc.list_value_length(rows).to_numpy() != width):
            return None
        cells, starts = pc.ascii_trim(rows.flatten(), ' \r"'), np.arange(len(lines))[:, None] * width
        try:
            values = to_floats(cells.take((starts + self.values).ravel()), self.decimal)
        except BadCell:
            return None
        texts = [pc.utf8_trim_whitespace(cells.take(starts.ravel() + column)) for column in self.texts]
        quoted = any(pc.any(pc.match_substring(text, '"')).as_py() for text in texts)
        return None if quoted else Parsed(values.reshape(len(lines), -1), texts)

    def _by_row(self, block: Block) -> Parsed:
        rows = self.table.rows(block)
        texts = [row.cells[column] for row in rows for column in self.values]
        cells = pa.array(with_undetected(texts) if self.are_cts else texts, pa.string())
        try:
            values = to_floats(cells, self.decimal).reshape(len(rows), len(self.values))
        except BadCell as bad:
            (line, row), column = rows[bad.position // len(self.values)], self.values[bad.position % len(self.values)]
            raise not_a_number(self.table, line, row, column) from None
        return Parsed(values, [pa.array([row.cells[column] for row in rows], pa.string()) for column in self.texts])


def _has_blank_row(parsed: Parsed) -> bool:
    """Whether a row has neither an id nor a value, as spreadsheets leave them under a table."""
    unnamed = pc.equal(parsed.texts[0], "").to_numpy(zero_copy_only=False) if parsed.texts else slice(None)
    return bool(np.isnan(parsed.values[unnamed]).all(axis=1).any())


def not_a_number(table: Table, line: int, row: list[str], column: int) -> FewmarkError:
    cell = row[column]
    if re.fullmatch(r"(?i)[-+]?(inf(inity)?|[\d.,]+e\+?\d+)", cell):
        fault = "is infinite or too large. If it is the log of 0, take logs after adding 1; else write NA for it"
    elif re.fullmatch(r"[-+]?[0-9][0-9.,' \xa0\u202f]*", cell):
        fault = "has a thousands separator, or another decimal mark than the first values. Save all numbers alike"
    elif is_undetected(cell):
        fault = "is not a number. If these are Ct values, say --scale ct; else write NA for a missing value"
    else:
        fault = "is not a number. Correct it, or write NA for a missing value"
    return FewmarkError(
        f"Line {line:,} of {table.file.name} ('{row[0][:40]}'), column '{table.header[column]}': '{cell[:40]}' {fault}."
    )
