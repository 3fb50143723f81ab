"""The papers' ways of scoring, which let held-out samples shape the model. For contrast, never the headline."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.metrics.metrics import score_all
from fewmark.steps.frozen.predictors import class_probabilities, on_all_classes
from fewmark.steps.prepare.smote import SMOTE
from fewmark.study.design.data import StudyData
from fewmark.study.design.folds import stratified_folds
from fewmark.study.search.candidates import Candidate
from fewmark.study.search.panels import PanelFitter
from fewmark.study.search.pipeline import FittedPipeline
from fewmark.study.search.result import StudyResult

SELECTION = "selection on all samples, the curve's peak"
RESAMPLING = "selection and SMOTE before the folds, the curve's peak"
OUT_OF_BAG = "selection on all samples, out-of-bag"
_SHOWN = ("balanced_accuracy", "accuracy", "weighted_f1", "mcc")


def _peak(
    data: StudyData,
    pipeline: FittedPipeline,
    fitter: PanelFitter,
    sizes: Indices,
    folds: int | str,
    metric: str,
    smote_first: bool,
    n_jobs: int,
) -> dict[str, float]:
    """A task: cross-validate the classifier alone, on a ranking that saw every sample, and keep the best size."""
    split, fitter = pipeline.split, replace(fitter, n_jobs=n_jobs)
    ranked, y, sources = pipeline.ranked(data), split.y, pipeline.ranked_sources()
    widths = [len(panel.ranks) for panel in fitter.panels(sources, sizes)[0]]
    width = len(sources) if fitter.selects_itself else max(widths, default=1)
    X, sources = ranked.take(np.arange(width)), sources[:width]
    if smote_first:
        X, y = SMOTE(random_state=split.seed).fit_resample(X, y)
        fitter = replace(fitter, samplers=())
    fold_of = stratified_folds(y, len(y) if isinstance(folds, str) else min(max(folds, 2), len(y)), split.seed)
    scores = np.full((len(sizes), len(y), data.n_classes), 1 / data.n_classes, np.float32)
    for fold in np.unique(fold_of):
        train, new = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        view = replace(View.of(X, train, ranked.scale), describer=ranked.describer)
        in_fold = fitter.after_selecting(view, y[train])
        panels, places = in_fold.panels(sources, sizes)
        classifiers = in_fold.fit_panels(view, y[train], panels)
        for place, (panel, classifier) in enumerate(zip(panels, classifiers, strict=True)):
            found = class_probabilities(classifier, X[np.ix_(new, panel.ranks)])
            scores[np.ix_(places == place, new)] = on_all_classes(found, np.unique(y[train]), data.n_classes)
    return _best_of(sizes, y, scores, metric)


def _best_of(sizes: Indices, y: Indices, scores: Floats, metric: str) -> dict[str, float]:
    curve = [score_all(y, probabilities) for probabilities in scores]
    peak = int(np.argmax([point[metric] for point in curve]))
    return {"size": sizes[peak]} | {name: curve[peak][name] for name in _SHOWN}


def published_findings(result: StudyResult) -> Findings:
    study, split, tasks, rows = result.study, result.final.split.outer, [], []
    methods = [method for method in study.methods if not study.pipeline(split, method).is_empty]
    for method in methods:
        metric = method.recipe.sizes.metric if method.recipe.sizes.metric in _SHOWN else "accuracy"
        for protocol in (SELECTION,) if study.fitter(split, method).selects_itself else (SELECTION, RESAMPLING):
            tasks.append(
                study.task(
                    _peak, split, method, method.grid, method.recipe.published_folds, metric, protocol == RESAMPLING
                )
            )
            rows.append((method, protocol))
    found = [
        (method, protocol, scores)
        for (method, protocol), scores in zip(rows, study.map("Published protocol", tasks), strict=True)
    ]
    for method in methods:
        if (accuracy := study.fitter(split, method).out_of_bag_accuracy()) is not None:
            found.append((method, OUT_OF_BAG, {"accuracy": accuracy}))
    records = []
    for method, protocol, scores in found:
        held = result.held_out(Candidate(method, "best"))
        honest = {
            f"honest_{name}": value for name, value in score_all(held.y, held.probabilities).items() if name in _SHOWN
        }
        records.append({"arm": method.name, "protocol": protocol, "optimistic": True, **scores, **honest})
    if not records:
        return Findings()
    table = pd.DataFrame(records)
    best = table.sort_values("accuracy", ascending=False, kind="stable").drop_duplicates("protocol")
    note = "These scores are optimistic: the samples that are scored helped to choose the markers and the size."
    return Findings(
        {"published_protocol": {"note": note, "best": best.to_dict("records")}}, {"published_protocol": table}
    )
