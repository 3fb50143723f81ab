"""The forest and the tree as a user meets them."""

from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from fewmark import FewmarkError, ForestClassifier, TreeClassifier, View
from fewmark.steps.trees import engine
from tests.steps.trees import plain
from tests.support import planted

ONE = np.float32(1)
awkward = st.sampled_from([0, -0.0, 1e-45, ONE, np.nextafter(ONE, 2), np.nextafter(ONE, 0), 0.1, 3.4e38, -3.4e38])


def test_forest_agrees_with_scikit_learn():
    (X, y), (X_new, _) = planted((60, 40, 20), shift=1.5), planted((60, 40, 20), shift=1.5, seed=1)
    settings = {"n_estimators": 300, "max_depth": 4, "random_state": 0}
    ours, theirs = ForestClassifier(**settings).fit(X, y), RandomForestClassifier(**settings).fit(X, y)
    assert np.abs(ours.predict_proba(X_new) - theirs.predict_proba(X_new)).mean() < 0.03
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.025)


def test_class_weights_set_the_chance_of_being_drawn():
    X, y = np.zeros((100, 1)), np.repeat([0, 1], [90, 10])
    shares = [
        ForestClassifier(200, class_weight=weight, bootstrap=bootstrap, random_state=0).fit(X, y).predict_proba(X)[0, 1]
        for bootstrap in (True, False)
        for weight in (None, "balanced", {1: 3})
    ]
    np.testing.assert_allclose(shares, [0.1, 0.5, 0.25] * 2, atol=0.01)


def test_importances_of_a_tree_are_scikit_learns():
    X, y = planted((80, 60, 40), shift=1)
    ours, theirs = (
        kind(max_depth=2, class_weight="balanced").fit(X, y) for kind in (TreeClassifier, DecisionTreeClassifier)
    )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


@given(arrays(np.float32, (24, 2), elements=awkward.map(np.float32)), st.booleans())
def test_raw_thresholds_split_training_rows_as_the_bins_did(X, as_forest):
    y = np.arange(24) % 3
    model = ForestClassifier(1, bootstrap=False, random_state=0) if as_forest else TreeClassifier()
    with np.errstate(all="ignore"):  # scikit-learn's check of the input sums it
        model.fit(X, y)
    leaves, trees = plain.every_node(plain.as_nodes(model, X)), model.trees_
    reached = sorted(len(node.rows) for node in leaves if node.feature is None)
    assert reached == sorted(np.add.reduceat(trees["weights"], trees["child"][trees["feature"] < 0]))


def test_rules_give_the_predictions_and_exclude_one_another():
    (X, y), (X_new, _) = planted(shift=1), planted(seed=1)
    tree = TreeClassifier(max_depth=4, class_weight={"class00": 2.5}).fit(X, y)
    rules = tree.rules()
    on_thresholds = np.tile(X_new[0], (len(rules), 1))
    for row, rule in zip(on_thresholds, rules, strict=True):
        row[[c.feature for c in rule.conditions]] = [c.threshold for c in rule.conditions]
    X_new = np.r_[X_new, on_thresholds]
    matches = np.array([np.all([c.holds(X_new) for c in rule.conditions], axis=0) for rule in rules])
    assert (matches.sum(axis=0) == 1).all()
    codes = np.array([rule.code for rule in rules])[matches.argmax(axis=0)]
    np.testing.assert_array_equal(tree.classes_[codes], tree.predict(X_new))


def test_rules_are_short_and_merged():
    X = np.array([[0.1031], [0.1173], [0.2891], [0.3], [0.3137], [0.6829]], "f")
    labels = np.array(list("aabbbc"), object)
    table = TreeClassifier().fit(X, labels).tables(X, labels, ["cg1"])["rules"]
    assert table.to_numpy().tolist() == [
        ["cg1 <= 0.2", "a", 2, 1],
        ["cg1 > 0.2 AND cg1 <= 0.5", "b", 3, 1],
        ["cg1 > 0.5", "c", 1, 1],
    ]


def test_a_larger_pure_leaf_is_surer():
    tree = TreeClassifier().fit(np.r_[np.zeros(9), 1][:, None], [0] * 9 + [1])
    np.testing.assert_allclose(tree.predict_proba([[0], [1]]), [[0.95, 0.05], [0.25, 0.75]])


def test_tree_takes_the_first_of_equal_features():
    X, y = planted()
    assert not TreeClassifier().fit(np.c_[X, X], y).feature_importances_[30:].any()


def test_tree_takes_the_widest_gap_of_equal_splits():
    # Both of the last two features split the first four rows perfectly, but only one keeps the other rows between them.
    X = np.array([[0, 1, 1], [0, 2, 2], [0, 3, 7], [0, 4, 8], *([1, value, value] for value in (1.5, 3, 4, 5, 7.5))])
    assert TreeClassifier().fit(X, [0, 0, 1, 1, 2, 2, 2, 2, 2]).trees_["feature"].tolist() == [0, 2, -1, -1, -1]


def test_limits_on_depth_and_leaf_size():
    X, y = planted((60, 60), shift=0.5)
    assert len(TreeClassifier(max_depth=2).fit(X, y).rules()) == 4
    for tree in TreeClassifier(min_samples_leaf=7), TreeClassifier(min_weight_fraction_leaf=0.055):
        assert min(len(leaf.rows) for leaf in plain.as_nodes(tree.fit(X, y), X).leaves()) == 7


def test_forest_looks_past_constant_features():
    X, y = planted((10, 10), n_features=100)
    X[:, 1:] = 0
    assert (ForestClassifier(10, max_features=1, bootstrap=False).fit(X, y).predict_proba(X).max(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("sqrt", 32), ("log2", 10), ("weka", 11), (None, 1024), (1, 1), (1.0, 1024), (0.1, 102), (5000, 1024)],
)
def test_features_per_split(rule, expected):
    assert engine.features_per_split(rule, 1024) == expected


def test_batches_do_not_change_a_forest(monkeypatch):
    X, y = planted(shift=1)
    whole = ForestClassifier(30, max_depth=3, random_state=0).fit(X, y)
    monkeypatch.setattr(engine, "_BATCH_ROWS", 400)
    np.testing.assert_equal(clone(whole).fit(X, y).trees_, whole.trees_)


def test_many_rows_are_predicted_like_few():
    X, y = planted(shift=1)
    forest = ForestClassifier(10, n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(forest.predict_proba(np.tile(X, (20, 1))), np.tile(forest.predict_proba(X), (20, 1)))


@pytest.mark.parametrize("model", [ForestClassifier(10, random_state=0), TreeClassifier()])
def test_curve_equals_separate_fits(model):
    (X, y), (X_new, _), widths = planted(shift=1), planted(seed=1), [1, 2, 7, 20]
    separate = [clone(model).fit(X[:, :width], y).predict_proba(X_new[:, :width]) for width in widths]
    fits = model.fit_widths(View.of(X), y, widths)
    np.testing.assert_array_equal([fit.predict_proba(X_new[:, : fit.n_features_in_]) for fit in fits], separate)


@pytest.mark.parametrize(
    ("part", "value"),
    [
        ("roots", -1),
        ("roots", 10**6),
        ("feature", 30),
        ("feature", -(10**6)),
        ("child", 0),
        ("child", 2**31 - 1),
        ("classes", 3),
        ("classes", -1),
        ("weights", np.nan),
        ("weights", 0),
        ("threshold", None),
        ("child", None),
    ],
)
def test_damaged_trees_are_refused(part, value):
    forest = ForestClassifier(3).fit(*planted())
    state = deepcopy(forest.to_arrays())
    if value is None:
        state["trees_"][part] = state["trees_"][part][:-1]
    else:
        state["trees_"][part][0] = value
    with pytest.raises(FewmarkError, match="damaged"):
        ForestClassifier.from_arrays(forest.get_params(), state)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 0},
        {"max_features": 1.5},
        {"max_features": "auto"},
        {"max_bins": 100},
        {"criterion": "entropy"},
        {"max_depth": 0},
        {"class_weight": {"class00": 0}},
        {"class_weight": {"typo": 2}},
        {"class_weight": "even"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(FewmarkError, match=next(iter(settings))):
        ForestClassifier(**settings).fit(*planted())
