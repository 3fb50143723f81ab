"""What the nested rule cannot see: repeated patients, batches, and luck."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.audits.batch import BLANK, batch_audit
from fewmark.arrays import Indices
from fewmark.data.findings import Findings
from fewmark.errors import counted
from fewmark.metrics.intervals import score_intervals
from fewmark.metrics.metrics import METRICS
from fewmark.runtime.keys import derived_seed
from fewmark.steps.prepare.normalised import normalised
from fewmark.study.design.folds import stratified_folds
from fewmark.study.design.repeats import repeat_positions
from fewmark.study.search.held_out import held_out, scored_rows
from fewmark.study.search.result import Outcome

MOST_BATCHES = 10
_NOTABLE_DROP = 0.05
_balanced_accuracy = METRICS["balanced_accuracy"]


def audit_findings(outcome: Outcome) -> Findings:
    settings, found = outcome.design.settings, _repeats(outcome)
    if settings.batch:
        found.add(_batches(outcome, settings.batch))
    if settings.permutations:
        found.add(_permutation_test(outcome))
    return replace(found, facts={"audits": found.facts})


def _repeats(outcome: Outcome) -> Findings:
    design, warnings = outcome.design, []
    pairs = repeat_positions(design.repeats, design.cohort.samples.index)
    declared = (
        design.cohort.column(design.settings.group).to_numpy() if design.settings.group else np.arange(len(design.y))
    )
    undeclared = pairs[~pd.Series(declared[pairs[:, 0]]).eq(declared[pairs[:, 1]]).to_numpy()]
    if design.settings.fold_column:
        folds = design.cohort.column(design.settings.fold_column).to_numpy()
        if split := int((folds[pairs[:, 0]] != folds[pairs[:, 1]]).sum()):
            warnings.append(f"Your folds part samples that look like one patient's ({counted(split, 'pair')}): a leak.")
    elif len(undeclared):
        warnings.append(
            f"Samples that look like one patient's were kept in one fold ({counted(len(undeclared), 'pair')}). "
            "Others may have gone unseen: if the sheet has a patient column, name it with --group."
        )
    if mixed := int((design.y[pairs[:, 0]] != design.y[pairs[:, 1]]).sum()):
        warnings.append(f"Samples that look like one patient's have different labels ({counted(mixed, 'pair')}).")
    if len(pairs) < len(design.repeats):
        warnings.append("Test samples that repeat a training sample are left out of the score (repeats.tsv).")
    facts = {"n_pairs": len(design.repeats), "kept_in_one_fold": not design.settings.fold_column}
    return Findings({"repeats": facts}, {"repeats": design.repeats} if len(design.repeats) else {}, warnings)


def _batches(outcome: Outcome, column: str) -> Findings:
    design, final = outcome.design, outcome.final
    rows, cohort = design.training_rows, design.training_cohort
    batch = cohort.column(column).fillna(BLANK).to_numpy(str)
    parts = [fit.nest.outer.scored for fit in outcome.outer if fit.nest.repeat == 1]
    folds = np.zeros(len(design.y), np.intp)
    for fold, held in enumerate(parts if outcome.is_cross_validated else [held for _, held in final.nest.inner]):
        folds[held] = fold
    view, usable = normalised(cohort)
    markers = np.flatnonzero(cohort.features[usable].isin(outcome.signature(final.winner).panel))
    ids = cohort.features[usable[markers]]
    facts, tables, warnings = batch_audit(design.y[rows], design.classes, batch, folds[rows], view.take(markers), ids)
    across = _leave_batches_out(outcome, batch)
    headline = _balanced_accuracy(outcome.headline.y, outcome.headline.probabilities)
    if "value" in across and across["value"] < headline - _NOTABLE_DROP:
        warnings.append(
            f"On a batch that training never saw, balanced accuracy is {across['value']:.2f}, against the headline's "
            f"{headline:.2f}. Expect the lower figure at another site."
        )
    return Findings({"batch": {"column": column, **facts, "leave_one_batch_out": across}}, tables, warnings)


def _leave_batches_out(outcome: Outcome, batch: np.ndarray) -> dict[str, Any]:
    """The whole procedure again, scored on one unseen batch at a time; many batches go out a fifth at a time."""
    design, rows = outcome.design, outcome.design.training_rows
    folds: Indices
    names, folds = np.unique(batch, return_inverse=True)
    scheme = "one batch at a time"
    if len(names) > MOST_BATCHES:
        scheme = "a fifth of the batches at a time"
        folds = stratified_folds(design.y[rows], 5, derived_seed(design.settings.seed, "batches"), folds)
    nests = []
    for fold in np.unique(folds):
        train = rows[~np.isin(design.groups[rows], design.groups[rows[folds == fold]])]
        learnable = np.flatnonzero(np.bincount(design.y[train], minlength=len(design.classes)) >= 2)
        scored = rows[(folds == fold) & np.isin(design.y[rows], learnable)]
        if len(learnable) > 1 and len(np.unique(design.groups[train])) > 1 and len(scored):
            nests.append(design.splitter.nest(train, scored, str(fold)))
    if not nests:
        return {"not_possible": "No batch can be left out: the others lack its classes, or hold the same patients."}
    fits = outcome.study.relabelled(design.y, "Without a batch: ").run(nests)
    held = held_out(design, fits)
    score = score_intervals(held.y, held.probabilities, units=held.units)["balanced_accuracy"]
    return {**score, "scheme": scheme, "n_scored": len(held.y), "n_unscorable": len(rows) - len(scored_rows(fits))}


def _permutation_test(outcome: Outcome) -> Findings:
    """How often the whole procedure scores as well on shuffled labels."""
    design, count, scores = outcome.design, outcome.design.settings.permutations, []
    for number in range(1, count + 1):
        rng = np.random.default_rng(derived_seed(design.settings.seed, "permutation", number))
        y = design.y.copy()
        y[design.training_rows] = _shuffled(y[design.training_rows], design.groups[design.training_rows], rng)
        shuffled = replace(design, y=y)
        held = held_out(
            shuffled, outcome.study.relabelled(y, f"Shuffle {number} of {count}: ").run(shuffled.nests()[0])
        )
        scores.append(_balanced_accuracy(held.y, held.probabilities))
    observed = _balanced_accuracy(outcome.headline.y, outcome.headline.probabilities)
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
