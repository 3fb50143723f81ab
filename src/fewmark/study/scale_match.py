"""New values on the scale that a model was trained on, or a refusal."""

import numpy as np

from fewmark.arrays import Floats
from fewmark.data.cohort import Cohort
from fewmark.data.scales import LARGEST_LOG
from fewmark.errors import FewmarkError
from fewmark.study.panel_model import PanelModel

_ENOUGH_MARKERS = 5  # with fewer, one class's ordinary values can pass for another scale


def on_training_scale(model: PanelModel, inputs: Floats, cohort: Cohort, stated: bool) -> tuple[Floats, str]:
    """The inputs, converted where that is exact, and a note if so. `stated`: the user named the cohort's scale."""
    panel = inputs[:, model.marker_columns]
    if model.is_scale_free or not np.isfinite(panel).any():
        return inputs, ""
    found = cohort.scale if stated else _apparent_scale(model, panel, cohort)
    if found == model.scale or {found, model.scale} == {"linear", "counts"}:
        return inputs, ""
    if (model.scale, found) == ("beta", "log"):
        note = "holds M-values; they were converted to beta values, as in training."
        return 1 / (1 + np.exp2(-inputs.clip(-100, 100))), f"{cohort.source} {note}"
    if (model.scale, found) == ("log", "beta") and _are_probes(model):
        betas = inputs.astype(np.float64).clip(1e-6, 1 - 1e-6)
        note = "holds beta values; they were converted to M-values, as in training."
        return np.log2(betas / (1 - betas)).astype(np.float32), f"{cohort.source} {note}"
    raise FewmarkError(
        f"{cohort.source} seems to be on a {found} scale, but the model was trained on {model.scale} values, and "
        "no exact conversion is known (a log's base and offset are not in the data). Put it on the training scale, "
        f"or train a pair recipe, which needs no scale. If it is on that scale, say so with --scale {model.scale}."
    )


def _are_probes(model: PanelModel) -> bool:
    return all(marker.startswith(("cg", "ch.")) for marker in model.markers)


def _apparent_scale(model: PanelModel, panel: Floats, cohort: Cohort) -> str:
    """The training scale, unless there is clear evidence of another: one odd sample is declined, not refused."""
    sampled = cohort.view().take(np.arange(0, cohort.shape[1], max(1, cohort.shape[1] // 500)))
    values = np.r_[panel[np.isfinite(panel)], sampled[np.isfinite(sampled)]]
    is_wide = cohort.shape[1] >= _ENOUGH_MARKERS
    if model.scale == "beta":
        if np.mean((values < -0.25) | (values > 1.25)) < 0.25:
            return "beta"
        return "log" if values.min() < 0 and values.max() < LARGEST_LOG else "linear"
    if model.scale == "log":
        if is_wide and values.min() >= 0 and values.max() <= 1 and _seldom_within_0_and_1(model):
            return "beta"
        return "linear" if np.mean(values > LARGEST_LOG) > 0.1 or _log_fits_better(model, panel) else "log"
    usually_large = np.mean(model.marker_means > LARGEST_LOG) > 0.25 or model.needs_profile
    are_counts = model.scale == "counts" and np.all(values == np.round(values))
    return "log" if is_wide and usually_large and values.max() < LARGEST_LOG and not are_counts else model.scale


def _seldom_within_0_and_1(model: PanelModel) -> bool:
    return bool(np.median(np.abs(model.marker_means - 0.5) + model.marker_sds) > 1)


def _log_fits_better(model: PanelModel, panel: Floats) -> bool:
    """Ratios are small numbers even unlogged, so only the fit to the training values can show them."""
    if panel.shape[1] < _ENOUGH_MARKERS or np.nanmin(panel) <= 0:
        return False

    def misfit(values: Floats) -> float:
        squares = ((values - model.marker_means) / np.maximum(model.marker_sds, 1e-6)) ** 2
        return float(np.nanmedian(np.nanmean(squares[np.isfinite(squares).any(axis=1)], axis=1)))

    logged = min(misfit(log(panel)) for log in (np.log2, np.log, np.log10))
    return logged < 2 and misfit(panel) > 3 * max(logged, 1)
