"""Saved models on an independent cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.audits.confounders import confounder_findings
from fewmark.analysis.clinical.findings import external_findings
from fewmark.analysis.published.index import index_findings
from fewmark.analysis.scores import call_facts, headline_scores, score_findings
from fewmark.analysis.transfer.advice import Invocation
from fewmark.analysis.transfer.cohorts import cohort_names, shift_findings, side_by_side
from fewmark.arrays import Array, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.errors import FewmarkError, some
from fewmark.metrics.metrics import class_table
from fewmark.model.calls import NO_CALL, Scores
from fewmark.model.signature import Signature
from fewmark.steps.frames import stacked
from fewmark.study.design.filters import class_code, folded
from fewmark.study.design.independence import SAME_VALUES, IgnoredIds, Overlap
from fewmark.study.design.patients import patients_of
from fewmark.study.design.repeats import find_repeats, linked_groups, repeat_positions
from fewmark.study.search.held_out import HeldOut


@dataclass(frozen=True)
class Validation:
    """A labelled cohort, ready to be scored.

    `y` is -1 for a label that the model lacks. `overlap` has the training samples, and `adapted_on` the labelled
    samples that the model was adapted on. Neither kind is ever scored.
    """

    cohort: Cohort
    y: Indices
    overlap: Overlap
    adapted_on: Overlap
    units: Indices
    min_confidence: float | None

    @classmethod
    def of(
        cls,
        signature: Signature,
        cohort: Cohort,
        group: str | None,
        min_confidence: float | None,
        ignore_ids: IgnoredIds | None = None,
    ) -> "Validation":
        y = class_codes(signature, cohort)
        patients = patients_of(cohort, group)
        repeats = find_repeats(cohort, loose=group is None and not patients.repeat)
        units = linked_groups(len(y), patients.ids, repeat_positions(repeats, cohort.samples.index))
        overlap = Overlap.of(signature.fingerprints, cohort, patients.ids, units, ignore_ids)
        if (overlap.seen | (y < 0)).all():
            raise FewmarkError(
                f"Every sample of {cohort.source} with a known class was in the model's training data, so there is "
                "nothing new to score. Give an independent cohort; `discover` already reported held-out scores."
                f"{overlap.way_through}"
            )
        adapted_on = _adaptation_overlap(signature, cohort, patients.ids, units, ignore_ids)
        if (overlap.seen | adapted_on.seen | (y < 0)).all():
            raise FewmarkError(
                f"The model was adapted on the labelled samples of {cohort.source}, so there is nothing new to score. "
                f"Give other samples from that site, or adapt on only some with --where.{adapted_on.way_through}"
            )
        return cls(cohort, y, overlap, adapted_on, units, min_confidence)

    @property
    def seen(self) -> Array:
        """A mask of the samples that the model learned from, in training or in adapting."""
        return self.overlap.seen | self.adapted_on.seen

    @property
    def counted(self) -> Array:
        """A mask of the samples that are scored."""
        return ~self.seen & (self.y >= 0)

    def predictions(self, signature: Signature, scores: Scores) -> tuple[pd.DataFrame, HeldOut]:
        """Every sample's prediction from the model's `scores`, and those that count."""
        table = signature.table(scores, self.cohort.samples.index, self.min_confidence)
        table.insert(1, "fold", "external")
        table.insert(2, "label", np.where(self.y < 0, self.cohort.labels, signature.classes[self.y]))
        counted = self.counted
        probabilities, reasons = scores.as_scored(self.y), signature.calls(scores, self.min_confidence).reasons
        held = HeldOut(self.y[counted], probabilities[counted], self.units[counted], table[counted], reasons[counted])
        return table, held


def class_codes(signature: Signature, cohort: Cohort) -> Indices:
    """Return the position of each of a `cohort`'s labels among a `signature`'s classes, or -1. Some must be there."""
    codes = {_label_key(name): code for code, name in enumerate(signature.classes)}
    y = np.array([codes.get(_label_key(label), -1) for label in cohort.labels])
    if (y < 0).all():
        raise FewmarkError(
            f"No label in '{cohort.label}' ({some(np.unique(cohort.labels))}) is a class of the model "
            f"({some(signature.classes)}). Rename the labels, or check --label."
        )
    return y


def _adaptation_overlap(
    signature: Signature, cohort: Cohort, patients: pd.Series, units: Indices, ignore_ids: IgnoredIds | None
) -> Overlap:
    known = signature.adapted_on
    overlap = Overlap.of(None if known is None else known.fingerprints, cohort, patients, units, ignore_ids)
    if known is None:
        return overlap
    same_values = np.isin(units, units[known.have_values_of(cohort, signature.panel)])
    return Overlap(overlap.evidence.mask(same_values, SAME_VALUES))


def _label_key(label: str) -> str:
    """A spreadsheet turns the label 1 into 1.0."""
    return folded(label).removesuffix(".0")


def validation_findings(
    validation: Validation,
    signature: Signature,
    others: Mapping[str, Signature],
    positive: str | None,
    prevalence: float | None = None,
    survival: Sequence[str] = (),
    *,
    study: str | None,
    invocation: Invocation,
    index: Mapping[str, float] | None = None,
) -> Findings:
    names = cohort_names(validation.cohort, study)
    scores = signature.scores_of(validation.cohort)
    table, held = validation.predictions(signature, scores)
    code = class_code(signature.classes, positive or signature.validation.get("positive"))
    threshold = signature.min_confidence if validation.min_confidence is None else validation.min_confidence
    found = score_findings(
        held, signature.classes, signature.families, code, cross_validated=False, min_confidence=threshold
    )
    found.add(external_findings(held, signature, validation.cohort, code, prevalence, survival))
    found.add(index_findings(index, held, validation.cohort, signature.classes, code, cross_validated=False))
    found.facts["calls"] |= {
        "min_confidence": threshold,
        "calibration": signature.calibration.method,
        "priors": "equal",
    }
    panel = pd.DataFrame({"rank": np.arange(1, len(signature.panel) + 1), "feature": signature.panel})
    found.tables["panel"] = panel.assign(measured=panel["feature"].isin(validation.cohort.features))
    found.facts |= {
        "panel": {"size": len(panel), "markers": signature.panel, "n_classes": len(signature.classes)},
        "model": signature.validation,
    }
    found.add(_set_aside(validation, signature, table))
    found.add(_adaptation_samples(validation, table))
    found.tables["cohorts"] = side_by_side(signature, held, names[validation.counted])
    found.add(shift_findings(signature, validation.cohort, scores, validation.y, study, invocation))
    confounders = confounder_findings(validation.cohort.subset(~validation.seen), validation.units[~validation.seen])
    found.add(Findings(tables=confounders.tables, warnings=confounders.warnings))
    if absent := (~found.tables["panel"]["measured"]).sum():
        found.warnings.append(f"{absent} of the {len(panel)} markers are absent from this cohort.")
    if others:
        found.add(_every_model(validation, others))
    return found


def _set_aside(validation: Validation, signature: Signature, table: pd.DataFrame) -> Findings:
    found, seen, outsiders = Findings(), table[validation.overlap.seen], table[(validation.y < 0) & ~validation.seen]
    checked = bool(len(seen) or (signature.fingerprints and signature.fingerprints.can_check(validation.cohort)))
    found.facts["training_samples"] = {"n": len(seen), "checked": checked}
    if len(seen):
        found.tables["training_samples"] = seen[["sample", "label"]].assign(
            recognised_by=validation.overlap.evidence.to_numpy()[validation.overlap.seen]
        )
        found.warnings.append(
            f"{len(seen)} samples were in the model's training data, and are left out of the score."
            f"{validation.overlap.way_through}"
        )
    elif not checked:
        found.warnings.append(
            "This file has too few features to recognise training samples by their values. Make sure that it has none "
            "under other ids."
        )
    if len(outsiders):
        declined = int((outsiders["call"] == NO_CALL).sum())
        found.tables["outsiders"] = outsiders
        found.facts["outsiders"] = {"n": len(outsiders), "declined": declined}
        found.warnings.append(
            f"{len(outsiders)} samples have a label that the model lacks ({some(outsiders['label'].unique())}). "
            f"They are not in the score; {declined} of them were rightly declined."
        )
    return found


def _adaptation_samples(validation: Validation, table: pd.DataFrame) -> Findings:
    overlap = validation.adapted_on
    if not overlap.seen.any():
        return Findings()
    left_out = table[["sample", "label"]].assign(recognised_by=overlap.evidence.to_numpy())[overlap.seen]
    warning = f"The model was adapted on {len(left_out)} of these samples, which are left out of the score."
    return Findings({}, {"adaptation_samples": left_out}, [warning + overlap.way_through])


def _every_model(validation: Validation, models: Mapping[str, Signature]) -> Findings:
    rows, by_class = [], {}
    for name, signature in models.items():
        row: dict[str, Any] = {"candidate": name, "size": len(signature.panel)}
        try:
            held = validation.predictions(signature, signature.scores_of(validation.cohort))[1]
        except FewmarkError as error:  # one model's markers may be absent where the others' are not
            rows.append(row | {"problem": str(error)})
            continue
        rows.append(row | _model_scores(signature, held))
        by_class[name] = class_table(held.y, held.probabilities, signature.classes)
    classes = {"candidate_classes": stacked(by_class, "candidate")} if by_class else {}
    return Findings(tables={"candidates": pd.DataFrame(rows)} | classes)


def _model_scores(signature: Signature, held: HeldOut) -> dict[str, Any]:
    scores = headline_scores(held, signature.classes, cross_validated=False)
    calls = call_facts(held, signature.classes, signature.families)
    row = {metric: interval["value"] for metric, interval in scores.items()}
    row |= {end: scores["balanced_accuracy"][end] for end in ("low", "high")}
    row |= {key: calls[key]["value"] for key in ("call_rate", "accuracy_among_calls")}
    return row | {"in_discovery": signature.validation.get("held_out", {}).get("balanced_accuracy", {}).get("value")}
