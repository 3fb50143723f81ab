"""The routines that stand in for slower ones give the same answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from fewmark.analysis.markers.moderated import _inverse_trigamma
from fewmark.kernels.arithmetic import false_discovery_rates
from fewmark.kernels.linear.lbfgs import minimise
from fewmark.model.checks.sketch import _axes
from fewmark.steps.classifiers.discriminant import DiscriminantClassifier


@given(st.lists(st.floats(0, 1) | st.just(0.05), max_size=30))
def test_false_discovery_rates_equal_scipy(p):
    np.testing.assert_allclose(false_discovery_rates(np.array(p)), stats.false_discovery_control(p), atol=1e-300)


@pytest.mark.parametrize("value", np.geomspace(1e-9, 1e4, 14))
def test_the_inverse_of_trigamma(value):
    assert special.polygamma(1, _inverse_trigamma(value)) == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize("steepness", [0.01, 1, 100])
def test_lbfgs_finds_the_minimum_that_scipy_finds(steepness):
    A = np.random.default_rng(0).normal(size=(50, 8)) * steepness

    def loss(x):
        return np.logaddexp(0, A @ x + 1).sum() + x @ x / 2, special.expit(A @ x + 1) @ A + x

    theirs = optimize.minimize(loss, np.zeros(8), jac=True).x
    np.testing.assert_allclose(minimise(loss, np.zeros(8), 200, 1e-12), theirs, atol=2e-3 / max(steepness, 1))


@pytest.mark.parametrize("n_samples", [40, 90])
def test_the_sketch_has_the_principal_axes_whichever_side_is_longer(n_samples):
    ranks = np.random.default_rng(0).normal(1, size=(n_samples, 60))
    mean, *further = _axes(ranks)
    expected = np.linalg.svd(ranks - np.outer(ranks @ mean, mean))[2][: len(further)]
    np.testing.assert_allclose(np.abs(further @ expected.T), np.eye(len(further)), atol=1e-8)


@pytest.mark.parametrize(("shift", "n_mislabelled"), [(3, 0), (6, 0), (6, 1), (6, 60), (30, 0), (30, 60)])
def test_leaving_out_settled_rows_changes_no_probability(shift, n_mislabelled, monkeypatch):
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 18)) + shift * (np.arange(18) % 3 == y[:, None])
    y[:n_mislabelled] = (y[:n_mislabelled] + 1) % 3
    quick = DiscriminantClassifier().fit(X, y).predict_proba(X)
    monkeypatch.setattr("fewmark.kernels.linear.softmax._SETTLED_LEAD", np.inf)
    np.testing.assert_allclose(quick, DiscriminantClassifier().fit(X, y).predict_proba(X), atol=1e-3)
