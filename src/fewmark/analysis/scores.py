"""Scores of held-out predictions, for `discover` and `validate` alike."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.shortlists import shortlist_findings
from fewmark.arrays import Array, Floats
from fewmark.data.findings import Findings
from fewmark.errors import counted, some
from fewmark.metrics import intervals, metrics
from fewmark.model.calls import MIN_CONFIDENCE, NO_CALL, Reason
from fewmark.study.search.held_out import HeldOut

_SMALL_CLASS = 10
_SET_BY_THRESHOLD = {Reason.NONE, Reason.LOW_CONFIDENCE, Reason.FAMILY_ONLY}
_USUAL_UNLIKE_SHARE = 0.25
_USUAL_FAULTY_SHARE = 0.15


def score_findings(
    held: HeldOut, classes: Array, families: Array | None, positive: int | None, *, cross_validated: bool
) -> Findings:
    y, probabilities = held.y, held.probabilities
    scores, decided = headline_scores(held, classes, cross_validated=cross_validated), as_decided(held, classes)
    by_class = intervals.class_table(y, decided, classes, units=held.units)
    by_class["auc"] = metrics.class_aucs(y, probabilities)
    repeats = held.table["repeat"].nunique() if "repeat" in held.table else 1
    by_class["n"] //= repeats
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
    facts: dict[str, Any] = {"held_out": scores, "interval_method": intervals.METHOD, "calls": calls}
    if positive is not None:
        facts["positive"] = by_class.iloc[positive].to_dict()
    warnings = _warnings(facts, by_class)
    if unscorable := held.table["sample"][held.table["predicted"] == ""].nunique():
        warnings.append(
            f"{counted(unscorable, 'sample')} could not be scored for missing values, which counts as wrong."
        )
    found = Findings(facts, tables | {"review": _for_review(held, classes, families)}, warnings)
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
    scores, decided = intervals.score_intervals(held.y, held.probabilities, **options), as_decided(held, classes)
    if not np.array_equal(decided, held.probabilities):
        at_threshold = intervals.score_intervals(held.y, decided, **options)
        scores |= {name: at_threshold[name] for name in metrics.FROM_TALLIES}
    return scores


def right_calls(table: pd.DataFrame, classes: Array, families: Array | None) -> tuple[Array, Array]:
    """Which rows got a call, and which of those are right. A family's call is right for any of its classes."""
    called = (table["call"] != NO_CALL).to_numpy()
    right = table["call"] == table["label"]
    if families is not None:
        right |= table["call"] == table["label"].map(dict(zip(classes, families, strict=True)))
    return called, called & right.to_numpy()


def call_facts(held: HeldOut, classes: Array, families: Array | None) -> dict[str, Any]:
    called, right = right_calls(held.table, classes, families)
    independent = len(np.unique(held.units)) / len(held.units)

    def share(part: int, whole: int) -> dict[str, float | None]:
        low, high = intervals.proportion_interval(part * independent, whole * independent)
        return {"value": part / whole if whole else None, "low": float(low), "high": float(high)}

    reasons = pd.Series([reason.value for reason in held.reasons], dtype=object)
    return {
        "call_rate": share(called.sum(), len(called)),
        "accuracy_among_calls": share(right.sum(), called.sum()),
        "wrong_call_rate": share(called.sum() - right.sum(), len(called)),
        "n_predictions": len(called),
        "n_calls": called.sum(),
        "n_family_calls": (reasons == Reason.FAMILY_ONLY.value).sum(),
        "reasons": reasons[~called].value_counts().to_dict(),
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


def _for_review(held: HeldOut, classes: Array, families: Array | None) -> pd.DataFrame:
    called, right = right_calls(held.table, classes, families)
    wrong = held.table.loc[called & ~right, ["sample", "label", "call", "confidence", "evidence"]]
    return wrong.sort_values("confidence", ascending=False, kind="stable").drop_duplicates("sample")


def _warnings(facts: dict[str, Any], by_class: pd.DataFrame) -> list[str]:
    warnings, calls, present = [], facts["calls"], by_class[by_class["n"] > 0]
    if len(present) > 1 and facts["held_out"]["balanced_accuracy"]["low"] <= 1 / len(by_class):
        warnings.append("The score cannot be told from guessing. Do not rely on this panel.")
    unlike_share = calls["reasons"].get(Reason.UNLIKE, 0) / calls["n_predictions"]
    if unlike_share > _USUAL_UNLIKE_SHARE:
        warnings.append(
            f"{unlike_share:.0%} of the samples are unlike every training class. "
            "That suggests another platform or processing; the pair recipes stand such a change better."
        )
    for fault in (Reason.OTHER_SCALE, Reason.SCRAMBLED, Reason.CONSTANT):
        if (n_faulty := calls["reasons"].get(fault, 0)) >= max(3, _USUAL_FAULTY_SHARE * calls["n_predictions"]):
            warnings.append(
                f"{n_faulty / calls['n_predictions']:.0%} of the samples were declined as '{fault}'. Their predicted "
                "classes still count in the score, so it may say more about the processing than about the panel."
            )
    if calls["n_calls"] and calls["accuracy_among_calls"]["high"] < MIN_CONFIDENCE:
        warnings.append(
            f"Only {calls['accuracy_among_calls']['value']:.0%} of the calls are right. These samples may differ from "
            "the training ones, or their classes be far from equally common: `predict --priors` allows for that."
        )
    if len(absent := by_class[by_class["n"] == 0]):
        warnings.append(
            f"No scored sample is of these classes: {some(absent['class'])}. The scores cover only the others"
            f"{'; with one class, MCC and AUC mean nothing' if len(present) == 1 else ''}."
        )
    if len(small := present[present["n"] < _SMALL_CLASS]):
        warnings.append(
            f"Classes with under {_SMALL_CLASS} scored samples have rough figures of their own: {some(small['class'])}."
        )
    if len(weak := present[(present["sensitivity"] < 0.5) & (present["n"] >= _SMALL_CLASS)]):
        warnings.append(f"Under half of the samples of these classes are recognised: {some(weak['class'])}.")
    return warnings
