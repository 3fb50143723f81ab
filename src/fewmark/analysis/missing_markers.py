"""Held-out scores as the panel's markers go missing."""

import numpy as np
import pandas as pd

from fewmark.analysis.scores import right_calls
from fewmark.arrays import Array, Floats
from fewmark.data.findings import Findings
from fewmark.kernels.arithmetic import ratio
from fewmark.metrics.metrics import METRICS
from fewmark.model.panel import fit_panel
from fewmark.model.signature import Signature
from fewmark.runtime.keys import content_key
from fewmark.runtime.runner import Task
from fewmark.study.design.splits import Bench
from fewmark.study.search.held_out import scored_inputs, signature_of
from fewmark.study.search.result import Outcome

MISSING_SHARES = (0.0, 0.1, 0.2, 0.3, 0.5)
_ORDERS = 8


def _with_markers_hidden(_: Bench, signature: Signature, inputs: Floats, seed: int, n_jobs: int) -> list[list[Array]]:
    """A task: probabilities and calls at each share. Samples lose their markers in one of a few random orders."""
    columns, rng, results = signature.model.marker_columns, np.random.default_rng(seed), []
    orders = np.array([rng.permutation(columns) for _ in range(_ORDERS)])[np.arange(len(inputs)) % _ORDERS]
    for share in MISSING_SHARES:
        hidden = inputs.copy()
        np.put_along_axis(hidden, orders[:, : int(share * len(columns))], np.nan, axis=1)
        scores = signature.score(hidden)
        results.append(
            [scores.probabilities, signature.table(scores, pd.RangeIndex(len(hidden)))["call"].to_numpy(object)]
        )
    return results


def dropout_findings(outcome: Outcome) -> Findings:
    design, study, tasks = outcome.design, outcome.study, []
    for fit in outcome.outer:
        signature, training = signature_of(design, fit, fit.winner), fit.nest.outer
        model_key = study.task(fit_panel, training, fit.winner[0], fit.picks[fit.winner].size).key
        key = content_key(
            model_key, vars(signature.calibration), design.classes, design.families, signature.min_confidence
        )
        tasks.append(Task(key, _with_markers_hidden, (signature, scored_inputs(design, fit, signature), training.seed)))
    results, held, rows = study.map("Dropping markers", tasks), outcome.headline, []
    for share, *folds in zip(MISSING_SHARES, *results, strict=True):
        probabilities, calls = (np.concatenate(parts) for parts in zip(*folds, strict=True))
        called, right = right_calls(held.table.assign(call=calls), design.classes, design.families)
        among_calls = float(ratio(right.sum(), called.sum(), np.nan))
        rows.append((share, METRICS["balanced_accuracy"](held.y, probabilities), called.mean(), among_calls))
    columns = ["share_missing", "balanced_accuracy", "call_rate", "accuracy_among_calls"]
    return Findings(tables={"dropout": pd.DataFrame(rows, columns=columns)})
