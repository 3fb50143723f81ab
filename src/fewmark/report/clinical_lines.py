"""One line for each clinical option, which the report's first screen and the terminal share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewmark.errors import counted, some
from fewmark.report.blocks import Run
from fewmark.report.wording import decimal, percent, percent_interval, span


def clinical_lines(run: Run) -> Iterator[tuple[str, str]]:
    """Yield a title and a line for each clinical option of a `run`."""
    if point := run.fact("operating_point"):
        rates = [
            f"{name} {percent(point[name]['value'])} ({percent_interval(point[name])})"
            for name in ("sensitivity", "specificity")
            if point[name]["n"]
        ]
        if "threshold" in point:
            yield "Threshold", f"Set for {exact_percent(point['asked_specificity'])} specificity: {', '.join(rates)}."
        if "threshold" in point and (even := run.fact("baselines.panel.balanced_accuracy")) is not None:
            yield "Without it", f"Balanced accuracy {decimal(even, 3)}; compare other sizes and baselines with this."
        if "ppv" in point:
            whose = "" if point["prevalence_is_given"] else " (this cohort's; give yours with --prevalence)"
            values = f"PPV {_with_range(point, 'ppv')}, NPV {_with_range(point, 'npv')}"
            yield "Predictive values", f"{values} at a prevalence of {exact_percent(point['prevalence'])}{whose}."
    if added := run.fact("added_value"):
        areas = ", ".join(f"{name} {decimal(value, 3)}" for name, value in added["auc"].items())
        gain = added["over_covariates"]["auc"]
        interval = f"95% interval {span(gain['low'], gain['high'])}"
        yield "Added value", f"AUC of {areas}. The markers add {decimal(gain['value'], 3)} ({interval})."
    if reference := run.fact("reference"):
        yield "Reference markers", f"{some(reference['markers'], 10)}. An assay must measure these too."
    if outcome := run.fact("survival"):
        counts = f"{counted(outcome['n'], 'patient')}, {counted(outcome['n_events'], 'event')}"
        yield "Survival", f"By predicted class, {log_rank_words(outcome)} ({counts})."


def _with_range(point: dict[str, Any], name: str) -> str:
    """A few controls without a false alarm give a PPV of 100%, which only its range puts right."""
    value, low, high = (exact_percent(point[name + end]) for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def exact_percent(share: float | None) -> str:
    """Write a `share` with enough digits to tell 0.01% from 0.1%, and 99.9% from 99.99%."""
    if share is None or np.isnan(share):
        return "–"
    nearest_end = min(share, 1 - share)
    places = int(np.clip(1 - np.floor(np.log10(100 * nearest_end)), 1, 6)) if nearest_end > 0 else 0
    return f"{round(100 * share, places):.8g}%"


def log_rank_words(outcome: dict[str, Any]) -> str:
    """Write the log-rank test among the facts `outcome`."""
    test = outcome["log_rank"]
    if test is None:
        return "no log-rank test is possible"
    return "log-rank p < 1e-300" if test["p"] < 1e-300 else f"log-rank p = {test['p']:.2g}"
