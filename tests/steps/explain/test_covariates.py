"""The table of covariates by class."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewmark import Covariates

LABELS = np.repeat(["A", "B"], [12, 8]).astype(object)


def explain(labels=LABELS, **columns):
    sheet = pd.DataFrame({"kind": labels, **columns}, [f"s{row}" for row in range(len(labels))], dtype=object)
    return Covariates().explain(SimpleNamespace(samples=sheet, label="kind", labels=labels))


def table(**columns):
    return explain(**columns).tables["covariates"].set_index(["level", "class"])


def test_numbers_get_median_range_and_a_rank_test():
    ages = np.random.default_rng(0).integers(20, 90, 20)
    rows = table(age=[None, "NA", *(f" {age}" for age in ages[2:])])
    first = ages[2:12]
    assert rows.loc[("", "A"), ["n", "median", "min", "max"]].tolist() == [10, np.median(first), min(first), max(first)]
    assert rows.loc[("", "A"), ["mean", "sd"]].tolist() == pytest.approx([first.mean(), first.std(ddof=1)])
    assert rows.loc["(missing)", "n"].tolist() == [2, 0]
    assert rows["p"].iloc[0] == pytest.approx(stats.kruskal(first, ages[12:]).pvalue)


def test_categories_keep_their_text_and_get_fishers_test():
    rows = table(region=["NA"] * 9 + ["EU"] * 3 + ["EU"] * 7 + [None])
    assert rows["n"].tolist() == [3, 7, 9, 0, 0, 1]
    assert rows.loc[("NA", "A"), "share"] == 0.75
    assert rows["p"].iloc[0] == pytest.approx(stats.fisher_exact([[3, 7], [9, 0]]).pvalue)


def test_sparse_counts_are_tested_by_shuffling():
    grades = np.array(list("11111112223322333333"))
    rows = table(grade=np.char.add("0", grades))
    assert rows.index.unique("level").tolist() == ["01", "02", "03"]

    def statistic(shuffled):
        return stats.chi2_contingency(stats.contingency.crosstab(shuffled, LABELS.astype(str)).count).statistic

    options = {"permutation_type": "pairings", "alternative": "greater", "n_resamples": 999, "random_state": 0}
    assert rows["p"].iloc[0] == pytest.approx(stats.permutation_test([grades], statistic, **options).pvalue, abs=0.015)


def test_large_counts_get_the_chi_squared_test():
    rows = table(labels=np.tile(LABELS, 5), site=np.tile(list("xxxxxxyyyzzzxxyyzzzz"), 5))
    assert rows["p"].iloc[0] == pytest.approx(stats.chi2_contingency([[30, 10], [15, 10], [15, 20]]).pvalue)


@pytest.mark.parametrize("values", [["x", "y"] * 6, [str(number**2) for number in range(12)]])
def test_a_column_filled_in_one_class_has_no_test(values):
    rows = table(stage=values + [None] * 8)
    assert rows["p"].isna().all() and rows.loc[("(missing)", "B"), "n"] == 8


def test_ids_and_constants_are_left_out_and_named():
    columns = {
        "file": [f"GSM{row}" for row in range(20)],
        "patient": [f"P{row // 2}" for row in range(20)],
        "row": [str(row) for row in range(20)],
        "chip": [str(200_000_000_000 + 7 * row) for row in range(20)],
        "organism": ["human"] * 20,
        "blank": [None] * 20,
    }
    explanation = explain(**columns)
    assert not explanation.tables and explanation.facts == {"covariates_left_out": list(columns)}
