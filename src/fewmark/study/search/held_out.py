"""Held-out predictions, made by each fold's model exactly as a saved model would make them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.model.calls import Scores
from fewmark.model.checks.screening import Screening
from fewmark.model.signature import Signature
from fewmark.study.design.design import Design
from fewmark.study.search.split_fit import SplitFit


@dataclass(frozen=True)
class HeldOut:
    """Pooled predictions.

    Attributes
    ----------
    y, probabilities : the true classes, and the probabilities as the metrics count them.
    units : codes that are equal for one patient's rows.
    table : `held_out.tsv`.
    reasons : each row's `Reason`.
    vote_margin : the gap between the classifier's own two highest probabilities.
    """

    y: Indices
    probabilities: Floats
    units: Indices
    table: pd.DataFrame
    reasons: Array
    vote_margin: Floats | None = None


def held_out_inputs(design: Design, fit: SplitFit, model: Signature) -> tuple[Screening, pd.DataFrame]:
    """What a fold's model reads of the fold's held-out rows: their values, checked as new ones are, and their sheet."""
    rows = design.data.cohort.subset(fit.split.outer.held_out)
    return model.screen(rows, as_read=True), rows.samples


def held_out_scores(design: Design, fit: SplitFit, model: Signature) -> Scores:
    screening, sheet = held_out_inputs(design, fit, model)
    return model.score_screened(screening, sheet=sheet)


def held_out(design: Design, fits: Sequence[SplitFit], models: Sequence[Signature] | None = None) -> HeldOut:
    """Each split's held-out rows as scored by its own winner, or by the model given for it."""
    tables, probabilities, reasons, raw = [], [], [], []
    for fit, model in zip(fits, models or [fit.model for fit in fits], strict=True):
        rows, scores = fit.split.outer.held_out, held_out_scores(design, fit, model)
        table = model.table(scores, design.cohort.samples.index[rows])
        table.insert(1, "fold", fit.split.name)
        table.insert(2, "label", design.classes[design.y[rows]])
        if design.settings.repeats > 1:
            table.insert(2, "repeat", fit.split.repeat)
        tables.append(table)
        probabilities.append(scores.as_scored(design.y[rows]))
        reasons.append(model.calls(scores).reasons)
        raw.append(scores.raw)
    rows, rising = held_out_rows(fits), np.sort(np.concatenate(raw), axis=1)
    return HeldOut(
        y=design.y[rows],
        probabilities=np.concatenate(probabilities),
        units=design.groups[rows],
        table=pd.concat(tables, ignore_index=True),
        reasons=np.concatenate(reasons),
        vote_margin=rising[:, -1] - rising[:, -2],
    )


def held_out_rows(fits: Sequence[SplitFit]) -> Indices:
    return np.concatenate([fit.split.outer.held_out for fit in fits])
