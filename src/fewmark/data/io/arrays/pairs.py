"""Finding each array's green and red file, from either of them, from a folder or from a sample sheet."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fewmark.data.io.arrays.idat import read_idat
from fewmark.data.io.sheets.sheets import Sheet
from fewmark.errors import FewmarkError, counted, some

_IDAT_NAME = re.compile(r"(?i)(.*?)(?:_(grn|red))?\.idat(?:\.gz)?")
_SLOT = re.compile(r"\d{6,}_(R\d\dC\d\d|[A-L])(?![A-Za-z0-9])")
_ACCESSION = re.compile(r"GSM\d+")


@dataclass(frozen=True)
class Pair:
    """The two files of one array. `name` is what their names share."""

    name: str
    green: Path
    red: Path

    @property
    def spellings(self) -> list[str]:
        """The ids that a sheet may know the sample by: GEO puts an accession before the chip and the position."""
        parts = [pattern.search(self.name) for pattern in (_SLOT, _ACCESSION)]
        return [self.name, *(part[0] if part else self.name for part in parts)]


def is_idat(path: Path) -> bool:
    """Whether a file is named as an IDAT file. Only its name can tell its colour and its partner."""
    return _IDAT_NAME.fullmatch(path.name) is not None and not path.name.startswith(".")


def idats_under(folder: Path) -> list[Path]:
    """The IDAT files in a folder and in its subfolders, where the scanner puts each chip's."""
    return sorted(path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth) if is_idat(path))


def pair_up(paths: Iterable[Path]) -> list[Pair]:
    """Pair IDAT files by their names. A partner that was not named is looked for beside its file.

    Parameters
    ----------
    paths : iterable of Path
        Files for which `is_idat` holds.

    Returns
    -------
    list of Pair
        One for each array, in the order in which they were first named.
    """
    found: dict[str, dict[str, Path]] = {}
    for path in paths:
        name, colour = _name_and_colour(path)
        if not colour or not path.is_file():
            read_idat(path)  # says so if it is absent, or of another kind of array
            raise FewmarkError(f"The name of {path.name} does not say its colour. End it in _Grn.idat or _Red.idat.")
        earlier = found.setdefault(name, {}).setdefault(colour, path)
        if earlier.parent.resolve() != path.parent.resolve():  # in one folder, it is the same file gzipped
            raise FewmarkError(f"{earlier} and {path} are named for the same sample. Give one, or rename the other.")
    return [_completed(name, files) for name, files in found.items()]


def _name_and_colour(path: Path) -> tuple[str, str]:
    parts = _IDAT_NAME.fullmatch(path.name)
    return (parts[1], (parts[2] or "").capitalize()) if parts else ("", "")


def _completed(name: str, files: dict[str, Path]) -> Pair:
    given = next(iter(files.values()))
    for colour in {"Grn", "Red"} - files.keys():
        partners = [path for path in sorted(given.parent.iterdir()) if _name_and_colour(path) == (name, colour)]
        if not partners:
            raise FewmarkError(
                f"{given.name} ({read_idat(given).description}) has no {name}_{colour}.idat beside it. A methylation "
                "array needs both its green and its red file. Put them in one folder, or leave this one out."
            )
        files[colour] = partners[0]
    return Pair(name, files["Grn"], files["Red"])


def listed_slots(sheet: Sheet) -> list[str]:
    """Each row's chip and position, as IDAT files are named; empty if the sheet does not give them."""
    basename = sheet.find(["basename"])
    if basename is not None and (sheet.frame[basename] != "").all():
        return sheet.frame[basename].str.replace(r".*[/\\]", "", regex=True).tolist()
    chip = sheet.chip_column
    return next((list(ids) for name, ids in sheet.aliases().items() if chip and name.startswith(chip)), [])


def pairs_of_sheet(sheet: Sheet, folder: Path) -> list[Pair]:
    """Find the arrays that a sheet lists. Other files in the folder are not looked at.

    Parameters
    ----------
    sheet : Sheet
        A sheet that has `listed_slots`.
    folder : Path
        The folder that the sheet is in.

    Returns
    -------
    list of Pair
        In the sheet's order.
    """
    slots = listed_slots(sheet)
    files: dict[str, list[Path]] = {}
    for path in idats_under(folder):
        for spelling in dict.fromkeys(Pair(_name_and_colour(path)[0], path, path).spellings):
            files.setdefault(spelling, []).append(path)
    if absent := [slot for slot in slots if slot not in files]:
        rounded = any("E+" in slot.upper() for slot in absent)
        advice = "A spreadsheet has rounded the barcodes; store them as text." if rounded else "Put the files there."
        raise FewmarkError(
            f"{sheet.source} lists {counted(len(absent), 'array')} without IDAT files in its folder: "
            f"{some(absent)}. {advice}"
        )
    return pair_up(path for slot in slots for path in files[slot])
