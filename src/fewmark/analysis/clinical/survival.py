"""Survival by held-out predicted class, computed by statsmodels."""

import warnings
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.data.sheet_values import as_categories, as_numbers, named_cells
from fewmark.errors import FewmarkError, some
from fewmark.study.search.held_out import HeldOut

_Z = NormalDist().inv_cdf(0.975)
_FEW_EVENTS = 5
_EVENT = ("1", "true", "yes", "dead", "died", "deceased", "event", "1:deceased")
_CENSORED = ("0", "false", "no", "alive", "living", "censored", "0:living")


def read_outcomes(cohort: Cohort, columns: Sequence[str]) -> pd.DataFrame:
    """Read each sample's follow-up from the sheet.

    Parameters
    ----------
    cohort : Cohort
        The samples.
    columns : sequence of str
        The names of the column of times and of the column of events.

    Returns
    -------
    DataFrame
        `time` and `event` (1, or 0 if censored) by sample id, for the samples that have both.
    """
    times, events = (cohort.column(name) for name in columns)
    time, is_wrong = as_numbers(times)
    if (is_wrong := is_wrong | (time < 0)).any():
        raise FewmarkError(
            f"--survival needs times of 0 or more in '{times.name}', but the sheet of {cohort.source} has "
            f"{some(named_cells(times[is_wrong]), 3)}. Correct them, or leave them blank. The order is TIME,EVENT."
        )
    event = as_categories(events).map(dict.fromkeys(_EVENT, 1.0) | dict.fromkeys(_CENSORED, 0.0))
    number, is_word = as_numbers(events)
    if (is_wrong := event.isna() & (is_word | number.notna())).any():
        raise FewmarkError(
            f"--survival needs 1 for an event and 0 for none in '{events.name}' (or dead and alive, or yes and no), "
            f"but the sheet of {cohort.source} has {some(named_cells(events[is_wrong]), 3)}. Recode the column. The "
            "order is TIME,EVENT."
        )
    outcomes = pd.DataFrame({"time": time, "event": event}).dropna()
    if not outcomes["event"].any():
        raise FewmarkError(
            f"No sample of {cohort.source} has both a time in '{times.name}' and an event in '{events.name}', so "
            "there is no survival to compare. Check the columns of --survival."
        )
    return outcomes


def survival_findings(held: HeldOut, cohort: Cohort, columns: Sequence[str]) -> Findings:
    """Compare the survival of the predicted classes.

    A patient counts once, with the first of their held-out predictions that has a follow-up.

    Parameters
    ----------
    held : HeldOut
        The predictions.
    cohort : Cohort
        The samples, with their sheet.
    columns : sequence of str
        The names of the column of times and of the column of events, or nothing.

    Returns
    -------
    Findings
        The facts `survival`, and the tables `survival` and `survival_curves`.
    """
    if not columns:
        return Findings()
    predictions = held.table[["sample", "predicted"]].assign(patient=held.units)
    patients = predictions.join(read_outcomes(cohort, columns), on="sample", how="inner")
    patients = patients[patients["predicted"] != ""].sort_index().drop_duplicates("patient")
    if not patients["event"].any():
        return Findings(warnings=["No scored patient had an event, so there is no survival to compare."])
    found = compare_survival(patients)
    found.facts["survival"] |= {
        "time": columns[0],
        "event": columns[1],
        "n_left_out": predictions["patient"].nunique() - len(patients),
        "method": f"Survival ('{columns[0]}', '{columns[1]}') was compared between the held-out predicted classes by "
        "Kaplan-Meier curves, a log-rank test and an unadjusted Cox model with Efron's handling of ties (statsmodels).",
    }
    return found


def compare_survival(patients: pd.DataFrame) -> Findings:
    """Give Kaplan-Meier curves, the log-rank test, and hazard ratios against the largest class that has an event.

    Parameters
    ----------
    patients : DataFrame
        A row for each patient, with `predicted`, `time` and `event`. At least one has an event.

    Returns
    -------
    Findings
        As from `survival_findings`.
    """
    by_class = patients.groupby("predicted")
    curves = {name: _kaplan_meier(group) for name, group in by_class}
    table = by_class["event"].agg(n="size", events="sum").astype(int)
    table["median"] = [_median(curve) for curve in curves.values()]
    with_events = table[table["events"] > 0]
    reference = with_events["n"].idxmax()
    # A class without events has a hazard ratio of 0, at which it has no say in the others'.
    table = table.join(_hazard_ratios(patients[patients["predicted"].isin(with_events.index)], reference))
    facts = {"n": len(patients), "n_events": table["events"].sum(), "reference": reference}
    tables = {
        "survival": table.rename_axis("class").reset_index(),
        "survival_curves": pd.concat(curves, names=["class"]).reset_index(level=0).reset_index(drop=True),
    }
    found = Findings({"survival": facts | {"log_rank": _log_rank(patients)}}, tables)
    if len(few := table.index[table["events"] < _FEW_EVENTS]):
        found.warnings.append(
            f"These predicted classes have under {_FEW_EVENTS} events, so their survival is uncertain: {some(few)}."
        )
    return found


def _kaplan_meier(group: pd.DataFrame) -> pd.DataFrame:
    """A row for each time of an event or of censoring. The interval is Greenwood's, on the log scale as in R."""
    from statsmodels.duration.survfunc import SurvfuncRight

    curve = group.groupby("time")["event"].agg(leaving="size", events="sum").astype(int)
    leaving = curve.pop("leaving")
    curve.insert(0, "at_risk", leaving[::-1].cumsum())
    curve["censored"] = leaving - curve["events"]
    with np.errstate(all="ignore"):
        fitted = SurvfuncRight(group["time"].to_numpy(), group["event"].to_numpy())
    steps = pd.DataFrame({"survival": fitted.surv_prob, "error": fitted.surv_prob_se}, fitted.surv_times)
    steps = steps.reindex(curve.index).ffill().fillna({"survival": 1.0, "error": 0.0})
    width = np.exp(_Z * steps["error"] / steps["survival"].where(steps["survival"] > 0))
    ends = {"low": steps["survival"] / width, "high": (steps["survival"] * width).clip(upper=1)}
    return curve.assign(survival=steps["survival"], **ends).reset_index()


def _median(curve: pd.DataFrame) -> float:
    """Where the curve crosses one half, or the middle of the stretch over which it is exactly that."""
    reaches, passes = (curve["time"][curve["survival"] < 0.5 + margin].min() for margin in (1e-9, -1e-9))
    return float(reaches if np.isnan(passes) else (reaches + passes) / 2)


def _log_rank(patients: pd.DataFrame) -> dict[str, Any] | None:
    from scipy.stats import chi2
    from statsmodels.duration.survfunc import survdiff

    # Those who left before the first event were never at risk of one, and a class of only them cannot be compared.
    at_risk = patients[patients["time"] >= patients["time"][patients["event"] > 0].min()]
    codes, names = pd.factorize(at_risk["predicted"])
    if len(names) < 2:
        return None
    try:
        statistic = survdiff(at_risk["time"].to_numpy(), at_risk["event"].to_numpy(), codes)[0]
    except np.linalg.LinAlgError:  # everyone at risk had the event at the same time
        return None
    return {"chi_squared": statistic, "df": len(names) - 1, "p": chi2.sf(statistic, len(names) - 1)}


def _hazard_ratios(patients: pd.DataFrame, reference: str) -> pd.DataFrame:
    from statsmodels.duration.hazard_regression import PHReg

    indicators = pd.get_dummies(patients["predicted"], dtype=float).drop(columns=reference)
    ratios = pd.DataFrame(np.nan, [reference, *indicators], ["hazard_ratio", "low", "high", "p"])
    ratios.loc[reference, "hazard_ratio"] = 1.0
    if indicators.empty:
        return ratios
    model = PHReg(patients["time"].to_numpy(), indicators.to_numpy(), patients["event"].to_numpy(), ties="efron")
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            fitted = model.fit()
        except np.linalg.LinAlgError:
            return ratios
        estimates = np.c_[np.exp(np.c_[fitted.params, fitted.conf_int()]), fitted.pvalues]
    # Where one class's events all come before the others', the ratio has no finite estimate.
    estimates[~(fitted.bse < 100)] = np.nan
    ratios.loc[indicators.columns] = estimates
    return ratios
