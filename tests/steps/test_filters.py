"""The filters against R's packages, SciPy and plain versions. Data without a reference folder are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.steps.filters.abundance import AbundanceFilter
from fewmark.steps.filters.centroids import CentroidFilter, ShrunkenCentroidsClassifier
from fewmark.steps.filters.controls import NoFilter, RandomFilter
from fewmark.steps.filters.part import PARTFilter
from fewmark.steps.filters.sam import SAMFilter, estimate_s0
from fewmark.steps.filters.signal_to_noise import SignalToNoiseFilter
from fewmark.steps.filters.significance import MannWhitneyFilter, StudentFilter, WelchFilter
from tests.support import planted, reference_set, shared

BY_DIFFERENCE = [StudentFilter, WelchFilter, MannWhitneyFilter, SignalToNoiseFilter, SAMFilter, CentroidFilter]
FLOAT32 = {"rtol": 1e-5, "atol": 1e-5}
class_sizes = st.lists(st.integers(3, 12), min_size=2, max_size=5)
seeds = st.integers(0, 1000)


def reference(path):
    return pd.read_csv(shared(f"reference/{path}.tsv"), sep="\t")


def groups(X, y):
    return [X[y == name].astype(float) for name in np.unique(y)]


@pytest.mark.parametrize("name", ["khan2", "golub"])
def test_student_matches_rowttests(name):
    X, sheet = reference_set(name)
    ours, theirs = StudentFilter().fit(X, sheet["class"]), reference(f"{name}/rowttests")
    assert_allclose(ours.statistic_, theirs["statistic"], **FLOAT32)
    assert_allclose(ours.difference_, theirs["dm"], **FLOAT32)
    assert_allclose(ours.pvalues_, theirs["p_value"], rtol=1e-4)
    by_difference = StudentFilter(250, rank_by="difference").fit(X, sheet["class"])
    assert_array_equal(by_difference.order_, theirs["dm"].abs()[theirs["p_value"] < 0.05].nlargest(250).index)


@given(class_sizes, seeds)
def test_tests_match_scipy(sizes, seed):
    X, y = planted(sizes, 12, 1.0, seed)
    assert_allclose(StudentFilter().fit(X, y).pvalues_, stats.f_oneway(*groups(X, y)).pvalue, rtol=1e-6)
    tied = np.round(X * 2)  # holds both zeros
    tied[0] = 99
    assert_allclose(MannWhitneyFilter().fit(tied, y).pvalues_, stats.kruskal(*groups(tied, y)).pvalue, rtol=1e-6)


@given(st.integers(2, 12), st.integers(2, 12), seeds)
def test_two_class_tests_match_scipy(first, second, seed):
    X, y = planted((first, second), 12, 1.0, seed)
    ours, theirs = WelchFilter().fit(X, y), stats.ttest_ind(*groups(X, y), equal_var=False)
    assert_allclose([ours.statistic_, ours.pvalues_], [theirs.statistic, theirs.pvalue], rtol=1e-6)
    assert (np.diff(theirs.pvalue[ours.order_]) >= -1e-12).all()
    ours = MannWhitneyFilter().fit(X, y)
    theirs = stats.mannwhitneyu(*groups(X, y), use_continuity=False, method="asymptotic")
    assert_allclose(ours.pvalues_, theirs.pvalue)
    assert_array_equal(np.sign(ours.statistic_), np.sign(theirs.statistic - first * second / 2))


def test_welch_anova_matches_r():
    # oneway.test(x ~ g) in R 4.2.2
    x = np.array([1, 2, 4, 7, 3, 9, 14, 5, 6, 6, 8, 7], float)[:, None]
    ours = WelchFilter().fit(x, [0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2])
    assert_allclose([ours.statistic_[0], ours.pvalues_[0]], [2.05108749, 0.253992777], rtol=1e-6)


def test_mann_whitney_breaks_ties_by_signal_to_noise():
    X = np.array([[0, 0], [1, 1], [2, 2], [3, 30], [4, 31], [5, 32]], float)
    ours = MannWhitneyFilter().fit(X, [0, 0, 0, 1, 1, 1])
    assert ours.scores_[0] == ours.scores_[1]
    assert_array_equal(ours.order_, [1, 0])


@given(class_sizes, seeds)
def test_signal_to_noise_matches_plain_version(sizes, seed):
    X, y = planted(sizes, 12, 1.0, seed)
    sides = [(X[y == name].astype(float), X[y != name].astype(float)) for name in np.unique(y)]
    ratios = [(a.mean(0) - b.mean(0)) / (a.std(0, ddof=1) + b.std(0, ddof=1)) for a, b in sides]
    assert_allclose(SignalToNoiseFilter().fit(X, y).scores_, np.abs(ratios).max(axis=0), rtol=1e-6)


@pytest.mark.parametrize("step", [SignalToNoiseFilter(3), StudentFilter(3, "difference")], ids=repr)
def test_one_distinctive_class_does_not_fill_the_list(step):
    X, y = planted()
    X[y == "class00", 10:] += 20
    assert sorted(np.where(step.fit(X, y).order_ >= 10, 0, step.order_ // 2)) == [0, 1, 2]


@pytest.mark.parametrize("kind", BY_DIFFERENCE)
def test_a_perfect_feature_leads_and_a_constant_one_trails(kind):
    X, y = planted((8, 8), 20, shift=1)
    X[:, 7], X[:, 0] = 10 * (y == "class01"), 1e6 + 0.1
    order = kind(None).fit(X, y).order_
    assert (order[0], order[-1]) == (7, 0)


@pytest.mark.parametrize("kind", [*BY_DIFFERENCE, PARTFilter, AbundanceFilter])
@pytest.mark.parametrize("sizes", [(9, 14), (9, 14, 7)])
def test_neither_class_names_nor_blocks_matter(kind, sizes, monkeypatch):
    X, y = planted(sizes, 600, shift=1)
    whole = kind().fit(X, y)
    monkeypatch.setattr("fewmark.data.view._BLOCK_VALUES", 2000)
    renamed = kind().fit(X, -np.unique(y, return_inverse=True)[1])
    assert_allclose(renamed.scores_, whole.scores_, rtol=1e-6)
    assert_array_equal(renamed.order_, whole.order_)


@pytest.mark.parametrize("name", ["khan", "khan2", "golub"])
def test_sam_matches_samr(name):
    X, sheet = reference_set(name)
    ours = SAMFilter(n_permutations=100, random_state=0).fit(X, sheet["class"])
    facts = json.loads(shared(f"reference/{name}/samr.json").read_text())
    assert_allclose(ours.statistic_, reference(f"{name}/samr")["d"], **FLOAT32)
    assert ours.s0_ == pytest.approx(facts["s0"], rel=1e-5)
    # The rest depends on the permutations drawn.
    assert ours.pi0_ == pytest.approx(facts["pi0"], abs=0.04)
    table, theirs = ours.tables(X.columns)["sam_fdr"], reference(f"{name}/samr_delta_table").dropna()
    for called in (200, 500, 1000):
        expected = np.interp(called, theirs["called"][::-1], theirs["median_fdr"][::-1])
        assert np.interp(called, table["called"][::-1], table["fdr"][::-1]) == pytest.approx(expected, abs=0.02)


def test_sam_chooses_a_higher_s0_as_samr_does():
    # samr:::est.s0(r / s, s) in samr 3.0; the reference cohorts all choose the lowest quantile.
    i = np.arange(1, 2001)
    s = np.exp(2 * np.sin(i))
    assert estimate_s0(np.cos(7.3 * i) * (s + 1.5), s) == pytest.approx(1.37328633, rel=1e-6)


@pytest.mark.parametrize("sizes", [(15, 15), (10, 10, 10)])
def test_sam_calls_planted_features_and_few_others(sizes):
    X, y = planted(sizes, 1000, shift=0)
    X[:, 900:] = 0
    assert np.count_nonzero(SAMFilter(n_permutations=50, random_state=0).fit(X, y).qvalues_ < 0.05) <= 3
    X[y == "class00", :100] += 3
    called = SAMFilter(n_permutations=50, random_state=0).fit(X, y).details()["q_value"] < 0.05
    assert called[:100].all()
    assert np.count_nonzero(called[100:]) <= 12


def test_sam_with_hundreds_of_classes_still_ranks():
    X, y = planted([30] * 300, 600, shift=10)
    X[:, 5:] = np.random.default_rng(0).normal(size=X[:, 5:].shape)
    ours = SAMFilter(5).fit(X, y)
    assert sorted(ours.order_) == [0, 1, 2, 3, 4]
    assert ours.scores_.astype(np.float32).min() > 0
    assert ours.tables([]) == {}


@pytest.mark.parametrize("name", ["khan", "golub"])
def test_shrunken_centroids_match_pamr(name):
    X, sheet = reference_set(name)
    training = sheet["split"] != "test" if "split" in sheet else sheet["class"].notna()
    train, y = X[training].to_numpy(), sheet["class"][training].to_numpy()
    ours, scores = ShrunkenCentroidsClassifier().fit(train, y), reference(f"{name}/pamr_scores")
    assert_allclose(ours.differences_.T, scores.filter(regex="^d_"), **FLOAT32)
    assert_allclose(ours.scale_, scores["sd_plus_s0"], **FLOAT32)
    assert_allclose(CentroidFilter().fit(train, y).scores_, scores.filter(regex="^d_").abs().max(axis=1), **FLOAT32)
    for threshold, genes, errors in reference(f"{name}/pamr_thresholds").to_numpy()[:-1]:
        columns = ours.surviving(threshold)
        assert (len(columns), (ours.at_threshold(threshold).predict(train[:, columns]) != y).sum()) == (genes, errors)
    for threshold, theirs in reference(f"{name}/pamr_predictions").groupby("threshold"):
        probabilities = ours.set_params(threshold=threshold).predict_proba(X.loc[theirs["sample"]].to_numpy())
        assert_allclose(probabilities, theirs.filter(regex="^p_"), atol=1e-4)
    centroids = reference(f"{name}/pamr_centroids_threshold4").set_index("feature")
    assert_allclose(ours.at_threshold(4).centroids.T, centroids.loc[X.columns[ours.surviving(4)]], **FLOAT32)


def test_centroid_stages_grow_from_one_feature_to_all():
    X, y = planted(n_features=200)
    ours = ShrunkenCentroidsClassifier().fit(X, y)
    stages = ours.stage_columns()
    assert [len(columns) for columns in stages[:50]] == list(range(1, 51))
    assert sorted(stages[5]) == [0, 1, 2, 3, 4, 5]
    assert_allclose(ours.at_stage(len(stages) - 1).predict_proba(X[:, stages[-1]]), ours.predict_proba(X))
    table = ours.at_stage(5).tables(X[:, stages[5]], y, stages[5])["centroids"]
    assert set(zip(table["feature"], table["class"], strict=True)) >= {(f, f"class0{f // 2}") for f in range(6)}


def plain_part(X, y, places):
    z = stats.zscore(X.astype(float), ddof=1)
    radii = np.array([np.abs(group - group.mean(0)).max(0) for group in groups(z, y)])
    kept = {feature for radius in radii for feature in np.argsort(radius)[: places // (2 * len(radii))]}
    for feature in np.argsort(radii.min(0)):
        if len(kept) < places:
            kept.add(feature)
    return sorted(kept, key=radii.min(0).__getitem__)


@given(class_sizes, st.integers(1, 70), seeds)
def test_part_matches_plain_version(sizes, places, seed):
    X, y = planted(sizes, 60, 1.0, seed)
    assert_array_equal(PARTFilter(places).fit(X, y).order_, plain_part(X, y, places))


def test_part_finds_features_that_are_tight_in_one_class_without_a_shift():
    X, y = planted((15, 11), 2000, shift=0)
    X[y == "class00", :50] *= 0.3
    X[:, -1] = 1
    ours = PARTFilter(160).fit(X, y)
    assert ours.get_support()[:50].mean() > 0.75
    assert SignalToNoiseFilter(160).fit(X, y).get_support()[:50].mean() < 0.2
    assert (ours.details()["class"][:50] == "class00").all()
    assert not PARTFilter(None).fit(X, y).get_support()[-1]


def test_part_gives_no_radius_to_a_class_of_two():
    X, y = planted((10, 10, 2))
    assert "class02" not in PARTFilter().fit(X, y).tightest_class_


def test_abundance_keeps_the_top_share_and_markers_of_a_small_class():
    X, y = planted((50, 50, 4), 1000, shift=0)
    X = X / 100 + np.linspace(2, 12, 1000, dtype=np.float32)
    assert AbundanceFilter().fit(X, y).get_support(indices=True).min() in (449, 450)
    X[y == "class02", 0] = 11
    kept = AbundanceFilter().fit(X, y).get_support()
    assert kept[0]
    assert kept.sum() == 550
    assert AbundanceFilter().fit(X[:, :300], y).n_features_out == 250


@pytest.mark.parametrize("scale", ["beta", "log"])
def test_abundance_leaves_betas_and_log_ratios_alone(scale):
    X, y = planted(n_features=1000)
    X = stats.norm.cdf(X) if scale == "beta" else X - 0.1
    assert AbundanceFilter().fit(View.of(X, scale=scale), y).n_features_out == 1000


def test_abundance_threshold_is_strict_and_half_the_samples_are_enough():
    X = np.array([[9, 9, 8, 0], [9, 0, 8, 9], [0, 0, 8, 9], [0, 0, 8, 9]], float)
    assert_array_equal(AbundanceFilter(threshold=8).fit(X, [0, 0, 1, 1]).order_, [3, 0])


def test_controls_ignore_the_data():
    (X, y), (other, _) = planted(), planted(seed=1)
    draws = [RandomFilter(5, seed).fit(values, y).order_.tolist() for seed, values in [(0, X), (0, other), (1, X)]]
    assert draws[0] == draws[1] != draws[2]
    assert_array_equal(NoFilter().fit_transform(X, y), X)


@pytest.mark.parametrize(
    "step",
    [
        StudentFilter(rank_by="t"),
        StudentFilter(alpha=5),
        WelchFilter(0),
        SAMFilter(n_permutations=10**9),
        PARTFilter(vigilance=-1),
        AbundanceFilter(share=55),
        AbundanceFilter(threshold="8"),
        ShrunkenCentroidsClassifier(threshold=-1),
    ],
    ids=repr,
)
def test_bad_settings_are_refused(step):
    with pytest.raises(FewmarkError, match="must be"):
        step.fit(*planted())
