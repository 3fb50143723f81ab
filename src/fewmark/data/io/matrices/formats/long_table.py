"""Long tables, with a row for each sample and feature, as qPCR instruments and tidy R code write them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fewmark.data.io.matrices.grids import ArrayGrid
from fewmark.data.io.matrices.memory import check_fits
from fewmark.data.io.matrices.quantities import choose_quantity, form_of, is_measurement
from fewmark.data.io.text.cells import is_text, is_undetected, plain
from fewmark.data.io.text.columns import PATIENT, SAMPLE_ID, Hints
from fewmark.data.io.text.numbers import BadCell, look_like_cts, to_floats, with_undetected
from fewmark.data.scales import LAST_CYCLE
from fewmark.errors import FewmarkError, counted, some

_FEATURE = re.compile(r"(target|detector|assay|gene|feature|probe|mirna|marker|cpg|protein|variable)(id|name|symbol)?")
_CONTROL_WELL = re.compile(r"(?i)ntc|nrt|standard|std(-\d+)?|neg ctrl")
_MOST_COLUMNS = 100


class LongColumns(NamedTuple):
    """The names of the three columns that make a table long."""

    sample: str
    feature: str
    value: str


def long_columns(
    names: Sequence[str], first_cells: Callable[[int], list[str]], hints: Hints, source: str
) -> LongColumns | None:
    """The columns of a long table, or None for any other table."""
    if not 3 <= len(names) <= _MOST_COLUMNS:
        return None

    def repeats(name: str) -> bool:
        cells = first_cells(names.index(name))
        return 0 < len(set(cells)) <= len(cells) / 2

    samples = [name for pattern in (SAMPLE_ID, PATIENT) for name in names if pattern.fullmatch(plain(name))]
    samples.sort(key=lambda name: not plain(name).startswith("sample"))
    features = [name for name in names if _FEATURE.fullmatch(plain(name)) and plain(name) not in hints.sheet_columns]
    features = [hints.feature_column] if hints.feature_column and hints.feature_column in names else features
    if not samples or not features or not any(first_cells(names.index(features[0]))):
        return None
    others = [name for name in names if name not in (samples[0], features[0])]
    numeric = [name for name in others if name and not is_text(first_cells(names.index(name)))]
    named = any(map(is_measurement, numeric)) or (hints.quantity and plain(hints.quantity) in map(plain, numeric))
    # A table that is sorted by feature may show no sample twice among its first rows.
    if not (repeats(samples[0]) or (named and repeats(features[0]))) or not (named or len(numeric) == 1):
        return None
    value = choose_quantity(numeric, hints, source) if named else numeric[0]
    return LongColumns(samples[0], features[0], value)


def pivoted(rows: pd.DataFrame, columns: LongColumns, hints: Hints, source: str) -> ArrayGrid:
    """The matrix in a long table of text. Other columns that are the same within each sample become its sheet."""
    kept = (rows[columns.sample] != "") & (rows[columns.feature] != "") & ~_are_control_wells(rows, columns.sample)
    rows, n_left_out = rows[kept], int((~kept).sum())
    if rows.empty:
        raise FewmarkError(f"No row of {source} has both a '{columns.sample}' and a '{columns.feature}'. Fill them in.")
    cells = rows[columns.value].tolist()
    form = "ct" if hints.are_cts or look_like_cts(cells) else form_of(columns.value)
    values = pd.Series(_numbers(rows, columns, form == "ct", source))
    (samples, sample_ids), (features, feature_ids) = (pd.factorize(rows[name]) for name in columns[:2])
    check_fits(source, len(sample_ids), len(feature_ids))
    means = values.groupby([samples, features]).mean()
    if form == "ct":  # a well that failed to amplify does not pull down the replicates that did
        detected = values.where((values < LAST_CYCLE) & (values != 0))
        means = detected.groupby([samples, features]).mean().fillna(means.where(means.isna(), LAST_CYCLE))
    matrix = np.full((len(sample_ids), len(feature_ids)), np.nan, np.float32, order="F")
    matrix[means.index.get_level_values(0), means.index.get_level_values(1)] = means
    notes = [
        f"Took samples from '{columns.sample}', features from '{columns.feature}' and values from '{columns.value}'."
    ]
    if len(means) < len(rows):
        _refuse_several_quantities(rows, columns, source)
        notes.append(f"Averaged replicates: {len(rows):,} rows gave {counted(len(means), 'value')}.")
    if n_left_out:
        notes.append(f"Left out {counted(n_left_out, 'row')} of control wells or without ids.")
    by_sample = rows.drop(columns=list(columns)).groupby(samples)
    sheet = by_sample.first().loc[:, (by_sample.nunique() == 1).all()]
    ids = [pd.Index(names, dtype=object) for names in (sample_ids, feature_ids)]
    grid = ArrayGrid(matrix, *ids, source=source, format="long table", notes=notes, form=form, sheet=sheet)
    grid.quantity = columns.value
    return grid


def _are_control_wells(rows: pd.DataFrame, sample: str) -> pd.Series:
    roles = [sample, *(name for name in rows if plain(name) in ("task", "content"))]
    controls = {cell for name in roles for cell in rows[name].unique() if _CONTROL_WELL.fullmatch(cell)}
    return rows[roles].isin(controls).any(axis=1)


def _numbers(rows: pd.DataFrame, columns: LongColumns, are_cts: bool, source: str) -> np.ndarray:
    cells = rows[columns.value].tolist()
    has_decimal_commas = any("," in cell for cell in cells) and not any(
        "." in c and not is_undetected(c) for c in cells
    )
    if has_decimal_commas and all(re.search(r",\d{3}$", cell) for cell in cells if "," in cell) and not are_cts:
        raise FewmarkError(f"The commas in the column '{columns.value}' of {source} may group thousands. Remove them.")
    try:
        return to_floats(pa.array(with_undetected(cells) if are_cts else cells), "," if has_decimal_commas else ".")
    except BadCell as bad:
        sample, feature, cell = rows.iloc[bad.position][list(columns)]
        raise FewmarkError(
            f"The {columns.value} of {feature} in the sample {sample} of {source} is '{cell}', not a finite number. "
            "Correct it, or write NA for a missing value."
        ) from None


def _refuse_several_quantities(rows: pd.DataFrame, columns: LongColumns, source: str) -> None:
    """Rows that repeat a sample and a feature are replicates, unless a column names a quantity for each."""
    for name in rows.columns.drop(list(columns)):
        kinds = rows[name].unique()
        if len(kinds) > 1 and all(map(is_measurement, kinds)):
            raise FewmarkError(
                f"{source} has several quantities for each sample and feature ({some(kinds)}, in its column '{name}'). "
                "Keep the rows of one of them."
            )
