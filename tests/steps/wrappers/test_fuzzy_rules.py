"""The written fuzzy rules, read back and applied to the data."""

import re

import numpy as np
import pytest

from fewmark import BFCSClassifier, FNNSweepWrapper
from tests.support import planted

NAMES = [f"g{column}" for column in range(12)]


def covers(text, X):
    matches = np.ones(len(X), bool)
    for condition in [] if text == "always" else text.split(" AND "):
        gene, side, boundary = re.fullmatch(r"g(\d+) is (high \(>|low \(<=) (.+)\)", condition).groups()
        matches &= (X[:, int(gene)] > float(boundary)) == side.startswith("high")
    return matches


def data(sizes):
    X, labels = planted(sizes, n_features=12, shift=1.2)
    return 7 + 3 * X, labels


@pytest.mark.parametrize("model", [BFCSClassifier(3, 4), FNNSweepWrapper(3, 3, n_epochs=200)])
@pytest.mark.parametrize("sizes", [(16, 12), (30, 12, 3)])
def test_counts_are_those_of_the_written_rules(model, sizes):
    X, labels = data(sizes)
    tables = model.fit(X, labels).tables(X, labels, NAMES)
    for name in {"rules", "patterns"} & set(tables):
        for row in tables[name].to_dict("records"):
            covered = labels[covers(row[name[:-1]], X)]
            right = (covered == row["class"].removeprefix("not ")) != row["class"].startswith("not ")
            assert row["support"] == len(covered)
            assert row["precision"] == pytest.approx(right.mean()) if len(covered) else row["counts"] == "unsupported"


def test_bfcs_rules_add_up_to_its_reliability_index():
    X, labels = data((16, 12))
    model = BFCSClassifier(3, 5).fit(X, labels)
    tables, scores = model.tables(X, labels, NAMES), []
    for number, rules in tables["rules"].groupby("model"):
        for_second = [covers(text, X) == (name == "class01") for text, name in rules[["rule", "class"]].to_numpy()]
        scores.append(np.average(np.where(for_second, 1, -1), axis=0, weights=rules["weight"]))
        patterns = tables["patterns"][tables["patterns"]["model"] == number]
        assert patterns["support"].sum() == len(X)
        for text, reliability in patterns[["pattern", "reliability"]].to_numpy():
            np.testing.assert_allclose(np.abs(scores[-1][covers(text, X)]), reliability)
    np.testing.assert_allclose(np.diff(model.predict_proba(X))[:, 0], np.mean(scores, axis=0), atol=1e-8)


def test_a_negative_slope_swaps_the_words_of_a_rule():
    X, labels = data((16, 12))
    model = FNNSweepWrapper(1, 1, n_epochs=50).fit(X, labels)
    before = model.tables(X, labels, NAMES)["rules"]
    centre, slope, if_low, if_high = model.at_stage(0).weights_[0, 0]
    model.at_stage(0).weights_[0, 0] = centre, -slope, if_high, if_low  # the same network
    assert model.tables(X, labels, NAMES)["rules"][::-1].reset_index(drop=True).equals(before)
    assert before["precision"].min() > 0.5
