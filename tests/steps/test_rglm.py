"""RGLM against R's stepAIC and randomGLM, and against plain versions on simulated data."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from fewmark.kernels.linear.forward_selection import fit_logistic, select_forward
from fewmark.steps.pairs.bags import Bag, default_features_in_bag, draw_rows
from fewmark.steps.pairs.features import PairFeatures
from fewmark.steps.pairs.rglm import RGLMClassifier
from fewmark.steps.pairs.screen import PairScreen
from tests.support import planted, reference_set, shared


def screened_pairs(sizes, seed=0, shift=0.8, count=20):
    X, y = planted(sizes, 16, shift, seed)
    pairs = PairFeatures().fit(X)
    screen = PairScreen(count, alpha=None).fit(pairs.transform(X), y)
    names = screen.get_feature_names_out(pairs.get_feature_names_out())
    return screen.transform(pairs.transform(X)), y, names, pd.DataFrame(X).add_prefix("x")


def test_forward_path_matches_step_aic():
    data, path, candidates, final = (
        pd.read_csv(shared(f"reference/logistic/{name}.tsv"), sep="\t")
        for name in ("data", "forward_path", "forward_candidates", "forward_coefficients")
    )
    signs, counts = 2.0 * data.pop("y").to_numpy() - 1, np.ones(len(data))
    signed = np.ascontiguousarray(data.T * signs)
    chosen, deviances = select_forward(signs, signed, counts)
    assert data.columns[chosen].tolist() == path["added"][1:].tolist()
    assert_allclose(deviances, path["deviance"][1:], rtol=1e-9)
    for step, name, aic in candidates[candidates["candidate"].isin(data.columns)].to_numpy():
        design = np.vstack([signs, signed[chosen[: step - 1]], signed[data.columns.get_loc(name)]])
        assert fit_logistic(design, counts)[0] + 2 * len(design) == pytest.approx(aic, rel=1e-9)
    bag = Bag(data.to_numpy().T, np.arange(len(data)), counts, signs)
    assert_array_equal(bag.select(np.arange(12)[::-1], 50), chosen)
    assert_allclose(bag.refits(chosen, [len(chosen)])[0], final["estimate"], rtol=1e-6)


@given(st.integers(10, 80), st.booleans(), st.integers(0, 1000))
def test_the_bound_never_dismisses_the_best_candidate(size, binary, seed):
    X, y = screened_pairs((size, size), seed)[:2] if binary else planted((size, size), 20, 0.8, seed)
    signs = np.where(y == "class01", 1.0, -1.0)
    counts = draw_rows(np.random.default_rng(seed), signs).astype(float)
    signed = np.ascontiguousarray((X.T * signs)[:, counts > 0])
    signs, counts = signs[counts > 0], counts[counts > 0]
    chosen, deviances = select_forward(signs, signed, counts)
    for size, reached in enumerate(np.r_[deviances[1:], np.nan], 1):
        lowest = min(fit_logistic(np.vstack([signs, signed[chosen[:size]], other]), counts)[0] for other in signed)
        if size < len(chosen):
            assert reached == pytest.approx(lowest, abs=1e-3)
        else:
            assert lowest > deviances[-1] - 2 - 1e-3


def test_copies_and_constants_are_never_added():
    X, y = planted((40, 40), 4, shift=1)
    X = np.column_stack([X, X, 1 - X, np.full(80, 0.1)])
    for features in RGLMClassifier(20, max_features=13, random_state=0).fit(X, y).bags_[0]["features"]:
        features = features[features >= 0]
        assert len(set(features % 4)) == len(features)
        assert 12 not in features


def test_draws_follow_random_glm():
    assert [default_features_in_bag(p) for p in (10, 30, 80, 2308)] == [10, 29, 65, 462]
    rng, signs = np.random.default_rng(0), np.r_[1.0, -np.ones(11)]
    draws = np.array([draw_rows(rng, signs) for _ in range(200)])
    assert (draws[:, 0] > 0).all()
    assert (draws.sum(axis=1) == 12).all()
    assert set(np.count_nonzero(draws, axis=1)) <= set(range(6, 12))


@pytest.mark.parametrize(("name", "correlation", "top"), [("breast_cancer", 0.85, 7), ("khan2", 0.7, 6)])
def test_agrees_with_random_glm_about_as_its_seeds_do(name, correlation, top):
    X, sheet = reference_set(name)
    train = sheet["split"] != "test"
    ours = RGLMClassifier(random_state=0).fit(X[train], sheet["class"][train])
    times = pd.Series(ours.times_selected_[0], X.columns)
    for seed in (1, 2):
        theirs = json.loads(shared(f"reference/{name}/randomglm_seed{seed}.json").read_text())
        counted = pd.Series(theirs["times_selected"]).reindex(X.columns, fill_value=0)
        assert times.corr(counted) > correlation
        assert len(times.nlargest(10).index.intersection(counted.nlargest(10).index)) >= top
        assert ours.oob_score_ == pytest.approx(theirs["oob_accuracy"], abs=0.025)
        assert ours.score(X[~train], sheet["class"][~train]) == pytest.approx(theirs["test_accuracy"], abs=0.025)


def test_thinning_and_out_of_bag_scores_match_plain_refits():
    X, y = planted((90, 70), 10, shift=0.6)
    ours = RGLMClassifier(15, random_state=0).fit(X, y)
    bags = ours._grow(np.ascontiguousarray(X.T), y == "class01", ours._rng())
    times = ours.times_selected_[0]
    for stage, threshold in enumerate(ours.thinning_["threshold"]):
        columns = ours.stage_columns()[stage]
        assert sorted(columns) == np.flatnonzero(times > threshold).tolist()
        assert (np.diff(times[columns]) <= 0).all()
        scores, left_out = [], []
        for bag, features in bags:
            if len(kept := features[times[features] > threshold]):
                design = np.column_stack([np.ones(len(X)), X[:, kept]])
                signed = np.ascontiguousarray(design[bag.rows].T * bag.signs)
                scores.append(expit(design @ fit_logistic(signed, bag.counts)[1]))
                left_out.append(~np.isin(np.arange(len(X)), bag.rows))
        assert_allclose(ours.at_stage(stage).predict_proba(X[:, columns])[:, 1], np.mean(scores, axis=0), atol=1e-6)
        out_of_bag = pd.DataFrame(scores).where(np.array(left_out)).mean()
        right = ((out_of_bag > 0.5) == (y == "class01"))[out_of_bag.notna()]
        assert ours.thinning_["oob_accuracy"][stage] == pytest.approx(right.mean())
    assert threshold == 0
    assert_allclose(ours.oob_decision_function_[:, 1], out_of_bag, atol=1e-6)
    assert_allclose(ours.predict_proba(X)[:, 1], np.mean(scores, axis=0), atol=1e-6)


def test_thinning_by_out_of_bag_accuracy_drops_the_noise():
    X, y = planted((100, 100), 20, shift=1)
    ours = RGLMClassifier(30, thinning="oob", random_state=0).fit(X, y)
    columns, accuracy = ours.stage_columns()[ours.stage_], ours.thinning_["oob_accuracy"]
    assert len(columns) <= 6
    assert accuracy[ours.stage_] >= accuracy[-1] - 0.0101 > accuracy[: ours.stage_].max(initial=0) - 0.0001
    assert_array_equal(ours.predict_proba(X), ours.at_stage(ours.stage_).predict_proba(X[:, columns]))


def test_result_does_not_depend_on_which_class_is_second():
    X, y, _, _ = screened_pairs((30, 40))
    one, other = (RGLMClassifier(20, random_state=0).fit(X, y == name) for name in ("class00", "class01"))
    assert_array_equal(one.times_selected_, other.times_selected_)
    assert_allclose(one.predict_proba(X), 1 - other.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("sizes", [(40, 40), (40, 40, 12)])
def test_every_class_keeps_rules_that_are_true_of_the_samples(sizes):
    X, y, names, frame = screened_pairs(sizes, shift=1.5)
    ours = RGLMClassifier(20, random_state=0).fit(X, y)
    columns = ours.stage_columns()[0]
    tables = ours.at_stage(0).tables(X[:, columns], y, names[columns])
    assert tables["thinning"]["chosen"].tolist() == [True] + [False] * (len(ours.stage_columns()) - 1)
    assert len(sizes) == 2 or set(tables["rules"]["class"]) == set(y)
    for rule, name, support, precision in tables["rules"][["rule", "class", "support", "precision"]].to_numpy():
        meets = frame.eval(rule)
        assert (support, precision) == (meets.sum(), pytest.approx(np.mean(y[meets] == name)))
        assert precision > np.mean(y == name)


def test_values_give_coefficients_and_no_rules():
    X, y = planted((40, 40), 4, shift=0.8)
    ours = RGLMClassifier(20, random_state=0).fit(X, y)
    columns = ours.stage_columns()[-1]
    tables = ours.at_stage(len(ours.stage_columns()) - 1).tables(X[:, columns], y, columns)
    assert set(tables) == {"coefficients", "thinning"}
    assert np.sign(tables["coefficients"].sort_values("feature")["weight"]).tolist() == [-1, 1, 1, -1]
