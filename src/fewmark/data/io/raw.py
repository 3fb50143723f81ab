"""Picking out, from what was given as a matrix, the files that an instrument or a methylation pipeline wrote."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd

from fewmark.data.array_design import ArrayDesign
from fewmark.data.io.arrays.grid import IdatGrid
from fewmark.data.io.arrays.manifest import read_manifest
from fewmark.data.io.arrays.pairs import Pair, idats_under, is_idat, listed_slots, pair_up, pairs_of_sheet
from fewmark.data.io.matrices.grids import Grid
from fewmark.data.io.reads.by_probe import ProbeFile
from fewmark.data.io.reads.grid import ReadsGrid
from fewmark.data.io.reads.pileups import Pileup
from fewmark.data.io.sheets.join import best_matches
from fewmark.data.io.sheets.sheets import Sheet, read_sheet
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.files import File
from fewmark.errors import FewmarkError, counted, some

Source = TypeVar("Source")
_LARGEST_SHEET = 5_000_000


def open_raw(sources: Sequence[Source], sheet: Sheet | None, hints: Hints) -> tuple[list[Grid], list[Source]]:
    """Gather the IDAT files into one matrix, and the files of sequenced methylation into another.

    Parameters
    ----------
    sources : sequence
        Files, folders and data frames.
    sheet : Sheet or None
        The sample sheet, if one was named.
    hints : Hints
        With the manifests and the annotation.

    Returns
    -------
    grids : list of Grid
        The matrices that raw files make.
    others : list
        The sources that are not raw files.
    """
    idats: list[Path] = []
    own_sheets: list[Sheet] = []
    reads: list[Pileup | ProbeFile] = []
    others, used, left_out = [], [], []
    for source in sources:
        path = Path(source).expanduser() if isinstance(source, str | Path) else None
        if path is None:
            others.append(source)
            continue
        if is_idat(path):
            idats.append(path)
        elif path.is_dir() and (found := idats_under(path)):
            idats += found
            own_sheets += filter(None, map(_array_sheet, sorted(path.glob("*.[cC][sS][vV]"))))
        elif path.is_dir() and any((files := _files_in(path)).values()):
            reads += filter(None, files.values())
            left_out += [name for name, file in files.items() if file is None]
        elif file := reads_file(path):
            reads.append(file)
        elif (listing := _array_sheet(path)) and (
            listing.format == "Illumina sample sheet" or idats_under(path.parent)
        ):
            idats += [file for pair in pairs_of_sheet(listing, path.parent) for file in (pair.green, pair.red)]
            own_sheets.append(listing)
        else:
            others.append(source)
            continue
        used.append(path.resolve().name)
    grids: list[Grid] = []
    if idats:
        grids.append(_open_arrays(pair_up(idats), sheet, own_sheets, hints, some(used, 2)))
    if reads:
        grids.append(ReadsGrid(reads, hints.annotation, hints.known_features, some(used, 2)))
        if left_out:
            grids[-1].notes.append(f"Left out {counted(len(left_out), 'file')} of other kinds: {some(left_out)}.")
    return grids, others


def reads_file(path: Path) -> Pileup | ProbeFile | None:
    """Recognise one sample's sequenced methylation.

    Parameters
    ----------
    path : Path
        Any file.

    Returns
    -------
    Pileup, ProbeFile or None
        None for any other file, also for one that cannot be read: the reader of matrices will say why.
    """
    with suppress(FewmarkError):
        if (file := File.at(path)).is_text and file.container != "workbook":
            return Pileup.recognised(file) or ProbeFile.recognised(file)
    return None


def _files_in(folder: Path) -> dict[str, Pileup | ProbeFile | None]:
    return {path.name: reads_file(path) for path in sorted(folder.iterdir()) if not path.name.startswith(".")}


def _array_sheet(path: Path) -> Sheet | None:
    """The file as a sheet that says where each sample lay on which chip, if it is one."""
    with suppress(FewmarkError):
        file = File.at(path)
        if file.is_text and file.text_bytes < _LARGEST_SHEET and _names_chips(file):
            sheet = read_sheet(path)
            is_matrix = any(name.startswith("cg") and name[2:10].isdigit() for name in sheet.frame)
            return sheet if listed_slots(sheet) and not is_matrix else None
    return None


def _names_chips(file: File) -> bool:
    start = "".join(file.first_lines[:50]).lower()
    return any(word in start for word in ("sentrix", "basename", "slide"))


def _open_arrays(pairs: list[Pair], sheet: Sheet | None, own_sheets: list[Sheet], hints: Hints, source: str) -> Grid:
    designs = [given if isinstance(given, ArrayDesign) else read_manifest(given) for given in hints.manifests]
    max_detection_p = hints.max_detection_p or hints.known_origin.max_detection_p
    spellings = [list(names) for names in zip(*(pair.spellings for pair in pairs), strict=True)]
    names = spellings[0]
    if sheet is not None:
        distinct = [names for names in spellings if len(set(names)) == len(names)]
        names = max(distinct, key=lambda ids: len(best_matches(ids, sheet, None, hints.sheet_columns)[0].partners))
    grid = IdatGrid(pairs, names, designs or hints.known_origin.designs, max_detection_p, source)
    if sheet is None and own_sheets:
        grid.column_sheet = _rows_of(pairs, own_sheets)
        grid.notes.append(f"Took what is known of the samples from {some(sheet.source for sheet in own_sheets)}.")
    return grid


def _rows_of(pairs: list[Pair], sheets: list[Sheet]) -> pd.DataFrame:
    """A row for each array. It is blank where the sheets do not list the array, or contradict each other."""
    frame = pd.concat([sheet.frame.set_axis(listed_slots(sheet)) for sheet in sheets]).fillna("")
    frame = frame[~frame.assign(**{"": frame.index}).duplicated()]
    frame = frame[~frame.index.duplicated(keep=False)]
    slots = [next((name for name in pair.spellings if name in frame.index), pair.name) for pair in pairs]
    return frame.reindex(slots, fill_value="").reset_index(drop=True)
