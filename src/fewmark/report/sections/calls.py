"""Calls, refusals and calibration, and the samples that were predicted apart."""

from dataclasses import replace
from typing import Any

from fewmark.report.blocks import Blocks, Chart, Facts, Run, Table, Text
from fewmark.report.figures import curves
from fewmark.report.figures.curves import UNIT
from fewmark.report.wording import decimal, family_calls, percent, percent_interval, right_calls


def calls(run: Run) -> Blocks:
    facts = run.fact("calls")
    yield Text(
        f"A sample gets a call only at a calibrated confidence of {facts['min_confidence']:g} or more, if it resembles "
        "its class and enough markers were measured. Confidence assumes that all classes are equally common; for "
        "screening, give your own with predict --priors."
    )
    items = {"Get a call": _share_of_all(facts, "call_rate")}
    if (right := facts["accuracy_among_calls"])["value"] is not None:
        items["Right among calls"] = f"{percent(right['value'])}: {right_calls(facts)} ({percent_interval(right)})"
    if family := family_calls(facts):
        items["Calls of a family only"] = family
    items["Get a wrong call"] = _share_of_all(facts, "wrong_call_rate")
    if facts["reasons"]:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in facts["reasons"].items())
        items["Declined"] = f"{facts['n_predictions'] - facts['n_calls']:,} of {facts['n_predictions']:,}: {reasons}"
    brier = decimal(run.fact("held_out.brier.value"), 3)
    items["Calibration"] = (
        f"{facts['calibration']}; error {decimal(facts['calibration_error'], 3)}, Brier score {brier}"
    )
    yield Facts(items)
    if run.fact("panel.size"):
        yield from _possible(run)
        yield from _figures(run)
    yield run.table(
        "review",
        "Samples for review",
        "These were confidently given another class than their label. The label or the call is wrong: look at "
        "the pathology again. The evidence is the markers that most favour the call.",
        limit=None,
    )


def _share_of_all(facts: dict[str, Any], key: str) -> str:
    return f"{percent(facts[key]['value'])} ({percent_interval(facts[key])})"


def _possible(run: Run) -> Blocks:
    if not (facts := run.fact("possible")):
        return
    yield Text(
        "With or without a call, a sample gets a list of possible classes, which is meant to hold the true one "
        f"{percent(facts['target'])} of the time, averaged over classes. Here it did so {percent(facts['coverage'])} "
        f"of the time. A list had {facts['mean_length']:.2f} classes on average, and {percent(facts['one_class'])} had "
        f"just one. Samples unlike every class ({percent(facts['empty'])}) get an empty list, which counts as a miss."
    )
    caption = "Coverage is the share of a class's samples whose list holds it. A hard class may fall below the average."
    yield run.table("possible_classes", "Possible classes, by true class", caption)
    caption = "The number of lists that hold both classes, and their share of the lists that hold either."
    yield run.table("possible_pairs", "Classes that are listed together", caption)


def _figures(run: Run) -> Blocks:
    trade, threshold = run["call_curve"].dropna(), run.fact("calls.min_confidence")
    if len(trade):
        points = trade[["call_rate", "accuracy"]].to_numpy(float)
        at = points[(trade["min_confidence"] - threshold).abs().to_numpy() < 1e-6]
        ring = (f"confidence of {threshold:g}", *at[0]) if len(at) else None
        limits = UNIT, (min(points[:, 1].min(), 0.9) - 0.02, 1.005)
        titles = "Share of samples with a call", "Share of calls that are right"
        yield Chart(
            "call_curve",
            "Fewer calls, surer calls",
            "Asking for more confidence moves a model to the left: it declines more samples, and should err less. "
            "Only calls of a single class count here.",
            curves.lines({"calls": points}, titles, limits=limits, ring=ring, dots=len(set(points[:, 0])) < 2),
        )
    yield Chart(
        "reliability",
        "Can the confidence be believed?",
        "Samples are grouped by confidence, and larger dots hold more of them. Dots on the dashed line mean that it is "
        "taken at its word; below the line, the model is too sure.",
        curves.reliability(run["reliability"]),
    )
    if len(dropout := run["dropout"]) and run.fact("panel.size") > 1:
        names = {
            "Balanced accuracy": "balanced_accuracy",
            "Get a call": "call_rate",
            "Right among calls": "accuracy_among_calls",
        }
        lines = {name: dropout[["share_missing", key]].to_numpy(float) * [100, 1] for name, key in names.items()}
        yield Chart(
            "dropout",
            "When markers are missing",
            "Held-out samples lost a share of the panel at random (rounded down to whole markers). A sound model then "
            "makes fewer calls, not more wrong ones.",
            curves.lines(lines, ("Markers missing (%)", "Share"), dots=True, limits=(None, UNIT)),
        )


def predictions(run: Run) -> Blocks:
    yield _predicted(run, "blind", "Blind samples", "The final model met these for the first time here.")
    caption = "These belong to no class of the model, so the right answer is 'no call'."
    yield _predicted(run, "outsiders", "Outsiders", caption)
    caption = "The model was trained on these samples or their patients, so they are left out of every score."
    yield run.table("training_samples", "Training samples", caption, folded=True, limit=None)
    caption = "The evidence is the markers that most favour the predicted class over the runner-up."
    yield _predicted(run, "held_out", "Held-out predictions", caption, folded=True)


def _predicted(run: Run, name: str, title: str, caption: str, folded: bool = False) -> Table:
    """Without the probabilities, and without the advice that follows each reason."""
    hidden = "p_", "fold", "distance", "markers_measured"
    table = run.table(name, title, caption, without=hidden, folded=folded, limit=None)
    if table.frame.empty:
        return table
    return replace(table, frame=table.frame.assign(reason=[text.partition(":")[0] for text in table.frame["reason"]]))
