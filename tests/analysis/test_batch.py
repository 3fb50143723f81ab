import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import CategoricalNB

from fewmark.analysis.audits.batch import batch_audit
from fewmark.data.simulation import simulate_cohort
from tests.support import shared


def audit(labels, batch, values=None):
    y, classes = pd.factorize(np.asarray(labels), sort=True)
    values = np.empty((len(y), 0)) if values is None else values
    return batch_audit(y, classes, batch, np.arange(len(y)) % 5, values, [f"m{i}" for i in range(values.shape[1])])


def test_association_and_the_score_from_batch_agree_with_scipy_and_scikit_learn():
    rng = np.random.default_rng(1)
    y = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    batch = np.where(rng.random(300) < 0.2, y, rng.integers(4, size=300))
    facts, tables, _ = audit(y, batch)
    counts = pd.crosstab(y, batch).to_numpy()
    np.testing.assert_array_equal(tables["class_by_batch"].set_index("class"), counts)
    test = stats.chi2_contingency(counts)
    assert facts["p"] == pytest.approx(test.pvalue, abs=0.04)
    assert facts["cramers_v"] == pytest.approx(np.sqrt((test.statistic / 300 - 6 / 299) / (2 - 4 / 299)))
    model = CategoricalNB(alpha=1e-9, fit_prior=False)
    predicted = cross_val_predict(model, batch[:, None], y, cv=PredefinedSplit(np.arange(300) % 5))
    assert facts["batch_only_balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y, predicted))


def test_repeats_of_a_patient_are_no_further_evidence():
    rng = np.random.default_rng(0)
    y, batch, values = np.arange(20) % 2, rng.integers(3, size=20), rng.normal(size=(20, 2))
    results = [
        batch_audit(y[rows], ["a", "b"], batch[rows], rows % 5, values[rows], ["m0", "m1"], patients=rows)
        for rows in (np.arange(20), np.repeat(np.arange(20), 6))
    ]
    assert results[0][0]["p"] == results[1][0]["p"]
    pd.testing.assert_frame_equal(results[0][1]["batch_markers"], results[1][1]["batch_markers"])


def test_full_confounding_is_reported_though_no_marker_can_be_tested():
    y = np.arange(42) % 2
    facts, tables, warnings = audit(y, np.array(["old", "new"])[y], np.random.default_rng(0).normal(size=(42, 2)))
    assert (facts["cramers_v"], facts["batch_only_balanced_accuracy"]) == pytest.approx((1, 1))
    assert tables["batch_markers"]["p"].isna().all()
    assert len(warnings) == 1 and "confounded" in warnings[0]
    assert json.loads(json.dumps(facts))["confounded"] is True


def test_only_a_marker_that_follows_batch_within_classes_is_named():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    batch = np.where(rng.random(200) < 0.5, y, rng.integers(2, size=200))
    values = rng.normal(size=(200, 4)) + np.column_stack([5 * y, 2 * batch, 0 * y, 0 * y])
    values[::7], values[:, 2], values[:, 3] = np.nan, 0.1, np.nan
    _, tables, warnings = audit(y, batch, values)
    assert tables["batch_markers"].query("follows_batch")["feature"].tolist() == ["m1"]
    assert "1 of the panel's 4 markers differs between batches: m1." in warnings[-1]


def test_the_marker_test_in_one_class_is_an_analysis_of_variance_of_ranks():
    values, batch = np.random.default_rng(0).normal(size=(60, 1)), np.arange(60) % 3
    expected = stats.f_oneway(*stats.rankdata(values).reshape(20, 3).T).pvalue
    assert audit(np.zeros(60), batch, values)[1]["batch_markers"]["p"][0] == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(40, 200, 2), (354, 500, 59), (400, 500, 9)])
def test_quiet_on_clean_cohorts(shape):
    cohort, planted = simulate_cohort(*shape)
    values, batch = cohort.to_frame()[planted["feature"][:100]].to_numpy(), cohort.samples["batch"]
    for batches in (batch, np.random.default_rng(0).permutation(batch)):
        assert audit(cohort.labels, batches, values)[2] == []


@pytest.mark.parametrize("batch", [["one"] * 30, [None] * 30, range(30), ["class", None, "x"] * 10])
def test_odd_batch_columns_give_no_warning(batch):
    facts, tables, warnings = audit(np.arange(30) % 2, pd.Series(batch), np.random.default_rng(0).normal(size=(30, 3)))
    assert warnings == [] and facts["cramers_v"] == 0
    assert tables["class_by_batch"].columns.is_unique
    assert tables["class_by_batch"].iloc[:, 1:].to_numpy().sum() == 30


def test_the_arrays_of_the_glioma_cohort_are_confounded_with_class():
    sheet = pd.read_csv(shared("cohorts/glioma_meth_tcga/samples.tsv"), sep="\t")
    assert audit(sheet["label"], sheet["cohort"])[0]["confounded"]
