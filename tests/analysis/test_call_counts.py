"""Figures and warnings about calls say no more than the calls show."""

import numpy as np
import pandas as pd

from fewmark.analysis.scores import score_findings
from fewmark.model.calls import Reason
from fewmark.report.wording import family_calls, right_calls
from fewmark.study.search.held_out import HeldOut

CLASSES = np.array(["a", "b", "c"], object)


def findings(*groups, families=None, **options):
    """Each group is a count, a label, a predicted class and a reason."""
    table = pd.DataFrame([row for n, *row in groups for _ in range(n)], columns=["label", "predicted", "reason"])
    reasons = np.array([Reason(reason) for reason in table["reason"]], object)
    y, predicted = (CLASSES.searchsorted(table[column]) for column in ("label", "predicted"))
    table["call"] = np.where(table["reason"] == "", table["predicted"], "no call")
    if families is not None:
        table["call"] = np.where(table["reason"] == "family only", families[predicted], table["call"])
    table = table.assign(sample=table.index, confidence=0.95, evidence="", possible=table["predicted"])
    held = HeldOut(y, np.eye(3)[predicted] * 0.925 + 0.025, np.arange(len(y)), table, reasons)
    return score_findings(held, CLASSES, families, None, cross_validated=False, **options)


def warning(found, start):
    return next((text for text in found.warnings if text.startswith(start)), None)


def test_family_calls_are_counted_apart_even_if_a_family_is_named_like_a_class():
    groups = (50, "b", "a", "family only"), (2, "c", "a", "family only"), (6, "c", "c", ""), (4, "b", "a", "")
    calls = findings(*groups, families=np.array(["a", "a", "c"], object)).facts["calls"]
    assert calls["accuracy_among_calls"]["value"] == 0.6
    assert right_calls(calls) == "6 of 10 calls of a class"
    assert family_calls(calls) == "52 of the 62 calls name only a family, and 50 of those are right"


def test_a_class_whose_calls_are_mostly_wrong_is_named_although_most_calls_are_right():
    found = findings((650, "a", "a", ""), (41, "a", "b", ""), (4, "b", "b", ""), (10, "c", "c", ""))
    assert "b (4 of 45 right)" in warning(found, "Most calls of these classes are wrong")
    assert found.tables["classes"][["calls", "calls_right"]].to_numpy().tolist() == [[650, 650], [45, 4], [10, 10]]


def test_a_small_class_that_is_never_recognised_is_named_first():
    found = findings((12, "a", "b", ""), (8, "a", "a", ""), (20, "b", "b", ""), (4, "c", "b", "low confidence"))
    assert warning(found, "Under half").endswith("c (0% of 4), a (40% of 20).")


def test_no_warning_rests_on_one_sample():
    found = findings((1, "a", "b", ""), (1, "b", "b", "unlike every training class"), (1, "c", "c", "another scale"))
    assert [text for text in found.warnings if "call" in text or "of the samples" in text] == []


def test_the_share_of_right_calls_is_held_against_the_users_threshold():
    groups = (150, "a", "a", ""), (10, "b", "b", ""), (40, "c", "a", "")
    assert "160 of 200" in warning(findings(*groups), "Only")
    assert warning(findings(*groups, min_confidence=0.6), "Only") is None
    assert "0.99" in warning(findings((190, "a", "a", ""), (10, "b", "a", ""), min_confidence=0.99), "Only")
