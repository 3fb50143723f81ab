"""The training data that the saved model did not learn from: spoilt samples, wild values and dropped features."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.findings import Findings
from fewmark.errors import counted, some
from fewmark.metrics.metrics import METRICS
from fewmark.steps.prepare.impute_mean import MeanImputer
from fewmark.steps.prepare.impute_robust import RobustImputer
from fewmark.steps.prepare.undetected import UndetectedFiller
from fewmark.study.search.result import StudyResult

CONSTANT, MOSTLY_MISSING = "constant", "mostly missing"
_NOTABLE_SHARE = 0.1  # of the features, dropped as mostly missing


def spoilt_findings(result: StudyResult) -> Findings:
    """Name the samples that were left out of training, and give the headline score without them too."""
    design, held = result.design, result.headline
    rows = np.array(sorted(design.spoilt), np.intp)
    samples = design.cohort.samples.index[rows]
    facts: dict[str, Any] = {"samples": samples.tolist()}
    if not len(rows):
        return Findings({"spoilt": facts})
    faults = [design.spoilt[row].value for row in rows]
    table = pd.DataFrame({"sample": samples, "label": design.classes[design.y[rows]], "fault": faults})
    named = some(f"{sample} ({fault})" for sample, fault in zip(samples, faults, strict=True))
    warning = f"Left out of training as spoilt ({counted(len(rows), 'sample')}): {named}."
    if result.is_cross_validated:
        sound = ~held.table["sample"].isin(samples).to_numpy()
        score = METRICS["balanced_accuracy"](held.y[sound], held.probabilities[sound])
        facts["balanced_accuracy_of_the_others"] = score
        warning += f" Spoilt samples still count in the score; on the others, balanced accuracy is {score:.3f}."
    return Findings({"spoilt": facts}, {"spoilt_samples": table}, [warning])


def feature_findings(result: StudyResult) -> Findings:
    """Count the features that the saved model's preparation dropped or filled, and name its wild values."""
    found = Findings({"features": {"searched": result.design.cohort.shape[1]}})
    pipeline = result.final_pipeline(result.final.winner.method)
    for depth, step in enumerate(pipeline.steps):
        if not isinstance(step, MeanImputer | UndetectedFiller):
            continue
        names = pipeline.first(depth).names(result.design.data, np.arange(step.n_features_in_))
        if isinstance(step, UndetectedFiller):
            _add_undetected(found, names[~np.isnan(step.values_)], result.final.model.panel)
        else:
            _add_dropped(found, step, names)
        if isinstance(step, RobustImputer) and len(step.wild_rows_):
            _add_wild(found, result, pipeline.split.rows[step.wild_rows_], names[step.wild_columns_])
    return found


def _add_dropped(found: Findings, imputer: MeanImputer, names: Array) -> None:
    dropped = np.delete(np.arange(len(names)), imputer.kept_)
    is_missing = np.isin(dropped, imputer.mostly_missing_)
    facts = found.facts["features"]
    facts |= {"mostly_missing": int(is_missing.sum()), "constant": int((~is_missing).sum())}
    facts["searched"] -= len(dropped)
    if len(dropped):
        reasons = np.where(is_missing, MOSTLY_MISSING, CONSTANT)
        found.tables["dropped_features"] = pd.DataFrame({"feature": names[dropped], "reason": reasons})
    if is_missing.sum() >= _NOTABLE_SHARE * len(names):
        found.warnings.append(
            f"{is_missing.sum():,} of the {len(names):,} features are mostly missing, and were not searched "
            "(dropped_features.tsv)."
        )


def _add_undetected(found: Findings, names: Array, panel: list[str]) -> None:
    filled = set(names)
    markers = [marker for marker in panel if marker in filled]
    found.facts["features"] |= {"undetected": len(names), "undetected_markers": markers}
    if markers:
        found.warnings.append(
            f"A missing value was taken to mean 'too low to detect' in {counted(len(names), 'feature')}, and in the "
            f"panel in {some(markers)}. The model reads a new sample's blank there in the same way. If a blank means "
            "'not measured', keep these out with --exclude."
        )


def _add_wild(found: Findings, result: StudyResult, rows: Array, features: Array) -> None:
    table = pd.DataFrame({"sample": result.design.cohort.samples.index[rows], "feature": features})
    found.tables["wild_values"] = table
    found.facts["features"]["wild_values"] = len(table)
    cells = some(table["feature"].astype(str) + " in " + table["sample"].astype(str), 3)
    found.warnings.append(
        f"Values far outside the range of the matrix were treated as missing in training "
        f"({counted(len(table), 'value')}): {cells}."
    )
