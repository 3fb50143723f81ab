"""A table and its rows. Every tabular format is read through this."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fewmark.data.io.text.cells import MISSING_VALUES, plain
from fewmark.data.io.text.files import File
from fewmark.errors import FewmarkError, counted

BLOCK_BYTES = 16 << 20
csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))  # GEO lists all of a series' samples in one cell
_SPACED_QUOTE = re.compile(rb'" +[\t,;|\n]|" +$')  # backwards, so that the search can skip to each quote


class Row(NamedTuple):
    line: int
    cells: list[str]


class Block(NamedTuple):
    """Whole lines of a table's body."""

    line: int
    n_lines: int
    data: bytes


@dataclass(frozen=True)
class Table:
    """A delimited table inside a file.

    Attributes
    ----------
    preamble : the lines above the header.
    opening : the marker that opens the table, such as "[data]", in lower case; empty if there is none.
    header : one name for each column, without blank ones at the end; R's missing corner cell is put back.
    peek : the first rows under the header, which is on `header_line`. The body starts at line `start`.
    commented : whether the header is written as a comment, and so is surely not a row.
    """

    file: File
    preamble: list[str]
    opening: str
    delimiter: str
    header: list[str]
    header_line: int
    start: int
    peek: list[Row]
    commented: bool = False

    @property
    def line_bytes(self) -> float:
        """The usual length of a row, judged from the first; rather too long than too short."""
        sampled = self.peek[:: max(1, len(self.peek) // 20)]
        first = sum(sum(map(len, row.cells)) + len(row.cells) for row in sampled) / max(1, len(sampled))
        later = self.file.first_lines[self.start :]
        return max(1.0, first, sum(map(len, later)) / max(1, len(later)))

    def column(self, *names: str) -> int | None:
        """The column with the first of these names that occurs, ignoring case and punctuation."""
        present = [plain(name) for name in self.header]
        return next((present.index(plain(name)) for name in names if plain(name) in present), None)

    def peeked(self, column: int) -> Iterator[str]:
        return (row.cells[column] for row in self.peek if column < len(row.cells))

    def without_rows(self, count: int) -> "Table":
        """The table with its first rows taken off."""
        start = self.peek[count].line if count < len(self.peek) else self.peek[-1].line + 1 if count else self.start
        return replace(self, peek=self.peek[count:], start=start)

    def without_header(self) -> "Table":
        """The table with its header taken as the first row."""
        return replace(self, peek=[Row(self.header_line, self.header), *self.peek], start=self.header_line)

    def blocks(self) -> Iterator[Block]:
        """The body, up to the marker that closes it."""
        closing, line = self.opening[:1].encode(), 1
        for data in self.file.blocks(BLOCK_BYTES):
            first, line = line, line + _count_lines(data)
            if line <= self.start:
                continue
            if first < self.start:
                data, first = data.split(b"\n", self.start - first)[-1], self.start
            end = (
                closing
                and closing in data
                and re.search(rb'(?m)^[ "]*(!\w+_table_end|\[Controls\]|\[[\w ]+\]\W*$)', data)
            )
            if end:
                yield Block(first, _count_lines(data[: end.start()]), data[: end.start()])
                return
            yield Block(first, line - first, data)
        if closing == b"!":
            raise FewmarkError(
                f"{self.file.name} is cut off: it stops at line {line - 1:,}, without the line "
                f"{self.opening.replace('begin', 'end')}. Download it again."
            )

    def parse(self, block: Block, types: dict[int, pa.DataType], decimal: str = ".") -> pa.Table | None:
        """Some columns of a block by pyarrow's reader, or None if the block is not perfectly regular."""
        width = max(len(self.header), len(self.peek[0].cells) if self.peek else 0)
        types = types | dict.fromkeys(range(len(self.header), width), pa.null())
        named = {str(column): kind for column, kind in types.items()}
        names = [str(column) for column in range(width)]
        try:
            parsed = pyarrow.csv.read_csv(
                pa.BufferReader(block.data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block.data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=named, include_columns=list(named), null_values=MISSING_VALUES, decimal_point=decimal
                ),
            )
        except pa.ArrowInvalid:
            return None
        return parsed if parsed.num_rows == block.n_lines else None

    def rows(self, block: Block, pad: bool = False) -> list[Row]:
        """The rows of a block, each as wide as the header. Slower than `parse`, but tolerant and exact about faults."""
        rows = split_rows(
            io.StringIO(self.file.decode(block.data), newline="\n"), self.delimiter, block.line, self.file.name
        )
        return [self.fitted(row, pad) for row in rows if not row.cells[0].startswith("#") or any(row.cells[1:])]

    def fitted(self, row: Row, pad: bool = False) -> Row:
        """The row at the header's width, or a refusal if it is ragged."""
        (line, cells), width = row, len(self.header)
        if any(cells[width:]) or (len(cells) < width and not pad):
            found = filled_width(cells) if len(cells) > width else len(cells)
            cause = "The file may be cut off" if found < width else "A cell may hold the separator without quotes"
            raise FewmarkError(
                f"Line {line:,} of {self.file.name} ('{cells[0][:40]}') has {counted(found, 'cell')}, but the header "
                f"on line {self.header_line:,} has {width:,}. {cause}. Mend that line, or download the file again."
            )
        return Row(line, cells[:width] + [""] * (width - len(cells)))

    def texts(self, columns: Sequence[int], pad: bool = False) -> list[pa.ChunkedArray]:
        """Some distinct columns as trimmed text. `pad` accepts rows whose last cells were left off."""
        chunks: list[list[pa.Array]] = [[] for _ in columns]
        for block in self.blocks():
            parsed = self.parse(block, dict.fromkeys(columns, pa.string()))
            if parsed is None or needs_care(block):
                rows = self.rows(block, pad)
                found = [pa.array([row.cells[column] for row in rows], pa.string()) for column in columns]
            else:
                found = [trimmed(parsed[str(column)]) for column in columns]
            for chunk, cells in zip(chunks, found, strict=True):
                chunk.append(cells)
        return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]

    def frame(self, columns: dict[str, int] | None = None, pad: bool = False) -> pd.DataFrame:
        """All columns, or some under new names, as text with "" for a blank. Blank rows are left out."""
        columns = columns or {name: column for column, name in enumerate(distinct_names(self.header))}
        distinct = list(dict.fromkeys(columns.values()))
        texts = dict(zip(distinct, self.texts(distinct, pad), strict=True))
        frame = pd.DataFrame({name: texts[column].to_numpy() for name, column in columns.items()}, dtype=object)
        return frame[(frame != "").any(axis=1)].reset_index(drop=True)


def needs_care(block: Block) -> bool:
    """Whether pyarrow would misread it: a quote after a space is no quote to pyarrow."""
    return b'"' in block.data and b' "' in block.data and _SPACED_QUOTE.search(block.data[::-1]) is not None


def trimmed(cells: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(cells).combine_chunks()


def distinct_names(names: Iterable[str]) -> list[str]:
    """Column names with repeats numbered, and blanks named after their position."""
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = candidate = name or f"column {position}"
        repeat = 1
        while candidate in distinct:
            repeat += 1
            candidate = f"{name} ({repeat})"
        distinct[candidate] = None
    return list(distinct)


def split_rows(lines: Iterable[str], delimiter: str, first_line: int, source: str) -> Iterator[Row]:
    """The rows that are not blank, with trimmed cells."""
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first_line
    try:
        for cells in reader:
            spans_lines = first_line + reader.line_num > line + 1
            if spans_lines and any(_swallows_rows(cell, delimiter, len(cells)) for cell in cells):
                raise csv.Error("a quote is opened and not closed")
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise FewmarkError(f"Line {line:,} of {source} cannot be read: {error}. Check its quotes.") from None


def _swallows_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether the later lines of a quoted cell look like rows of the table."""
    later = cell.strip().split("\n")[1:]
    return bool(later) and all(line.count(delimiter) >= max(1, width - 1) for line in later[:3])


def filled_width(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def _count_lines(data: bytes) -> int:
    pieces = np.array_split(np.frombuffer(data, np.uint8), 1 + (len(data) >> 18))  # their masks stay in the cache
    ends = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
    return ends + (data[-1:] not in (b"", b"\n"))
