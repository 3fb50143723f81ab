"""The papers' ways of scoring, which let held-out samples shape the model. For contrast, never the headline."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.metrics.metrics import score_all
from fewmark.steps.prepare.smote import SMOTE
from fewmark.study.design.folds import stratified_folds
from fewmark.study.design.splits import Bench
from fewmark.study.search.learner import Learner, on_all_classes
from fewmark.study.search.pipeline import Chain
from fewmark.study.search.result import Outcome

SELECTION = "selection on all samples, the curve's peak"
RESAMPLING = "selection and SMOTE before the folds, the curve's peak"
OUT_OF_BAG = "selection on all samples, out-of-bag"
_SHOWN = ("balanced_accuracy", "accuracy", "weighted_f1", "mcc")


def _peak(
    bench: Bench,
    chain: Chain,
    learner: Learner,
    sizes: Indices,
    folds: int | str,
    metric: str,
    smote_first: bool,
    n_jobs: int,
) -> dict[str, float]:
    """A task: cross-validate the classifier alone, on a ranking that saw every sample, and keep the best size."""
    training, learner = chain.training, replace(learner, n_jobs=n_jobs)
    ranked, y = chain.ranked(bench, training.rows), training.y
    sources = chain.ranked_sources()
    width = (
        len(sources)
        if learner.is_staged
        else max((len(rung.ranks) for rung in learner.rungs(sources, sizes)[0]), default=1)
    )
    X, sources = ranked.take(np.arange(width)), sources[:width]
    if smote_first:
        X, y = SMOTE(random_state=training.seed).fit_resample(X, y)
        learner = replace(learner, samplers=())
    fold_of = stratified_folds(y, len(y) if isinstance(folds, str) else min(max(folds, 2), len(y)), training.seed)
    scores = np.full((len(sizes), len(y), bench.n_classes), 1 / bench.n_classes, np.float32)
    for fold in np.unique(fold_of):
        train, new = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        view = replace(View.of(X, train, ranked.scale), sources=sources)
        fitted = replace(learner, staged=learner.fit(view, y[train])) if learner.is_staged else learner
        rungs, places = fitted.rungs(sources, sizes)
        for place, (*_, found) in enumerate(
            fitted.trace(view, y[train], View.of(X, new, ranked.scale), rungs) if rungs else ()
        ):
            scores[np.ix_(places == place, new)] = on_all_classes(found, np.unique(y[train]), bench.n_classes)
    return _best_of(sizes, y, scores, metric)


def _best_of(sizes: Indices, y: Indices, scores: Floats, metric: str) -> dict[str, float]:
    curve = [score_all(y, probabilities) for probabilities in scores]
    peak = int(np.argmax([point[metric] for point in curve]))
    return {"size": sizes[peak]} | {name: curve[peak][name] for name in _SHOWN}


def published_findings(outcome: Outcome) -> Findings:
    study, training, tasks, rows = outcome.study, outcome.final.nest.outer, [], []
    arms = [arm for arm in study.arms if not study.chains[training.key, arm].is_empty]
    for arm in arms:
        metric = arm.recipe.sizes.metric if arm.recipe.sizes.metric in _SHOWN else "accuracy"
        for protocol in (SELECTION,) if study.learner(training, arm).is_staged else (SELECTION, RESAMPLING):
            tasks.append(
                study.task(_peak, training, arm, arm.grid, arm.recipe.published_folds, metric, protocol == RESAMPLING)
            )
            rows.append((arm, protocol))
    found = [
        (arm, protocol, scores)
        for (arm, protocol), scores in zip(rows, study.map("Published protocol", tasks), strict=True)
    ]
    for arm in arms:
        if hasattr(staged := study.learner(training, arm).staged, "oob_score_"):
            found.append((arm, OUT_OF_BAG, {"accuracy": staged.oob_score_}))
    records = []
    for arm, protocol, scores in found:
        held = outcome.held_out((arm, "best"))
        honest = {
            f"honest_{name}": value for name, value in score_all(held.y, held.probabilities).items() if name in _SHOWN
        }
        records.append({"arm": arm.name, "protocol": protocol, "optimistic": True, **scores, **honest})
    if not records:
        return Findings()
    table = pd.DataFrame(records)
    best = table.sort_values("accuracy", ascending=False, kind="stable").drop_duplicates("protocol")
    note = "These scores are optimistic: the samples that are scored helped to choose the markers and the size."
    return Findings(
        {"published_protocol": {"note": note, "best": best.to_dict("records")}}, {"published_protocol": table}
    )
