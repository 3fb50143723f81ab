"""The study's tasks. Each is a pure function of the shared data, and knows the labels of its training rows only."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.model.calibration import Calibration, calibrate
from fewmark.model.checks.sketch import ProfileSketch
from fewmark.model.density import PanelDensity
from fewmark.model.panel import PanelModel
from fewmark.model.scale import TrainingScale
from fewmark.model.scoring import score_features
from fewmark.model.sequenced.reads import fit_read_sketch
from fewmark.recipes.recipe import NamedStep
from fewmark.steps.base import Selector
from fewmark.steps.frozen.base import prepare
from fewmark.steps.frozen.predictors import frozen_form
from fewmark.steps.prepare.covariates import fit_beside_covariates
from fewmark.study.design.data import StudyData
from fewmark.study.search.panels import Panel, PanelFitter, markers_of
from fewmark.study.search.pipeline import FittedPipeline
from fewmark.study.search.size_curves import SizeScores


def fit_step(data: StudyData, pipeline: FittedPipeline, entry: NamedStep, n_jobs: int) -> Any:
    """Fit the pipeline's next step."""
    if pipeline.is_empty:
        return None
    step = entry.fresh(pipeline.split.seed, n_jobs)
    X, y = pipeline.output(data, step), pipeline.split.y
    with entry.blamed():
        return fit_beside_covariates(step, X, y) if isinstance(step, Selector) else step.fit(X, y)


def fit_selecting_classifier(data: StudyData, pipeline: FittedPipeline, fitter: PanelFitter, n_jobs: int) -> Any:
    """Fit a classifier that chooses its own features on all that the ranker keeps."""
    if pipeline.is_empty:
        return None
    return replace(fitter, n_jobs=n_jobs).fit(pipeline.ranked(data, fitter.classifier.step), pipeline.split.y)


def score_sizes(
    data: StudyData, pipeline: FittedPipeline, fitter: PanelFitter, sizes: Indices, n_jobs: int
) -> SizeScores:
    """Score the held-out rows at every size, as the model of that size would before its calibration."""
    held_out = pipeline.split.held_out
    panels, places = panels_at(pipeline, fitter, sizes)
    probabilities = np.full((len(panels) + 1, len(held_out), data.n_classes), 1 / data.n_classes, np.float32)
    distances = np.zeros(probabilities.shape[:2], np.float32)
    if panels:
        used = _ranks_used(panels)
        steps, inputs = pipeline.freeze(data, used)
        features = prepare(steps, data.view(held_out).select(inputs))
        fitted = _fit_panels(data, pipeline, replace(fitter, n_jobs=n_jobs), panels)
        for place, (panel, (classifier, density)) in enumerate(zip(panels, fitted, strict=True), 1):
            scores = score_features(classifier, density, features[:, np.searchsorted(used, panel.ranks)])
            probabilities[place], distances[place] = scores.raw, scores.distances
    n_markers = np.array([0, *(panel.n_markers for panel in panels)])
    return SizeScores(held_out, sizes, places + 1, n_markers, probabilities, distances)


def fit_model(
    data: StudyData,
    pipeline: FittedPipeline,
    fitter: PanelFitter,
    size: int,
    sketch: ProfileSketch | None = None,
    *,
    n_jobs: int,
) -> PanelModel:
    """Fit the model of one size. It may borrow the `sketch` of another model of the same training rows."""
    panels, _ = panels_at(pipeline, fitter, np.array([size]))
    if not panels:
        return PanelModel.without_markers(data.n_classes)
    ((classifier, density),) = _fit_panels(data, pipeline, replace(fitter, n_jobs=n_jobs), panels)
    markers = markers_of(pipeline.ranked_sources()[panels[0].ranks])
    steps, inputs = pipeline.freeze(data, panels[0].ranks)
    ids, training = data.cohort.features.to_numpy(object), data.view(pipeline.split.rows)
    return PanelModel(
        markers=ids[markers],
        inputs=ids[inputs],
        scale=TrainingScale.of(training, ids, markers, pipeline.split.y, data.cohort.form, sketch),
        usual_inputs=int(np.median(np.isfinite(training.take(inputs)).sum(axis=1))),
        steps=steps,
        classifier=classifier,
        density=density,
        n_classes=data.n_classes,
        read_sketch=fit_read_sketch(training.select(inputs), ids[inputs], pipeline.split.y, data.n_classes),
    )


def fit_calibration(_: StudyData, probabilities: Floats, *arguments: Any, n_jobs: int) -> Calibration:
    """Calibrate on inner held-out scores, whose rows are training rows of the model."""
    return calibrate(probabilities, *arguments)


def panels_at(pipeline: FittedPipeline, fitter: PanelFitter, sizes: Indices) -> tuple[list[Panel], Indices]:
    """`PanelFitter.panels` along a pipeline's ranking, which may be empty."""
    return ([], np.full(len(sizes), -1)) if pipeline.is_empty else fitter.panels(pipeline.ranked_sources(), sizes)


def _ranks_used(panels: Sequence[Panel]) -> Indices:
    return np.unique(np.concatenate([panel.ranks for panel in panels]))


def _fit_panels(
    data: StudyData, pipeline: FittedPipeline, fitter: PanelFitter, panels: Sequence[Panel]
) -> Iterator[tuple[Any, PanelDensity]]:
    """Each panel's frozen classifier and density. The training values are prepared once for all."""
    y, used = pipeline.split.y, _ranks_used(panels)
    ranked = pipeline.ranked(data, fitter.classifier.step).select(used)
    values = np.asarray(ranked)
    in_memory = replace(ranked, read=View.of(values, scale=ranked.scale).read)
    is_from_sheet = pipeline.ranked_sources().max(axis=1) < 0
    for panel, classifier in zip(panels, fitter.fit_panels(in_memory, y, panels), strict=True):
        density = PanelDensity.fit(in_memory.take(np.searchsorted(used, panel.ranks)), y, data.n_classes)
        yield frozen_form(classifier), replace(density, covariates=np.flatnonzero(is_from_sheet[panel.ranks]))
