"""The table of held-out scores at each panel size."""

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.kernels.linear.softmax import balanced_weights
from fewmark.metrics.metrics import score_all
from fewmark.model.calibration import fit_temperature, temper
from fewmark.runtime.threads import thread_map
from fewmark.study.design.splits import Fold
from fewmark.study.intervals import score_interval
from fewmark.study.search.candidates import Method
from fewmark.study.search.held_out import held_out_scores
from fewmark.study.search.result import StudyResult
from fewmark.study.search.split_fit import SplitFit


def curve_table(result: StudyResult) -> pd.DataFrame:
    """Each method's held-out scores by size. With --test they are the inner folds', as test rows are scored once."""
    study = result.study
    if result.is_cross_validated:
        study.score_sizes(fit.split.outer for fit in result.outer)
    curves = thread_map(lambda method: _points(result, method), study.methods, study.runner.threads)
    return pd.DataFrame([point for curve in curves for point in curve])


def _scored_folds(result: StudyResult, fit: SplitFit) -> tuple[Fold, ...]:
    outer = fit.split.outer
    return (Fold(outer, outer.held_out),) if result.is_cross_validated else fit.split.inner


def _points(result: StudyResult, method: Method) -> list[dict[str, object]]:
    folds = [fold for fit in result.outer for fold in _scored_folds(result, fit)]
    curve, units = (
        result.study.curve(folds, method),
        result.design.groups[np.concatenate([fold.rows for fold in folds])],
    )
    names = {"arm": method.name, "ranker": method.ranker.name, "classifier": method.classifier.name}
    sizes, points = curve.distinct_sizes(), []
    for size in sizes:
        probabilities = np.concatenate([_probabilities(result, fit, method, size) for fit in result.outer])
        markers = curve.n_markers(size)
        shown_size = markers.max() if size == sizes[-1] else size  # the curve ends where the features do
        interval = score_interval("balanced_accuracy", curve.y, probabilities, units=units)
        band = {f"balanced_accuracy_{end}": interval[end] for end in ("low", "high")}
        scores = score_all(curve.y, probabilities)
        points.append({"size": shown_size, **names, **scores, "markers": markers.mean(), **band})
    return points


def _probabilities(result: StudyResult, fit: SplitFit, method: Method, size: int) -> Floats:
    """A fold's predictions at one size: its own model's if it has one there, and otherwise temperature-scaled."""
    candidate = method.candidate
    if result.is_cross_validated and fit.sizes[candidate] == size:
        truth = result.design.y[fit.split.outer.held_out]
        return held_out_scores(result.design, fit, fit.models[candidate]).as_scored(truth)
    inner = fit.curves[method]
    sharpness = fit_temperature(inner.probabilities(size), inner.y, len(inner.y), balanced_weights(inner.y))
    return temper(result.study.curve(_scored_folds(result, fit), method).probabilities(size), sharpness)
