"""The figures that `inspect` gives for a matrix and for a sample sheet."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.data.cohort import SMALLEST_CLASS
from fewmark.data.io.matrices import cache
from fewmark.data.io.matrices.features import SUMMARY_ROW, matching
from fewmark.data.io.matrices.grids import TextGrid
from fewmark.data.io.matrix import Matrix
from fewmark.data.io.read_cohort import assemble, describe_samples, drop_probes, open_matrices
from fewmark.data.io.sheets.join import match_column, merged_rows
from fewmark.data.io.sheets.labels import blank_missing, find_column, no_such_label, tidy_labels
from fewmark.data.io.sheets.sheets import CHIP_COLUMNS, Sheet, SheetSource, read_sheet
from fewmark.data.io.text import geo
from fewmark.data.io.text.cells import is_fraction, plain
from fewmark.data.io.text.columns import PATIENT, Hints
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.data.scales import StatedScale
from fewmark.data.storage.disk import Stored
from fewmark.errors import some

Facts = dict[str, Any]
_MOST_CLASSES = 200
# From the likeliest name of a label to the least.
_LABEL_NAMES = ("^(label|class)$", "class|subtype|diagnos", "disease|histolog|^factorvalue|group|type|condition|stage")


def profile_matrix(
    path: PathLike,
    samples: SheetSource | None,
    label: str | None,
    samples_in_rows: bool | None,
    id_column: str | None,
    hints: Hints,
    scale: StatedScale | None,
) -> Facts:
    """Sizes and values as the file holds them; the `_used` sizes are those left for a study."""
    (matrix,), sheet = open_matrices(path, samples, samples_in_rows, id_column, hints)
    joined = describe_samples([matrix], sheet, id_column, label, hints)
    features, values = matrix.feature_ids(), matrix.stored
    is_summary = matching(features, SUMMARY_ROW)
    features = features if is_summary.all() else features[~is_summary]
    facts = {
        "format": matrix.grid.format,
        "samples_in_rows": matrix.samples_in_rows,
        "n_samples": len(joined.ids),
        "n_features": len(features),
        "first_sample": joined.ids[0],
        "last_sample": joined.ids[-1],
        "first_feature": features[0],
        "last_feature": features[-1],
        "first_value": None if np.isnan(values[0, 0]) else float(str(values[0, 0])),
        **_value_facts(values),
    }
    facts |= _layout_facts(matrix, facts["n_missing"], hints)
    cohort = drop_probes(assemble([matrix], joined, hints, scale), None, frozenset(), controls=True, sex=False)
    facts |= {"scale": cohort.scale, "n_samples_used": cohort.shape[0], "n_features_used": cohort.shape[1]}
    facts |= {"form": cohort.form, "scale_is_in_doubt": cohort.doubt is not None}
    classes = _class_facts(joined.frame, joined.label, hints.keep_labels)
    if sheet is not None:
        exact = len(joined.frame) if joined.match is None else joined.match.n_exact
        facts["joined_with"] = {
            "file": sheet.source,
            "id_column": joined.match and joined.match.column,
            "n_matched": len(joined.frame),
            "n_matched_exactly": exact,
            "n_matched_after_repair": len(joined.frame) - exact,
            **classes,
        }
    elif len(joined.frame.columns):
        own = {"n_samples": len(joined.ids), "id_column": matrix.id_name, "first_sample": joined.ids[0]}
        facts["as_samples"] = own | classes
    return facts | classes | {"notes": [*cohort.notes, *filter(None, [cohort.doubt])]}


def _value_facts(values: Stored) -> Facts:
    n_missing, total, step = 0, 0.0, max(1, 1_000_000 // len(values))
    ends = [np.float32(np.nan)] * 2
    for start in range(0, values.shape[1], step):
        block = values[:, start : start + step]
        absent = np.isnan(block)
        n_missing += int(np.count_nonzero(absent))
        total += float(block.sum(dtype=np.float64, where=~absent if absent.any() else True))
        ends = [np.fmin.reduce(block, None, initial=ends[0]), np.fmax.reduce(block, None, initial=ends[1])]
    lowest, highest = (None if np.isnan(end) else float(str(end)) for end in ends)
    return {"n_missing": n_missing, "sum_of_values": total, "lowest_value": lowest, "highest_value": highest}


def _layout_facts(matrix: Matrix, n_missing: int, hints: Hints) -> Facts:
    """Failed probes are counted only in a small file, as that takes a second pass."""
    facts: Facts = {"quantity": matrix.grid.quantity} if matrix.grid.quantity else {}
    if not isinstance(matrix.grid, TextGrid):
        return facts
    layout = matrix.grid.layout
    if layout.has_p_values and layout.table.file.text_bytes < cache.SMALLEST_BYTES:
        masked = TextGrid(layout, replace(hints, max_detection_p=0.05)).values(samples_in_rows=False)
        facts["n_cells_detection_p_above_0_05"] = int(np.isnan(masked).sum()) - n_missing
    return facts


def profile_sheet(file: File, label: str | None, id_column: str | None, keep_labels: frozenset[str]) -> Facts:
    sheet = read_sheet(file.path)
    for name in filter(None, (label, id_column)):
        if find_column(name, sheet.frame.columns) is None and sheet.format != "CLS":
            raise no_such_label(name, list(sheet.frame.columns), sheet.source)
    column = find_column(id_column, sheet.frame.columns) if id_column else sheet.id_column
    frame, notes = _by_id(sheet, column, label), list(sheet.notes)
    cells = {name: blank_missing(frame[name], keep_labels) for name in frame}
    if label := label and (find_column(label, frame.columns) or "label"):
        cells[label], said = tidy_labels(frame[label], keep_labels)
        notes += said
    facts = {"format": sheet.format, "n_samples": len(frame), "id_column": column}
    facts |= {
        "first_sample": frame.index[0] if column else None,
        **_class_facts(pd.DataFrame(cells), label, keep_labels),
    }
    if column and (aliases := _first_aliases(sheet, column)):
        facts["aliases"] = aliases
    if sheet.format in geo.FORMATS.values():
        facts["supplementary_files"] = names = geo.supplementary_files(find_table(file))
        notes.append(f"Its table has no rows, so it is not a matrix. The values are in one of: {some(names, 10)}.")
    return facts | {"notes": notes}


def _by_id(sheet: Sheet, column: str | None, label: str | None) -> pd.DataFrame:
    """A row for each id, with repeated rows merged as they would be for a matrix."""
    ids = pd.Index([] if column is None else sheet.frame[column]).unique().drop("", errors="ignore")
    if column is None or ids.empty:
        return sheet.frame
    match = match_column(list(ids), column, sheet.frame[column].tolist(), repair=False)
    return merged_rows(sheet, match, match.rows(), label).set_axis(ids.rename(None))


def _first_aliases(sheet: Sheet, column: str) -> dict[str, str]:
    """A few examples of the other names under which a matrix may list the samples."""
    numbered = [cells for _, cells in sheet.frame.items() if cells.str.fullmatch(r"\w*SAMPLE \d+").all()]
    found = next((cells for cells in (*numbered, *sheet.aliases().values()) if cells.is_unique and all(cells)), None)
    return {} if found is None else dict(zip(found[:3], sheet.frame[column], strict=False))


def _class_facts(frame: pd.DataFrame, label: str | None, keep_labels: frozenset[str]) -> Facts:
    """The columns that could be labels, the one named or else the likeliest, and those of patients and batches."""
    patient = next((name for name in frame if PATIENT.fullmatch(plain(name))), None)
    columns = [name for name in frame if name != patient and _could_be_label(frame[name])]
    classes = {name: tidy_labels(frame[name].fillna(""), keep_labels)[0] for name in columns}
    candidates = {name: _counts(cells) for name, cells in classes.items()}
    units = pd.Series(frame.index, frame.index)
    units = units if patient is None else frame[patient].where(frame[patient].notna(), units)

    def sizes(name: str) -> pd.Series:
        """Each class's number of patients."""
        return units.groupby(classes.get(name, frame[name]).to_numpy()).nunique()

    def is_usable(name: str) -> bool:
        return bool((sizes(name) >= SMALLEST_CLASS).sum() >= 2)

    likely = [name for pattern in _LABEL_NAMES for name in candidates if re.search(pattern, plain(name))]
    likely += list(candidates)
    label = label or next(filter(is_usable, likely), next(iter(likely), None))
    facts: Facts = {"label_candidates": candidates, "label_column": label}
    facts["label_is_usable"] = label is not None and is_usable(label)
    if label:
        counts = candidates.get(label) or _counts(frame[label])
        facts |= {"label_counts": counts, "n_unlabelled": len(frame) - sum(counts.values())}
        facts["small_classes"] = [name for name, size in sizes(label).items() if size < SMALLEST_CLASS]
    if patient:
        facts["n_patients"] = frame[patient].nunique()
        facts["group_column"] = patient if frame[patient].dropna().duplicated().any() else None
    batches = (name for name in frame if plain(name) in ("batch", *CHIP_COLUMNS) and frame[name].nunique() > 1)
    return facts | {"batch_column": next((name for name in batches if name != label), None)}


def _could_be_label(cells: pd.Series) -> bool:
    """A few classes that repeat. Many distinct numbers are a measurement, such as age."""
    distinct = cells.dropna().unique()
    if not 2 <= len(distinct) <= min(_MOST_CLASSES, cells.count() * 0.7) or max(map(len, distinct)) > 100:
        return False
    return len(distinct) <= 10 or not all(cell.isdigit() or is_fraction(cell) for cell in distinct)


def _counts(cells: pd.Series) -> dict[str, int]:
    return dict(Counter(cells.dropna()).most_common())
