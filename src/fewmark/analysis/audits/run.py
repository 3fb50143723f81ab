"""What the nested rule cannot see: repeated patients, confounders, spoilt data and luck."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.audits.batch import BLANK, batch_audit
from fewmark.analysis.audits.confounders import confounder_findings
from fewmark.analysis.audits.repeats import repeat_findings
from fewmark.analysis.audits.training_data import feature_findings, spoilt_findings
from fewmark.arrays import Indices
from fewmark.data.findings import Findings
from fewmark.metrics.metrics import METRICS
from fewmark.runtime.keys import derived_seed
from fewmark.steps.prepare.normalised import normalised
from fewmark.study.design.folds import stratified_folds
from fewmark.study.intervals import score_intervals
from fewmark.study.search.held_out import held_out, held_out_rows
from fewmark.study.search.result import StudyResult

MOST_BATCHES = 10
_NOTABLE_DROP = 0.05
_balanced_accuracy = METRICS["balanced_accuracy"]


def audit_findings(result: StudyResult) -> Findings:
    """Run every audit. The warnings come in the order of the harm that they point to."""
    design, settings, found = result.design, result.design.settings, Findings()
    if settings.batch:
        found.add(_batches(result, settings.batch))
    skipped = [
        settings.batch,
        settings.study,
        settings.family,
        settings.fold_column,
        *design.data.cohort.samples.columns,
    ]
    confounders = confounder_findings(design.training_cohort, design.groups[design.training_rows], skipped)
    found.add(confounders)
    if settings.batch and not found.facts["batch"]["confounded"]:
        found.warnings.sort(key=lambda warning: warning not in confounders.warnings)
    for part in (spoilt_findings(result), repeat_findings(design), feature_findings(result)):
        found.add(part)
    if settings.permutations:
        found.add(_permutation_test(result))
    return replace(found, facts={"audits": found.facts})


def _batches(result: StudyResult, column: str) -> Findings:
    design, final = result.design, result.final
    rows, cohort = design.training_rows, design.training_cohort
    batch = cohort.column(column).fillna(BLANK).to_numpy(str)
    parts = [fit.split.outer.held_out for fit in result.outer if fit.split.repeat == 1]
    folds = np.zeros(len(design.y), np.intp)
    for fold, held in enumerate(parts if result.is_cross_validated else [held for _, held in final.split.inner]):
        folds[held] = fold
    view, usable = normalised(cohort)
    markers = np.flatnonzero(cohort.features[usable].isin(final.model.panel))
    ids = cohort.features[usable[markers]]
    facts, tables, warnings = batch_audit(
        design.y[rows], design.classes, batch, folds[rows], view.take(markers), ids, design.groups[rows]
    )
    across = _leave_batches_out(result, batch)
    headline = _balanced_accuracy(result.headline.y, result.headline.probabilities)
    if "value" in across and across["value"] < headline - _NOTABLE_DROP:
        warnings.append(
            f"On a batch that training never saw, balanced accuracy is {across['value']:.2f}, against the headline's "
            f"{headline:.2f}. Expect the lower figure at another site."
        )
    return Findings({"batch": {"column": column, **facts, "leave_one_batch_out": across}}, tables, warnings)


def _leave_batches_out(result: StudyResult, batch: np.ndarray) -> dict[str, Any]:
    """The whole procedure again, scored on one unseen batch at a time; many batches go out a fifth at a time."""
    design, rows = result.design, result.design.training_rows
    folds: Indices
    names, folds = np.unique(batch, return_inverse=True)
    scheme = "one batch at a time"
    if len(names) > MOST_BATCHES:
        scheme = "a fifth of the batches at a time"
        folds = stratified_folds(design.y[rows], 5, derived_seed(design.settings.seed, "batches"), folds)
    splits = []
    for fold in np.unique(folds):
        train = rows[~np.isin(design.groups[rows], design.groups[rows[folds == fold]])]
        learnable = np.flatnonzero(np.bincount(design.y[train], minlength=len(design.classes)) >= 2)
        scored = rows[(folds == fold) & np.isin(design.y[rows], learnable)]
        if len(learnable) > 1 and len(np.unique(design.groups[train])) > 1 and len(scored):
            splits.append(design.splitter.nested(train, scored, str(fold)))
    if not splits:
        return {"not_possible": "No batch can be left out: the others lack its classes, or hold the same patients."}
    fits = result.study.relabelled(design.y, "Without a batch: ").run(splits)
    held = held_out(design, fits)
    score = score_intervals(held.y, held.probabilities, units=held.units)["balanced_accuracy"]
    return {**score, "scheme": scheme, "n_scored": len(held.y), "n_unscorable": len(rows) - len(held_out_rows(fits))}


def _permutation_test(result: StudyResult) -> Findings:
    """How often the whole procedure scores as well on shuffled labels."""
    design, count, scores = result.design, result.design.settings.permutations, []
    for number in range(1, count + 1):
        rng = np.random.default_rng(derived_seed(design.settings.seed, "permutation", number))
        y = design.y.copy()
        y[design.training_rows] = _shuffled(y[design.training_rows], design.groups[design.training_rows], rng)
        shuffled = replace(design, y=y)
        held = held_out(
            shuffled, result.study.relabelled(y, f"Shuffle {number} of {count}: ").run(shuffled.splits()[0])
        )
        scores.append(_balanced_accuracy(held.y, held.probabilities))
    observed = _balanced_accuracy(result.headline.y, result.headline.probabilities)
    p = (1 + np.count_nonzero(np.array(scores) >= observed)) / (1 + count)
    warnings = [f"Shuffled labels score as well too often (p = {p:.2g})."] if p > max(0.05, 1 / (1 + count)) else []
    table = pd.DataFrame({"permutation": np.arange(1, count + 1), "balanced_accuracy": scores})
    return Findings({"permutation": {"n": count, "p": p, "mean": np.mean(scores)}}, {"permutations": table}, warnings)


def _shuffled(y: Indices, groups: Indices, rng: np.random.Generator) -> Indices:
    """A patient of one class keeps one label; the labels of other patients are shuffled among their own samples."""
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    pure = np.bincount(groups, y != y[first][groups]) == 0
    labels = y[first]
    labels[pure] = rng.permutation(labels[pure])
    shuffled, mixed = labels[groups], ~pure[groups]
    shuffled[mixed] = rng.permutation(y[mixed])
    return shuffled
