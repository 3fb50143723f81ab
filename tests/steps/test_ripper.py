from math import log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from fewmark.kernels.ripper import best_condition, cut_beyond
from fewmark.steps.classifiers.ripper import RipperClassifier
from fewmark.steps.classifiers.ripper_search import SortedColumns, error_bits, rule_bits
from fewmark.steps.rules import Condition, merge_bounds
from tests.steps.written_rules import apply_written_rules
from tests.support import planted, reference_set, shared

seeds = st.integers(0, 10_000)


def gain(kept, covered, positive):
    def purity(rows):
        return log2(((rows & positive).sum() + 1) / (rows.sum() + 1))

    return (kept & positive).sum() * (purity(kept) - purity(covered))


@given(seeds)
def test_the_condition_found_gains_as_much_as_any(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (25, 4)).astype(np.float32)
    covered, positive = rng.random(25) < 0.7, rng.random(25) < 0.4
    sides = [side for column in X.T for value in column for side in (column <= value, column >= value)]
    highest = max(gain(covered & side, covered, positive) for side in sides)
    columns = SortedColumns(X)
    feature, above, edge, hits = best_condition(columns.order, columns.spans, covered, positive)
    assert columns.n_conditions == 2 * sum(len(set(column)) for column in X.T)
    assert (feature >= 0) == (highest > 0)
    if feature >= 0:
        threshold = cut_beyond(columns.values[feature], covered, edge, above)
        kept = covered & Condition(feature, ">" if above else "<=", threshold).holds(X)
        assert gain(kept, covered, positive) == pytest.approx(highest)
        assert hits == (kept & positive).sum()


def test_description_lengths_of_worked_examples():
    assert rule_bits(0, 16) == 0
    assert rule_bits(4, 16) == pytest.approx((2 + 2 * 1 + 4 * 2 + 12 * log2(4 / 3)) / 2)
    assert error_bits(3, 4, 0, 0, 0.5) == pytest.approx(3)
    assert error_bits(2, 5, 1, 1, 0.5) == pytest.approx(3 + 2 + log2(5) + 4 * log2(5 / 4))
    assert error_bits(5, 2, 1, 1, 0.25) == pytest.approx(3 + log2(10) + 4 * log2(10 / 9) + 2)


@given(seeds, st.sampled_from([1e-30, 1e-3, 1, 1e6, 1e30]), st.sampled_from([0, 3e6]))
def test_written_rules_give_the_predictions(seed, unit, offset):
    X, y = planted((25, 12, 18), 6, shift=1.5, seed=seed)
    X = ((X + offset) * unit).astype(np.float32)  # the offset leaves neighbouring float32 values, and ties
    names, model = [f"gene {i}" for i in range(6)], RipperClassifier(random_state=seed).fit(X, y)
    table = model.tables(X, y, names)["rules"]
    on_thresholds = np.random.default_rng(seed).permuted(X, axis=0)
    for row, (feature, threshold) in enumerate(zip(model.features_, model.thresholds_, strict=True)):
        on_thresholds[row::7, feature] = threshold
    new = np.vstack([X, on_thresholds, np.nextafter(on_thresholds, np.inf)])
    np.testing.assert_array_equal(apply_written_rules(table, new, names), model.predict(new))
    assert table["support"].sum() == len(X)
    assert (table["support"] * table["precision"]).sum() == pytest.approx((model.predict(X) == y).sum())
    assert all(merge_bounds(rule.conditions) == rule.conditions for rule in model.rules())
    assert (model.predict_proba(new) > 0).all()


def test_planted_boxes_are_recovered_rarest_class_first():
    X = np.random.default_rng(0).random((900, 8), np.float32)
    y = np.select([(X[:, 2] > 0.7) & (X[:, 5] <= 0.4), X[:, 0] > 0.75], ["rare", "middling"], "common")
    model = RipperClassifier(random_state=0).fit(X, y)
    found = [
        (model.classes_[code], {(feature, side, round(float(cut), 2)) for feature, side, cut in conditions})
        for conditions, code in model.rules()
    ]
    assert found == [("rare", {(2, ">", 0.7), (5, "<=", 0.4)}), ("middling", {(0, ">", 0.75)}), ("common", set())]


def test_optimisation_deletes_rules_that_fit_noise():
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 30)), rng.random(300) < 0.45

    def n_rules(passes):
        return sum(len(RipperClassifier(n_optimisations=passes, random_state=k).fit(X, y).rules()) for k in range(10))

    assert n_rules(2) < n_rules(0)


@pytest.mark.parametrize("name", ["khan", "wine", "breast_cancer"])
def test_accuracy_is_within_two_standard_deviations_of_jrip(name):
    matrix, sheet = reference_set(name)
    X, y = matrix.to_numpy(np.float32), sheet["class"].to_numpy()
    weka = pd.read_csv(shared(f"reference/{name}/jrip_cv.tsv"), sep="\t")["accuracy"]
    folds = [StratifiedKFold(10, shuffle=True, random_state=seed) for seed in range(4)]
    predicted = [cross_val_predict(RipperClassifier(random_state=0), X, y, cv=cv) for cv in folds]
    assert np.mean(predicted == y) >= weka.mean() - 2 * weka.std()
