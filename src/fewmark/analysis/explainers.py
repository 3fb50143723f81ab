"""Hand the final fit to the recipe's explainers."""

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.recipes.recipe import NamedStep
from fewmark.steps.explain.base import FinalFit, FittedCandidate, Knowledge
from fewmark.steps.prepare.normalised import normalised
from fewmark.study.search.result import Outcome, name_of
from fewmark.study.search.study import Candidate

_MOST_DRAWN = 200


def explain(outcome: Outcome, knowledge: Knowledge) -> tuple[Findings, list[NamedStep]]:
    """What the chosen recipe's explainers found, and those of them that applied."""
    fit, found, applied = _final_fit(outcome, knowledge), Findings(), []
    for entry in outcome.final.winner[0].recipe.explain:
        explanation = entry.fresh(outcome.final.nest.outer.seed, 1).explain(fit)
        found.add(Findings(explanation.facts, explanation.tables))
        applied += [entry] if explanation.tables else []
    drawn = fit.chosen.markers[:_MOST_DRAWN]
    values = pd.DataFrame(fit.X.take(drawn), columns=[f"value_{name}" for name in fit.features[drawn]])
    found.tables["panel_values"] = pd.DataFrame({"sample": fit.samples.index, "label": fit.labels}).join(values)
    return found, applied


def _final_fit(outcome: Outcome, knowledge: Knowledge) -> FinalFit:
    cohort, winner = outcome.design.training_cohort, outcome.final.winner
    X, usable = normalised(cohort)
    place = np.full(cohort.shape[1], -1)  # from the cohort's columns to the explainers'; -1 for a constant one
    place[usable] = np.arange(len(usable))

    def placed(markers: Indices) -> Indices:
        return place[markers][place[markers] >= 0]

    chain = outcome.final_chain(winner)

    def passing(depth: int) -> Indices:
        steps = chain.steps[:depth]
        if any(step is None for step in steps):
            return np.empty(0, np.intp)
        return placed(np.unique(chain.upto(depth).sources(np.arange(steps[-1].n_features_out))))

    tested = [depth + 1 for depth, step in enumerate(chain.steps) if hasattr(step, "support_weak_")]
    candidates = {key: _candidate(outcome, key, place) for key in outcome.final.picks}
    return FinalFit(
        X=X,
        features=cohort.features[usable],
        samples=cohort.samples,
        label=cohort.column(str(cohort.label)).name,
        labels=cohort.labels,
        screened=passing(len(chain.steps) - 1),
        relevant=passing(tested[-1]) if tested else None,
        chosen=candidates[winner],
        candidates=list(candidates.values()),
        knowledge=knowledge,
    )


def _candidate(outcome: Outcome, candidate: Candidate, place: Indices) -> FittedCandidate:
    design, (arm, choice), panel = outcome.design, candidate, outcome.final.fits[candidate].panel
    chain, held = outcome.final_chain(candidate), outcome.held_out(candidate)
    X: View | np.ndarray = np.empty((len(design.training_rows), 0), np.float32)
    sources: Indices = np.empty((0, 1), np.intp)
    if len(panel.ranks):
        X = chain.ranked(design.bench, design.training_rows).select(panel.ranks)
        sources = place[chain.ranked_sources()[panel.ranks]]
    return FittedCandidate(
        name=name_of(candidate),
        ranker=arm.name.removesuffix(f"-{arm.classifier.name}"),
        classifier=arm.classifier.name,
        choice=choice,
        markers=pd.unique(sources[sources >= 0]),
        model=panel.model.classifier,
        X=np.asarray(X),
        feature_names=panel.model.feature_names,
        feature_markers=sources,
        held_out=held.table[["sample", "fold", "label", "predicted", "confidence"]].assign(
            vote_margin=held.vote_margin
        ),
    )
