"""A saved model's cohorts side by side, and how the markers moved in each."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.transfer.advice import Invocation, next_step
from fewmark.analysis.transfer.studies import scores_by_cohort
from fewmark.arrays import Array, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.errors import FewmarkError, some
from fewmark.model.adaptation.shift import find_shift
from fewmark.model.calls import Scores
from fewmark.model.signature import Signature
from fewmark.study.design.studies import MOST_STUDIES
from fewmark.study.search.held_out import HeldOut


def cohort_names(cohort: Cohort, study: str | None) -> Array:
    """Return the name of each sample's cohort: its entry in the column `study`, or else the name of the `cohort`."""
    if study is None:
        return np.full(cohort.shape[0], cohort.source, object)
    names = cohort.column(study).fillna("(blank)")
    if names.nunique() > MOST_STUDIES:
        raise FewmarkError(
            f"'{names.name}' has {names.nunique():,} different values ({some(names.unique(), 3)}), so it does not look "
            f"like studies (at most {MOST_STUDIES}). Give --study another column."
        )
    return names.to_numpy(object)


def side_by_side(signature: Signature, held: HeldOut, names: Array) -> pd.DataFrame:
    """Return the scores saved with a `signature`, then those of the predictions `held` for each of the `names`."""
    record = signature.validation.get("original", signature.validation)
    before = ", before adapting" * ("original" in signature.validation)
    rows = []
    if "inner_folds" in record:
        rows.append({"cohort": f"training (inner folds{before})", "n": record["n_training"]} | record["inner_folds"])
    if "held_out" in record:
        is_test = record.get("scheme", "").startswith("a test set")
        name = f"test set (held out{before})" if is_test else f"training (cross-validated{before})"
        rows.append({"cohort": name, "n": record.get("n_test" if is_test else "n_training")} | _saved_scores(record))
    external = scores_by_cohort(held, names.astype(str), signature.classes)
    at_home = [row | {"role": "discovery", "classes": len(signature.classes)} for row in rows]
    table = pd.DataFrame([*at_home, *external.assign(role="external").to_dict("records")])
    table = table[["cohort", "role", *external.columns[1:]]]
    return table.astype(dict.fromkeys(("n", "classes", "calls", "calls_right"), "Int64"))


def _saved_scores(record: dict[str, Any]) -> dict[str, Any]:
    score = record["held_out"]["balanced_accuracy"]
    return {
        "balanced_accuracy": score["value"],
        "low": score.get("low"),
        "high": score.get("high"),
        "auc": record["held_out"].get("auc", {}).get("value"),
        "call_rate": record.get("calls", {}).get("call_rate", {}).get("value"),
    }


def shift_findings(
    signature: Signature, cohort: Cohort, scores: Scores, y: Indices, study: str | None, invocation: Invocation
) -> Findings:
    """Find the shifted cohorts, and say what to do about each.

    Parameters
    ----------
    signature : Signature
        The model.
    cohort : Cohort
        All the samples.
    scores : Scores
        The model's scores for them.
    y : ndarray of int
        Their classes, or -1 for a sample to leave out.
    study : str or None
        The column that divides them into cohorts.
    invocation : Invocation
        How they were given.

    Returns
    -------
    Findings
        The table `marker_shifts`, and a warning for each shifted cohort.
    """
    found, tables, names = Findings({"shifted": []}), [], cohort_names(cohort, study)
    for name in pd.unique(names):
        shift = find_shift(signature, scores, np.where(names == name, y, -1))
        if shift is None:
            continue
        call = invocation if study is None else invocation.only(study, name)
        advice = next_step(signature, cohort.subset(names == name), call)
        found.facts["shifted"].append({"cohort": name, "size": shift.size, "advice": advice})
        found.warnings.append(f"{shift.describe(name)} {advice}")
        tables.append(shift.markers.assign(cohort=name)[["cohort", *shift.markers]])
    if tables:
        found.tables["marker_shifts"] = pd.concat(tables, ignore_index=True)
    return found
