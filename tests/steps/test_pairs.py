"""Pair features, their screen and the vote of pairs, against plain versions on simulated data."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fewmark.data.view import FeatureInfo, View
from fewmark.errors import FewmarkError
from fewmark.steps.pairs.features import PairFeatures
from fewmark.steps.pairs.ktsp import KTSPClassifier
from fewmark.steps.pairs.margin import MarginPairs
from fewmark.steps.pairs.screen import PairScreen
from tests.support import planted

seeds = st.integers(0, 1000)


def all_pairs(X):
    """As a study gives them to a classifier."""
    step = PairFeatures().fit(X)
    names = step.get_feature_names_out()

    def describe(columns):
        return FeatureInfo(names[columns], np.full(len(columns), "beta"), step.sources(columns))

    return replace(step.apply(View.of(X)), describer=describe), names


def test_pairs_are_strict_comparisons_that_pass_on_missing_values():
    X = pd.DataFrame([[1, 2, 2], [3, np.nan, 1]], columns=["A", "B", "C"])
    step = PairFeatures().fit(X)
    assert step.get_feature_names_out().tolist() == ["A < B", "A < C", "B < C"]
    assert_array_equal(step.transform(X), [[1, 1, 0], [np.nan, 0, np.nan]])


@given(st.integers(2, 30), seeds)
def test_a_narrowed_step_gives_just_the_wanted_pairs(width, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5, width))
    step = PairFeatures().fit(X)
    assert step.sources(np.arange(step.n_features_out)).tolist() == [list(p) for p in combinations(range(width), 2)]
    wanted = rng.permutation(step.n_features_out)[:4]
    narrowed, inputs = step.freeze(wanted, View.of(X))
    assert len(inputs) <= 8
    assert_array_equal(narrowed.apply(View.of(X[:, inputs])), step.transform(X)[:, wanted])


def test_too_many_features_are_refused_unread():
    with pytest.raises(FewmarkError, match="Put a filter before the pairs"):
        PairFeatures().fit(View((100, 400_000), None, "log"))


@pytest.mark.filterwarnings("ignore:Precision loss")
@given(seeds)
def test_screen_follows_the_published_rule(seed):
    X, y = planted((20, 20), 15, 1.0, seed)
    view, _ = all_pairs(X + np.arange(15, dtype=np.float32) / 3)
    pairs = np.asarray(view, float)
    a, b = pairs[y == "class00"], pairs[y == "class01"]
    test, gaps = stats.ttest_ind(a, b), np.abs(a.sum(0) - b.sum(0))
    wanted = (np.abs(pairs.sum(0) - 20) <= 16) & (test.pvalue < 0.05)
    order = PairScreen(None).fit(view, y).order_
    assert sorted(order) == np.flatnonzero(wanted).tolist()
    ranked = list(zip(gaps[order], np.abs(test.statistic[order]).round(4), strict=True))
    assert ranked == sorted(ranked, reverse=True)


def test_screen_keeps_the_perfect_pair_of_a_small_class():
    y = np.repeat([0, 1], [95, 5])
    pairs = np.column_stack([np.arange(100) == 99, y]).astype(float)
    screen = PairScreen().fit(pairs, y)
    assert screen.order_.tolist() == [1]
    assert screen.pvalues_[1] == 0


def test_screen_never_reads_all_pairs_at_once():
    X, y = planted((100, 100), 300)
    view, widths = all_pairs(X)[0], []
    PairScreen().fit(view.map(lambda block, columns: widths.append(len(columns)) or block), y)
    assert sum(widths) == view.shape[1] > 5 * max(widths)


@pytest.mark.parametrize("unit", [0.01, 1, 100])
def test_margin_prefers_a_wide_reversal_with_an_error_to_a_perfect_narrow_one(unit):
    y, rng = np.repeat([0, 1], 20), np.random.default_rng(0)
    X = rng.normal(size=(40, 4)) + np.array([0, 0, 50, 50])
    X[:, 1] = X[:, 0] + 0.05 * (2 * y - 1)
    X[:, 3] = X[:, 2] + 4.0 * (2 * y - 1) * np.r_[-1, np.ones(39)]
    assert KTSPClassifier(1).fit(X * unit, y).pairs_.tolist() == [[0, 1]]
    step = MarginPairs().fit(X * unit, y)
    assert step.get_feature_names_out().tolist() == ["x2 < x3", "x0 < x1"]
    assert_array_equal(step.transform(X * unit), X[:, [2, 0]] < X[:, [3, 1]])
    assert MarginPairs(1, margin=0).fit(X * unit, y).pairs_.tolist() == [[0, 1]]


def test_margin_gives_every_class_its_pair():
    X, y = planted()
    X[y == "class00", 10:20] += 20
    pairs = MarginPairs(1).fit_transform(X, y)
    for column, name in zip(pairs.T, np.unique(y), strict=True):
        assert abs(column[y == name].mean() - column[y != name].mean()) > 0.65


def plain_ktsp(X, second):
    """switchBox's procedure without its prefilter: the pairs as they speak for the second class, and k."""
    ranks, scored = stats.rankdata(X, axis=1), []
    for i, j in combinations(range(X.shape[1]), 2):
        gap = (X[second, i] < X[second, j]).mean() - (X[~second, i] < X[~second, j]).mean()
        shift = (ranks[second, i] - ranks[second, j]).mean() - (ranks[~second, i] - ranks[~second, j]).mean()
        scored.append((-round(abs(gap), 9), -round(abs(shift), 9), i, j, gap))
    chosen = []
    for score, _, i, j, gap in sorted(scored):
        if score and not {i, j} & {feature for pair in chosen for feature in pair}:
            chosen.append((i, j) if gap > 0 else (j, i))
    votes = np.cumsum([X[:, i] < X[:, j] for i, j in chosen], axis=0).T
    a, b = votes[second], votes[~second]
    clarity = np.abs(a.mean(0) - b.mean(0)) / np.sqrt(a.var(0, ddof=1) + b.var(0, ddof=1) + 1e-9)
    return chosen, 2 + clarity[1:].argmax()


@given(seeds)
def test_ktsp_matches_plain_version(seed):
    X, y = planted((13, 17), 14, 1.0, seed)
    ours, (chosen, k) = KTSPClassifier().fit(X, y), plain_ktsp(X, y == "class01")
    assert ours.pairs_.tolist() == [sorted(pair) for pair in chosen]
    assert ours.n_pairs_ == k
    votes = np.array([X[:, i] < X[:, j] for i, j in chosen[:k]])
    majority = np.where(2 * votes.sum(0) == k, votes[0], 2 * votes.sum(0) > k)
    assert_array_equal(ours.predict(X) == "class01", majority)


@given(seeds)
def test_no_increasing_transform_of_a_sample_changes_its_vote(seed):
    X, y = planted(n_features=300, seed=seed)
    rng, ours = np.random.default_rng(seed), KTSPClassifier().fit(X, y)
    bent = np.exp(X * rng.uniform(0.5, 2, (len(X), 1))) * rng.uniform(1, 1000, (len(X), 1))
    assert_array_equal(ours.predict_proba(bent), ours.predict_proba(X))
    assert ours.score(*planted(n_features=300, seed=seed + 1)) > 0.6


def test_prefilter_takes_both_directions():
    X, y = planted((20, 20), 400, shift=0)
    X[y == "class00", :60] += 3
    X[y == "class00", 60:70] -= 2
    pairs = KTSPClassifier(5, n_candidates=20).fit(X, y).pairs_
    assert (pairs[:, 0] < 60).all()
    assert (pairs[:, 1] >= 60).all()


@pytest.mark.parametrize("sizes", [(20, 25), (20, 25, 15)])
def test_ready_made_pairs_stay_disjoint_and_the_rules_give_the_prediction(sizes):
    X, y = planted(sizes, shift=1.5)
    view, names = all_pairs(X)
    ours = KTSPClassifier(max_pairs=6).fit(view, y)
    for model in np.unique(ours.model_):
        assert len(np.unique(view.describe().sources[ours.pairs_[ours.model_ == model]])) == 12
    columns, vote = ours.stage_columns()[5], ours.at_stage(5)
    rules = vote.tables(view.take(columns), y, names[columns])["rules"]
    frame = pd.DataFrame(X).add_prefix("x")
    meets = np.array([frame.eval(rule) for rule in rules["rule"]])
    assert_array_equal(rules["support"], meets.sum(axis=1))
    assert_allclose(rules["precision"], [np.mean(y[met] == c) for met, c in zip(meets, rules["class"], strict=True)])
    leads = (meets - 0.5).T * rules["weight"].to_numpy()
    shares = [
        leads[:, rules["class"] == c].sum(1) / (1 + rules["weight"][rules["class"] == c].sum()) for c in vote.classes_
    ]
    if len(sizes) == 2:
        shares = [leads[:, rules["class"] == c].sum(1) for c in vote.classes_]
    assert_array_equal(vote.classes_[np.argmax(shares, axis=0)], vote.predict(view.take(columns)))


def test_a_filled_in_pair_is_a_split_vote():
    view, _ = all_pairs(planted((20, 20))[0])
    vote = KTSPClassifier().fit(view, planted((20, 20))[1]).at_stage(0)
    none, half, full, beyond = vote.predict_proba([[0], [0.5], [1], [9]])
    assert_allclose(half, (none + full) / 2)
    assert_array_equal(beyond, full)


@given(seeds)
def test_vote_does_not_depend_on_which_class_is_second(seed):
    X, y = planted((12, 18), shift=1.0, seed=seed)
    second = y == "class01"
    assert_allclose(
        KTSPClassifier().fit(X, second).predict_proba(X), 1 - KTSPClassifier().fit(X, ~second).predict_proba(X)
    )
