"""Sample sheets, whatever they were saved as."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from fewmark.data.io.matrices.formats.anndata import read_obs
from fewmark.data.io.matrices.formats.text import describe
from fewmark.data.io.matrices.sample_names import file_stem
from fewmark.data.io.matrices.typed import refusing_damage, text_frame
from fewmark.data.io.text import geo
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import SAMPLE_ID, Hints, are_row_numbers
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.data.io.text.tables import Table, distinct_names
from fewmark.errors import FewmarkError, some

SheetSource: TypeAlias = PathLike | pd.DataFrame | pd.Series | Sequence[PathLike]
_MOST_BYTES = 500_000_000
CHIP_COLUMNS = ("sentrixid", "sentrixbarcode", "sentrixbarcodea", "slide")
_POSITION = ("sentrixposition", "sentrixpositiona", "array")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A row for each sample, or in SDRF for each of its files. Cells are text, with "" for a blank.

    Where several sheets were given, `parts` has each of them, since each may know the samples by other ids.
    """

    frame: pd.DataFrame
    source: str
    format: str = "sample sheet"
    notes: tuple[str, ...] = ()
    parts: tuple["Sheet", ...] = ()

    @property
    def id_column(self) -> str | None:
        """The likeliest column of ids, where there is no matrix to compare with. CLS has none."""
        if self.format == "CLS":
            return None
        usable = [name for name in self.frame if not self.is_row_numbers(name)] or list(self.frame)
        named = [name for name in usable if SAMPLE_ID.fullmatch(plain(name))]
        return next((name for name in named + usable if self.frame[name].is_unique), (named + usable)[0])

    @cached_property
    def cells(self) -> frozenset[str]:
        """Every text in the sheet, among which are the samples' ids."""
        return frozenset(self.frame.to_numpy().ravel())

    def is_row_numbers(self, name: str) -> bool:
        return name in self.frame and are_row_numbers("" if name == "column 1" else name, self.frame[name])

    def find(self, names: Sequence[str]) -> str | None:
        return next((column for name in names for column in self.frame if plain(column) == name), None)

    @property
    def chip_column(self) -> str | None:
        return self.find(CHIP_COLUMNS)

    def aliases(self) -> dict[str, pd.Series]:
        """Other names by which a matrix may know the samples, each under a description of where it is from."""
        aliases = {}
        if (chip := self.chip_column) and (position := self.find(_POSITION)):
            aliases[f"{chip}_{position}"] = self.frame[chip] + "_" + self.frame[position]
        if self.format in geo.FORMATS.values() and "title" in self.frame:
            aliases["the sample number in title"] = self.frame["title"].str.extract(r"(?i)(\w*sample[ _]\d+)")[0]
            aliases["the end of title"] = self.frame["title"].str.extract(r"([^,:\[\]()]+)[\])]?$")[0].str.strip()
        for name in filter(None, (self.find([key]) for key in ("basename", "supplementaryfile", "arraydatafile"))):
            aliases[f"the chip position in {name}"] = self.frame[name].str.extract(r"(\d{9,}_R\d\dC\d\d)")[0]
        for name in (name for name in self.frame if plain(name) in ("filename", "file", "files", "path")):
            aliases[f"the sample's name in {name}"] = self.frame[name].map(file_stem)
        return {name: ids.where(ids.notna(), "") for name, ids in aliases.items()}


def read_sheet(samples: SheetSource) -> Sheet:
    """One sheet, or several that hold different samples or different columns."""
    if isinstance(samples, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(samples), "the sample sheet")
    if isinstance(samples, Sequence) and not isinstance(samples, str):
        sheets = [read_sheet(path) for path in samples]
        if not sheets:
            raise FewmarkError("The list of sample sheets is empty.")
        return sheets[0] if len(sheets) == 1 else _combined(sheets)
    sheet = _from_file(File.at(samples))
    if sheet.frame.empty:
        raise FewmarkError(f"{sheet.source} has a header and no samples. It may be cut off; save or download it again.")
    return sheet


def _combined(sheets: list[Sheet]) -> Sheet:
    """One under the other, with each column under the first spelling of its name."""
    spellings, parts = dict[str, str](), []
    for sheet in sheets:
        if sheet.format == "CLS":
            raise FewmarkError(
                f"{sheet.source} has no ids, so it cannot be combined with another sheet. Give it alone."
            )
        names = distinct_names(spellings.get(plain(name), name) for name in sheet.frame)
        spellings = {plain(name): name for name in names} | spellings
        parts.append(replace(sheet, frame=sheet.frame.set_axis(names, axis=1)))
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    source, notes = some(sheet.source for sheet in sheets), tuple(note for sheet in sheets for note in sheet.notes)
    return Sheet(frame.where(frame.notna(), ""), source, sheets[0].format, notes, tuple(parts))


def _from_frame(frame: pd.DataFrame, source: str) -> Sheet:
    if frame.empty:
        raise FewmarkError(f"There are no {'columns' if len(frame) else 'samples'} in {source}.")
    return Sheet(text_frame(frame.reset_index(allow_duplicates=True)), source)


def _from_file(file: File) -> Sheet:
    if file.container == "parquet":
        with refusing_damage(file):
            return _from_frame(pd.read_parquet(file.path), file.name)
    if file.container == "h5ad":
        return _from_frame(read_obs(file), file.name)
    if is_cls(file):
        return _cls(file)
    table = find_table(file)
    if table.opening in geo.FORMATS:
        return Sheet(geo.read_samples(table), file.name, geo.FORMATS[table.opening])
    if table.preamble[:1] and "#1.3" in table.preamble[0]:
        layout = describe(table, Hints())
        return Sheet(pd.DataFrame() if layout.sheet is None else layout.sheet, file.name, layout.format)
    if file.text_bytes > _MOST_BYTES:
        raise FewmarkError(f"{file.name} is too large for a sample sheet. Are the matrix and the sheet swapped?")
    return Sheet(table.frame(), file.name, sheet_format(table), tuple(file.notes))


def sheet_format(table: Table) -> str:
    if table.opening.endswith("data]"):
        return "Illumina sample sheet"
    return "SDRF" if plain(table.header[0]) == "sourcename" and "[" in "".join(table.header) else "sample sheet"


def is_cls(file: File) -> bool:
    start = [line.strip() for line in file.first_lines[:2]]
    return len(start) == 2 and re.fullmatch(r"\d+\s+\d+\s+1", start[0]) is not None and start[1].startswith("#")


def _cls(file: File) -> Sheet:
    """Labels are the names of line 2, numbers from 0 into them, or other words that take them in turn."""
    sizes, named, *rest = file.lines()
    n_samples, n_classes, _ = map(int, sizes.split())
    names, labels = named.strip().lstrip("#").split(), " ".join(rest).split()
    used = list(dict.fromkeys(labels))
    if len(labels) != n_samples or len(names) != n_classes or len(used) > n_classes:
        raise FewmarkError(
            f"Line 1 of {file.name} declares {n_samples:,} samples in {n_classes} classes, but {len(names)} class "
            f"names and {len(labels):,} labels of {len(used)} kinds follow. Correct it, or download the file again."
        )
    notes: tuple[str, ...] = ()
    if not set(used) <= set(names):
        numbers = [str(number) for number in range(n_classes)]
        if set(used) <= set(numbers) and used != numbers[: len(used)]:
            raise FewmarkError(
                f"{file.name} is ambiguous: its labels appear in the order {some(used)}. GSEA gives them the "
                "names of line 2 in that order, but other tools count the names from 0. Write the classes' "
                "names in place of the numbers on line 3."
            )
        meaning = dict(zip(numbers if set(used) <= set(numbers) else used, names, strict=False))
        labels = [meaning[label] for label in labels]
        notes = (f"In {file.name}, {some(f'{code} is {name}' for code, name in meaning.items())}.",)
    return Sheet(pd.DataFrame({"label": labels}, dtype=object), file.name, "CLS", notes)
