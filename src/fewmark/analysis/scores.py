"""Scores of held-out predictions, for `discover` and `validate` alike."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.call_counts import FEWEST_FOR_WARNING, CallCounts
from fewmark.analysis.shortlists import shortlist_findings
from fewmark.arrays import Array, Floats
from fewmark.data.findings import Findings
from fewmark.errors import counted, some
from fewmark.metrics import intervals, metrics
from fewmark.model.calls import MIN_CONFIDENCE, Reason
from fewmark.study.intervals import METHOD, score_intervals
from fewmark.study.search.held_out import HeldOut

_MOST_NAMED = 20
_SMALL_CLASS = 10
_SET_BY_THRESHOLD = {Reason.NONE, Reason.LOW_CONFIDENCE, Reason.FAMILY_ONLY}
_STILL_SCORED = "Their predicted classes still count, so the score may say more about the processing than the panel."
#: The reasons to decline that are worth a warning above a share of the samples.
_TELLING_REASONS = {
    Reason.UNLIKE: (0.25, "are unlike every training class. That suggests another platform or processing."),
    Reason.OTHER_SCALE: (0.15, f"are on another scale than the training ones. {_STILL_SCORED}"),
    Reason.SCRAMBLED: (0.05, f"have values that do not follow their features' ids. {_STILL_SCORED}"),
    Reason.CONSTANT: (0.05, f"have the same value throughout. {_STILL_SCORED}"),
}


def score_findings(
    held: HeldOut,
    classes: Array,
    families: Array | None,
    positive: int | None,
    *,
    cross_validated: bool,
    min_confidence: float = MIN_CONFIDENCE,
) -> Findings:
    y, probabilities = held.y, held.probabilities
    scores, decided = headline_scores(held, classes, cross_validated=cross_validated), as_decided(held, classes)
    by_class = intervals.class_table(y, decided, classes, units=held.units)
    by_class["auc"] = metrics.class_aucs(y, probabilities)
    repeats = held.table["repeat"].nunique() if "repeat" in held.table else 1
    by_class["n"] //= repeats
    made = CallCounts.of(held.table, classes, families)
    by_class = by_class.join(made.by_class(classes))
    counts = metrics.confusion(y, decided.argmax(axis=1), len(classes))
    true, given = np.nonzero(counts)
    shown = [positive] if positive is not None else np.unique(y).tolist()
    tables = {
        "held_out": held.table,
        "classes": by_class,
        "confusion": pd.DataFrame({"label": classes[true], "predicted": classes[given], "n": counts[true, given]}),
        "reliability": metrics.reliability_table(y, probabilities),
        "call_curve": _call_curve(held, classes),
    }
    if len(np.unique(y)) > 1:
        for name, points in (("roc", metrics.roc_points), ("precision_recall", metrics.precision_recall_points)):
            curves = {classes[code]: points(y == code, probabilities[:, code]) for code in shown}
            tables[name] = pd.concat(curves, names=["class"]).reset_index(level=0)
    calls = call_facts(held, classes, families)
    facts: dict[str, Any] = {"held_out": scores, "interval_method": METHOD, "calls": calls}
    if positive is not None:
        facts["positive"] = by_class.iloc[positive].to_dict()
    warnings = [
        *_score_warnings(scores, by_class),
        *_declining_warnings(held),
        *made.warnings(classes, calls["accuracy_among_calls"], min_confidence),
        *_class_warnings(by_class),
    ]
    if unscorable := held.table["sample"][held.table["predicted"] == ""].nunique():
        warnings.append(
            f"{counted(unscorable, 'sample')} could not be scored for missing values, which counts as wrong."
        )
    found = Findings(facts, tables | {"review": _for_review(made)}, warnings)
    found.add(shortlist_findings(held, classes))
    return found


def as_decided(held: HeldOut, classes: Array) -> Floats:
    """The probabilities, but with certainty of the predicted class where a threshold chose the less likely one."""
    predicted = pd.Index(classes).get_indexer(held.table["predicted"])
    is_overruled = (predicted >= 0) & (predicted != held.probabilities.argmax(axis=1))
    return np.where(is_overruled[:, None], predicted[:, None] == np.arange(len(classes)), held.probabilities)


def headline_scores(held: HeldOut, classes: Array, *, cross_validated: bool) -> dict[str, dict[str, float]]:
    """Every metric with its interval. Those that count right answers follow the column `predicted`."""
    options: dict[str, Any] = {"units": held.units, "cross_validated": cross_validated}
    scores, decided = score_intervals(held.y, held.probabilities, **options), as_decided(held, classes)
    if not np.array_equal(decided, held.probabilities):
        at_threshold = score_intervals(held.y, decided, **options)
        scores |= {name: at_threshold[name] for name in metrics.FROM_TALLIES}
    return scores


def call_facts(held: HeldOut, classes: Array, families: Array | None) -> dict[str, Any]:
    """Count the calls among the `held` predictions, for a model of these `classes` and `families`."""
    made = CallCounts.of(held.table, classes, families)
    reasons = pd.Series([reason.value for reason in held.reasons], dtype=object)
    return made.facts(independent_share=len(np.unique(held.units)) / len(held.units)) | {
        "reasons": reasons[~made.called].value_counts().to_dict(),
        "calibration_error": metrics.calibration_error(held.y, held.probabilities),
    }


def _call_curve(held: HeldOut, classes: Array) -> pd.DataFrame:
    """Class calls at each threshold, with the other reasons to decline still in force."""
    table = held.table
    eligible = np.array([reason in _SET_BY_THRESHOLD for reason in held.reasons], bool)
    thresholds = np.r_[0, np.arange(30, 100) / 100, 0.995, 0.999]
    called = eligible & (table["confidence"].to_numpy() >= thresholds[:, None])
    right = called & (table["predicted"] == classes[held.y]).to_numpy()
    accuracy = metrics.ratio(right.sum(axis=1), called.sum(axis=1), np.nan)
    return pd.DataFrame({"min_confidence": thresholds, "call_rate": called.mean(axis=1), "accuracy": accuracy})


def _for_review(made: CallCounts) -> pd.DataFrame:
    wrong = made.table.loc[made.wrong, ["sample", "label", "call", "confidence", "evidence"]]
    return wrong.sort_values("confidence", ascending=False, kind="stable").drop_duplicates("sample")


def _score_warnings(scores: dict[str, Any], by_class: pd.DataFrame) -> list[str]:
    if (by_class["n"] > 0).sum() > 1 and scores["balanced_accuracy"]["low"] <= 1 / len(by_class):
        return ["The score cannot be told from guessing. Do not rely on this panel."]
    return []


def _declining_warnings(held: HeldOut) -> list[str]:
    warnings = []
    for reason, (usual_share, meaning) in _TELLING_REASONS.items():
        has_reason = np.array([each is reason for each in held.reasons], bool)
        if has_reason.mean() > usual_share and held.table["sample"][has_reason].nunique() >= FEWEST_FOR_WARNING:
            warnings.append(f"{has_reason.mean():.0%} of the samples {meaning}")
    return warnings


def _class_warnings(by_class: pd.DataFrame) -> list[str]:
    warnings, present = [], by_class[by_class["n"] > 0]
    if len(absent := by_class[by_class["n"] == 0]):
        warnings.append(
            f"No scored sample is of these classes: {some(absent['class'])}. The scores cover only the others"
            f"{'; with one class, MCC and AUC mean nothing' if len(present) == 1 else ''}."
        )
    if len(small := present[present["n"] < _SMALL_CLASS]):
        warnings.append(
            f"Classes with under {_SMALL_CLASS} scored samples have rough figures of their own: {some(small['class'])}."
        )
    is_weak = (present["sensitivity"] < 0.5) & (present["n"] >= _SMALL_CLASS)
    is_missed = (present["sensitivity"] == 0) & (present["n"] > 1)
    if len(weak := present[is_weak | is_missed].sort_values("sensitivity", kind="stable")):
        rows = weak[["class", "sensitivity", "n"]].itertuples(index=False)
        named = some((f"{name} ({share:.0%} of {n:,})" for name, share, n in rows), _MOST_NAMED)
        warnings.append(f"Under half of the samples of these classes are recognised: {named}.")
    return warnings
