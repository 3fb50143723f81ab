import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fewmark import MeanImputer, RobustImputer, UndetectedFiller
from fewmark.data.view import View

Y = np.arange(80) % 4


def logs(seed=0):
    rng = np.random.default_rng(seed)
    return (rng.uniform(3, 12, 150) + rng.normal(size=(80, 150))).astype(np.float32)


def output(step, values, scale="log"):
    view = View.of(values, scale=scale)
    return np.asarray(step.fit(view, Y).apply(view))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0, 0.3))
def test_random_gaps_get_the_plain_mean(seed, share):
    values = logs(seed)
    values[np.random.default_rng(seed + 1).random(values.shape) < share] = np.nan
    assert_array_equal(output(UndetectedFiller(), values), values)
    assert_array_equal(output(RobustImputer(), values), output(MeanImputer(), values))


def test_a_wild_value_is_a_gap_but_an_extreme_marker_stays():
    values = logs()
    values[Y == 1, 9] = 39
    blanked = values.copy()
    values[3, 5], blanked[3, 5] = -999, np.nan
    assert_array_equal(output(RobustImputer(), values), output(MeanImputer(), blanked))


@pytest.mark.parametrize(
    ("scale", "of_logs", "below"),
    [("log", lambda x: x, lambda x: x - 1), ("linear", np.exp2, lambda x: x / 2), ("counts", np.exp2, np.zeros_like)],
)
def test_values_under_a_detection_limit_become_half_of_the_lowest(scale, of_logs, below):
    values = of_logs(np.where(logs() < 5, np.nan, logs()))
    values = values[:, np.isfinite(values).sum(axis=0) >= 2]
    expected = np.where(np.isnan(values), below(np.nanmin(values, axis=0)), values)
    assert_allclose(output(UndetectedFiller(), values, scale), expected)


def test_gaps_in_betas_and_gaps_of_a_smaller_platform_stay():
    values = logs()
    values[Y == 0, 7] = np.nan
    assert np.isfinite(output(UndetectedFiller(), values)).all()
    assert_array_equal(output(UndetectedFiller(), values / 20, "beta"), values / 20)
    values[Y == 0, :40] = np.nan
    values[np.random.default_rng(1).random(values.shape) < 0.03] = np.nan
    assert_array_equal(output(UndetectedFiller(), values), values)
