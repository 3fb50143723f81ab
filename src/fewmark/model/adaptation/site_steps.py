"""The steps that turn a new site's values into a model's features, before any shift."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.cohort import Cohort
from fewmark.model.panel import PanelModel
from fewmark.model.portable import ranking_step
from fewmark.model.scale import TrainingScale, cohort_values
from fewmark.steps.frozen.base import FrozenTransform, trace_names
from fewmark.steps.frozen.transfer import RankLevels
from fewmark.steps.frozen.transforms import FillUndetected, Log2, PerMillion
from fewmark.steps.prepare.undetected import just_below

#: Counts of fewer features than this, besides the markers, give a total that follows the class more than the depth.
FEWEST_FOR_TOTALS = 100
_SCALE_STEPS = (FillUndetected, PerMillion, Log2, RankLevels)


def on_site(model: PanelModel, cohort: Cohort, classes: Array | None = None) -> PanelModel:
    """Return a model that reads a site's values on their own scale.

    The steps that suited the training scale give way to those that suit the site's. So a model that needed whole
    count profiles, or reference features, can take an assay of its markers alone.

    Parameters
    ----------
    model : PanelModel
        The original model.
    cohort : Cohort
        The site's samples.
    classes : ndarray of int, optional
        Their classes, if known.

    Returns
    -------
    PanelModel
        New samples are checked against the site's. Its features are not yet in the training units.
    """
    ranking = ranking_step(model)
    if ranking and np.isin(model.inputs[ranking.references], cohort.features).sum() >= ranking.fewest:
        steps, inputs = model.steps, model.inputs
    else:
        steps, inputs = _steps_for_scale(model, cohort)

    # The model's markers are sketched even where the site lacks them.
    ids = pd.unique(np.r_[cohort.features.to_numpy(object), model.markers])
    view = cohort.view().beside(np.full((cohort.shape[0], len(ids) - cohort.shape[1]), np.nan, np.float32))
    scale = TrainingScale.of(view, ids, pd.Index(ids).get_indexer(model.markers), classes, cohort.form)
    usual_inputs = int(np.median(np.isfinite(cohort_values(cohort, inputs)).sum(axis=1)))
    return replace(model, inputs=inputs, steps=steps, scale=scale, usual_inputs=usual_inputs, read_sketch=None)


def _steps_for_scale(model: PanelModel, cohort: Cohort) -> tuple[list[FrozenTransform], Array]:
    old = list(takewhile(lambda step: isinstance(step, _SCALE_STEPS), model.steps))
    width = old[-1].n_features_out if old else len(model.inputs)
    inputs = trace_names(old, model.inputs, np.arange(width), with_scales=False)
    steps: list[FrozenTransform] = []
    if has_totals(model, cohort):
        inputs = pd.unique(np.r_[inputs, cohort.features.to_numpy(object)])
        totals = [step.total for step in old if isinstance(step, PerMillion)]
        steps.append(PerMillion(np.arange(width), *totals))
    if cohort.scale in ("linear", "counts"):
        steps.append(Log2(width))
    if old and isinstance(old[0], FillUndetected) and cohort.scale != "beta":
        may_be_undetected = np.isin(inputs, model.inputs[~np.isnan(old[0].values)])
        lowest = np.fmin.reduce(cohort_values(cohort, inputs))
        below = just_below(lowest, cohort.scale)
        steps.insert(0, FillUndetected(np.where(may_be_undetected, below, np.nan).astype(np.float32)))
    return [*steps, *model.steps[len(old) :]], inputs


def has_totals(model: PanelModel, cohort: Cohort) -> bool:
    """Tell whether the `cohort` holds counts of enough features, besides the `model`'s markers, for a library size."""
    return cohort.scale == "counts" and (~cohort.features.isin(model.markers)).sum() >= FEWEST_FOR_TOTALS
