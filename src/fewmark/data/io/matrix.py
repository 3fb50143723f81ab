"""One matrix: opening it, finding which way round it lies, and joining it to its sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.data.io.matrices.features import (
    FEATURE_LIKE,
    find_features,
    matching,
    merge_repeats,
    r_name,
    tidy_features,
    without_design_suffix,
)
from fewmark.data.io.matrices.grids import ArrayGrid, ChosenColumns, Grid
from fewmark.data.io.matrices.opening import open_matrix
from fewmark.data.io.matrices.quantities import are_one_samples_quantities, choose_columns
from fewmark.data.io.sheets.join import best_matches
from fewmark.data.io.sheets.labels import find_column
from fewmark.data.io.sheets.sheets import Sheet
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import Hints
from fewmark.data.scales import ScaleEvidence, spaced_columns
from fewmark.data.storage.disk import Stored, column_spans
from fewmark.data.storage.writer import (
    MatrixWriter,
)
from fewmark.errors import FewmarkError, counted, some, suggest

_SAMPLE_LIKE = r"(?i)^(GSM\d|[SED]RR\d|TCGA[-.]|sample[ _.]?\d)|\d_R\d\dC\d\d$"
_COMPARED_IDS = 3_000


def open_oriented(
    source: Any, sheet: Sheet | None, samples_in_rows: bool | None, id_column: str | None, hints: Hints
) -> "Matrix":
    """Open one matrix, find which way round it lies, and set aside the columns that are not samples."""
    # Where the sheet has the column "MGMT", the MGMT in the matrix is more likely the gene.
    inside = hints.sheet_columns - set(map(plain, [] if sheet is None else sheet.frame.columns))
    grid = open_matrix(source, replace(hints, sheet_columns=inside))
    if samples_in_rows is None:
        samples_in_rows = orient(grid, sheet, id_column, hints)
    if not samples_in_rows and grid.quantity is None:
        listed = frozenset() if sheet is None else sheet.cells
        choice = choose_columns(list(grid.column_ids), grid.name_as_sample, hints, listed, grid.source)
        grid = grid if choice is None else ChosenColumns(grid, choice)
    return Matrix(grid, samples_in_rows, hints)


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
    yield (
        False
        if are_one_samples_quantities(grid.column_ids) and hints.known_features.isdisjoint(grid.column_ids)
        else None
    )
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
    hints: Hints = field(default_factory=Hints)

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
                f"{some(ids[ids.duplicated()].unique())}. Give each sample its own id, or delete the repeats. "
                "To pivot a long table, name its columns sample, feature and value."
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
    def stored(self) -> Stored:
        """Samples × features, as in the file until `read` averages the repeats."""
        return self.grid.values(self.samples_in_rows)

    def feature_ids(self) -> pd.Index:
        """The ids of the stored features, which may repeat."""
        return self._named_features

    @cached_property
    def _named_features(self) -> pd.Index:
        """The usual ids, unless the user names another column, or only another holds the features of a model."""
        ids = self.grid.column_ids if self.samples_in_rows else self.grid.row_ids()
        wanted, known = self.hints.feature_column, self.hints.known_features
        if wanted and (plain(wanted) == plain(self.grid.corner) or self.grid.format == "long table"):
            return ids
        if not wanted and (not known or ids.isin(known).any() or find_features(ids, known)[1]):
            return ids
        others = self.grid.other_feature_ids(self.samples_in_rows)
        if wanted:
            column = find_column(wanted, others.columns)
            if column is None:
                advice = suggest(wanted, filter(None, [self.grid.corner, *others.columns]))
                raise FewmarkError(f"{self.grid.source} has no column '{wanted}' of feature ids. {advice}")
        else:
            column = max(others.columns, key=lambda name: others[name].isin(known).sum(), default=None)
            if column is None or not others[column].isin(known).any():
                return ids
        self.grid.notes.append(f"Took the features' ids from the column {column}.")
        return pd.Index(others[column].to_numpy(), dtype=object)

    def own_sheet(self) -> pd.DataFrame:
        """What the file itself says about its samples."""
        sheet = self.grid.row_sheet() if self.samples_in_rows else self.grid.column_sheet
        ids = self.sample_ids()
        return pd.DataFrame(index=ids) if sheet is None or sheet.empty else sheet.set_axis(ids)

    def refuse_text_samples(self, sheet: Sheet | None) -> None:
        """A column of words is annotation, unless the sheet names it as a sample."""
        if sheet is not None and not self.samples_in_rows:
            for name in sheet.cells & self.grid.strays.keys():
                raise FewmarkError(
                    f"The sample {name} of {self.grid.source} holds text, not numbers: {self.grid.strays[name]}. "
                    "Correct it, or write NA for a missing value."
                )

    def read(self, hints: Hints) -> "Values":
        values, ids = self.stored, self.feature_ids()
        columns, features, notes = tidy_features(values, ids, self.grid.source, hints)
        judged_by = columns[spaced_columns((len(values), len(columns)))]
        evidence = ScaleEvidence.of(values[:, judged_by], features, self.grid.form)  # before averages make fractions
        columns, features, merged = merge_repeats(values, columns, features)
        way = "" if isinstance(self.grid, ArrayGrid) else " (in rows)" if self.samples_in_rows else " (in columns)"
        size = f"{counted(values.shape[0], 'sample')}{way} and {counted(values.shape[1], 'feature')}"
        others = [name for name in self.grid.text_names if not re.fullmatch(r"column \d+", name)]
        role = "as sample information, not as features" if self.samples_in_rows else "as annotation, not as samples"
        read = [f"Read {size} from {self.grid.source} ({self.grid.format}).", *self.grid.notes]
        read += [f"Took {counted(len(others), 'column')} {role}: {some(others, 10)}."] * bool(others)
        if self.samples_in_rows and self.grid.column_sheet is not None:
            read.append(f"Set aside rows of text under the header: {some(self.grid.column_sheet.columns)}.")
        read += ["The samples have no ids, so they were numbered from 1."] * (not self.grid.has_row_ids)
        return Values(values, columns, features, read + notes + merged, evidence)


@dataclass(frozen=True, eq=False)
class Values:
    """Samples × stored columns, of which `columns` are the distinct `features`."""

    array: Stored
    columns: Indices
    features: pd.Index
    notes: list[str]
    evidence: ScaleEvidence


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
    writer = MatrixWriter(some(sources, 3), (sum(len(part.array) for part in parts), len(shared)))
    columns = [part.columns[part.features.get_indexer(shared)] for part in parts]
    for span in column_spans(writer.matrix.shape):
        blocks = [part.array[:, own[span]] for part, own in zip(parts, columns, strict=True)]
        writer.put(slice(None), span, np.concatenate(blocks))
    return Values(
        writer.matrix, np.arange(len(shared)), shared, notes, ScaleEvidence.joined([part.evidence for part in parts])
    )
