"""Boruta and MCFS."""

import json
from contextvars import copy_context
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, t
from sklearn.base import clone

from fewmark import MCFS, Boruta, FewmarkError, ForestClassifier, TreeClassifier
from fewmark.kernels.trees.projections import SPLIT
from fewmark.runtime.rounds import checkpoint
from fewmark.steps.trees import interdependencies, mcfs
from fewmark.steps.trees.boruta import CONFIRMED, REJECTED, UNDECIDED, decide
from tests.support import planted, reference_set, shared


class Keeper:
    """Notes the state after every round, and may start from one."""

    def __init__(self, start=None):
        self.start, self.states = start, []

    def load(self, name):
        return deepcopy(self.start)

    def save(self, name, state):
        self.states.append(deepcopy(state))

    def fit(self, step, X, y):
        context = copy_context()
        context.run(checkpoint.set, self)
        return context.run(clone(step).fit, X, y)


def test_boruta_on_khan_agrees_with_boruta_py():
    X, sheet = reference_set("khan")
    theirs = set(json.loads(shared("reference/khan/borutapy_seed1.json").read_text())["confirmed"])
    ours = set(Boruta(n_estimators="auto", max_depth=5, random_state=0).fit(X, sheet["class"]).get_feature_names_out())
    assert len(ours & theirs) / len(ours | theirs) >= 0.85


def test_mcfs_on_khan_agrees_with_rmcfs():
    X, sheet = reference_set("khan")
    theirs = pd.read_csv(shared("reference/khan/rmcfs_seed1.tsv"), sep="\t", index_col="attribute")["RI"]
    ours = pd.Series(MCFS(n_permutations=0, random_state=0).fit(X, sheet["class"]).scores_, X.columns)
    assert len(ours.nlargest(50).index.intersection(theirs.index[:50])) >= 43
    assert ours.corr(theirs) > 0.98
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.05)


@given(st.integers(1, 30), st.lists(st.floats(0, 1), min_size=1, max_size=12), st.booleans())
def test_borutas_tests_are_the_plain_ones(n_rounds, shares, two_step):
    hits = np.round(n_rounds * np.array(shares)).astype(int)
    expected = np.full(len(hits), UNDECIDED)
    for decision, side in (CONFIRMED, "greater"), (REJECTED, "less"):
        p = np.array([binomtest(count, n_rounds, alternative=side).pvalue for count in hits])
        bar = max([own for rank, own in enumerate(np.sort(p), 1) if own <= 0.05 * rank / len(p)], default=-1)
        expected[(p <= min(bar, 0.05 / n_rounds)) if two_step else (p <= 0.05 / 40)] = decision
    np.testing.assert_array_equal(decide(hits, n_rounds, 0.05, two_step, 40), expected)


def test_boruta_finds_planted_markers_and_reports_them():
    X, y = planted((40, 40, 10), n_features=200)
    boruta = Boruta(n_estimators=200, random_state=0).fit(X, y)
    assert set(range(6)) <= set(boruta.order_)
    assert len(boruta.order_) <= 8
    assert (np.diff(boruta.scores_[boruta.order_]) <= 0).all()
    np.testing.assert_array_equal(boruta.get_support(), boruta.details()["decision"] == "confirmed")
    np.testing.assert_array_equal(boruta.support_, boruta.ranking_ == 1)


def test_boruta_may_keep_nothing():
    boruta = Boruta(n_estimators=20).fit(np.ones((20, 3)), [0, 1] * 10)
    assert boruta.transform(np.ones((2, 3))).shape == (2, 0)
    assert boruta.n_iter_ == 8
    assert set(boruta.details()["decision"]) == {"rejected"}


def test_undecided_features_above_the_bar_are_tentative():
    X, y = planted()
    boruta = Boruta(n_estimators=100, max_iter=8, random_state=0).fit(X, y)
    assert boruta.n_iter_ == 7
    assert not len(boruta.order_)
    assert set(boruta.details()["decision"][:6]) == {"tentative"}
    assert set(boruta.ranking_[:6]) == {2}
    rejected = ~boruta.support_weak_
    assert boruta.ranking_[rejected].min() == 3
    assert np.corrcoef(boruta.ranking_[rejected], boruta.scores_[rejected])[0, 1] < -0.8
    np.testing.assert_array_equal(boruta.set_params(keep_tentative=True).fit(X, y).get_support(), ~rejected)


def test_boruta_stops_early_if_asked():
    boruta = Boruta(n_estimators=10, early_stopping=True, n_iter_no_change=3).fit(*planted())
    assert boruta.n_iter_ == 3


@pytest.mark.parametrize(
    "step", [Boruta(n_estimators=20, max_iter=15), MCFS(n_projections=40, n_permutations=2)], ids=["boruta", "mcfs"]
)
def test_a_resumed_fit_equals_an_unbroken_one(step, monkeypatch):
    monkeypatch.setattr(mcfs, "_BATCH_ROWS", 1000)
    monkeypatch.setattr(mcfs, "_BATCHES_A_ROUND", 3)
    X, y = planted(shift=1.5)
    first = Keeper()
    unbroken = first.fit(step, X, y)
    for done in 1, len(first.states) - 4, len(first.states):
        second = Keeper(first.states[done - 1])
        np.testing.assert_equal(second.fit(step, X, y).to_arrays(), unbroken.to_arrays())
        assert len(second.states) == len(first.states) - done


def test_mcfs_score_of_a_perfect_feature():
    # 13 + 13 training rows have 23 cuts with two rows a side. Every tree is that one split, and is always right.
    y = np.repeat([0, 1], 20)
    X = (np.arange(40) + 100 * y)[:, None]
    selector = MCFS(n_permutations=0, random_state=0).fit(X, y)
    assert selector.scores_[0] == pytest.approx(1 - np.log2(23) / 26, rel=0.03)


def test_mcfs_cut_off_keeps_markers_and_leaves_the_order_alone():
    X, y = planted(n_features=60)
    keeper = Keeper()
    cut = keeper.fit(MCFS(n_projections=200, n_permutations=5, random_state=0), X, y)
    uncut = MCFS(n_projections=200, n_permutations=0, random_state=0).fit(X, y)
    assert sorted(cut.order_) == list(range(6))
    assert len(uncut.order_) == 60
    np.testing.assert_array_equal(cut.order_, uncut.order_[:6])
    null = keeper.states[-1]["maxima"][1:]
    assert len(set(null)) == 5
    assert cut.cutoff_ == pytest.approx(t.interval(0.95, 4, null.mean(), null.std(ddof=1) / 5**0.5)[1])


def test_mcfs_graph_links_features_that_work_together():
    X = np.random.default_rng(0).normal(size=(300, 9))
    selector = MCFS(n_projections=100, n_permutations=0, random_state=0).fit(X, (X[:, 2] > 0) & (X[:, 7] > 0))
    graph = selector.tables(list("abcdefghi"))["interdependencies"]
    assert list(graph) == ["source", "target", "weight"]
    assert {graph["source"][0], graph["target"][0]} == {"c", "h"}


def test_graph_reaches_five_ancestors_and_is_bounded(monkeypatch):
    chain = np.array([(number, number - 1, 0.5, 70 - 10 * number, 1) for number in range(7)], SPLIT)
    empty = np.empty(0, np.int64), np.empty(0)
    found = pd.DataFrame(interdependencies.strongest(*interdependencies.add_edges(*empty, [chain, chain]), 100))
    expected = {(a, b): (7 - b) / (7 - a) for b in range(7) for a in range(max(0, b - 5), b)}
    assert found.set_index(["source", "target"])["weight"].to_dict() == pytest.approx(expected)
    monkeypatch.setattr(interdependencies, "MAX_EDGES", 4)
    edges, weights = interdependencies.add_edges(*empty, [chain, chain])
    assert 0 < len(edges) <= 4
    assert weights.max() == pytest.approx(6 / 7)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([300, 20], [300, 20]), ([600, 400], [300, 200]), ([4000, 200], [409, 91]), ([5000, 1, 3], [500, 1, 2])],
    ids=["all", "in proportion", "balanced", "tiny classes stay"],
)
def test_class_quotas(sizes, expected):
    assert mcfs.class_quotas(np.array(sizes), 500).tolist() == expected


@pytest.mark.parametrize("step", [Boruta(), MCFS(), ForestClassifier(), TreeClassifier()])
def test_expected_time_grows_with_the_data(step):
    assert 0 < step.expected_seconds(80, 2000, 4) < step.expected_seconds(1473, 408_765, 59)


@pytest.mark.parametrize(
    ("n_features", "most", "size"),
    [(428_799, None, 655), (428_799, 40_000, 61), (40_001, 40_000, 200), (10**6, 400, 10)],
)
def test_a_projection_of_a_shortlist_holds_its_share_of_a_whole_one(n_features, most, size):
    n_projections = round(100 * (most or n_features) / size)
    assert MCFS(max_candidates=most, n_permutations=0)._shape(n_features) == (n_projections, size)


def test_mcfs_on_a_shortlist_equals_mcfs_on_those_columns():
    X, y = planted((20, 20, 20), n_features=300)
    X, settings = X[:, ::-1], {"n_projections": 200, "n_permutations": 0, "random_state": 0}
    short = MCFS(max_candidates=30, **settings).fit(X, y)
    listed = np.sort(short.order_[:30])
    alone = MCFS(**settings).fit(X[:, listed], y)
    assert set(range(294, 300)) <= set(listed) and sorted(short.order_) == list(range(300))
    assert short.order_[:30].tolist() == listed[alone.order_].tolist() and not np.delete(short.scores_, listed).any()
    pd.testing.assert_frame_equal(
        *(fit.tables(names)["interdependencies"] for fit, names in [(short, range(300)), (alone, listed)])
    )
    with pytest.raises(FewmarkError, match="n_permutations = 0"):
        MCFS(max_candidates=30).fit(X, y)
