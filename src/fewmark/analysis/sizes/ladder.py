"""Models of a few round sizes, for a user who must fit an assay's room."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewmark.analysis.scores import call_facts
from fewmark.arrays import Array, Indices
from fewmark.data.findings import Findings
from fewmark.metrics.metrics import score_all
from fewmark.study.intervals import score_interval
from fewmark.study.search.held_out import held_out
from fewmark.study.search.result import StudyResult
from fewmark.study.search.tasks import panels_at

SIZES = (5, 10, 20, 50, 100)
_RESAMPLES = 200


def ladder_findings(result: StudyResult) -> Findings:
    """Fit, calibrate and score a model of each size that applies. Each fold uses the method that it chose itself."""
    design, sizes = result.design, _sizes(result)
    if not sizes:
        return Findings()
    fits = list(dict.fromkeys([*result.outer, result.final]))
    wanted = [(fit, fit.winner.method, size) for size in sizes for fit in fits]
    fitted = iter(result.study.models(wanted, only_scored=fits[:-1]))
    rows, models, right = [], {}, []
    for size in sizes:
        of_splits = [next(fitted) for _ in fits]
        held, model = held_out(design, result.outer, of_splits[: len(result.outer)]), of_splits[-1]
        interval = score_interval(
            "balanced_accuracy", held.y, held.probabilities, units=held.units, cross_validated=result.is_cross_validated
        )
        calls, file = call_facts(held, design.classes, design.families), f"ladder/{size}-markers.fewmark"
        rows.append(
            {"size": size, "markers": len(model.panel), "balanced_accuracy": interval["value"]}
            | {end: interval[end] for end in ("low", "high")}
            | {name: calls[name]["value"] for name in ("call_rate", "accuracy_among_calls")}
            | {"model": file if model.can_save else ""}
        )
        scores = {name: {"value": value} for name, value in score_all(held.y, held.probabilities).items()}
        about = {"candidate": f"{result.final.winner.method.name}-{size}", "held_out": scores, "calls": calls}
        models[file] = replace(model, validation=about | {"held_out": scores | {"balanced_accuracy": interval}})
        right.append(held.probabilities.argmax(axis=1) == held.y)
    optimism = optimism_of_picking(np.array(right), result.headline.y, result.headline.units)
    facts = {"sizes": sizes, "optimism": optimism}
    return Findings({"ladder": facts}, {"ladder": pd.DataFrame(rows)}, models=models)


def _sizes(result: StudyResult) -> list[int]:
    """The sizes that every fold has tried, and at which the final ranking has a panel of its own that fits."""
    grids = [fit.winner.method.grid for fit in [*result.outer, result.final]]
    tried = np.array([size for size in SIZES if all(size in grid for grid in grids)], np.intp)
    if not len(tried):
        return []
    method, split = result.final.winner.method, result.final.split.outer
    panels, places = panels_at(result.final_pipeline(method), result.study.fitter(split, method), tried)
    if not panels:
        return []
    is_new = np.diff(places, prepend=-1) > 0
    fits_in = np.array([panels[place].n_markers for place in places]) <= tried
    return tried[fits_in & (is_new | ~np.r_[False, fits_in[:-1]])].tolist()


def optimism_of_picking(right: Array, y: Indices, units: Indices) -> float:
    """Estimate how far the highest of several balanced accuracies overstates the model that has it.

    Patients are resampled. Each resample picks its best model, which is then scored on the patients left out
    (Tsamardinos, Greasidou and Borboudakis 2018).

    Parameters
    ----------
    right : array of bool, of shape (n_models, n_predictions)
        Whether each held-out prediction is right.
    y : array of shape (n_predictions,)
        The true classes.
    units : array of shape (n_predictions,)
        Codes that are equal for one patient's rows.

    Returns
    -------
    float
        The highest score less the mean of those. It is zero for one model.
    """
    rng, patients = np.random.default_rng(0), np.unique(units, return_inverse=True)[1]

    def scores(weights: Array) -> Array:
        totals = np.bincount(y, weights)
        return right @ (weights / np.maximum(totals, 1)[y]) / np.count_nonzero(totals)

    whole, leads, n_patients = scores(np.ones(len(y))), [], patients.max() + 1
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(rng.integers(n_patients, size=n_patients), minlength=n_patients)
        if times_drawn.all():
            continue
        left_out = scores((times_drawn == 0)[patients].astype(float))
        # What all models gain or lose together averages zero, and would only add noise.
        leads.append(left_out[scores(times_drawn[patients]).argmax()] - left_out.mean())
    return max(float(whole.max() - whole.mean() - np.mean(leads)), 0.0)
