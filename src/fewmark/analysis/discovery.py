"""From a design and recipes to results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fewmark.analysis.audits.run import audit_findings
from fewmark.analysis.baselines import baseline_findings
from fewmark.analysis.clinical.assay import order_sheet
from fewmark.analysis.clinical.findings import clinical_findings
from fewmark.analysis.comparison import candidate_findings, comparison_findings, model_file
from fewmark.analysis.explainers import explain
from fewmark.analysis.markers.background import background_of, genes_of
from fewmark.analysis.markers.differences import difference_findings, with_false_markers
from fewmark.analysis.methods.discovery import Discovery, methods_facts, validation_scheme
from fewmark.analysis.methods.validation import training_record
from fewmark.analysis.missing_markers import missing_marker_findings
from fewmark.analysis.panel import panel_findings, ranking_findings
from fewmark.analysis.published.index import index_findings
from fewmark.analysis.published.protocols import published_findings
from fewmark.analysis.published.random_draws import random_draw_findings
from fewmark.analysis.scores import call_facts, score_findings
from fewmark.analysis.sizes.ladder import ladder_findings
from fewmark.analysis.transfer.portable import reference_findings
from fewmark.analysis.transfer.studies import inner_fold_record, spread_within_studies, study_findings
from fewmark.data.findings import Findings
from fewmark.data.results import MODEL, plain
from fewmark.metrics.metrics import score_all
from fewmark.model.fingerprints import Fingerprints
from fewmark.model.signature import Signature
from fewmark.runtime.runner import Runner
from fewmark.runtime.threads import side_lane
from fewmark.steps.explain.base import Knowledge
from fewmark.study.design.design import Design
from fewmark.study.search.candidates import Method
from fewmark.study.search.result import StudyResult
from fewmark.study.search.study import Study


def discovery(
    runner: Runner, design: Design, methods: Sequence[Method], knowledge: Knowledge, about: dict[str, Any]
) -> Findings:
    result = StudyResult.of(design, Study(runner, design.data, design.y, methods, design.call_rules))
    with side_lane(runner.threads) as start:  # these two go through every feature, and are no tasks
        differences, explanation = start(lambda: difference_findings(result)), start(lambda: explain(result, knowledge))
        found = _findings(result, differences)
        explained, explainers = explanation()
    found.add(explained)
    _describe_markers(found, knowledge)
    found.tables["order_sheet"] = order_sheet(result, found.tables.get("substitutes"), knowledge)
    if not result.final.model.can_save:
        found.warnings.append("There is no model file: a step is not registered, or holds more than plain arrays.")
    calibration = result.final.model.calibration.method
    found.facts["calls"] |= {
        "min_confidence": design.settings.min_confidence,
        "calibration": calibration,
        "priors": "equal",
    }
    summary = about | {
        "data": _data_facts(design),
        "validation": validation_scheme(result),
    }
    summary |= found.facts | methods_facts(Discovery(result, found, knowledge, explainers))
    return Findings(summary, found.tables, found.warnings, _models(result, found, knowledge))


def _findings(result: StudyResult, differences: Callable[[], Findings]) -> Findings:
    design, found = result.design, audit_findings(result)
    crossed = result.is_cross_validated
    found.add(
        score_findings(
            result.headline,
            design.classes,
            design.families,
            design.positive,
            cross_validated=crossed,
            min_confidence=design.settings.min_confidence,
        )
    )
    parts = [
        panel_findings,
        ladder_findings,
        lambda result: with_false_markers(result, differences()),
        baseline_findings,
        missing_marker_findings,
        candidate_findings,
        comparison_findings,
        ranking_findings,
        clinical_findings,
        study_findings,
        reference_findings,
        random_draw_findings,
        _index_findings,
    ]
    for part in [*parts, published_findings] if design.settings.published_protocol else parts:
        found.add(part(result))
    return found


def _index_findings(result: StudyResult) -> Findings:
    design = result.design
    return index_findings(
        design.settings.published_index,
        result.headline,
        design.cohort,
        design.classes,
        design.positive,
        cross_validated=result.is_cross_validated,
    )


def _data_facts(design: Design) -> dict[str, Any]:
    cohort, training = design.cohort, design.training_cohort
    flow = [*design.flow, {"stage": "used for training", "samples": training.shape[0]}]
    if design.is_test.any():
        flow.append({"stage": "kept out as the test set", "samples": design.is_test.sum()})
    return {
        "source": cohort.source,
        "checksum": design.data.cohort.checksum,
        "n_samples": cohort.shape[0],
        "n_training": training.shape[0],
        "n_features": cohort.shape[1],
        "scale": cohort.scale,
        "label": cohort.label,
        "classes": dict(zip(design.classes, np.bincount(design.y), strict=True)),
        "sample_flow": flow,
    }


def _describe_markers(found: Findings, knowledge: Knowledge) -> None:
    """One panel table with all that is known of each marker, and genes beside features."""
    tables = found.tables
    if "markers" in tables:
        described = tables.pop("markers").drop(columns=["gene", "region"], errors="ignore")
        tables["panel"] = tables["panel"].merge(described, on="feature", how="left")
    for name in (
        "panel",
        "stability",
        "rankings",
        "reference_markers",
        "batch_markers",
        "differences",
        "class_markers",
        "pair_markers",
    ):
        if name in tables:
            tables[name] = knowledge.with_genes(tables[name])
    tables["panel"] = knowledge.with_places(tables["panel"])


def _models(result: StudyResult, found: Findings, knowledge: Knowledge) -> dict[str, Signature]:
    design, winner = result.design, result.final.winner
    stand_ins: dict[str, list[Any]] = {}
    for row in found.tables["substitutes"].itertuples() if "substitutes" in found.tables else ():
        stand_ins.setdefault(row.feature, []).append([row.substitute, round(float(row.r), 3)])
    training, patients = design.training_cohort, design.patients
    fingerprints = Fingerprints.of(training, result.final.models[winner].panel, patients.of(training), patients.column)
    about = {"scheme": validation_scheme(result), "n_training": len(design.training_rows)}
    about["training"] = training_record(design.cohort)
    about["merges"], about["quantity"] = design.merges, design.cohort.quantity
    about["positive"] = None if design.positive is None else design.classes[design.positive]
    scored = {}
    for candidate in result.final.sizes:
        held = result.held_out(candidate)
        scores = {name: {"value": value} for name, value in score_all(held.y, held.probabilities).items()}
        calls = call_facts(held, design.classes, design.families)
        validation = {
            "candidate": candidate.name,
            "recipe": candidate.method.recipe.name,
            "held_out": scores,
            "calls": calls,
        }
        scored[model_file(candidate)] = replace(result.final.models[candidate], validation=validation)
    # `validate` reads IDAT files once for all the models, so each keeps the probes of all.
    probes = {probe for signature in (scored | found.models).values() for probe in signature.model.known_features}
    origin = design.cohort.origin.for_model(probes.union(() if fingerprints is None else fingerprints.features))
    genes = genes_of((scored | found.models).values(), knowledge)
    models = {
        file: replace(
            signature,
            stand_ins={marker: stand_ins[marker] for marker in signature.panel if marker in stand_ins},
            fingerprints=fingerprints,
            origin=origin,
            background=background_of(design, signature, genes),
            validation=plain(about | signature.validation | spread_within_studies(design, signature)),
        )
        for file, signature in (scored | found.models).items()
    }
    chosen = models[model_file(winner)]
    headline = plain(
        {name: found.facts[name] for name in ("held_out", "calls", "operating_point") if name in found.facts}
    )
    return {
        MODEL: replace(chosen, validation=chosen.validation | headline | plain(inner_fold_record(result))),
        **models,
    }
