"""Quantising, splitting and pruning, against plain versions and Weka."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_wine

from fewmark import ForestClassifier, TreeClassifier
from fewmark.data.view import View
from fewmark.kernels.trees.draws import shuffled_copies
from fewmark.kernels.trees.growth import grow
from fewmark.kernels.trees.records import Growth, Scratch
from fewmark.kernels.trees.sorted_growth import SortedRows, grow_sorted
from fewmark.steps.trees.engine import UNLIMITED, draw_seeds
from fewmark.steps.trees.quantise import BIN_COUNTS, quantise
from tests.steps.trees import plain

seeds = st.integers(0, 10_000)
any_float = st.floats(width=32, allow_nan=False, allow_infinity=False)


def noisy(seed, n_rows=60, n_features=4, n_classes=3):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    return (rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y]).astype("f"), y


def bins_of(values, n_bins=32):
    """One feature's bins in the input's order, and its edges."""
    X = np.asarray(values, np.float32)[:, None]
    training = quantise(View.of(X, scale="log"), np.zeros(len(X), int), n_bins, None)
    return training.data.bins[0, : len(X)], training.edges[0]


@given(arrays(np.float32, st.integers(1, 300), elements=any_float, fill=st.nothing()), st.sampled_from(BIN_COUNTS))
def test_bins_agree_with_edges_and_none_is_wasted(values, n_bins):
    bins, edges = bins_of(values, n_bins)
    np.testing.assert_array_equal(bins, np.searchsorted(edges, values))
    np.testing.assert_array_equal(np.unique(bins), np.arange(min(n_bins, len(np.unique(values)))))


@pytest.mark.parametrize("n_outliers", [1, 10])
def test_outliers_leave_the_other_values_their_bins(n_outliers):
    values = np.r_[np.random.default_rng(0).normal(size=1000), 1e9 * np.arange(1, 1 + n_outliers)]
    assert np.bincount(bins_of(values)[0]).max() < 100


@pytest.mark.parametrize("level", [-0.3, 0.5, 1.3])
def test_a_class_of_seven_gets_bins_of_its_own(level):
    rng = np.random.default_rng(0)
    values = np.r_[np.full(7, level), np.full(900, 0.1), np.full(566, 0.9)] + rng.normal(0, 0.04, 1473)
    bins = bins_of(values)[0]
    assert not set(bins[:7]) & set(bins[7:])


@given(seeds, st.integers(2, 7), st.sampled_from([None, "balanced", {0: 2.7, 1: 0.4}]), st.booleans())
def test_every_gini_split_is_the_best_one(seed, n_classes, class_weight, with_ties):
    X, y = noisy(seed, 45, 4, n_classes)
    X = X.round() if with_ties else X
    by_class = {c: 1 / n for c, n in enumerate(np.bincount(y))} if class_weight == "balanced" else class_weight or {}
    weights = np.array([by_class.get(label, 1) for label in y])
    for node in plain.every_node(plain.as_nodes(TreeClassifier(class_weight=class_weight).fit(X, y), X)):
        own, labels, own_weights = X[node.rows], y[node.rows], weights[node.rows]
        falls = [plain.gini_fall(labels, own_weights, left) for values in own.T for left in plain.cuts(values)]
        if node.feature is None:
            assert len(set(labels)) == 1 or not falls
        else:
            fall = plain.gini_fall(labels, own_weights, own[:, node.feature] <= node.threshold)
            assert fall == pytest.approx(max(falls), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_every_gain_ratio_split_is_that_of_c45(seed):
    X, y = noisy(seed, 130, 5, 2 + seed)
    tree = TreeClassifier(criterion="gain_ratio", min_samples_leaf=2).fit(X, y)
    for node in plain.every_node(plain.as_nodes(tree, X)):
        choices = plain.c45_choices(X[node.rows], y[node.rows], 2 + seed)
        assert (node.feature is None) == (not choices)
        if choices:
            assert choices[node.feature] == pytest.approx(max(choices.values()), abs=1e-4)


def grown(X, y, n_bins, growth, weights, grow_tree):
    """The nodes that `grow_tree` makes of every row, the rows in their order, and the bins."""
    data = quantise(View.of(X, scale="log"), y, n_bins, None).data
    work = Scratch.sized(data, X.shape[1])
    work.rows[:], work.weights[:], work.pool[: X.shape[1]] = range(len(y)), weights, range(X.shape[1])
    return work.nodes[: grow_tree(data, growth, work)], work.rows, data


@given(seeds, st.sampled_from([(40, 2), (500, 2), (900, 5), (700, 60)]), st.sampled_from([32, 128]), st.booleans())
def test_counting_in_bytes_gives_the_tree_that_weighing_does(seed, sizes, n_bins, shuffle):
    X, y = noisy(seed, sizes[0], 1 + seed % 25, sizes[1])
    counts = np.random.default_rng(seed).choice([1, 2, 15, 16], len(y), p=[0.7, 0.29, 0.007, 0.003])
    trees = []
    for factor in 1, 16:  # the second makes every row too heavy to count, and scales each sum exactly
        growth = Growth(False, 1 + seed % 20 if shuffle else X.shape[1], UNLIMITED, float(factor), shuffle)
        nodes = grown(X, y, n_bins, growth, factor * counts, lambda *parts: grow(*parts, len(y)))[0]
        trees.append(nodes[nodes["feature"] >= 0][["feature", "start", "end", "low", "high"]].tolist())
    assert trees[0] == trees[1] != []


@pytest.mark.parametrize("seed", range(6))
def test_every_split_from_sorted_rows_is_that_of_c45(seed):
    X, y = noisy(seed, 130, 5, 2 + seed)

    def grow_tree(data, growth, work):
        return grow_sorted(data, growth, work, SortedRows.sized(data, 5, 130), np.arange(5, dtype=np.uint32), 130)

    nodes, rows, data = grown(X, y, 256, Growth(True, 5, UNLIMITED, 2.0, True), 1, grow_tree)
    assert len(nodes) > 1
    for node in nodes:
        own = rows[node["start"] : node["end"]]
        choices = plain.c45_choices(data.bins[:, own].T, data.labels[own], 2 + seed)
        assert (node["feature"] < 0) == (not choices)
        if choices:
            assert node["ratio"] == pytest.approx(choices[node["feature"]], abs=1e-4)
            assert node["ratio"] == pytest.approx(max(choices.values()), abs=1e-4)


def test_sorted_rows_are_never_cut_within_a_bin():
    X, y = np.repeat([0, 1], 20).astype("f")[:, None], np.repeat([0, 1], [15, 25])

    def grow_tree(data, growth, work):
        return grow_sorted(data, growth, work, SortedRows.sized(data, 1, 40), np.zeros(1, np.uint32), 40)

    nodes = grown(X, y, 32, Growth(True, 1, UNLIMITED, 2.0, True), 1, grow_tree)[0]
    assert nodes[["feature", "start", "end"]].tolist() == [(0, 0, 40), (-1, 0, 20), (-1, 20, 40)]
    assert nodes["gain"][0] == pytest.approx(40 * plain.entropy(y) - 20 * plain.entropy(y[:20]), rel=1e-6)


def test_pruning_is_that_of_c45():
    raised = []
    for seed in range(25):
        X, y = noisy(seed, 200, 3)
        # Two values a feature, so that a threshold lies in the same gap whichever rows a node has.
        X = np.c_[X > 0, X > 1, np.random.default_rng(seed).integers(2, size=(200, 5))].astype("f")
        full, cut = (plain.as_nodes(TreeClassifier(pruned=pruned).fit(X, y), X) for pruned in (False, True))
        expected = plain.pruned(plain.collapsed(full, y), X, y, raised)
        assert [leaf.rows.tolist() for leaf in cut.leaves()] == [leaf.rows.tolist() for leaf in expected.leaves()]
    assert raised


def test_c45_tree_on_wine_is_wekas():
    # J48 of Weka 3.6.14 with its defaults: the features on the way to each leaf, its class, and its rows.
    weka = [([6, 9], 1, 13), ([6, 9], 2, 49), ([6, 12], 1, 54), ([6, 12, 9], 1, 4), ([6, 12, 9], 0, 58)]
    X, y = load_wine(return_X_y=True)
    tree = TreeClassifier(criterion="gain_ratio", min_samples_leaf=2, pruned=True).fit(X, y)
    leaves = zip(tree.rules(), plain.as_nodes(tree, X).leaves(), strict=True)
    assert [([c.feature for c in rule.conditions], rule.code, len(leaf.rows)) for rule, leaf in leaves] == weka


def test_counts_do_not_overflow_in_a_large_class():
    X = np.r_[np.zeros(70_000), np.ones(5)].astype("f")[:, None]
    y = np.r_[np.zeros(69_990, int), np.ones(15, int)]
    forest = ForestClassifier(1, bootstrap=False).fit(X, y)
    np.testing.assert_allclose(forest.predict_proba([[0], [1]])[:, 1], [10 / 70_000, 1])


def test_wide_input_is_searched_to_its_last_feature():
    X, y = np.random.default_rng(0).random((64, 70_000), np.float32), np.arange(64) % 2
    X[:, -1] = y
    assert TreeClassifier(max_bins=32).fit(X, y).trees_["feature"].tolist() == [69_999, -1, -1]


def test_shadows_are_uniform_permutations():
    bins = np.zeros((6001, 64), np.uint8)
    bins[0, :3] = [0, 1, 2]
    shuffled_copies(bins, 3, np.zeros(6000, np.intp), 1, draw_seeds(np.random.default_rng(0), 6000))
    orders, counts = np.unique(bins[1:, :3], axis=0, return_counts=True)
    assert (np.sort(orders) == [0, 1, 2]).all()
    np.testing.assert_allclose(counts, [1000] * 6, atol=100)
