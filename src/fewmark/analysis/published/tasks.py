"""The papers' ways of choosing a size and scoring it, as tasks. Each knows the labels of its training rows only."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.metrics.metrics import METRICS
from fewmark.steps.classifier import Classifier
from fewmark.steps.frozen.base import prepare
from fewmark.steps.frozen.predictors import class_probabilities, on_all_classes
from fewmark.steps.wrappers.pim import Wrapper
from fewmark.study.design.data import StudyData
from fewmark.study.design.folds import stratified_folds
from fewmark.study.search.panels import Panel, PanelFitter
from fewmark.study.search.pipeline import FittedPipeline


@dataclass(frozen=True, eq=False)
class Answers:
    """A classifier's uncalibrated answers for some rows.

    Attributes
    ----------
    size : int
        The number of markers.
    probabilities : ndarray of shape (n_rows, n_classes)
    members : ndarray of shape (n_models, n_rows)
        The class code from each of the classifier's combination models. Other classifiers have no models.
    genes_per_model : int or None
        The size of each combination model.
    """

    size: int
    probabilities: Floats
    members: Indices
    genes_per_model: int | None = None


@dataclass(frozen=True, eq=False)
class Peak:
    """The best point of a curve: its place on the curve, its cross-validated answers, and their true classes `y`."""

    point: int
    answers: Answers
    y: Indices


def _points(fitter: Any, sources: Indices, sizes: Indices) -> tuple[list[Panel], Indices]:
    """`PanelFitter.panels`, except that a wrapper's curve counts the genes of each model, as Takahashi's does."""
    if not isinstance(fitter.classifier.step, Wrapper):
        return fitter.panels(sources, sizes)
    stages = enumerate(zip(fitter.fitted.stage_columns(), fitter.marker_counts(sources), strict=True))
    panels = [Panel(ranks, int(count), stage) for stage, (ranks, count) in stages if stage == 0 or count <= sizes[-1]]
    return panels, np.minimum(np.arange(fitter.classifier.step.max_genes), len(panels) - 1)


def _answers(classifier: Any, X: Floats, size: int, n_classes: int) -> Answers:
    probabilities = on_all_classes(class_probabilities(classifier, X), classifier.classes_, n_classes)
    members = classifier.member_predictions(X) if isinstance(classifier, Classifier) else None
    if members is None:
        return Answers(size, probabilities, np.empty((0, len(X)), np.intp))
    return Answers(size, probabilities, members, classifier.member_facts().get("genes_per_model"))


def find_peak(
    data: StudyData,
    pipeline: FittedPipeline,
    fitter: PanelFitter,
    sizes: Indices,
    folds: int | str,
    metric: str,
    resample_first: bool,
    n_jobs: int,
) -> Peak | None:
    """Cross-validate the classifier alone, on a ranking that saw every training row, and keep the best size.

    Parameters
    ----------
    data, pipeline, fitter, n_jobs
        As for every task of a method.
    sizes : ndarray of int
        The panel sizes to try.
    folds : int or "leave-one-out"
        The folds.
    metric : str
        What the peak is highest in. Combination models go by their mean accuracy instead.
    resample_first : bool
        Run the recipe's samplers before the folds are drawn, so that blends of scored rows enter training.

    Returns
    -------
    Peak or None
        None if the method finds no panel.
    """
    split, fitter = pipeline.split, replace(fitter, n_jobs=n_jobs)
    ranked, y, sources = pipeline.ranked(data), split.y, pipeline.ranked_sources()
    own_panels, own_places = _points(fitter, sources, sizes)
    if not own_panels:
        return None
    width = len(sources) if fitter.selects_itself else max(len(panel.ranks) for panel in own_panels)
    X, sources = ranked.take(np.arange(width)), sources[:width]
    if resample_first:
        for sampler in fitter.samplers:
            X, y = sampler.fresh(split.seed, n_jobs).fit_resample(X, y)
        fitter = replace(fitter, samplers=())
    fold_of = stratified_folds(y, len(y) if isinstance(folds, str) else min(max(folds, 2), len(y)), split.seed)
    n_models = fitter.classifier.step.n_models if isinstance(fitter.classifier.step, Wrapper) else 0
    scores = np.full((len(own_places), len(y), data.n_classes), 1 / data.n_classes, np.float32)
    members = np.full((len(own_places), n_models, len(y)), -1, np.intp)
    for fold in np.unique(fold_of):
        train, new = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        view = replace(View.of(X, train, ranked.scale), describer=ranked.describer)
        in_fold = fitter.after_selecting(view, y[train])
        panels, places = _points(in_fold, sources, sizes)
        for place, (panel, classifier) in enumerate(
            zip(panels, in_fold.fit_panels(view, y[train], panels), strict=True)
        ):
            found = _answers(classifier, X[np.ix_(new, panel.ranks)], panel.n_markers, data.n_classes)
            scores[np.ix_(places == place, new)] = found.probabilities
            members[np.ix_(places == place, np.arange(n_models), new)] = found.members[:n_models]
    merits = (members == y).mean(axis=(1, 2)) if n_models else [METRICS[metric](y, point) for point in scores]
    point = int(np.argmax(merits))
    panel = own_panels[own_places[point]]
    return Peak(
        point, Answers(panel.n_markers, scores[point], members[point], panel.stage + 1 if n_models else None), y
    )


def score_point(
    data: StudyData, pipeline: FittedPipeline, fitter: PanelFitter, sizes: Indices, point: int, n_jobs: int
) -> Answers:
    """Answer for the held-out rows with the model at one point of `find_peak`'s curve.

    Parameters
    ----------
    data, pipeline, fitter, sizes, n_jobs
        As for `find_peak`.
    point : int
        The place on the curve.

    Returns
    -------
    Answers
    """
    panels, places = _points(fitter, pipeline.ranked_sources(), sizes)
    return _score_panel(data, pipeline, replace(fitter, n_jobs=n_jobs), panels[places[point]])


def score_thinned(
    data: StudyData, pipeline: FittedPipeline, fitter: Any, n_jobs: int
) -> tuple[float, Answers, Answers] | None:
    """Answer for the held-out rows with an RGLM that was thinned by its out-of-bag accuracy.

    Parameters
    ----------
    data, pipeline, fitter, n_jobs
        As for every task of a method. The fitter is fitted here.

    Returns
    -------
    (float, Answers, Answers) or None
        That accuracy, the answers by the bags' mean probability, and those by their vote.
        None if no bag chose a feature.
    """
    fitter = replace(fitter, n_jobs=n_jobs).after_selecting(pipeline.ranked(data), pipeline.split.y)
    if not (stages := fitter.fitted.stage_columns()):
        return None
    stage = fitter.fitted.stage_
    panel = Panel(stages[stage], int(fitter.marker_counts(pipeline.ranked_sources())[stage]), stage)
    by_mean, by_vote = (
        _score_panel(data, pipeline, replace(fitter, fitted=copy(fitter.fitted).set_params(vote=vote)), panel)
        for vote in (False, True)
    )
    return fitter.out_of_bag_accuracy(), by_mean, by_vote


def _score_panel(data: StudyData, pipeline: FittedPipeline, fitter: PanelFitter, panel: Panel) -> Answers:
    training = pipeline.ranked(data, fitter.classifier.step).select(panel.ranks)
    (classifier,) = fitter.fit_panels(training, pipeline.split.y, [panel])
    steps, inputs = pipeline.freeze(data, panel.ranks)
    new = prepare(steps, data.view(pipeline.split.held_out).select(inputs))
    filled = np.where(np.isnan(new), np.asarray(training).mean(axis=0), new).astype(np.float32)
    return _answers(classifier, filled, panel.n_markers, data.n_classes)


def predict_by_draws(
    data: StudyData, pipeline: FittedPipeline, fitter: PanelFitter, size: int, n_draws: int, n_jobs: int
) -> Indices:
    """Predict the held-out rows from many random draws among the features that the ranker was offered.

    Parameters
    ----------
    data, pipeline, fitter, n_jobs
        As for every task of a method.
    size : int
        The features in a draw.
    n_draws : int
        The number of draws.

    Returns
    -------
    ndarray of shape (n_draws, n_held_out)
        Class codes.
    """
    split, offered, fitter = pipeline.split, pipeline.first(-1), replace(fitter, n_jobs=n_jobs)
    training, new = offered.output(data), offered.output(data, rows=split.held_out)
    rng, predicted = np.random.default_rng(split.seed), np.empty((n_draws, len(split.held_out)), np.intp)
    for draw in range(n_draws):
        columns = np.sort(rng.choice(training.shape[1], min(size, training.shape[1]), replace=False))
        predicted[draw] = fitter.fit(training.select(columns), split.y).predict(new.take(columns))
    return predicted
