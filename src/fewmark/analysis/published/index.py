"""--published-index: the panel beside someone else's weighted sum of features, on the same held-out samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from fewmark.arrays import Array, Floats
from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.data.io.knowledge.weights import INTERCEPT
from fewmark.data.scales import LAST_CYCLE
from fewmark.errors import FewmarkError
from fewmark.metrics.metrics import roc_points
from fewmark.steps.frames import stacked
from fewmark.study.design.filters import feature_positions
from fewmark.study.intervals import paired_difference, score_interval
from fewmark.study.search.held_out import HeldOut

PANEL, INDEX = "the panel", "the published index"
_OPTION = "--published-index"


def index_values(weights: Mapping[str, float], cohort: Cohort, n_classes: int) -> pd.Series:
    """Compute an index for every sample, or say why it does not suit the cohort.

    Parameters
    ----------
    weights : mapping
        Each feature's weight, and perhaps an `intercept`.
    cohort : Cohort
        The samples.
    n_classes : int
        The number of classes that are told apart, which must be two.

    Returns
    -------
    Series
        By sample id. It is NaN for a sample that lacks a value of the index.
    """
    if n_classes != 2:
        raise FewmarkError(f"{_OPTION} is for two classes, but there are {n_classes}. Choose two with --where.")
    names = [name for name in weights if name != INTERCEPT]
    feature_positions(cohort, names, _OPTION, all_needed=True)
    columns = np.concatenate([feature_positions(cohort, [name], _OPTION, all_needed=True) for name in names])
    values = cohort.as_given().view().take(columns).astype(np.float64)
    if cohort.form == "ct":  # an index of qPCR values is written in cycles, and the cohort counts back from the last
        values = LAST_CYCLE - values
    sums = values @ np.array([weights[name] for name in names]) + weights.get(INTERCEPT, 0.0)
    return pd.Series(sums, cohort.samples.index)


def index_findings(
    weights: Mapping[str, float] | None,
    held: HeldOut,
    cohort: Cohort,
    classes: Array,
    positive: int | None,
    *,
    cross_validated: bool,
) -> Findings:
    """Compare held-out predictions with an index, on the samples that have all its features.

    Parameters
    ----------
    weights : mapping or None
        The index. It is high in the positive class, and with an intercept it calls that class above zero.
    held : HeldOut
        The panel's predictions.
    cohort : Cohort
        The samples that they are of.
    classes : ndarray of str
        The classes' names.
    positive : int or None
        The code of the class to detect.
    cross_validated : bool
        Whether the predictions come from the models of several folds.

    Returns
    -------
    Findings
        The tables `published_index` and `published_index_roc`, or nothing without an index.
    """
    if weights is None:
        return Findings()
    index = index_values(weights, cohort, len(classes))[held.table["sample"]].to_numpy()
    known = np.isfinite(index)
    y, units, index = held.y[known], held.units[known], index[known]
    if positive is None or len(np.unique(y)) < 2:
        return Findings(warnings=[f"{_OPTION} was not compared: it needs complete samples of both classes."])
    is_case = y == positive
    probabilities = {PANEL: held.probabilities[known], INDEX: _as_probabilities(index, positive)}
    calls = {PANEL: held.table["predicted"].to_numpy()[known] == classes[positive]}
    if INTERCEPT in weights:
        calls[INDEX] = index > 0
    rows = {
        name: _auc_columns(
            score_interval("auc", y, own, units=units, cross_validated=cross_validated and name == PANEL)
        )
        | (_rates(calls[name], is_case) if name in calls else {})
        for name, own in probabilities.items()
    }
    gain = paired_difference(y, probabilities[PANEL], probabilities[INDEX], "auc", units=units)
    table = pd.DataFrame.from_dict(rows | {"panel − index": _auc_columns(gain)}, orient="index")
    curves = {name: roc_points(is_case, own[:, positive]) for name, own in probabilities.items()}
    samples = held.table["sample"]
    facts = {"n_features": len(weights.keys() - {INTERCEPT}), "n_samples": samples[known].nunique(), "auc_gain": gain}
    warnings = []
    if not known.all():
        warnings.append(f"{samples[~known].nunique():,} samples lack a feature of the index, and are not compared.")
    if rows[INDEX]["auc_high"] < 0.5:
        warnings.append(f"The published index is low in '{classes[positive]}'. Check its signs, and --positive.")
    tables = {"published_index": table.rename_axis("model").reset_index()}
    return Findings({"published_index": facts}, tables | {"published_index_roc": stacked(curves, "model")}, warnings)


def _as_probabilities(index: Floats, positive: int) -> Floats:
    """Two columns in the index's order, which is all that an AUC uses. Scaled, so that none is rounded to 1."""
    shares = expit(index / (np.abs(index).max() or 1))
    return np.column_stack([1 - shares, shares] if positive else [shares, 1 - shares])


def _auc_columns(interval: Mapping[str, float]) -> dict[str, float]:
    return {"auc": interval["value"], "auc_low": interval["low"], "auc_high": interval["high"]}


def _rates(called: Array, is_case: Array) -> dict[str, float]:
    is_right = called == is_case
    return {
        "sensitivity": is_right[is_case].mean(),
        "specificity": is_right[~is_case].mean(),
        "accuracy": is_right.mean(),
    }
