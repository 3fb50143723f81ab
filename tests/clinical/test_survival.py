"""--survival, against SciPy and a plain partial likelihood. benchmarks/suites/survival.py compares it with R."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import fewmark
from fewmark.analysis.clinical.survival import compare_survival, read_outcomes
from tests.support import cohort_of, planted


def followed(seed=0):
    X, y = planted((45, 35), seed=seed)
    rng = np.random.default_rng(seed)
    life, follow_up = rng.exponential(np.where(y == "class00", 40, 10)), rng.uniform(0, 60, 80)
    return cohort_of(
        X, y, months=np.minimum(life, follow_up).round(6), status=np.where(life < follow_up, "Dead", "alive")
    )


def test_the_figures_are_those_of_the_held_out_predictions_with_each_patient_once():
    cohort = followed()
    cohort = replace(cohort, samples=cohort.samples.assign(months=["NA", *cohort.samples["months"][1:]]))
    results = fewmark.discover(cohort, survival="months,status", repeats=2, panel_size=2, jobs=1)
    facts = results.summary["survival"]
    assert (facts["n"], facts["n_left_out"], facts["reference"]) == (79, 1, "class00")
    held = results.held_out.query("repeat == 1").join(cohort.samples[["months", "status"]], on="sample")
    held = held[held["months"] != "NA"]
    time, died, second = held["months"].astype(float), held["status"] == "Dead", held["predicted"] == "class01"
    groups = [stats.CensoredData.right_censored(time[rows], ~died[rows]) for rows in (~second, second)]
    assert facts["log_rank"]["p"] == pytest.approx(stats.logrank(*groups).pvalue)
    curve = results.survival_curves.query("`class` == 'class01'")
    np.testing.assert_allclose(curve["survival"], stats.ecdf(groups[1]).sf.evaluate(curve["time"]), atol=1e-12)

    def minus_log_likelihood(beta):
        return sum(np.log(np.exp(beta * second[time >= at]).sum()) for at in time[died]) - beta * second[died].sum()

    ratio = np.exp(optimize.minimize_scalar(minus_log_likelihood).x)
    assert results.survival["hazard_ratio"].tolist() == pytest.approx([1, ratio], rel=1e-4)
    assert results.plot("survival").axes[0].get_xlabel() == "months"
    new = followed(1)
    new = replace(new, samples=new.samples.rename(index="new-{}".format))
    assert fewmark.validate(results.model, new, survival=["months", "status"]).survival["low"][1] > 1


def test_classes_without_an_estimate_get_none():
    patients = pd.DataFrame(
        {"predicted": list("aaaabbcc"), "time": [3, 4, 5, 6, 1, 2, 7, 8], "event": [1] * 6 + [0] * 2}
    )
    table = compare_survival(patients).tables["survival"]
    np.testing.assert_array_equal(table["median"], [4.5, 1.5, np.nan])
    np.testing.assert_array_equal(table["hazard_ratio"], [1, np.nan, np.nan])
    assert compare_survival(patients.head(4)).facts["survival"]["log_rank"] is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [({"months": "-1"}, "times of 0 or more"), ({"status": "2"}, "1 for an event"), ({"status": "0"}, "No sample")],
)
def test_unreadable_outcomes_are_refused(cells, message):
    cohort = followed()
    with pytest.raises(fewmark.FewmarkError, match=message):
        read_outcomes(replace(cohort, samples=cohort.samples.assign(**cells)), ["months", "status"])


def test_two_columns_are_needed():
    with pytest.raises(fewmark.FewmarkError, match="TIME,EVENT"):
        fewmark.discover(followed(), survival="months")
