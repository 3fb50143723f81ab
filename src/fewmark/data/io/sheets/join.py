"""Which row of the sheet belongs to which sample of the matrix."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from fewmark.data import tcga
from fewmark.data.io.matrices.features import r_name
from fewmark.data.io.sheets.shared_ends import without_shared_ends
from fewmark.data.io.sheets.sheets import Sheet
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import PATIENT, SAMPLE_ID
from fewmark.errors import FewmarkError, counted, some, suggest

_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass
class Match:
    """How the matrix's ids meet one column of the sheet.

    Attributes
    ----------
    partners : the sheet's id for each matrix id that has one.
    repairs : the matrix ids that each repair matched.
    unclear : matrix ids that a repair would match, but not one to one.
    """

    column: str
    cells: list[str]
    partners: dict[str, str]
    repairs: dict[str, list[str]] = field(default_factory=dict)
    unclear: list[str] = field(default_factory=list)

    @property
    def n_exact(self) -> int:
        return len(self.partners) - sum(map(len, self.repairs.values()))

    def rows(self) -> dict[str, list[int]]:
        """The sheet's rows for each matched id."""
        found: dict[str, list[int]] = {}
        for row, cell in enumerate(self.cells):
            found.setdefault(cell, []).append(row)
        return {sample: found[partner] for sample, partner in self.partners.items()}


def _folded(name: str) -> str:
    return r_name("".join(unicodedata.normalize("NFKC", name).split("\u200b"))).casefold()


def _loose(name: str) -> str:
    """Also without a raw file's extension, and without the zeros that a spreadsheet drops from a number."""
    name = re.sub(r"(?i)(\.cel|\.bam|_(grn|red)\.idat)(\.gz)?$", "", name)
    name = re.sub(r"^X?0*(\d+)(\.0)?$", r"\1", name)
    return re.sub(r"[._]+", ".", _folded(name))


def _repairs(ids: Sequence[str], cells: Sequence[str]) -> Iterator[tuple[str, Callable[[str], str]]]:
    yield "R's renaming (X in front, dots for dashes and spaces)", r_name
    yield "letter case", _folded
    yield "separators, leading zeros and file extensions", _loose
    if shortened := without_shared_ends(ids, set(map(_loose, cells)), _loose):
        yield "folders and the parts that all the ids share", lambda name: _loose(shortened.get(name, name))
    lengths = [max((len(name) for name in side if tcga.is_barcode(name)), default=0) for side in (ids, cells)]
    for length in sorted({min(lengths), min(*lengths, tcga.SAMPLE_LENGTH)} - {0}, reverse=True):
        yield f"TCGA barcodes past {length} characters", _barcode_cutter(length)


def _barcode_cutter(length: int) -> Callable[[str], str]:
    """A patient's row describes the tumour, so a sample of normal tissue is never cut down to its patient."""

    def cut(name: str) -> str:
        loses_its_tissue = length < tcga.SAMPLE_LENGTH and tcga.is_normal(name)
        return name if loses_its_tissue else tcga.shortened(name, length)

    return cut


def match_column(ids: Sequence[str], column: str, cells: list[str], repair: bool = True) -> Match:
    """Exact matches first; then each repair, applied to both sides, where it pairs ids one to one."""
    offered = set(cells) - {""}
    match = Match(column, cells, {name: name for name in ids if name in offered})
    for description, key in _repairs(ids, cells) if repair else ():
        if len(match.partners) in (len(ids), len(offered)):
            break
        theirs = {name: key(name) for name in offered}
        ours = {name: key(name) for name in ids}
        n_ours, n_theirs, taken = Counter(ours.values()), Counter(theirs.values()), set(match.partners.values())
        free = {repaired: name for name, repaired in theirs.items() if name not in taken}
        for name, repaired in ours.items():
            if name in match.partners or repaired not in free:
                continue
            if n_ours[repaired] == n_theirs[repaired] == 1:
                match.partners[name] = free[repaired]
                match.repairs.setdefault(description, []).append(name)
            elif name not in match.unclear:
                match.unclear.append(name)
    return match


def best_matches(ids: Sequence[str], sheet: Sheet, id_column: str | None, not_ids: Collection[str]) -> list[Match]:
    """The columns that match the most ids, likeliest first. Columns that match few by chance do not count."""
    columns = {name: cells.tolist() for name, cells in (dict(sheet.frame.items()) | sheet.aliases()).items()}
    if id_column is not None:
        named = [name for name in columns if name == id_column] or [n for n in columns if plain(n) == plain(id_column)]
        if not named:
            raise FewmarkError(f"{sheet.source} has no id column '{id_column}'. {suggest(id_column, columns)}")
        return [match_column(ids, named[0], columns[named[0]])]
    usual = sheet.id_column
    likely = {
        name: cells
        for name, cells in columns.items()
        if name == usual or (plain(name) not in not_ids and _could_be_ids(cells))
    }
    matches = [match_column(ids, name, cells, repair=False) for name, cells in likely.items()]
    complete = [match for match in matches if len(match.partners) == len(ids)]
    if all(sheet.is_row_numbers(match.column) for match in complete):
        matches = [match_column(ids, name, cells) for name, cells in likely.items()]
    enough = min(len(ids), len(sheet.frame)) / 2
    matches = [
        m for m in matches if m.column == usual or len(m.partners) >= enough or not "".join(m.partners).isdigit()
    ]
    # Row numbers match numeric ids by accident, so they count only where the sheet has no better ids.
    usual_fits = any(match.partners for match in matches if match.column == usual)
    has_own_ids = usual is not None and plain(usual) not in not_ids and sheet.frame[usual].is_unique
    if list(ids) == [str(row) for row in range(len(ids))]:  # a data frame's default index is row numbers itself
        usual_fits = usual_fits and bool(SAMPLE_ID.fullmatch(plain(str(usual))))
    matches = [
        match
        for match in matches
        if match.column == usual
        or not sheet.is_row_numbers(match.column)
        or not (usual_fits or (has_own_ids and match.n_exact < len(ids)))
    ]
    most = max((len(match.partners), len(match.unclear)) for match in matches)
    best = [match for match in matches if (len(match.partners), len(match.unclear)) == most]
    return sorted(best, key=lambda match: (match.column != usual, -match.n_exact))


def _could_be_ids(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 3 * len(set(filled)) >= len(filled) > 0


def join(
    ids: pd.Index, source: str, sheet: Sheet, id_column: str | None, label: str | None
) -> tuple[pd.DataFrame, Match | None, list[str]]:
    """The sheet's row for each of the matrix's samples that has one, indexed by the matrix's id, and notes."""
    if sheet.format == "CLS":
        return _by_position(ids, source, sheet, label)
    matches = [(part, _match_of(ids, part, id_column, label, sheet)) for part in sheet.parts or [sheet]]
    useful = [(part, match) for part, match in matches if match.partners]
    if not useful:
        raise _no_match(ids, source, *matches[0])
    frames = [_matched_rows(part, match, label) for part, match in useful]
    frame = frames[0] if len(frames) == 1 else _side_by_side(frames, sheet.source, label)
    notes = [note for part, match in matches for note in _match_notes(ids, source, part, match)]
    notes += _unmatched_notes(ids[~ids.isin(frame.index)], sheet.source, [match for _, match in matches])
    return frame.loc[ids[ids.isin(frame.index)]], useful[0][1], notes


def _match_of(ids: pd.Index, part: Sheet, id_column: str | None, label: str | None, whole: Sheet) -> Match:
    if id_column and part.find([plain(id_column)]) is None and whole.find([plain(id_column)]) is not None:
        id_column = None  # it is another sheet's
    return _only_match(best_matches(list(ids), part, id_column, [plain(label)] if label else []), part)


def _side_by_side(frames: list[pd.DataFrame], source: str, label: str | None) -> pd.DataFrame:
    """A row for each sample, from what several sheets say about it."""
    stacked = pd.concat(frames)
    match = match_column(list(stacked.index), "id", list(stacked.index), repair=False)
    rows = match.rows()
    merged = merged_rows(Sheet(stacked.where(stacked.notna(), ""), source), match, rows, label)
    return merged.set_axis(pd.Index(list(rows), dtype=object))


def _matched_rows(sheet: Sheet, match: Match, label: str | None) -> pd.DataFrame:
    """The sheet's rows under the matrix's ids, without the columns that only repeat the ids or number the rows."""
    rows = match.rows()
    frame = merged_rows(sheet, match, rows, label).set_axis(pd.Index(list(rows), dtype=object))
    if match.n_exact == len(rows) and not PATIENT.fullmatch(plain(match.column)) and match.column != label:
        frame = frame.drop(columns=match.column, errors="ignore")
    return frame.drop(
        columns=[name for name in ("index", "column 1") if name != label and sheet.is_row_numbers(name)],
        errors="ignore",
    )


def _by_position(ids: pd.Index, source: str, sheet: Sheet, label: str | None) -> tuple[pd.DataFrame, None, list[str]]:
    if len(ids) != len(sheet.frame):
        raise FewmarkError(
            f"{sheet.source} has {len(sheet.frame):,} labels and no ids, but {source} has {len(ids):,} samples. "
            "A CLS file fits only the matrix that it was made for."
        )
    note = f"{sheet.source} has no ids, so its {len(ids):,} labels were given to the samples of {source} in order."
    return sheet.frame.set_axis(ids).set_axis([label or "label"], axis=1), None, [note]


def _only_match(matches: list[Match], sheet: Sheet) -> Match:
    """The best match, unless another column fits as well and pairs the samples differently."""
    single = [match for match in matches if all(len(rows) == 1 for rows in match.rows().values())] or matches
    first = single[0]
    rivals = [match.column for match in single[1:] if match.rows() != first.rows() and match.n_exact >= first.n_exact]
    if rivals and not (
        SAMPLE_ID.fullmatch(plain(first.column)) and not any(SAMPLE_ID.fullmatch(plain(r)) for r in rivals)
    ):
        raise FewmarkError(
            f"The columns {some([first.column, *rivals])} of {sheet.source} each match the matrix's sample ids, but "
            "pair them differently. Name the right one with --id-column."
        )
    return first


def _no_match(ids: pd.Index, source: str, sheet: Sheet, match: Match) -> FewmarkError:
    start = f"No sample of {source} ({some(ids, 3)}) matches {sheet.source}"
    for name in filter(None, (sheet.chip_column, match.column)):
        if name in sheet.frame and (rounded := next(filter(_ROUNDED.fullmatch, sheet.frame[name]), None)):
            return FewmarkError(
                f"{start}: a spreadsheet has rounded the barcodes in its column {name} (to {rounded}). "
                "Take the original sheet, and import that column as text."
            )
    if match.unclear:
        return FewmarkError(
            f"{start} one to one: {some(match.unclear)} share their shortened ids in the column {match.column}. "
            "Give a sheet with a row for each sample, under the matrix's ids."
        )
    if all(map(tcga.is_normal, ids)) and any(map(tcga.is_barcode, match.cells)):
        return FewmarkError(
            f"{start}: they are normal tissue, and a patient's row describes the tumour. "
            "Give a sheet with a row for each sample, under the matrix's ids."
        )
    return FewmarkError(
        f"{start}, in any column (its column '{match.column}' has {some(match.cells, 3)}). "
        "Check that the two files belong together, and that the sheet has a column with the matrix's sample ids."
    )


def merged_rows(sheet: Sheet, match: Match, rows: dict[str, list[int]], label: str | None) -> pd.DataFrame:
    """A row for each id. Downloads repeat a sample for each file or treatment; cells that disagree become blank."""
    cells = sheet.frame.to_numpy(object)
    merged = cells[[found[0] for found in rows.values()]]
    for row, (sample, found) in enumerate(rows.items()):
        for column, name in enumerate(sheet.frame.columns if len(found) > 1 else ()):
            filled = list(dict.fromkeys(cell for cell in cells[found, column] if cell))
            if len(filled) > 1 and label and plain(label) == plain(name):
                raise FewmarkError(
                    f"{sheet.source} has more than one row for {match.partners[sample]}, and "
                    f"they disagree on '{name}' ({some(filled)}). Keep the right row, and "
                    "delete any row of a reference."
                )
            merged[row, column] = filled[0] if len(filled) == 1 else ""
    return pd.DataFrame(merged, columns=sheet.frame.columns, dtype=object)


def _match_notes(ids: pd.Index, source: str, sheet: Sheet, match: Match) -> list[str]:
    rows = match.rows()
    notes = [f"Matched {len(rows):,} of {counted(len(ids), 'sample')} to {sheet.source}, by {match.column}."]
    for description, repaired in match.repairs.items():
        example = f"{repaired[0]} is {match.partners[repaired[0]]}"
        notes.append(f"{len(repaired):,} of them matched only after allowing for {description}: {example}.")
    if merged := sum(len(found) > 1 for found in rows.values()):
        notes.append(f"Merged the repeated rows of {counted(merged, 'sample')}.")
    used = set(match.partners.values())
    if unused := [cell or "(no id)" for cell in match.cells if cell not in used]:
        notes.append(f"No values in {source} for {counted(len(unused), 'row')} of {sheet.source}: {some(unused)}.")
    return notes


def _unmatched_notes(unmatched: pd.Index, source: str, matches: list[Match]) -> list[str]:
    """The samples that got no row, by cause."""
    patients = {tcga.patient_of(cell) for match in matches for cell in match.cells if len(cell) == tcga.PATIENT_LENGTH}
    unclear = {name for match in matches for name in match.unclear}
    by_cause: dict[str, list[str]] = {}
    for name in unmatched:
        if tcga.is_normal(name) and tcga.patient_of(name) in patients:
            cause = "of normal tissue, since a patient's row describes the tumour"
        else:
            cause = "that would not match one to one" if name in unclear else f"not in {source}"
        by_cause.setdefault(cause, []).append(name)
    return [f"Set aside {counted(len(names), 'sample')} {cause}: {some(names)}." for cause, names in by_cause.items()]
