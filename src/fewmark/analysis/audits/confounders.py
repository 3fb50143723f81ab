"""Could something other than the tumour, such as a plate, the patients' age or the depth, give the score?

Each column of the sheet, and each of a few measures of a sample's quality, is tried as a classifier by itself.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from fewmark.analysis.audits.batch import BLANK, association, is_notable, phi_squared, score_from_batch
from fewmark.arrays import Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.column_names import column_role
from fewmark.data.findings import Findings
from fewmark.data.io.sheets.labels import blank_missing
from fewmark.data.scales import spaced_columns
from fewmark.errors import some
from fewmark.study.design.folds import stratified_folds

QUALITY = "quality"
_LEVEL = 0.01  # for all columns together
_SHUFFLES = 999
_CODED_LEVELS = 5  # numbers with so few values are codes
_MOST_BINS = 12
_FEWEST_SAMPLES = 8
# How much of the way from chance to a perfect score a column must get alone. A column of unknown meaning may well be
# the biology itself, so it must get furthest.
_NOTABLE_GAIN = {QUALITY: 0.2, "covariate": 0.2, "other": 0.6}
# The least differences between classes that could move a marker.
_DEPTH_RATIO, _MISSING_SHARE, _MISSING_FEATURES, _LEVEL_SHIFT = 1.25, 0.01, 5, 0.4
_FEWEST_FEATURES = 100  # among fewer, the markers themselves move a sample's total
_ADVICE = {
    "batch": "The score may come from the batch. In discover, --batch '{column}' scores unseen batches.",
    "covariate": "The markers may measure {column} and not the class.",
    QUALITY: "The markers may measure how the samples were processed and not the class.",
    "other": "Unless that is another name for the diagnosis, the markers may measure it and not the class.",
}


@dataclass(frozen=True)
class _Suspect:
    """Something known of each sample. `values` are floats or text, with NaN for gaps."""

    name: str
    kind: str
    values: pd.Series
    matters: bool = True


def confounder_findings(cohort: Cohort, patients: Indices, skipped: Collection[str | None] = ()) -> Findings:
    """Audit the sheet's columns, and the samples' depth and gaps, against the classes.

    Parameters
    ----------
    cohort : Cohort
        Labelled samples.
    patients : array of int
        A code for each sample. A patient counts once in each class.
    skipped : collection of str
        Columns that are audited elsewhere, or that hold the design.

    Returns
    -------
    Findings
        The table `confounders`, the facts of that name, and warnings with the worst first.
    """
    y = pd.factorize(cohort.labels)[0]
    suspects = [*_sheet_columns(cohort, y, skipped), *_quality_measures(cohort, y)]
    rows = [row for suspect in suspects if (row := _examine(suspect, y, patients, len(suspects)))]
    if not rows:
        return Findings({"confounders": {"n_checked": 0, "confounded": []}})
    table = pd.DataFrame(rows).sort_values(["confounded", "gain"], ascending=False, kind="stable", ignore_index=True)
    flagged = table[table["confounded"]]
    facts = {"n_checked": len(table), "confounded": flagged["column"].tolist()}
    return Findings({"confounders": facts}, {"confounders": table.drop(columns="gain")}, list(_warnings(flagged)))


def _sheet_columns(cohort: Cohort, y: Indices, skipped: Collection[str | None]) -> Iterator[_Suspect]:
    left_out = {cohort.column(name).name for name in (cohort.label, *skipped) if name}
    for name in cohort.samples.columns.drop(list(left_out)):
        role = column_role(name)
        if role in ("patient", "diagnosis"):
            continue
        values = _parsed(cohort.samples[name], is_batch=role == "batch")
        # A batch or a sex that never varies within a class is the worst confounder. Any other such column is the
        # label again, in other or coarser words.
        if role != "other" or (values.groupby(y).nunique() > 1).any():
            yield _Suspect(name, role, values)


def _parsed(column: pd.Series, *, is_batch: bool) -> pd.Series:
    """Floats for a column of measurements or of many dates, and otherwise text."""
    text = blank_missing(column.fillna("").astype(str).str.strip()).reset_index(drop=True)
    distinct, filled = text.nunique(), text.count()
    if distinct > (filled // 4 if is_batch else _CODED_LEVELS):
        numbers = pd.to_numeric(text.str.replace(",", ".").str.strip("<>+% "), errors="coerce").astype(float)
        if np.isfinite(numbers).sum() >= 0.9 * filled:
            return numbers.where(np.isfinite(numbers))
        dates = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
        if dates.count() >= 0.9 * filled:
            return (dates - dates.min()).dt.total_seconds()
    return text.fillna(BLANK) if is_batch else text.str.casefold()


def _quality_measures(cohort: Cohort, y: Indices) -> Iterator[_Suspect]:
    values = cohort.view().take(np.arange(cohort.shape[1])[spaced_columns(cohort.shape)])
    missing = pd.Series(np.isnan(values).mean(axis=1))
    least_gap = max(_MISSING_SHARE, _MISSING_FEATURES / values.shape[1])
    yield _Suspect("share of missing values", QUALITY, missing, _gap(missing, y) >= least_gap)
    if cohort.shape[1] < _FEWEST_FEATURES or cohort.scale == "beta":
        return
    if cohort.scale == "counts":
        totals = sum(np.nansum(block, axis=1, dtype=float) for _, block in cohort.view().blocks())
        depth = pd.Series(np.log1p(np.maximum(totals, 0)))
        yield _Suspect("sequencing depth", QUALITY, depth, _gap(depth, y) >= np.log(_DEPTH_RATIO))
    else:
        level = _overall_level(values)
        yield _Suspect("overall level of the values", QUALITY, level, _gap(level, y) >= _LEVEL_SHIFT)


def _overall_level(values: Floats) -> pd.Series:
    """How far a sample's usual feature lies above its mean, in standard deviations. A few markers do not move it."""
    features = pd.DataFrame(values[:, :: 1 + values.shape[1] // 1000])
    return ((features - features.mean()) / features.std()).median(axis=1).astype(float)


def _gap(values: pd.Series, y: Indices) -> float:
    medians = values.groupby(y).median()
    return float(medians.max() - medians.min())


def _examine(suspect: _Suspect, y: Indices, patients: Indices, n_tests: int) -> dict[str, object] | None:
    """A row of the table, or None for a column that cannot be tested: a constant, an id, or mostly gaps."""
    is_number = suspect.values.dtype == float
    # A patient's samples are one observation, unless they differ in class or in a category such as the batch.
    keys = pd.DataFrame({"patient": patients, "y": y, "level": 0 if is_number else suspect.values})
    used = (suspect.values.notna() & ~keys.duplicated()).to_numpy()
    values, y = suspect.values[used], pd.factorize(y[used])[0]
    if suspect.values.count() < len(used) / 2 or len(y) < _FEWEST_SAMPLES or values.nunique() < 2 or y.max() == 0:
        return None
    levels = pd.factorize(_binned(values) if is_number else values)[0]
    n_classes, n_levels = y.max() + 1, levels.max() + 1
    if n_levels > 0.6 * len(y):
        return None
    folds = stratified_folds(y, 5, 0)
    score, chance = score_from_batch(y, levels, folds, (n_classes, n_levels)), 1 / n_classes
    v, gain = association(y, levels, shuffles=0)[0], (score - chance) / (1 - chance)
    notable = is_notable(v, score, chance) if suspect.kind == "batch" else gain >= _NOTABLE_GAIN[suspect.kind]
    p = _kruskal_wallis(values, y) if is_number else _chi_squared(y, levels)
    confounded = bool(suspect.matters and notable and p * n_tests <= _LEVEL)
    if confounded and not is_number:  # in a sparse table, the χ² distribution overstates the evidence
        confounded = association(y, levels, _SHUFFLES)[1] <= max(_LEVEL / n_tests, 1 / (_SHUFFLES + 1))
    row = {"column": suspect.name, "kind": suspect.kind, "n": len(y), "balanced_accuracy_alone": score}
    return row | {"chance": chance, "cramers_v": v, "p": p, "confounded": confounded, "gain": gain}


def _binned(values: pd.Series) -> pd.Series:
    """Bins of equal size. Equal values share a bin."""
    count = np.clip(len(values) // 8, 2, _MOST_BINS)
    return (values.rank() - 1) * count // len(values)


def _kruskal_wallis(values: pd.Series, y: Indices) -> float:
    ranks = values.rank().to_numpy() - (len(y) + 1) / 2
    between = (np.bincount(y, ranks) ** 2 / np.bincount(y)).sum()
    return float(chdtrc(y.max(), (len(y) - 1) * between / (ranks**2).sum()))


def _chi_squared(y: Indices, levels: Indices) -> float:
    return float(chdtrc(y.max() * levels.max(), len(y) * phi_squared(y, levels)))


def _warnings(flagged: pd.DataFrame) -> Iterator[str]:
    """One warning for each kind of confounder, on its worst column."""
    for kind, rows in flagged.groupby("kind", sort=False):
        worst = rows.iloc[0]
        name = f"the {worst['column']}" if kind == QUALITY else f"the column '{worst['column']}'"
        others = f" The same goes for {some(rows['column'][1:])}." if len(rows) > 1 else ""
        yield (
            f"The classes are confounded with {name}, which alone gives a balanced accuracy of "
            f"{worst['balanced_accuracy_alone']:.2f} where guessing gives {worst['chance']:.2f}.{others} "
            + _ADVICE[str(kind)].format(column=worst["column"])
        )
