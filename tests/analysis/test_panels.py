"""The ladder, the lists of possible classes, the decoys and the differences, in a whole run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.analysis.markers.decoys import false_counts, shuffled_patients
from fewmark.analysis.sizes.ladder import optimism_of_picking
from fewmark.model.shortlists import read_lists
from tests.support import cohort_of, planted

SHAPE = {"n_features": 120, "shift": 1.2}


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(*planted((70, 50, 30), **SHAPE))


@pytest.fixture(scope="module")
def results(cohort):
    return fewmark.discover(cohort, jobs=1)


@pytest.fixture(scope="module")
def new():
    X, y = planted((400, 400, 400), seed=1, **SHAPE)
    return cohort_of(X, y).to_frame(), y


def coverage(predictions, y):
    return np.mean([label in listed.split("; ") for label, listed in zip(y, predictions["possible"], strict=True)])


def test_a_rung_of_the_ladder_is_the_run_at_that_size(cohort, results):
    assert results.ladder["size"].tolist() == [5, 10, 20, 50, 100]
    fixed, rung = fewmark.discover(cohort, panel_size=10, jobs=1), results.ladder.iloc[1]
    score = fixed.summary["held_out"]["balanced_accuracy"]
    assert rung[["balanced_accuracy", "low", "high"]].tolist() == [score["value"], score["low"], score["high"]]
    pd.testing.assert_frame_equal(results.all_models()[rung["model"]].predict(cohort), fixed.model.predict(cohort))
    assert fixed.ladder["size"].tolist() == [5, 10]


def test_the_curve_has_a_band(results):
    curve = results.curve
    assert (curve["balanced_accuracy_low"] < curve["balanced_accuracy"]).all()
    assert (curve["balanced_accuracy"] < curve["balanced_accuracy_high"]).all()


def test_picking_among_equals_costs_what_it_should_and_a_clear_winner_nothing():
    rng, y, units = np.random.default_rng(0), np.arange(200) % 2, np.arange(200)
    draws = [rng.random((5, 200)) < 0.7 for _ in range(15)]
    true_cost = np.mean([right.mean(axis=1).max() - right.mean() for right in draws])
    assert np.mean([optimism_of_picking(right, y, units) for right in draws]) == pytest.approx(true_cost, rel=0.35)
    assert optimism_of_picking(rng.random((2, 200)) < np.array([[0.5], [0.95]]), y, units) < 0.004


def test_lists_hold_the_class_of_new_samples_even_with_markers_missing(results, new):
    (X, y), model = new, results.model
    assert 0.87 < coverage(model.predict(X), y) < 0.96
    assert coverage(model.predict(X.drop(columns=model.panel[::3])), y) > 0.87


def test_priors_order_a_list_and_take_nothing_off_it(results, new):
    plain, weighted = (results.model.predict(new[0], priors=priors) for priors in (None, {"class00": 0.98}))
    both = (plain["possible"] != "") & (weighted["possible"] != "")
    before, after = (read_lists(table["possible"][both], results.model.classes) for table in (plain, weighted))
    assert (after >= before).all()
    assert (weighted["possible"].str.partition("; ")[0] == weighted["predicted"])[both].all()
    assert (weighted["predicted"] != plain["predicted"]).any()


def test_a_strange_sample_has_no_possible_class(results, new):
    strange = new[0][:5].copy()
    strange[results.model.panel[:4]] += 9
    predictions = results.model.predict(pd.concat([new[0][5:], strange]))[-5:]
    assert predictions["possible"].tolist() == [""] * 5


def test_the_reported_coverage_is_that_of_the_held_out_table(results):
    by_class = [coverage(part, part["label"]) for _, part in results.held_out.groupby("label")]
    np.testing.assert_allclose(results.possible_classes["coverage"], by_class)
    assert results.summary["possible"]["coverage"] == pytest.approx(np.mean(by_class))
    a, b, n_lists, _ = results.possible_pairs.iloc[0]
    assert n_lists == sum(a in text and b in text for text in results.held_out["possible"])


def test_a_class_name_may_hold_the_separator():
    assert read_lists(["a; b; c", "", "b"], np.array(["a; b", "b", "c"])).tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


def test_a_released_model_has_no_threshold():
    model = fewmark.load(Path(__file__).parents[1] / "api/format-1/models/blend.fewmark")
    assert model.calibration.threshold is None


def test_decoys_estimate_the_share_of_false_markers():
    rng, y, gaps = np.random.default_rng(0), np.arange(120) % 2, []
    for _ in range(5):
        X = rng.normal(size=(120, 500)) + np.repeat(rng.normal(size=(120, 100)), 5, axis=1)
        X[:, :100:5] += 1.3 * y[:, None]
        view = fewmark.View.of(X, scale="log")
        ranker = fewmark.JointPanel(50).fit(view, y)
        is_false = ~np.isin(ranker.order_, np.arange(0, 100, 5))
        gaps.append((false_counts(view, y, ranker, rng.permutation(120), 50) - is_false.cumsum()) / np.arange(1, 51))
    assert np.abs(np.mean(gaps, axis=0)[[9, 19, 49]]).max() < 0.1


def test_pure_noise_is_called_noise(results):
    noise = fewmark.discover(cohort_of(*planted((40, 40), n_features=400, shift=0)), jobs=1)
    assert any("may be noise" in warning for warning in noise.summary["warnings"])
    assert noise.false_markers["estimated_false_share"].iloc[-1] > 0.8
    assert not results.summary["false_markers"]["like_noise"]


def test_no_marker_is_false_where_every_feature_differs():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X = (y + rng.normal(0, 0.4, 120))[:, None] + rng.normal(0, 0.2, (120, 60))
    results = fewmark.discover(X, y, panel_size=30, jobs=1)
    assert results.summary["false_markers"]["estimated_share"] == 0


def test_decoys_keep_a_patients_samples_together():
    patients = np.array([0, 1, 0, 2, 3, 2, 4, 4, 5])
    shuffle = shuffled_patients(patients, 1)
    assert sorted(shuffle) == list(range(9)) != shuffle.tolist()
    assert (pd.Series(patients[shuffle]).groupby(patients).nunique() == 1).all()


def test_a_patient_counts_once_in_the_differences_and_the_positive_class_comes_first():
    X, y = planted((20, 20), n_features=30)
    once = fewmark.discover(cohort_of(X, y), panel_size=2, jobs=1).differences
    twice = cohort_of(np.r_[X + 0.25, X - 0.25], np.r_[y, y])
    twice.samples["donor"] = [f"d{row % 40}" for row in range(80)]
    twice = fewmark.discover(twice, panel_size=2, group="donor", positive="class00", jobs=1).differences
    np.testing.assert_allclose(twice["t"], -once["t"], atol=1e-4)
    assert (once["difference"] > 0).tolist() == (once["higher_in"] == "class01").tolist()
