"""The sample sheet's other columns, tabulated by class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fewmark.data.findings import Findings
from fewmark.steps.explain.base import Explainer, FinalFit
from fewmark.steps.settings import require_number

MISSING = "(missing)"
COLUMNS = ["covariate", "level", "class", "n", "share", "median", "min", "max", "mean", "sd", "test", "p"]
_CODED_LEVELS = 5  # numbers with so few values are codes, such as grade
_SHUFFLES = 1999
# Beside numbers these words can only mean a gap. Among other words they stay, as "NA" or "none" may be a category.
_GAPS = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "[not available]", "-", "--", ".", "?"}


class Covariates(Explainer):
    """A table of patients' characteristics by class, from the columns of the sample sheet.

    A column of numbers with more than five values gets its mean, SD, median and range, and a Kruskal-Wallis test.
    Any other gets counts and a test of independence: Fisher's for 2 × 2, else chi-squared, whose p-value comes from
    1,999 shuffles where an expected count is under five. The p-values are not corrected, and take samples as
    independent. Left out are columns that hold one value, that look like ids, or that have more than
    `max_levels` categories.

    Parameters
    ----------
    max_levels : int, default 30
        A column with more categories than this is left out.

    Notes
    -----
    It adds these tables to the results.

    - `covariates`: `covariate`, `level`, `class`, `n`, and its `share` of the class; `median`, `min`, `max`, `mean` and
      `sd` for numbers, whose `level` is empty; and the covariate's `test` and `p`. Gaps have the level `(missing)`.
    """

    method = "a table of the sample sheet's covariates by class"

    def __init__(self, max_levels: int = 30) -> None:
        self.max_levels = max_levels

    def check_settings(self) -> None:
        require_number(self, "max_levels", 2, whole=True)

    def explain(self, fit: FinalFit) -> Findings:
        labels, rows, left_out = pd.Series(fit.labels), [], []
        for name in fit.samples.columns.drop(fit.label, errors="ignore"):
            values = _values(fit.samples[name])
            if self._is_worth_a_table(values):
                rows += [{"covariate": name, **row} for row in _describe(values, labels)]
            else:
                left_out.append(name)
        tables = {"covariates": pd.DataFrame(rows, columns=COLUMNS)} if rows else {}
        return Findings(tables=tables, facts={"covariates_left_out": left_out} if left_out else {})

    def _is_worth_a_table(self, values: pd.Series) -> bool:
        distinct = np.sort(values.dropna().unique())
        if _is_measured(values):
            is_serial = len(distinct) == len(values) and (np.diff(distinct) == 1).all()
            is_long_id = (distinct == distinct.round()).all() and np.abs(distinct).min() >= 1e8
            return not (is_serial or is_long_id)
        is_id = len(distinct) > _CODED_LEVELS and 2 * len(distinct) >= values.count()
        return values.nunique(dropna=False) > 1 and len(distinct) <= self.max_levels and not is_id


def _values(column: pd.Series) -> pd.Series:
    """Floats for a column of measurements, else its text; NaN for gaps."""
    text = column.reset_index(drop=True).astype("string").str.strip().fillna("").astype(object)
    numbers = pd.to_numeric(text, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)
    if numbers.notna().any() and text[numbers.isna()].str.casefold().isin({"", *_GAPS}).all():
        return numbers if numbers.nunique() > _CODED_LEVELS else text.where(numbers.notna())
    return text.where(text != "")


def _is_measured(values: pd.Series) -> bool:
    return bool(values.dtype == float)


def _describe(values: pd.Series, labels: pd.Series) -> Iterator[dict[str, Any]]:
    sizes, gaps = labels.value_counts(), values.isna().groupby(labels).sum()
    if _is_measured(values):
        summary = values.groupby(labels).agg(n="count", median="median", min="min", max="max", mean="mean", sd="std")
        rows = [{"level": "", "class": name, **row} for name, row in summary.to_dict("index").items()]
        groups = [group for _, group in values.dropna().groupby(labels)]
        test, p = ("Kruskal-Wallis", stats.kruskal(*groups).pvalue) if len(groups) > 1 else ("", np.nan)
    else:
        counts = pd.crosstab(values, labels)
        cells = counts.reindex(columns=gaps.index, fill_value=0).stack()
        rows = [{"level": level, "class": name, "n": n} for (level, name), n in cells.items()]
        test, p = _independence(counts.to_numpy())
    if gaps.any():
        rows += [{"level": MISSING, "class": name, "n": n} for name, n in gaps.items()]
    return ({**row, "share": row["n"] / sizes[row["class"]], "test": test, "p": p} for row in rows)


def _independence(counts: np.ndarray) -> tuple[str, float]:
    if min(counts.shape) < 2:
        return "", np.nan
    if counts.shape == (2, 2):
        return "Fisher's exact", stats.fisher_exact(counts).pvalue
    observed = stats.chi2_contingency(counts)
    expected = observed.expected_freq
    if expected.min() >= 5:
        return "chi-squared", observed.pvalue
    shuffled = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0).rvs(_SHUFFLES)
    as_large = ((shuffled - expected) ** 2 / expected).sum(axis=(1, 2)) >= observed.statistic * (1 - 1e-12)
    return "chi-squared, by shuffling", (1 + as_large.sum()) / (1 + _SHUFFLES)
