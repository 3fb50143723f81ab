"""Excel and OpenDocument workbooks: which worksheet to read, and its cells as text."""

import csv
import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from fewmark.data.io.text.cells import cell_text
from fewmark.errors import FewmarkError, counted, some, suggest

_EXPLAINS_OTHERS = re.compile(
    r"(?i)read[\W_]*me|notes?|legends?|(table of )?contents?|index|about|info(rmation)?|instructions?|key|cover|title"
    r"|descriptions?|(data )?dictionary|sample setup|amplification data|melt curve.*|multicomponent data"
)
_ERROR_CELL = re.compile(rb'<c ([^>]*\bt="e"[^>]*)>(?:<f\b[^>]*/>|<f\b.*?</f>)?<v>(.*?)</v>')


class Worksheet(NamedTuple):
    """One worksheet as tab-separated text, notes on it, and the names of the workbook's other tables."""

    text: bytes
    notes: list[str]
    others: list[str]


def read_worksheet(path: Path, wanted: str | None) -> Worksheet:
    """The worksheet of this name, or else the first visible one with a table that is not a read-me."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError:
        raise FewmarkError(
            f"{path.name} is a zip archive or a damaged workbook. Unpack it, or download or save it again."
        ) from None
    filled = [sheet for sheet in sheets if sheet.height] or sheets
    filled.sort(key=lambda sheet: (min(sheet.width, sheet.height) < 2, bool(_EXPLAINS_OTHERS.fullmatch(sheet.name))))
    chosen = filled[0] if wanted is None else _named(filled, wanted, path)
    text = io.StringIO()
    rows = ([cell_text(cell) for cell in row] for row in chosen.to_python(skip_empty_area=False))
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    others, notes = [sheet.name for sheet in filled if sheet is not chosen], []
    if others:
        notes.append(
            f"Read worksheet '{chosen.name}' of {path.name}, and not {some(others)}. "
            f"For another, write its name after the file's: '{path.name}#{others[0]}'."
        )
    if errors := _error_cells(path, chosen.name):
        notes.append(f"Took {counted(len(errors), 'error cell')} of {path.name} as missing: {some(errors)}.")
    return Worksheet(text.getvalue().encode(), notes, others)


def _named(sheets: list[Any], wanted: str, path: Path) -> Any:
    for sheet in sheets:
        if sheet.name.strip().casefold() == wanted.strip().casefold():
            return sheet
    raise FewmarkError(f"{path.name} has no worksheet '{wanted}'. {suggest(wanted, (sheet.name for sheet in sheets))}")


def _error_cells(path: Path, worksheet: str) -> list[str]:
    """Such as "#DIV/0! in B3". The workbook reader gives these as blanks, so they are looked up in an .xlsx itself."""
    with suppress(zipfile.BadZipFile, KeyError, StopIteration, ElementTree.ParseError), zipfile.ZipFile(path) as book:
        listed = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = next(sheet.attrib for sheet in listed if sheet.get("name") == worksheet)
        link = next(value for key, value in attributes.items() if key.endswith("}id"))
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        target = next(other.attrib["Target"] for other in links if other.get("Id") == link)
        cells = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
        found = _ERROR_CELL.findall(cells) if b't="e"' in cells else []
        places = [b"".join(re.findall(rb'\br="(\w+)"', attributes)) for attributes, _ in found]
        return [f"{error.decode()} in {place.decode()}" for place, (_, error) in zip(places, found, strict=True)]
    return []
