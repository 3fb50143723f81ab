"""One matrix: opening it, finding which way round it lies, and joining it to its sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.io.matrices.features import FEATURE_LIKE, matching, r_name, tidy_features, without_design_suffix
from fewmark.data.io.matrices.grids import Grid, TextGrid
from fewmark.data.io.matrices.layouts import describe
from fewmark.data.io.matrices.typed import AnnDataGrid, FrameGrid, ParquetGrid
from fewmark.data.io.sheets.join import best_matches
from fewmark.data.io.sheets.sheets import Sheet
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError, counted, some

_SAMPLE_LIKE = r"(?i)^(GSM\d|[SED]RR\d|TCGA[-.]|sample[ _.]?\d)|\d_R\d\dC\d\d$"
_COMPARED_IDS = 3_000


def open_matrix(matrix: PathLike | pd.DataFrame, hints: Hints) -> Grid:
    if isinstance(matrix, pd.DataFrame):
        return FrameGrid(matrix, hints)
    if not isinstance(matrix, str) and not hasattr(matrix, "__fspath__"):
        raise FewmarkError(f"A matrix is a file's path or a DataFrame with ids, not a {type(matrix).__name__}.")
    file = File.at(matrix)
    if file.container == "parquet":
        return ParquetGrid(file, hints)
    return AnnDataGrid(file) if file.container == "h5ad" else TextGrid(describe(find_table(file), hints), hints)


def orient(grid: Grid, sheet: Sheet | None, id_column: str | None, hints: Hints) -> bool:
    """Whether samples are in rows. The format and the ids decide, never the shape."""
    for verdict in _verdicts(grid, sheet, id_column, hints):
        if verdict is not None:
            return verdict
    if sheet is None and not hints.known_features:
        way = "rows" if grid.usually_in_rows else "columns"
        grid.notes.append(f"Nothing shows which way round {grid.source} lies, so its {way} were taken as the samples.")
    return grid.usually_in_rows


def _verdicts(grid: Grid, sheet: Sheet | None, id_column: str | None, hints: Hints) -> Iterator[bool | None]:
    """From the surest evidence to the weakest. Only the last needs the whole file."""
    yield grid.samples_in_rows
    yield _by_known_ids(grid, grid.first_row_ids, sheet, id_column, hints)
    yield None if grid.has_row_ids else True
    yield True if hints.sheet_columns & set(map(plain, grid.text_names)) else None
    yield False if grid.column_sheet is not None else None
    for pattern, in_rows in ((FEATURE_LIKE, False), (_SAMPLE_LIKE, True)):
        rows, columns = (_share(ids, pattern) > 0.5 for ids in (grid.first_row_ids, grid.column_ids))
        yield None if rows == columns else rows == in_rows
    yield _by_known_ids(grid, grid.row_ids(), sheet, id_column, hints)
    yield False if hints.sheet_columns & set(map(plain, grid.row_ids())) else None
    yield True if sheet is None and any(map(hints.is_about_samples, grid.text_names)) else None


def _share(ids: pd.Index, pattern: str) -> float:
    return float(matching(ids[:_COMPARED_IDS], pattern).mean()) if len(ids) else 0.0


def _by_known_ids(grid: Grid, rows: pd.Index, sheet: Sheet | None, id_column: str | None, hints: Hints) -> bool | None:
    """Evidence is the number of ids recognised, times their share of the side that they are on."""

    def as_features(ids: pd.Index) -> float:
        known = hints.known_features | set(map(r_name, hints.known_features))
        found = int((ids.isin(known) | without_design_suffix(ids).isin(known)).sum())
        return found**2 / max(1, len(ids))

    def as_samples(ids: pd.Index) -> float:
        if sheet is None or sheet.format == "CLS" or not len(ids):
            return 0.0
        best = best_matches(list(ids[:_COMPARED_IDS].unique()), sheet, id_column, hints.sheet_columns)[0]
        return len({*best.partners, *best.unclear}) ** 2 / min(len(ids), _COMPARED_IDS)

    in_rows, in_columns = as_samples(rows), as_samples(grid.column_ids)
    if hints.known_features:
        in_rows, in_columns = in_rows + as_features(grid.column_ids), in_columns + as_features(rows)
    if in_rows == in_columns == 0:
        return None
    if max(in_rows, in_columns) >= 2 * min(in_rows, in_columns):
        return in_rows > in_columns
    if grid.usually_in_rows:
        return True
    raise FewmarkError(
        f"Both the rows ({some(rows, 3)}) and the columns ({some(grid.column_ids, 3)}) of {grid.source} could be its "
        "samples. Say which with --samples-in-rows or --samples-in-columns."
    )


@dataclass(frozen=True, eq=False)
class Matrix:
    """A grid that is known to lie one way round."""

    grid: Grid
    samples_in_rows: bool

    def sample_ids(self) -> pd.Index:
        """Distinct ids. For samples in columns, this reads no more than the header."""
        ids, side = (self.grid.row_ids(), "row") if self.samples_in_rows else (self.grid.column_ids, "column")
        if (ids == "").any():
            position = int((ids == "").argmax())
            place = f"after {ids[position - 1]}" if position else "at the start"
            raise FewmarkError(
                f"A {side} of values in {self.grid.source}, {place}, has no sample id. Name or delete it."
            )
        if ids.has_duplicates:
            raise FewmarkError(
                f"These sample ids head more than one {side} of {self.grid.source}: "
                f"{some(ids[ids.duplicated()].unique())}. Give each sample its own id, or delete the repeats."
            )
        return ids

    @property
    def id_name(self) -> str:
        """What the file calls its sample ids."""
        sheet = self.grid.column_sheet
        named = (
            not self.samples_in_rows and sheet is not None and self.grid.column_ids.equals(pd.Index(sheet.iloc[:, 0]))
        )
        return str(sheet.columns[0]) if named and sheet is not None else self.grid.corner

    @cached_property
    def stored(self) -> Floats:
        """Samples × features, as in the file until `read` averages the repeats."""
        return self.grid.values(self.samples_in_rows)

    def feature_ids(self) -> pd.Index:
        return self.grid.column_ids if self.samples_in_rows else self.grid.row_ids()

    def own_sheet(self) -> pd.DataFrame:
        """What the file itself says about its samples."""
        sheet = self.grid.row_sheet() if self.samples_in_rows else self.grid.column_sheet
        ids = self.sample_ids()
        return pd.DataFrame(index=ids) if sheet is None or sheet.empty else sheet.set_axis(ids)

    def refuse_text_samples(self, sheet: Sheet | None) -> None:
        """A column of words is annotation, unless the sheet names it as a sample."""
        if sheet is not None and not self.samples_in_rows:
            listed = set(sheet.frame.to_numpy().ravel())
            for name in listed & self.grid.strays.keys():
                raise FewmarkError(
                    f"The sample {name} of {self.grid.source} holds text, not numbers: {self.grid.strays[name]}. "
                    "Correct it, or write NA for a missing value."
                )

    def read(self, hints: Hints) -> "Values":
        values, ids = self.stored, self.feature_ids()
        columns, features, notes = tidy_features(values, ids, self.grid.source, hints)
        way = "rows" if self.samples_in_rows else "columns"
        size = f"{counted(values.shape[0], 'sample')} (in {way}) and {counted(values.shape[1], 'feature')}"
        others = [name for name in self.grid.text_names if not re.fullmatch(r"column \d+", name)]
        role = "as sample information, not as features" if self.samples_in_rows else "as annotation, not as samples"
        read = [f"Read {size} from {self.grid.source} ({self.grid.format}).", *self.grid.notes]
        read += [f"Took {counted(len(others), 'column')} {role}: {some(others, 10)}."] * bool(others)
        if self.samples_in_rows and self.grid.column_sheet is not None:
            read.append(f"Set aside rows of text under the header: {some(self.grid.column_sheet.columns)}.")
        read += ["The samples have no ids, so they were numbered from 1."] * (not self.grid.has_row_ids)
        return Values(values, columns, features, read + notes)


@dataclass(frozen=True, eq=False)
class Values:
    """Samples × stored columns, of which `columns` are the distinct `features`."""

    array: Floats
    columns: Indices
    features: pd.Index
    notes: list[str]


def stack(parts: list[Values], sources: list[str]) -> Values:
    """The samples of all parts, on the features that they share."""
    shared = parts[0].features
    for part in parts[1:]:
        shared = shared[shared.isin(part.features)]
    if shared.empty:
        examples = "; ".join(f"{name} has {some(part.features, 2)}" for name, part in zip(sources, parts, strict=True))
        raise FewmarkError(f"The matrices share no feature: {examples}. Give matrices of one kind, with the same ids.")
    notes = [note for part in parts for note in part.notes]
    sizes = ", ".join(f"{len(part.features):,}" for part in parts)
    notes.append(
        f"Stacked {len(parts)} matrices on the {counted(len(shared), 'feature')} that they share (of {sizes})."
    )
    stacked, start = np.empty((sum(len(part.array) for part in parts), len(shared)), np.float32, order="F"), 0
    for part in parts:
        columns = part.columns[part.features.get_indexer(shared)]
        for at in range(0, len(columns), 4096):
            stacked[start : start + len(part.array), at : at + 4096] = part.array[:, columns[at : at + 4096]]
        start += len(part.array)
    return Values(stacked, np.arange(len(shared)), shared, notes)
