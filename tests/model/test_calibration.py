import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis

from fewmark.kernels.linear.softmax import softmax
from fewmark.model.calibration import calibrate
from fewmark.model.density import PanelDensity
from fewmark.study.design.folds import stratified_folds


def posteriors(sizes, seed=0):
    """Simulated labels, and their true logits under equal priors."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    return y, 2 * (np.random.default_rng(seed).normal(size=(len(y), len(sizes))) + 2 * np.eye(len(sizes))[y])


@pytest.mark.parametrize("sharpness", [0.3, 3])
@pytest.mark.parametrize(("size", "method"), [(130, "temperature"), (1000, "ridge multinomial")])
def test_true_probabilities_are_recovered(sharpness, size, method):
    y, logits = posteriors([size] * 3)
    fitted = calibrate(softmax(sharpness * logits), np.ones(len(y)), y, len(y), keep_order=False)
    assert fitted.method == method
    assert np.abs(fitted.apply(softmax(sharpness * logits)) - softmax(logits)).mean() < 0.015


def test_training_priors_are_undone_unless_rules_decide():
    y, logits = posteriors([400, 40])
    biased = softmax(logits + np.log([10, 1]))
    free, bound = (
        calibrate(biased, np.ones(len(y)), y, len(y), keep_order).apply(biased) for keep_order in (False, True)
    )
    assert np.abs(free - softmax(logits)).mean() < 0.03
    np.testing.assert_array_equal(bound.argmax(axis=1), biased.argmax(axis=1))


def test_a_small_flawless_cohort_gives_no_certainty():
    y = np.arange(12) % 2
    assert calibrate(np.eye(2)[y], np.ones(12), y, 12, False).apply(np.eye(2)).max() < 0.95


def test_a_rare_varied_class_is_not_turned_away():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [1900, 100])
    limits = calibrate(np.eye(2)[y], rng.lognormal(0, np.where(y, 0.6, 0.2)), y, 2000, False).limits
    within = rng.lognormal(0, [0.2, 0.6], (5000, 2)) <= limits
    assert within.mean() == pytest.approx(0.95, abs=0.025)


def test_the_limit_passes_most_new_samples():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    limits = calibrate(np.eye(2)[y], rng.chisquare(10, 2000) * (1 + y), y, 2000, False).limits
    within = rng.chisquare(10, (5000, 2)) * [1, 2] <= limits
    np.testing.assert_allclose(within.mean(axis=0), 0.95, atol=0.03)


@pytest.fixture
def density():
    rng, y = np.random.default_rng(0), np.arange(500) % 2
    X = rng.normal(size=(500, 4)) + 3 * rng.normal(size=(500, 1)) + y[:, None]
    return PanelDensity.fit(X, y, 2), X


def test_distance_with_missing_features_is_that_of_the_rest(density):
    density, X = density
    sample, kept = X[:1].copy(), [0, 2, 3]
    sample[0, 1] = np.nan
    standard, precision = (
        (X[0] - density.centre) / density.spread,
        np.linalg.inv(density.correlation[np.ix_(kept, kept)]),
    )
    expected = mahalanobis(standard[kept], density.means[1, kept], precision) ** 2 / 3
    assert density.distances(sample, np.array([1]))[0] == pytest.approx(expected)


def test_missing_values_are_drawn_given_the_others(density):
    density, X = density
    hidden = X.copy()
    hidden[:, 1] = np.nan
    drawn = density.completions(hidden)
    assert np.corrcoef(drawn[:, :, 1].mean(axis=0), X[:, 1])[0, 1] > 0.9
    assert drawn[:, :, 1].std(axis=0).min() > 0.5
    np.testing.assert_array_equal(drawn[3, :, 0], X[:, 0].astype(np.float32))


@given(st.lists(st.integers(1, 20), min_size=2, max_size=6), st.integers(2, 7), st.integers(0, 99), st.integers(1, 3))
def test_folds_spread_classes_and_keep_groups(sizes, n_folds, seed, per_group):
    y = np.repeat(np.arange(len(sizes)), sizes).repeat(per_group)
    folds = stratified_folds(y, n_folds, seed, np.arange(len(y)) // per_group)
    assert (folds.reshape(-1, per_group) == folds[::per_group, None]).all()
    for code in range(len(sizes)):
        assert np.ptp(np.bincount(folds[y == code], minlength=n_folds)) <= per_group
