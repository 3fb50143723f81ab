"""Held-out predictions, made by each fold's signature exactly as a saved model would make them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.model.signature import Signature
from fewmark.study.design.design import Design
from fewmark.study.search.study import Candidate, NestFit


@dataclass(frozen=True)
class HeldOut:
    """Pooled predictions. Rows with the same `units` code are one patient's; `table` is `held_out.tsv`."""

    y: Indices
    probabilities: Floats
    units: Indices
    table: pd.DataFrame
    vote_margin: Floats | None = None


def signature_of(design: Design, fit: NestFit, candidate: Candidate) -> Signature:
    parts = fit.fits[candidate]
    return Signature(
        parts.panel.model, parts.calibration, design.classes, design.families, design.settings.min_confidence
    )


def scored_inputs(design: Design, fit: NestFit, signature: Signature) -> Floats:
    cohort = design.cohort
    return cohort.view(fit.nest.outer.scored).take(cohort.features.get_indexer(signature.model.inputs))


def held_out(design: Design, fits: Sequence[NestFit], candidates: Sequence[Candidate] | None = None) -> HeldOut:
    """Each nest's rows as scored by its own winner, or by the candidate given for it."""
    tables, scores, probabilities = [], [], []
    for fit, candidate in zip(fits, candidates or [fit.winner for fit in fits], strict=True):
        signature, rows = signature_of(design, fit, candidate), fit.nest.outer.scored
        scores.append(signature.score(scored_inputs(design, fit, signature)))
        probabilities.append(scores[-1].as_scored(design.y[rows]))
        table = signature.table(scores[-1], design.cohort.samples.index[rows])
        table.insert(1, "fold", fit.nest.fold)
        table.insert(2, "label", design.classes[design.y[rows]])
        if design.settings.repeats > 1:
            table.insert(2, "repeat", fit.nest.repeat)
        tables.append(table)
    rows = scored_rows(fits)
    top: Array = np.sort(np.concatenate([part.raw for part in scores]), axis=1)
    table = pd.concat(tables, ignore_index=True)
    return HeldOut(design.y[rows], np.concatenate(probabilities), design.groups[rows], table, top[:, -1] - top[:, -2])


def scored_rows(fits: Sequence[NestFit]) -> Indices:
    return np.concatenate([fit.nest.outer.scored for fit in fits])
