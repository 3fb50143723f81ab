import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks.suites.intervals import SETTINGS, covered, simulate
from fewmark.metrics.intervals import class_table, proportion_interval
from fewmark.metrics.metrics import METRICS
from fewmark.study.intervals import paired_difference, score_intervals

RANGES = {"mcc": (-1, 1), "log_loss": (0, 14), "brier": (0, 2)}


def predictions(sizes, signal, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    odds = np.exp(np.random.default_rng(seed).normal(size=(len(y), len(sizes))) + signal * np.eye(len(sizes))[y])
    return y, odds / odds.sum(axis=1, keepdims=True)


def width(interval):
    return interval["high"] - interval["low"]


def test_proportions_agree_with_scipy():
    cases = [(0, 3), (3, 3), (8, 9), (250, 600)]
    expected = [tuple(binomtest(*case).proportion_ci(method="wilson")) for case in cases]
    np.testing.assert_allclose(np.transpose(proportion_interval(*np.transpose(cases))), expected, atol=1e-6)
    assert proportion_interval(0, 0) == pytest.approx((0, 1))


def test_accuracy_on_a_test_set_gets_wilsons_interval():
    y, probabilities = predictions((50, 20, 10), 2)
    interval = score_intervals(y, probabilities, cross_validated=False)["accuracy"]
    expected = binomtest(int((probabilities.argmax(axis=1) == y).sum()), 80).proportion_ci(method="wilson")
    assert (interval["low"], interval["high"]) == pytest.approx(tuple(expected), abs=1e-5)


def test_large_test_sets_get_the_width_of_a_bootstrap():
    y, probabilities = predictions((900, 400, 200), 1.5)
    rng = np.random.default_rng(0)
    resamples = rng.integers(len(y), size=(300, len(y)))
    for name, interval in score_intervals(y, probabilities, cross_validated=False).items():
        spread = np.std([METRICS[name](y[rows], probabilities[rows]) for rows in resamples])
        assert width(interval) == pytest.approx(3.92 * spread, rel=0.2), name


@given(
    st.lists(st.integers(0, 12), min_size=2, max_size=6).filter(any),
    st.sampled_from([-300, -2, 0, 2, 300]),
    st.booleans(),
    st.sampled_from([1, 2, 1000]),
)
def test_intervals_have_width_hold_the_value_and_stay_in_range(sizes, signal, cross_validated, per_unit):
    y, probabilities = predictions(sizes, signal)
    intervals = score_intervals(y, probabilities, units=np.arange(len(y)) // per_unit, cross_validated=cross_validated)
    if np.count_nonzero(sizes) == 1:
        assert np.isnan(list(intervals.pop("auc").values())).all()
    for name, interval in intervals.items():
        least, most = RANGES.get(name, (0, 1))
        assert least - 1e-12 <= interval["low"] <= interval["value"] <= interval["high"] <= most + 1e-12, name
        assert width(interval) > 1e-4, name


def test_copies_of_a_unit_add_no_evidence():
    y, probabilities = predictions((30, 10, 5), 2)
    once = score_intervals(y, probabilities)
    copies = np.tile(y, 4), np.tile(probabilities, (4, 1))
    units = np.tile([f"patient{row}" for row in range(len(y))], 4)
    for name, interval in score_intervals(*copies, units=units).items():
        assert interval == pytest.approx(once[name], abs=1e-4)
        assert width(score_intervals(*copies)[name]) < 0.8 * width(interval)
    bounds = ["sensitivity_low", "sensitivity_high"]
    np.testing.assert_allclose(
        class_table(*copies, "abc", units=units)[bounds], class_table(y, probabilities, "abc")[bounds]
    )


def test_many_small_classes_do_not_drag_a_perfect_score_down():
    y, probabilities = predictions(np.geomspace(3, 100, 59).astype(int), 50)
    interval = score_intervals(y, probabilities)["balanced_accuracy"]
    assert interval["high"] == 1
    assert 0.98 < interval["low"] < 0.999


def test_a_tiny_class_widens_a_balanced_score():
    intervals = score_intervals(*predictions((500, 3), 50))
    assert intervals["balanced_accuracy"]["low"] < 0.8 < 0.98 < intervals["accuracy"]["low"]


@pytest.mark.parametrize("score", [0.7, 0.99])
def test_cross_validated_intervals_cover_the_final_models_score(score):
    results = simulate(SETTINGS[0], score, simulations=100)
    assert covered(results).groupby(results["metric"]).mean().min() >= 0.88


def test_sensitivity_intervals_follow_each_class():
    table = class_table(*predictions((9, 3, 0), 50), ["a", "b", "absent"])
    np.testing.assert_allclose(table["sensitivity_low"], [9 / 12.8415, 3 / 6.8415, np.nan], atol=1e-4)


@pytest.mark.parametrize("metric", METRICS)
def test_paired_differences(metric):
    (y, better), (_, worse) = predictions((200, 100, 60), 2), predictions((200, 100, 60), 1)
    same = paired_difference(y, better, better, metric)
    assert same["low"] < same["value"] == 0 < same["high"]
    forward, back = paired_difference(y, better, worse, metric), paired_difference(y, worse, better, metric)
    assert forward["value"] == METRICS[metric](y, better) - METRICS[metric](y, worse)
    assert (forward["low"], forward["high"]) == pytest.approx((-back["high"], -back["low"]))
    assert forward["low"] * forward["high"] > 0
    assert width(forward) < np.hypot(*(width(score_intervals(y, side)[metric]) for side in (better, worse)))
