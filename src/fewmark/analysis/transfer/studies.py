"""How a model fares in each of several studies, and whether its markers hold in all of them."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.scores import headline_scores
from fewmark.arrays import Array, Floats, Indices
from fewmark.data.findings import Findings
from fewmark.errors import counted, some
from fewmark.kernels.linear.softmax import balanced_weights, softmax
from fewmark.model.calibration import fit_temperature
from fewmark.model.signature import Signature
from fewmark.steps.prepare.normalised import normalised
from fewmark.study.design.design import Design
from fewmark.study.search.held_out import HeldOut
from fewmark.study.search.result import StudyResult

_NOTABLE_GAP = 0.05
_MOST_SHARPENING = 10.0
_REVERSED = -2.0  # standard errors


def scores_by_cohort(held: HeldOut, cohorts: Array, classes: Array) -> pd.DataFrame:
    """Score the predictions of each cohort on their own.

    Parameters
    ----------
    held : HeldOut
        The predictions.
    cohorts : ndarray of str
        Each prediction's cohort.
    classes : ndarray of str
        The model's classes.

    Returns
    -------
    DataFrame
        A row for each cohort. Its balanced accuracy is over the classes that it has. Calls of a family do not count.
    """
    rows = []
    for name in np.unique(cohorts).tolist():
        own = cohorts == name
        y, table = held.y[own], held.table[own]
        part = HeldOut(y, held.probabilities[own], held.units[own], table, held.reasons[own])
        scores = headline_scores(part, classes, cross_validated=False)
        called = table["call"].isin(classes)
        rows.append(
            {
                "cohort": name,
                "n": len(y),
                "classes": len(np.unique(y)),
                "balanced_accuracy": scores["balanced_accuracy"]["value"],
                "low": scores["balanced_accuracy"]["low"],
                "high": scores["balanced_accuracy"]["high"],
                "auc": scores["auc"]["value"],
                "call_rate": called.mean(),
                "calls": called.sum(),
                "calls_right": (table["call"] == classes[y]).sum(),
            }
        )
    return pd.DataFrame(rows)


def study_findings(result: StudyResult) -> Findings:
    """Return what `--study` adds to a `result`: each study's score, and each marker's effect in each study."""
    design, column = result.design, result.design.settings.study
    if column is None:
        return Findings()
    studies, y = _training_studies(design), design.y[design.training_rows]
    counts = pd.crosstab(pd.Series(design.classes[y], name="class"), studies).rename_axis(columns=None)
    lone = {name: row.idxmax() for name, row in counts.iterrows() if (row > 0).sum() == 1}
    found = Findings({"studies": {"column": column, "n": counts.shape[1], "classes_in_one_study": lone}})
    found.tables["class_by_study"] = counts.reset_index()
    if lone:
        cost = " The headline counts those samples as wrong, since no other study could teach the class."
        found.warnings.append(
            f"These classes live in one study only, so nothing shows that they hold elsewhere: "
            f"{some([f'{name} (in {study})' for name, study in lone.items()], 20)}.{cost * result.is_cross_validated}"
        )
    if result.is_cross_validated:
        scores = scores_by_cohort(result.headline, result.headline.table["fold"].to_numpy(str), design.classes)
        found.tables["studies"] = scores.rename(columns={"cohort": "study"})
        found.add(_within_against_pooled(result, scores, found.facts["studies"]))
    if result.final.model.panel:
        effects = found.tables["study_effects"] = _marker_effects(design, result.final.model.panel, studies)
        reversals = effects[effects["effect"] < _REVERSED * effects["standard_error"]]
        if len(reversals):
            named = some([f"{row.feature} in {row.study}" for row in reversals.itertuples()])
            found.warnings.append(
                f"{counted(reversals['feature'].nunique(), 'marker')} clearly ran the other way in a study: {named}."
            )
    return found


def _within_against_pooled(result: StudyResult, scores: pd.DataFrame, facts: dict[str, Any]) -> Findings:
    """A model that gives each whole study one class can score well when pooled, if that is the study's commonest."""
    complete = scores[scores["classes"] == len(result.design.classes)]
    if complete.empty:
        return Findings()
    within = float(complete["balanced_accuracy"].mean())
    table = result.headline.table[result.headline.table["fold"].isin(complete["cohort"])]
    pooled = (table["predicted"] == table["label"]).groupby(table["label"]).mean().mean()
    warning = (
        f"Within a study, balanced accuracy is {within:.2f} on average, against {pooled:.2f} for the same samples "
        "pooled. The pooled score gains from the studies' different mixes of classes, so expect the lower figure."
    )
    warnings = [warning] if pooled > within + _NOTABLE_GAP else []
    return Findings({"studies": facts | {"mean_balanced_accuracy": within}}, warnings=warnings)


def _training_studies(design: Design) -> Array:
    return design.training_cohort.column(str(design.settings.study)).to_numpy(str)


def _within_cell_sds(values: pd.DataFrame, y: Indices, studies: Array) -> pd.Series:
    """Each column's SD among the samples of one class in one study."""
    cells = values.groupby([y, studies])
    freedom = (cells.count() - 1).clip(lower=0).sum()
    return np.sqrt(((values - cells.transform("mean")) ** 2).sum() / freedom.clip(lower=1))


def _marker_effects(design: Design, panel: list[str], studies: Array) -> pd.DataFrame:
    """For each marker and study, how far the marker's class lies from the others, in that study's SDs.

    A marker's class is the one that stands out most within studies, and the sign is set so that its usual direction
    is positive. Of two classes it is the higher one.
    """
    cohort, y = design.training_cohort, design.y[design.training_rows]
    view, usable = normalised(cohort)
    columns = cohort.features[usable].get_indexer(panel)
    markers = np.array(panel, object)[columns >= 0]
    values = pd.DataFrame(view.take(columns[columns >= 0]), dtype=float)
    values = values.mask(np.isnan(cohort.view().take(usable[columns[columns >= 0]])))
    leads = (values - values.groupby(studies).transform("mean")).groupby(y).mean().fillna(0)
    own_class = (leads if len(leads) == 2 else leads.abs()).idxmax().to_numpy()
    is_higher = leads.to_numpy()[leads.index.get_indexer(own_class), np.arange(len(markers))] >= 0
    tables = []
    for name in np.unique(studies):
        rows = studies == name
        is_own = y[rows, None] == own_class
        own, others = values[rows].where(is_own), values[rows].mask(is_own)
        sds = _within_cell_sds(values[rows], y[rows], studies[rows])
        effects = np.where(is_higher, 1, -1) * (own.mean() - others.mean()) / sds.where(sds > 0)
        errors = np.sqrt(1 / own.count() + 1 / others.count()).where(effects.notna())
        about = {"feature": markers, "class": design.classes[own_class], "direction": np.where(is_higher, "up", "down")}
        tables.append(pd.DataFrame(about | {"study": name, "effect": effects, "standard_error": errors}))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def spread_within_studies(design: Design, signature: Signature) -> dict[str, Any]:
    """Return, for a `signature`'s record, its features' SDs within the `design`'s studies, which `adapt` matches."""
    if design.settings.study is None or not signature.panel:
        return {}
    cohort, model = design.training_cohort, signature.model
    inputs = cohort.view().take(cohort.features.get_indexer(model.inputs))
    features: Floats = model.features(inputs, signature.sheet_of(cohort))
    sds = _within_cell_sds(
        pd.DataFrame(features, dtype=float), design.y[design.training_rows], _training_studies(design)
    )
    return {"sds_within_studies": sds.to_numpy()}


def inner_fold_record(result: StudyResult) -> dict[str, Any]:
    """Return, for the record of a `result`'s chosen model, what `validate` and `adapt` use of its inner folds.

    Beside a test set, that is the score in training. With several studies, it is how much sharper the probabilities
    could be if each left-out study's own shift were taken off, as adapting does.
    """
    design, final = result.design, result.final
    curve, size = final.curves[final.winner.method], final.sizes[final.winner]
    record: dict[str, Any] = {}
    if not result.is_cross_validated:
        record = {"n_test": design.is_test.sum(), "inner_folds": {"balanced_accuracy": curve.balanced_accuracy(size)}}
    if design.settings.study is not None and final.model.panel:
        rows = np.concatenate([rows for _, rows in curve.folds])
        studies = design.cohort.column(design.settings.study).to_numpy(str)[rows]
        logits = pd.DataFrame(np.log(final.model.calibration.apply(curve.probabilities(size)) + 1e-300))
        residuals = logits - logits.groupby(curve.y).transform("mean")
        adapted = softmax((logits - residuals.groupby(studies).transform("mean")).to_numpy())
        sharpness = fit_temperature(adapted, curve.y, curve.n_samples, balanced_weights(curve.y))
        record["sharpness_within_studies"] = np.clip(sharpness, 1, _MOST_SHARPENING)
    return record
