"""A two-class model as a test: its held-out rates, its predictive values and its decision curve."""

from math import ceil, log
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.findings import Findings
from fewmark.errors import counted
from fewmark.metrics.intervals import proportion_interval
from fewmark.metrics.screening import net_benefit, predictive_values
from fewmark.model.operating_point import OperatingPoint
from fewmark.study.search.held_out import HeldOut

_USUAL_PREVALENCES = (0.001, 0.01, 0.05, 0.1, 0.2, 0.5)
#: The saved model has its own markers and threshold, whose rates vary about as much again as the folds' do.
_CROSS_VALIDATION_VARIANCE = 2
_CURVE_POINTS = 60
_HIGHEST_RISK = 0.9
_HIGHEST_RISK_IN_PREVALENCES = 20  # where a disease is rare, nobody waits for a risk far above that


def too_few_controls(specificity: float, n_controls: int) -> str:
    """Say why there are too few controls for a specificity.

    Parameters
    ----------
    specificity : float
        The one asked for.
    n_controls : int
        The number of independent controls that set the threshold.

    Returns
    -------
    str
        Empty if there are enough: so many that, if none was positive, a lower specificity could be rejected at 5%.

    Examples
    --------
    >>> too_few_controls(0.95, 59)
    ''
    """
    needed = ceil(log(0.05) / log(specificity))
    if n_controls >= needed:
        return ""
    is_extrapolated = specificity > n_controls / (n_controls + 1)
    return (
        f"There are too few controls for a specificity of {100 * specificity:g}%: {n_controls:,}, where {needed:,} or "
        f"more are needed. The threshold is {'extrapolated beyond them all' if is_extrapolated else 'rough'}, and the "
        "specificity in new samples may be well off. Add controls, or ask for a lower --specificity."
    )


def operating_findings(
    held: HeldOut,
    classes: Array,
    positive: int | None,
    point: OperatingPoint | None,
    prevalence: float | None,
    *,
    cross_validated: bool,
) -> Findings:
    """Describe the held-out predictions as a test for the positive class.

    Parameters
    ----------
    held : HeldOut
        The predictions.
    classes : ndarray of str
        The classes' names.
    positive : int or None
        The code of the class to detect.
    point : OperatingPoint or None
        The saved model's threshold, if it has one.
    prevalence : float or None
        The user's. Without it, the cohort's own is used.
    cross_validated : bool
        False if the saved model itself made the predictions.

    Returns
    -------
    Findings
        The facts `operating_point`, and the tables `predictive_values` and `decision_curve`. They are empty if
        neither a specificity nor a prevalence was asked for.
    """
    if positive is None or (point is None and prevalence is None):
        return Findings()
    is_case = held.y == positive
    is_right = (held.table["predicted"] == classes[held.y]).to_numpy()
    inflation = _CROSS_VALIDATION_VARIANCE if cross_validated else 1
    sensitivity, specificity = (_rate(is_right[part], held.units[part], inflation) for part in (is_case, ~is_case))
    facts: dict[str, Any] = {"positive": classes[positive], "sensitivity": sensitivity, "specificity": specificity}
    found = Findings({"operating_point": facts})
    if point is not None:
        facts |= {"asked_specificity": point.specificity, "threshold": point.threshold}
        facts["method"] = (
            f"A sample was predicted '{classes[positive]}' above a threshold set for a specificity of "
            f"{100 * point.specificity:g}% on the controls' inner held-out scores."
        )
        if specificity["high"] < point.specificity:
            found.warnings.append(
                f"The specificity is {specificity['value']:.1%} in {counted(specificity['n'], 'control')}, clearly "
                f"below the {100 * point.specificity:g}% that the threshold was set for."
            )
    if is_case.any() and not is_case.all():
        own = float(is_case.mean())
        used = prevalence or own
        table = _predictive_table(sensitivity, specificity, sorted({*_USUAL_PREVALENCES, used}))
        facts |= table[table["prevalence"] == used].iloc[0].to_dict() | {"prevalence_is_given": bool(prevalence)}
        curve = _decision_curve(held, positive, sensitivity["value"], specificity["value"], used)
        found.tables = {"predictive_values": table, "decision_curve": curve}
        facts["method"] = (
            f"{facts.get('method', '')} Predictive values and net benefit (Vickers and Elkin 2006) were computed from "
            f"the held-out sensitivity and specificity at a prevalence of {100 * used:.3g}%."
        ).strip()
    return found


def _rate(is_right: Array, units: Array, inflation: float) -> dict[str, Any]:
    """A share with Wilson's interval, in which a patient's samples and a sample's repeats count once."""
    n = len(np.unique(units))
    share = float(is_right.mean()) if n else np.nan
    low, high = proportion_interval(share * n / inflation if n else 0, n / inflation)
    return {"value": share, "low": float(low), "high": float(high), "n": n}


def _predictive_table(sensitivity: dict, specificity: dict, prevalences: list[float]) -> pd.DataFrame:
    """Each range runs from both rates at the low end of their intervals to both at the high end."""
    value, low, high = (
        predictive_values(sensitivity[end], specificity[end], np.array(prevalences)) for end in ("value", "low", "high")
    )
    table = pd.DataFrame({"prevalence": prevalences})
    for place, name in enumerate(("ppv", "npv")):
        table[name], table[f"{name}_low"], table[f"{name}_high"] = value[place], low[place], high[place]
    return table


def _decision_curve(
    held: HeldOut, positive: int, sensitivity: float, specificity: float, prevalence: float
) -> pd.DataFrame:
    highest = min(_HIGHEST_RISK, _HIGHEST_RISK_IN_PREVALENCES * prevalence)
    risks = np.linspace(0, highest, _CURVE_POINTS + 1)
    weighted = held.probabilities[:, positive] * prevalence
    own_risks = weighted / (weighted + held.probabilities[:, 1 - positive] * (1 - prevalence))
    acts, is_case = own_risks >= risks[:, None], held.y == positive
    rates_at_each_risk = acts[:, is_case].mean(axis=1), 1 - acts[:, ~is_case].mean(axis=1)
    columns = {
        "risk": risks,
        "by_predicted_class": net_benefit(sensitivity, specificity, prevalence, risks),
        "by_probability": net_benefit(*rates_at_each_risk, prevalence, risks),
        "act_on_all": net_benefit(1.0, 0.0, prevalence, risks),
    }
    return pd.DataFrame(columns)
