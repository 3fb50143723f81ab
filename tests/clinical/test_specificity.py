"""--specificity: the threshold, what follows it, and what it is worth."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

import fewmark
from fewmark.analysis.clinical.operating_point import too_few_controls
from fewmark.metrics.screening import net_benefit, predictive_values
from fewmark.model.operating_point import OperatingPoint
from fewmark.report.blocks import Run
from fewmark.report.clinical_lines import clinical_lines
from fewmark.report.sections import performance
from tests.support import cohort_of, planted, study_of


def two_classes(seed, sizes=(80, 80)):
    return cohort_of(*planted(sizes, n_features=12, shift=0.7, seed=seed))


def as_probabilities(log_odds):
    return 1 / (1 + np.exp(np.outer(log_odds, [1, -1])))


@pytest.fixture(scope="module")
def results():
    return fewmark.discover(two_classes(0), specificity=0.95, prevalence=0.02, panel_size=4, jobs=1)


@pytest.mark.parametrize(("n_controls", "asked"), [(19, 0.95), (40, 0.9), (100, 0.99), (10, 0.95)])
def test_new_controls_are_negative_as_often_as_was_asked(n_controls, asked):
    rng, point = np.random.default_rng(0), OperatingPoint(1, asked)
    new, y = as_probabilities(rng.normal(size=4000)), np.zeros(n_controls, int)
    rates = [1 - point.fitted(as_probabilities(rng.normal(size=n_controls)), y).decide(new).mean() for _ in range(300)]
    assert np.mean(rates) == pytest.approx(asked, abs=0.015)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(-25, 25), min_size=1, max_size=60), st.floats(0.5, 0.999), st.floats(0.001, 0.999))
def test_ties_stay_negative_and_priors_change_no_prediction(scores, asked, prevalence):
    probabilities, priors = as_probabilities(np.array(scores) / 2), np.array([1 - prevalence, prevalence])
    point = OperatingPoint(1, asked).fitted(probabilities, np.zeros(len(scores), int))
    predicted = point.decide(probabilities)
    assert (predicted == 0).sum() >= int(asked * len(scores))
    weighted = probabilities * priors
    np.testing.assert_array_equal(point.decide(weighted / weighted.sum(axis=1, keepdims=True), priors), predicted)


def test_classes_that_lie_apart_get_no_needless_false_positives():
    log_odds, y = np.r_[np.linspace(-9, -3, 50), np.linspace(2, 9, 20)], np.repeat([0, 1], [50, 20])
    point = OperatingPoint(1, 0.9).fitted(as_probabilities(log_odds), y)
    np.testing.assert_array_equal(point.decide(as_probabilities(log_odds)), y)
    assert point.threshold < 0.5


def test_the_threshold_sees_no_held_out_row():
    cohort = two_classes(0)
    cohort = replace(cohort, samples=cohort.samples.assign(fold=(np.arange(160) % 5).astype(str)))

    def threshold_with_scrambled(fold):
        rows, values, labels = np.arange(160) % 5 == fold, cohort.values.copy(), cohort.labels.copy()
        values[rows], labels[rows] = 3 * values[rows][::-1], "class00"
        changed = cohort_of(values, labels, fold=cohort.samples["fold"].to_numpy())
        recipe = fewmark.Recipe.load("default").with_sizes(None, 4)
        with study_of(changed, recipe, specificity=0.9, fold_column="fold") as (design, study):
            return study.run(design.splits()[0][:1])[0].model.rules.operating_point.threshold

    untouched = threshold_with_scrambled(None)
    assert threshold_with_scrambled(0) == untouched != threshold_with_scrambled(1)


def test_the_headline_follows_the_threshold_and_the_auc_does_not(results):
    held, summary = results.held_out, results.summary
    point, label, predicted = summary["operating_point"], held["label"], held["predicted"]
    assert ((held["p_class01"] > 0.5) & (predicted == "class00")).sum() > 10
    for name, group in (("sensitivity", "class01"), ("specificity", "class00")):
        assert point[name]["value"] == summary["positive"][name] == recall_score(label, predicted, pos_label=group)
        assert point[name]["low"] < point[name]["value"] < point[name]["high"]
    assert point["specificity"]["value"] == pytest.approx(0.95, abs=0.04)
    assert summary["held_out"]["balanced_accuracy"]["value"] == pytest.approx(balanced_accuracy_score(label, predicted))
    auc = pytest.approx(roc_auc_score(label, held["p_class01"]))
    assert summary["held_out"]["auc"]["value"] == summary["positive"]["auc"] == auc
    assert "specificity of 95%" in summary["methods"]
    assert results.plot("decision_curve").axes[0].get_ylabel().startswith("Net benefit")


def test_the_saved_model_predicts_by_its_threshold_under_any_priors(results, tmp_path):
    results.model.save(tmp_path / "model")
    model, new = fewmark.load(tmp_path / "model"), two_classes(1)
    even, rare = model.predict(new), model.predict(new, priors={"class01": 0.02})
    is_positive = even["p_class01"] > results.summary["operating_point"]["threshold"]
    assert (even["predicted"] == "class01").equals(is_positive)
    assert rare["predicted"].equals(even["predicted"])
    for table in (even, rare):
        np.testing.assert_array_equal(table["confidence"], table["p_class01"].where(is_positive, table["p_class00"]))
        called = table[table["call"] != "no call"]
        assert called["call"].equals(called["predicted"])
        assert called["confidence"].min() >= 0.9
    assert (rare["confidence"] < even["confidence"])[is_positive].all()


def test_predict_gives_the_predictive_values_at_the_priors(results, caplog):
    with caplog.at_level("INFO", "fewmark"):
        fewmark.predict(results, two_classes(1), priors="class01=0.02")
    assert f"{results.summary['operating_point']['ppv']:.1%} of positive" in caplog.text


def test_validate_keeps_the_threshold_and_the_prevalence(results):
    new = two_classes(2, (300, 100))
    new = replace(new, samples=new.samples.rename(index="new-{}".format))
    found = fewmark.validate(results.model, new)
    point = found.summary["operating_point"]
    assert (point["threshold"], point["prevalence"]) == (results.model.rules.operating_point.threshold, 0.02)
    assert point["specificity"]["value"] == pytest.approx(0.95, abs=0.06)
    assert fewmark.validate(results.model, new, prevalence=0.3).summary["operating_point"]["ppv"] > point["ppv"]
    with pytest.raises(fewmark.FewmarkError, match="set to detect 'class01'"):
        fewmark.validate(results.model, new, positive="class00")


def test_predictive_values_and_net_benefit_are_those_of_a_counted_population():
    # Of 10,000 people, 200 are cases. 160 of them test positive, as do 490 of the others.
    np.testing.assert_allclose(predictive_values(0.8, 0.95, 0.02), [160 / 650, 9310 / 9350])
    np.testing.assert_allclose(net_benefit(0.8, 0.95, 0.02, np.array([0.1])), (160 - 490 / 9) / 10_000)


def test_too_few_controls_are_named():
    assert ("rough" in too_few_controls(0.95, 58), too_few_controls(0.95, 59)) == (True, "")
    warnings = fewmark.discover(two_classes(0, (12, 30)), specificity=0.95, panel_size=2, jobs=1).summary["warnings"]
    assert any("too few controls for a specificity of 95%: 12," in text for text in warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"specificity": 95}, "such as 0.95"), ({"prevalence": 0}, "above 0"), ({"specificity": 0.9}, "two classes")],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(fewmark.FewmarkError, match=message):
        fewmark.discover(cohort_of(*planted()), **options)


def test_the_report_gives_ranges_and_says_that_the_threshold_decides(results):
    lines = dict(clinical_lines(Run(results)))
    assert re.fullmatch(r"PPV \S+ \(\S+ to \S+\), NPV \S+ \(\S+ to \S+\) at a .*", lines["Predictive values"])
    assert "the class that the threshold gives it" in next(iter(performance.scores(Run(results)))).text
