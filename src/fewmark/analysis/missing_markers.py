"""Held-out scores as the panel's markers go missing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewmark.analysis.call_counts import CallCounts
from fewmark.arrays import Array
from fewmark.data.findings import Findings
from fewmark.kernels.arithmetic import ratio
from fewmark.metrics.metrics import METRICS
from fewmark.model.checks.screening import Screening
from fewmark.model.signature import Signature
from fewmark.runtime.keys import content_key
from fewmark.runtime.task import Task
from fewmark.study.design.data import StudyData
from fewmark.study.search.held_out import held_out_inputs
from fewmark.study.search.result import StudyResult
from fewmark.study.search.tasks import fit_model

MISSING_SHARES = (0.0, 0.1, 0.2, 0.3, 0.5)
_ORDERS = 8


def _with_markers_hidden(
    _: StudyData, model: Signature, screening: Screening, sheet: pd.DataFrame, seed: int, n_jobs: int
) -> list[list[Array]]:
    """A task: probabilities and calls at each share. Samples lose their markers in one of a few random orders."""
    inputs = screening.inputs
    columns, rng = model.model.marker_columns, np.random.default_rng(seed)
    orders = np.array([rng.permutation(columns) for _ in range(_ORDERS)])[np.arange(len(inputs)) % _ORDERS]
    results = []
    for share in MISSING_SHARES:
        hidden = inputs.copy()
        np.put_along_axis(hidden, orders[:, : int(share * len(columns))], np.nan, axis=1)
        scores = model.score_screened(replace(screening, inputs=hidden), sheet=sheet)
        calls = model.calls(scores)
        results.append(
            [scores.probabilities, calls.named, np.array([reason.value for reason in calls.reasons], object)]
        )
    return results


def missing_marker_findings(result: StudyResult) -> Findings:
    """The table `dropout`: held-out scores with a growing share of the markers hidden."""
    design, study, tasks = result.design, result.study, []
    for fit in result.outer:
        model, split = fit.model, fit.split.outer
        model_key = study.task(fit_model, split, fit.winner.method, fit.sizes[fit.winner]).key
        key = content_key(model_key, model.calibration, model.rules)
        tasks.append(Task(key, _with_markers_hidden, (model, *held_out_inputs(design, fit, model), split.seed)))
    results, held, rows = study.map("Dropping markers", tasks), result.headline, []
    for share, *folds in zip(MISSING_SHARES, *results, strict=True):
        probabilities, calls, reasons = (np.concatenate(parts) for parts in zip(*folds, strict=True))
        made = CallCounts.of(held.table.assign(call=calls, reason=reasons), design.classes, design.families)
        among_calls = float(ratio((made.right & made.of_class).sum(), made.of_class.sum(), np.nan))
        rows.append((share, METRICS["balanced_accuracy"](held.y, probabilities), made.called.mean(), among_calls))
    columns = ["share_missing", "balanced_accuracy", "call_rate", "accuracy_among_calls"]
    return Findings(tables={"dropout": pd.DataFrame(rows, columns=columns)})
