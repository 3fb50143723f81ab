"""What the markers add to the covariates: each alone, and both together, on the same folds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.errors import some
from fewmark.model.calibration import calibrate
from fewmark.model.density import PanelDensity
from fewmark.model.scoring import score_features
from fewmark.recipes.additions import without_covariates
from fewmark.runtime.keys import content_key
from fewmark.runtime.task import Task
from fewmark.steps.frozen.covariates import covariate_features
from fewmark.steps.frozen.predictors import frozen_form
from fewmark.steps.prepare.covariates import AddCovariates
from fewmark.study.design.data import StudyData
from fewmark.study.design.splits import Split
from fewmark.study.intervals import paired_difference, score_intervals
from fewmark.study.search.held_out import held_out
from fewmark.study.search.panels import PanelFitter
from fewmark.study.search.result import StudyResult

_METRICS = ("auc", "balanced_accuracy", "log_loss")
_NEAR_PERFECT = 0.995


def added_value_findings(result: StudyResult) -> Findings:
    """Compare the whole model with the covariates alone, and with a panel that was chosen without them.

    Parameters
    ----------
    result : StudyResult
        A finished study.

    Returns
    -------
    Findings
        The facts and the table `added_value`, or nothing if the study had no covariates.
    """
    design, both = result.design, result.headline
    if not (columns := list(design.settings.covariates)):
        return Findings()
    methods = [
        replace(method, recipe=without_covariates(method.recipe), grid=method.grid[method.grid > 0])
        for method in result.study.methods
    ]
    blind = replace(result.study, methods=methods, title="Without covariates: ")
    panel = held_out(design, blind.run([fit.split for fit in result.outer]))
    covariates, covariates_predict = _covariates_alone(result, columns)
    models = {
        "covariates alone": (covariates, design.classes[covariates_predict]),
        "panel alone": (panel.probabilities, panel.table["predicted"].to_numpy()),
        "both": (both.probabilities, both.table["predicted"].to_numpy()),
    }
    rows = []
    for name, (probabilities, predicted) in models.items():
        scores = score_intervals(both.y, probabilities, units=both.units, cross_validated=result.is_cross_validated)
        rows.append(_row(name, scores) | _rates_at_threshold(result, predicted))
    gains = {}
    for name in ("covariates alone", "panel alone"):
        gains[name] = {
            metric: paired_difference(both.y, both.probabilities, models[name][0], metric, units=both.units)
            for metric in _METRICS
        }
        rows.append(_row(f"both − {name}", gains[name]))
    gain = gains["covariates alone"]["auc"]
    facts = {
        "covariates": columns,
        "auc": {row["model"]: row["auc"] for row in rows[: len(models)]},
        "over_covariates": gains["covariates alone"],
        "over_panel": gains["panel alone"],
        "markers_add": bool(gain["low"] > 0),
        "method": f"The covariates ({some(columns, len(columns))}) were in every model, and markers were ranked after "
        "adjustment for them within classes. The same classifier on the covariates alone, and the whole procedure "
        "without them, were scored on the same folds and compared by paired differences.",
    }
    warnings = []
    if rows[0]["auc"] > _NEAR_PERFECT:
        warnings.append(
            "The covariates alone tell the classes apart almost perfectly. Make sure that none of them is the label "
            "under another name, or is known only after the diagnosis."
        )
    elif not facts["markers_add"]:
        warnings.append("The markers are not shown to add anything to the covariates, which may explain the score.")
    return Findings({"added_value": facts}, {"added_value": pd.DataFrame(rows)}, warnings)


def _row(name: str, scores: dict[str, dict[str, float]]) -> dict[str, Any]:
    ends = {"value": "", "low": "_low", "high": "_high"}
    return {"model": name} | {
        metric + suffix: scores[metric][end] for metric in _METRICS for end, suffix in ends.items()
    }


def _rates_at_threshold(result: StudyResult, predicted: Array) -> dict[str, float]:
    design, y = result.design, result.headline.y
    if design.settings.specificity is None:
        return {}
    is_right = pd.Series(predicted == design.classes[y])
    return {"sensitivity": is_right[y == design.positive].mean(), "specificity": is_right[y != design.positive].mean()}


def _covariates_alone(result: StudyResult, columns: list[str]) -> tuple[Floats, Array]:
    """Held-out probabilities and predicted codes, calibrated and cut on the inner folds as the whole model's are."""
    study, tasks = result.study, []
    for fit in result.outer:
        for split in (fit.split.outer, *(fold.split for fold in fit.split.inner)):
            fitter = study.fitter(split, fit.winner.method)
            tasks.append(Task(content_key(split.key, fitter.key, columns), _score_split, (split, fitter, columns)))
    scored = iter(study.map("Covariates alone", tasks))
    probabilities, predicted, point = [], [], study.rules.operating_point
    for fit in result.outer:
        outer, curve = next(scored), fit.curves[fit.winner.method]
        inner = np.concatenate([next(scored)[np.searchsorted(split.held_out, rows)] for split, rows in fit.split.inner])
        calibration = calibrate(inner, np.zeros(len(inner)), curve.y, curve.n_samples, False)
        calibrated = calibration.apply(outer)
        probabilities.append(calibrated)
        if point is None:
            predicted.append(calibrated.argmax(axis=1))
        else:
            predicted.append(point.fitted(calibration.apply(inner), curve.y).decide(calibrated))
    return np.concatenate(probabilities), np.concatenate(predicted)


def _score_split(data: StudyData, split: Split, fitter: PanelFitter, columns: list[str], n_jobs: int) -> Floats:
    """A task: the held-out rows' uncalibrated probabilities from the covariates alone."""
    training, new = (data.view(rows).select(np.empty(0, np.intp)) for rows in (split.rows, split.held_out))
    step = AddCovariates(columns).fit(training)
    if not step.n_features_out or len(np.unique(split.y)) < 2:
        return np.full((len(split.held_out), data.n_classes), 1 / data.n_classes)
    values = np.asarray(step.apply(training))
    classifier = frozen_form(fitter.fit(View.of(values, scale="log"), split.y))
    density = PanelDensity.fit(values, split.y, data.n_classes)
    return score_features(classifier, density, covariate_features(step.covariates_, new).astype(np.float32)).raw
