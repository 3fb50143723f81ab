"""Where the table lies in a file: its separator, its header, and what stands above it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from fewmark.data.io.text.cells import is_fraction, is_number, is_text, plain
from fewmark.data.io.text.columns import PATIENT, is_id_name
from fewmark.data.io.text.files import File
from fewmark.data.io.text.tables import Row, Table, filled_width, split_rows
from fewmark.errors import FewmarkError

_OPENING = re.compile(
    r"!(series_matrix|dataset|platform)_table_begin|\[(\w*Data|Assay|Results|Sample \w+ Profile)\]", re.I
)
_COMMENTS = ("#", "!", "^", "* ")
_PADDING = ' \t,;"\xa0'
_PEEK_LINES, _PEEK_CHARACTERS, _DELIMITER_LINES = 500, 200_000, 40


def find_table(file: File) -> Table:
    """The table of a file, under whatever comments, titles and blocks come first."""
    lines, first, opening = _read_start(file)
    body = [line for line in lines[first:] if line.strip(_PADDING)]
    if not body:
        raise FewmarkError(f"{file.name} holds no table: it is empty, or cut off before its header.")
    delimiter = "\t" if file.container == "workbook" else choose_delimiter(body[:_DELIMITER_LINES])
    rows = list(split_rows((f"{line}\n" for line in lines[first:]), delimiter, first + 1, file.name))
    commented = None if opening else _commented_header(lines[:first], rows[0], delimiter)
    rows = [commented, *rows] if commented else rows[0 if opening[:1] == "!" else _count_titles(rows) :]
    (line, header), peek = rows[0], rows[1:]
    if _is_short(header, peek):
        header = ["", *header]
    start = peek[0].line if peek else line + 1
    return Table(
        file, lines[: line - 1], opening, delimiter, header[: filled_width(header)], line, start, peek, bool(commented)
    )


def _read_start(file: File) -> tuple[list[str], int, str]:
    """The first lines, how many of them are surely above the table, and the marker that opens it."""
    lines: list[str] = []
    first, opening, characters, in_sections = 0, "", 0, False
    for line in file.lines():
        bare = line.strip(_PADDING)
        if opening and bare.startswith(opening[0]) and (opening[0] == "!" or bare.endswith("]")):
            break
        lines.append(line)
        in_sections = not opening and (in_sections or bare.casefold() in ("[header]", "[heading]"))
        gct_sizes = len(lines) == 2 and lines[0].lstrip(_PADDING).startswith("#1.")
        if not opening and _OPENING.fullmatch(bare):
            first, opening, characters = len(lines), bare.casefold(), 0
        elif first == len(lines) - 1 and (not bare or gct_sizes or (_is_comment(line) and not opening)):
            first += 1
        else:
            characters += len(line)
        enough = len(lines) - first >= _PEEK_LINES or (characters > _PEEK_CHARACTERS and len(lines) - first > 5)
        if enough and not in_sections:
            break
    return lines, first, opening


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(_COMMENTS)


def choose_delimiter(lines: Sequence[str]) -> str:
    """Tabs if most lines have them; else the separator that gives the most lines the same number of cells."""

    def agreement(delimiter: str) -> float:
        widths = [line.count(delimiter) for line in unquoted]
        usual = Counter(widths).most_common(1)[0][0]
        alike = sum(width > 0 and abs(width - usual) <= 1 for width in widths)
        return (alike + sum(map(bool, widths))) / (2 * len(widths))

    unquoted = [re.sub(r'"[^"]*"', "q", line) for line in lines]
    if 2 * sum("\t" in line for line in unquoted) >= len(lines):
        return "\t"
    best = max(";,|", key=agreement)
    unquoted = [line.strip() for line in unquoted]
    if agreement(best) > 0.5 or any(best in line for line in unquoted[:1]):
        return best
    return " " if agreement(" ") >= 0.5 else "\t"


def _commented_header(above: list[str], first_row: Row, delimiter: str) -> Row | None:
    """The header, where it is written as a comment: the only comment as wide as the table, and the last."""
    comments = [Row(number, next(csv.reader([line], delimiter=delimiter))) for number, line in _hashed(above)]
    fitting = [row for row in comments if 1 < filled_width(row.cells) == filled_width(first_row.cells)]
    if len(fitting) != 1 or fitting[0] != comments[-1]:
        return None
    line, cells = fitting[0]
    cells = [cells[0].strip().lstrip("#").strip(), *(cell.strip() for cell in cells[1:])]
    names_ids = cells[0].lower().endswith("_id") or plain(cells[0]) in (
        "",
        "id",
        "sample",
        "sampleid",
        "samplename",
        "gene",
        "gene1",
        "genea",
        "node1",
    )
    return Row(line, cells) if names_ids or any(map(is_number, first_row.cells)) else None


def _hashed(lines: list[str]) -> list[tuple[int, str]]:
    return [(n, line.replace("\r", "")) for n, line in enumerate(lines, 1) if line.lstrip(' "').startswith("#")]


def _count_titles(rows: list[Row]) -> int:
    """How many rows at the top are too narrow to be the header."""
    width = max(filled_width(row.cells) for row in rows[:_DELIMITER_LINES])
    for position, row in enumerate(rows[:-1]):
        extent, below = filled_width(row.cells), rows[position + 1].cells
        heads_values = extent == width - 1 and all(map(is_number, below[1:width])) and filled_width(below) == width
        if heads_values and width == 2 and _looks_like_title(row, rows[position + 1]):
            continue
        narrow = 2 * extent <= width and not any(map(is_fraction, below))
        ragged_below = width > extent > 1 and sum(filled_width(other.cells) > extent for other in rows) * 2 < len(rows)
        if heads_values or ragged_below or not narrow:
            return position
    return 0


def _looks_like_title(row: Row, below: Row) -> bool:
    """Whether one cell is a title, not a sample's id: a spreadsheet pads it, and a person leaves a line under it."""
    return len(row.cells) > 1 or (" " in row.cells[0] and below.line > row.line + 1)


def _is_short(header: list[str], rows: list[Row]) -> bool:
    """Whether the header lacks the corner cell, as R's write.table leaves it."""
    longer = [row.cells for row in rows if len(row.cells) == len(header) + 1]
    if 2 * len(longer) <= len(rows) or all(filled_width(cells) != filled_width(header) + 1 for cells in longer):
        return False
    if not (is_id_name(header[0]) or PATIENT.fullmatch(plain(header[0])) or plain(header[0]) == "idref"):
        return True
    # The header starts with the name of an id column. Unless ids follow R's row names, some other cell is lacking.
    under = [cells[1] for cells in longer]
    return all(cells[0].isdigit() for cells in longer) or (is_text(under) and len(set(under)) == len(under))
