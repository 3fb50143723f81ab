"""Hand the final fit to the recipe's explainers."""

import numpy as np
import pandas as pd

from fewmark.analysis.transfer.offsets import described_values
from fewmark.arrays import Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.errors import some
from fewmark.recipes.recipe import NamedStep
from fewmark.steps.base import Selector
from fewmark.steps.explain.base import FinalFit, FittedCandidate, Knowledge
from fewmark.steps.prepare.normalised import normalised_view
from fewmark.study.search.candidates import Candidate
from fewmark.study.search.result import StudyResult
from fewmark.study.search.tasks import panels_at

_MOST_DRAWN = 200


def explain(result: StudyResult, knowledge: Knowledge) -> tuple[Findings, list[NamedStep]]:
    """What the chosen recipe's explainers found, and those of them that applied."""
    fit, found, applied = _final_fit(result, knowledge), Findings(), []
    for entry in result.final.winner.method.recipe.explain:
        explanation = entry.fresh(result.final.split.outer.seed, 1).explain(fit)
        found.add(explanation)
        applied += [entry] if explanation.tables else []
    found.warnings += _unmatched_biology(found, fit)
    drawn = fit.chosen.markers[:_MOST_DRAWN]
    values = pd.DataFrame(fit.X.take(drawn), columns=[f"value_{name}" for name in fit.features[drawn]])
    found.tables["panel_values"] = pd.DataFrame({"sample": fit.samples.index, "label": fit.labels}).join(values)
    return found, applied


def _unmatched_biology(found: Findings, fit: FinalFit) -> list[str]:
    """A warning for each file of knowledge that gave nothing, which the report alone would say too quietly."""
    knowledge, warnings = fit.knowledge, []
    annotation = knowledge.annotation
    if annotation is not None and len(annotation.features) and not fit.features.isin(annotation.features).any():
        warnings.append(
            f"No feature ({some(fit.features[:3])}) is in {annotation.source} ({some(annotation.features[:3])}). "
            "Give --annotation the table for this platform."
        )
    targets, enrichment = (found.facts.get(name, {}) for name in ("targets", "enrichment"))
    if knowledge.targets is not None and "target_edges" not in found.tables:
        warnings.append(" ".join(targets.get("notes", ["No targets were looked up: the recipe has no such step."])))
    if knowledge.gene_sets is not None and not {"enrichment", "target_enrichment"} & found.tables.keys():
        untested = [note for note in targets.get("notes", ()) if note.startswith("No gene set")]
        warnings += untested or enrichment.get("notes", ["No gene set was tested: the recipe has no such step."])
    return warnings


def _final_fit(result: StudyResult, knowledge: Knowledge) -> FinalFit:
    cohort, winner = result.design.training_cohort, result.final.winner
    X, usable = normalised_view(described_values(result.design))
    # From the cohort's columns to the explainers'. A constant feature gets -1, and so does the sheet's source, -1.
    place = np.full(cohort.shape[1] + 1, -1)
    place[usable] = np.arange(len(usable))

    def placed(markers: Indices) -> Indices:
        return place[markers][place[markers] >= 0]

    pipeline = result.final_pipeline(winner.method)

    def passing(depth: int) -> Indices:
        steps = pipeline.steps[:depth]
        if any(step is None for step in steps):
            return np.empty(0, np.intp)
        return placed(np.unique(pipeline.first(depth).sources(np.arange(steps[-1].n_features_out))))

    tested = [
        depth + 1 for depth, step in enumerate(pipeline.steps) if isinstance(step, Selector) and step.tests_relevance
    ]
    candidates = {key: _candidate(result, key, place) for key in result.final.sizes}
    return FinalFit(
        X=X,
        features=cohort.features[usable],
        samples=cohort.samples,
        label=cohort.column(str(cohort.label)).name,
        labels=cohort.labels,
        screened=passing(len(pipeline.steps) - 1),
        relevant=passing(tested[-1]) if tested else None,
        chosen=candidates[winner],
        candidates=list(candidates.values()),
        knowledge=knowledge,
    )


def _candidate(result: StudyResult, candidate: Candidate, place: Indices) -> FittedCandidate:
    design, method, model = result.design, candidate.method, result.final.models[candidate].model
    pipeline, held = result.final_pipeline(method), result.held_out(candidate)
    fitter = result.study.fitter(pipeline.split, method)
    panels, _ = panels_at(pipeline, fitter, np.array([result.final.sizes[candidate]]))
    X: View | np.ndarray = np.empty((len(design.training_rows), 0), np.float32)
    sources: Indices = np.empty((0, 1), np.intp)
    if panels:
        X = pipeline.ranked(design.data).select(panels[0].ranks)
        sources = place[pipeline.ranked_sources()[panels[0].ranks]]
    return FittedCandidate(
        name=candidate.name,
        ranker=method.name.removesuffix(f"-{method.classifier.name}"),
        classifier=method.classifier.name,
        choice=candidate.choice,
        markers=pd.unique(sources[sources >= 0]),
        model=model.classifier,
        X=np.asarray(X),
        feature_names=model.feature_names,
        feature_markers=sources,
        held_out=held.table[["sample", "fold", "label", "predicted", "confidence"]].assign(
            vote_margin=held.vote_margin
        ),
    )
