"""The default recipe's steps against scikit-learn, SciPy and plain versions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewmark import (
    BlendClassifier,
    DiscriminantClassifier,
    JointPanel,
    LibrarySize,
    LogisticClassifier,
    LogScale,
    MeanImputer,
)
from fewmark.data.scales import guess_scale
from fewmark.data.view import View
from fewmark.kernels.class_pairs import keep_best_for_each_pair
from fewmark.kernels.linear.denoising import denoising_averages
from fewmark.kernels.linear.pair_errors import small_exp
from fewmark.kernels.linear.panel_growth import _highest
from fewmark.steps.classifiers.blend import _class_shape
from fewmark.steps.moments import f_statistic, most_variable
from tests.support import planted

seeds = st.integers(0, 10_000)


@pytest.mark.parametrize(("n_features", "most_axes"), [(8, 99), (200, 99), (200, 9)])
def test_logistic_equals_scikit_learn(n_features, most_axes, monkeypatch):
    monkeypatch.setattr("fewmark.kernels.linear.softmax._MOST_AXES", most_axes)
    X, y = planted((30, 12, 8, 5), n_features, shift=1.5)
    X = X * 100 + 1000
    theirs = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=2000))
    new = planted((9, 9, 9, 9), n_features, seed=1)[0] * 100 + 1000
    np.testing.assert_allclose(
        LogisticClassifier().fit(X, y).predict_proba(new), theirs.fit(X, y).predict_proba(new), atol=0.01
    )


def test_blend_is_the_geometric_mean_with_scipy_student_densities():
    X, y = planted((40, 25, 3), n_features=7, shift=1.0)
    blend = BlendClassifier().fit(X, y)
    white = (X - blend.centre_) @ blend.whitening_
    densities = [
        stats.multivariate_t(mean, np.linalg.inv(np.diag(precisions) - axes.T @ axes), df=10).pdf(white)
        for mean, precisions, axes in zip(blend.means_, blend.precisions_, blend.axes_, strict=True)
    ]
    expected = np.sqrt(np.transpose(densities) * LogisticClassifier(0.2).fit(X, y).predict_proba(X))
    np.testing.assert_allclose(blend.predict_proba(X), expected / expected.sum(axis=1, keepdims=True), atol=1e-6)


def test_a_large_class_gets_its_own_covariance():
    covariance = np.array([[4, 1.5, 0], [1.5, 1, 0], [0, 0, 0.25]])
    precisions, axes, _ = _class_shape(np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 20_000))
    np.testing.assert_allclose(np.linalg.inv(np.diag(precisions) - axes.T @ axes), covariance, atol=0.1)


def test_blend_uses_a_difference_in_spread():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.normal(size=(600, 3)) * np.where(y, 3, 0.5)[:, None]
    assert BlendClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


def plain_denoised_means(X, y):
    _, singular, axes = np.linalg.svd(X, full_matrices=False)
    kept = singular**2 / (singular**2 + (singular**2).sum() / len(X))
    return np.array([X[y == code].mean(axis=0) for code in np.unique(y)]) @ axes.T * kept @ axes


@pytest.mark.parametrize("n_features", [10, 200])
def test_denoised_means_equal_shrinking_along_the_principal_axes(n_features):
    X, y = planted((20, 12, 8), n_features)[0], np.repeat([0, 1, 2], [20, 12, 8])
    X = X - X.mean(axis=0)
    np.testing.assert_allclose(denoising_averages(X, y) @ X, plain_denoised_means(X, y), atol=1e-4)


def test_with_a_strong_penalty_the_discriminant_is_scikit_learns():
    X, y = planted((3000, 3000, 3000), n_features=6, shift=1.0)
    X = X @ (np.eye(6) + 0.3) * 50 + 1000
    within = LinearDiscriminantAnalysis(store_covariance=True).fit(X, y).covariance_
    shrunk = 0.9 * within + np.diag(0.1 * within.diagonal() + 0.02 * X.var(axis=0))
    theirs = LinearDiscriminantAnalysis("lsqr", covariance_estimator=GivenCovariance(shrunk)).fit(X, y)
    ours = DiscriminantClassifier(penalty=1e9).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), softmax(theirs.decision_function(X) / 4, axis=1), atol=0.003)


class GivenCovariance:
    def __init__(self, covariance):
        self.covariance_ = covariance

    def fit(self, X):
        return self


def test_the_logistic_steps_move_the_boundary_toward_a_tight_class():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    X = (rng.normal(size=4000) * np.where(y, 2, 0.2) + 3 * y)[:, None]
    assert DiscriminantClassifier().fit(X, y).score(X, y) > DiscriminantClassifier(1e9).fit(X, y).score(X, y) + 0.02


def test_features_outside_the_panel_help_to_fit_it():
    """The classes differ along four of ten factors, on which every feature loads."""
    rng, y = np.random.default_rng(0), np.arange(4040) % 4
    factors = rng.normal(size=(4040, 10)) + 1.5 * np.eye(4, 10)[y]
    X = (factors @ rng.normal(size=(10, 1500)) + 5 * rng.normal(size=(4040, 1500))).astype(np.float32)
    ranker = JointPanel(100).fit(X[:40], y[:40])
    panel, new = View.of(X[:40], scale="log").select(ranker.order_), X[40:, ranker.order_]
    helped = DiscriminantClassifier().fit(replace(panel, class_averages=ranker.class_averages()), y[:40])
    assert helped.score(new, y[40:]) > DiscriminantClassifier().fit(panel, y[:40]).score(new, y[40:])


def plain_panel(X, y, size):
    """Every candidate's distances worked out afresh from the covariance, with the exact Gaussian tail."""
    X, counts = X.astype(float), np.bincount(y)
    means = np.array([X[y == code].mean(axis=0) for code in range(len(counts))])
    pooled = (X - means[y]).T @ (X - means[y]) / (len(y) - len(counts))
    covariance = (0.9 - 120 / (len(y) - len(counts) + 120)) * pooled
    np.fill_diagonal(covariance, np.diag(pooled) + 0.1 * np.median(np.diag(pooled)))
    centre, spread = X.mean(axis=0), np.sqrt(np.diag(covariance))
    means = (means + centre + spread * plain_denoised_means((X - centre) / spread, y)) / 2
    pairs = list(combinations(range(len(counts)), 2))
    noise = np.array([1 / counts[a] + 1 / counts[b] for a, b in pairs])

    def raw(panel):
        gaps = np.array([means[a, panel] - means[b, panel] for a, b in pairs])
        return np.einsum("ij,ij->i", gaps @ np.linalg.inv(covariance[np.ix_(panel, panel)]), gaps)

    panel, distances = [], 0
    for _ in range(size):
        before = raw(panel) if panel else 0
        after = {
            j: distances + np.maximum(raw([*panel, j]) - before - noise, 0) for j in range(X.shape[1]) if j not in panel
        }
        panel.append(min(after, key=lambda j: stats.norm.sf(np.sqrt(after[j]) / 2).sum()))
        distances = after[panel[-1]]
    return panel


@pytest.mark.parametrize("seed", range(4))
def test_joint_panel_equals_the_plain_version(seed):
    rng, y = np.random.default_rng(seed), np.arange(300) % 4
    X = (
        rng.normal(size=(4, 25))[y] * 0.6
        + rng.normal(size=(300, 5)) @ rng.normal(size=(5, 25)) / 2
        + rng.normal(size=(300, 25))
    )
    assert JointPanel(5).fit(X, y).order_.tolist() == plain_panel(X, y, 5)


@given(st.floats(-80, 0, width=32))
def test_small_exp_is_numpys(x):
    assert small_exp(np.float32(x)) == pytest.approx(np.exp(x), rel=1e-5, abs=0)


@given(st.lists(st.sampled_from([-1, 0, 1e-30, 0.5, 0.5000001, 7, np.inf]), min_size=1, max_size=30), st.integers(1, 9))
def test_the_highest_gains_are_those_of_a_stable_sort(gains, count):
    gains = np.array(gains, np.float32)
    expected = [place for place in np.argsort(-gains, kind="stable")[:count] if gains[place] >= 0]
    assert _highest(gains, count).tolist() == sorted(expected)


def test_joint_panel_passes_over_near_copies():
    X, y = planted((300, 300, 300), n_features=20, shift=2.0)
    X[:, 0] += 2 * (y == "class00")
    X[:, 10:] = X[:, [0]] + np.random.default_rng(0).normal(0, 0.05, (900, 10))
    assert np.isin(JointPanel(4).fit(X, y).order_, [0, *range(10, 20)]).sum() == 1


def test_the_screen_keeps_planted_markers_among_many():
    X, y = planted((15, 15, 15), n_features=5000)
    assert set(JointPanel(6, n_candidates=30).fit(X, y).order_) == set(range(6))


@given(seeds, st.integers(2, 6), st.integers(1, 5))
def test_best_for_each_pair_equals_sorting(seed, n_classes, count):
    means = np.random.default_rng(seed).normal(size=(40, n_classes)).astype(np.float32)
    best, gaps = np.full((n_classes, n_classes, count), -1, np.int32), np.zeros((n_classes, n_classes, count), "f4")
    for start in range(0, len(means), 7):
        piece = means[start : start + 7]
        keep_best_for_each_pair(piece, np.ptp(piece, axis=1), np.ones(len(piece), "f4"), start, best, gaps)
    for second, first in combinations(range(n_classes), 2):
        assert set(best[first, second]) == set(np.argsort(-abs(means[:, first] - means[:, second]))[:count])


@given(seeds)
def test_moments_equal_scikit_learn(seed):
    X, names = planted((7, 4, 2), n_features=9, seed=seed)
    y = np.unique(names, return_inverse=True)[1]
    np.testing.assert_allclose(f_statistic(X, y), f_classif(X.astype(float), y)[0], rtol=1e-6)
    assert set(most_variable(View.of(X), 3)) == set(np.argsort(-X.var(axis=0))[:3])


@given(seeds)
def test_a_view_reads_what_indexing_would(seed):
    rng = np.random.default_rng(seed)
    X, rows, columns = rng.random((9, 12), np.float32), rng.permutation(9)[:5], rng.permutation(12)[:7]
    for wanted in (columns, np.arange(2, 9)):
        np.testing.assert_array_equal(np.asarray(View.of(X, rows).select(wanted)), X[np.ix_(rows, wanted)])


def test_imputer_equals_scikit_learn_and_drops_what_carries_nothing():
    X = planted(n_features=8)[0]
    X[::5, 1], X[:40, 2], X[:, 3] = np.nan, np.nan, 7
    kept = [0, 1, 4, 5, 6, 7]
    np.testing.assert_allclose(MeanImputer().fit_transform(X), SimpleImputer().fit_transform(X[:, kept]), atol=1e-6)


@pytest.mark.parametrize(("depth", "total"), [(10_000, 1e6), (1, 100)])
def test_counts_become_log_counts_per_million_or_per_fewer_reads(depth, total):
    counts = depth * np.array([[10, 0, 990], [300, 100, 1600]])
    logged = make_pipeline(LibrarySize(), LogScale()).fit_transform(counts)
    np.testing.assert_allclose(logged, np.log2(1 + total * counts / counts.sum(axis=1, keepdims=True)), rtol=1e-6)


def test_scales_are_recognised():
    normal = np.random.default_rng(0).normal(size=(30, 50))
    scales = {
        "beta": stats.norm.cdf(normal),
        "log": normal + 8,
        "linear": np.exp(normal + 5),
        "counts": np.exp(normal + 3).round(),
    }
    assert {name: guess_scale(values) for name, values in scales.items()} == {name: name for name in scales}
    assert (guess_scale(np.exp(normal + 5) - 150), guess_scale(normal * 100)) == ("linear", "log")


def test_rounds_of_several_markers_separate_many_classes_as_well_as_single_picks(monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(1400) % 70
    X = rng.normal(size=(1400, 400)) + 5 * (np.arange(400) // 4 == y[:, None])

    def classes_with_a_marker():
        order = JointPanel(69).fit(X, y).order_
        assert len(set(order)) == 69 and order.max() < 280
        return len(set(order // 4))

    in_rounds = classes_with_a_marker()
    monkeypatch.setattr("fewmark.steps.rankers.growing_panel._MANY_PAIRS", 10**6)
    assert in_rounds >= classes_with_a_marker() - 1 >= 60
