from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

from fewmark.data.view import View
from fewmark.steps.explain.base import FinalFit, FittedCandidate, Knowledge
from fewmark.steps.explain.rules import Rules
from fewmark.steps.rules import Condition, Rule, rules_table

FEATURES = pd.Index(["miR-1", "miR-1-3p", "cg(2)"])
X = np.float32([[0, 1, 5], [1, 1, 6], [2, 0, 7], [3, 0, 8]])
LABELS = np.array(list("aabc"), object)
HELD_OUT = pd.DataFrame({"label": LABELS, "predicted": list("aaab"), "vote_margin": [1, 0.7 - 0.3, 0.4, 0]})


class Listed:
    def __init__(self, *conditions):
        self.conditions = conditions

    def rules(self):
        return [Rule(self.conditions, 2), Rule((), 0)]

    def tables(self, X, labels, names):
        return {"rules": rules_table(self.rules(), X, labels, names)}


class Voting:
    has_reliability_index = True

    def tables(self, X, labels, names):
        rules = pd.DataFrame({"rule": ["miR-1-3p > cg(2)"], "class": "b", "support": 1, "precision": 1.0})
        return {"rules": rules, "weights": pd.DataFrame({"weight": [0.5]})}


def candidate(name, model, columns=(0, 1, 2)):
    markers = np.array(columns)
    names = list(FEATURES[markers])
    return FittedCandidate(name, *name.split("-"), markers, model, X[:, markers], names, markers[:, None], HELD_OUT)


def explain(*candidates, genes=None):
    knowledge = Knowledge(None if genes is None else SimpleNamespace(genes=genes))
    sheet, everything = pd.DataFrame({"label": LABELS}), np.arange(3)
    fit = FinalFit(
        View.of(X), FEATURES, sheet, "label", LABELS, everything, None, candidates[-1], candidates, knowledge
    )
    return Rules().explain(fit)


def test_chosen_rules_come_first_and_only_classes_have_a_held_out_precision():
    explanation = explain(candidate("x-vote-best", Voting()), candidate("x-tree-best", Listed(Condition(0, ">", 2.5))))
    rules, counts = explanation.tables["rules"], explanation.tables["rule_counts"]
    assert rules[["candidate", "order", "rule", "class"]].to_numpy().tolist() == [
        ["x-tree-best", 1, "miR-1 > 2.5", "c"],
        ["x-tree-best", 2, "OTHERWISE", "a"],
        ["x-vote-best", 1, "miR-1-3p > cg(2)", "b"],
    ]
    assert not rules.columns.str.startswith("held_out").any()
    np.testing.assert_allclose(counts["held_out_precision"][:3], [2 / 3, 0, np.nan])
    assert counts["held_out_n"][:3].tolist() == [3, 1, 0]
    assert set(rules["support_and_precision_from"]) == {"training"}
    assert counts["class"].tolist() == list("abcabc")
    assert counts["rules"].tolist() == [1, 0, 1, 0, 1, 0]
    assert explanation.tables["weights"].to_dict("records") == [{"candidate": "x-vote-best", "weight": 0.5}]


def test_a_shared_condition_counts_a_ranker_and_classifier_once():
    tables = explain(
        candidate("x-tree-best", Listed(Condition(0, ">", 1), Condition(2, ">", 6))),
        candidate("x-tree-compact", Listed(Condition(0, ">", 2), Condition(2, ">", 7))),
        candidate("y-ripper-best", Listed(Condition(0, "<=", 9), Condition(1, ">", 0.5)), columns=(2, 0)),
    ).tables
    assert tables["shared_conditions"].to_numpy().tolist() == [["miR-1", ">", 2, "x-tree, y-ripper", "c", 0.5, 2]]


def test_rules_against_a_class_are_counted():
    model = SimpleNamespace(tables=lambda *_: {"rules": pd.DataFrame({"rule": ["miR-1 is low"], "class": "not a"})})
    counts = explain(candidate("x-fuzzy-best", model)).tables["rule_counts"]
    assert counts.set_index("class")["rules"].to_dict() == {"a": 0, "b": 0, "c": 0, "not a": 1}


def test_reliability_bands():
    bands = explain(candidate("x-vote-best", Voting())).tables["reliability_bands"]
    assert bands["n"].tolist() == [1, 0, 2, 0, 1]
    np.testing.assert_array_equal(bands["accuracy"], [0, np.nan, 0.5, np.nan, 1])


def test_genes_are_those_of_the_markers_that_a_rule_names():
    genes = pd.DataFrame(
        {"feature": ["miR-1", "cg(2)", "cg(2)", "cg(2)"], "gene": list("ABBC"), "region": list("wxyz")}
    )
    tree = candidate("x-tree-best", Listed(Condition(2, ">", 6), Condition(0, ">", 1), Condition(2, "<=", 9)))
    rules = explain(candidate("x-vote-best", Voting()), tree, genes=genes).tables["rules"]
    assert rules["genes"].tolist() == ["cg(2): B, C; miR-1: A", "", "cg(2): B, C"]
    assert rules["rule"][0] == "cg(2) > 6.0 AND miR-1 > 1.0 AND cg(2) <= 9.0"


def test_models_without_rules_give_nothing():
    explanation = explain(candidate("x-none-best", None), candidate("x-dummy-best", DummyClassifier()))
    assert (explanation.tables, explanation.facts) == ({}, {})
