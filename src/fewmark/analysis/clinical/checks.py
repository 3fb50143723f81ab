"""The clinical options, held against the cohort before any long work."""

import numpy as np

from fewmark.analysis.clinical.operating_point import too_few_controls
from fewmark.analysis.clinical.survival import read_outcomes
from fewmark.data.cohort import Cohort
from fewmark.data.sheet_values import as_numbers, named_cells
from fewmark.errors import FewmarkError, counted, some
from fewmark.steps.prepare.covariates import learn_covariate
from fewmark.steps.prepare.reference import FEATURES_FOR_EACH_REFERENCE, as_logs
from fewmark.study.design.design import Design
from fewmark.study.design.filters import feature_positions

MOST_CATEGORIES = 20
_MOST_CODES = 5  # a few numbers among words are codes, as the stages 1, 2, 3a and 3b are


def check_clinical_options(design: Design) -> list[str]:
    """Refuse what --specificity, --prevalence, --covariates and --survival cannot work with.

    Parameters
    ----------
    design : Design
        The study's samples and settings.

    Returns
    -------
    list of str
        Notes on how the options were understood.
    """
    settings, notes = design.settings, []
    for name in ("specificity", "prevalence"):
        if getattr(settings, name) is not None and design.positive is None:
            raise FewmarkError(
                f"--{name} is for two classes, but '{design.cohort.label}' has {len(design.classes)}. "
                "Make two with --merge or --where, or leave it out."
            )
    if shortage := shortage_of_controls(design):
        notes.append(shortage)
    if settings.survival:
        read_outcomes(design.cohort, settings.survival)
    columns = [design.cohort.column(name).name for name in settings.covariates]
    if len(set(columns)) < len(columns):
        raise FewmarkError(f"--covariates names a column twice: {some(settings.covariates, 20)}. Name each once.")
    return notes + [_covariate_note(design.training_cohort, name) for name in settings.covariates]


def shortage_of_controls(design: Design) -> str:
    """Say if the training samples have too few controls for the specificity that was asked for.

    Parameters
    ----------
    design : Design
        The study's samples and settings.

    Returns
    -------
    str
        The warning, or nothing.
    """
    if design.settings.specificity is None:
        return ""
    is_control = (design.y != design.positive) & ~design.is_test
    return too_few_controls(design.settings.specificity, len(np.unique(design.groups[is_control])))


def _covariate_note(cohort: Cohort, name: str) -> str:
    cells, where = cohort.column(name), f"The covariate '{name}' in the sheet of {cohort.source}"
    numbers, is_other = as_numbers(cells)
    if is_other.any() and numbers.nunique() > _MOST_CODES:
        raise FewmarkError(
            f"{where} holds numbers, but also {some(named_cells(cells[is_other]), 3)}. Write these as plain numbers, "
            "or leave them blank."
        )
    covariate = learn_covariate(name, cells)
    if covariate is None:
        raise FewmarkError(f"{where} does not vary among the training samples. Leave it out of --covariates.")
    if len(covariate.levels) > MOST_CATEGORIES:
        raise FewmarkError(
            f"{where} has {len(covariate.levels):,} categories, and at most {MOST_CATEGORIES} can be used. "
            "Group them, or leave it out of --covariates."
        )
    if covariate.levels:
        kind = f"categories ({some(covariate.levels)})"
    else:
        kind = f"a number from {covariate.low:g} to {covariate.high:g}{', logged' if covariate.is_logged else ''}"
    n_gaps = int(np.isnan(covariate.features(cohort.sheet([name]))[:, 0]).sum())
    gaps = f", with {counted(n_gaps, 'gap')}" if n_gaps else ""
    return f"The covariate '{name}' is taken as {kind}{gaps}."


def checked_reference(design: Design) -> str | list[str] | None:
    """Hold --reference against the matrix.

    Parameters
    ----------
    design : Design
        The study's samples and settings.

    Returns
    -------
    "auto", list of str or None
        The option's value, with any ids as the matrix spells them.
    """
    cohort, reference = design.training_cohort, design.settings.reference
    if reference is None:
        return None
    if cohort.scale == "beta":
        raise FewmarkError(f"{cohort.source} holds beta values, which need no normalisation. Leave out --reference.")
    if reference == "auto":
        if cohort.shape[1] < FEATURES_FOR_EACH_REFERENCE:
            raise FewmarkError(
                f"{cohort.source} has too few features for --reference auto to find steady ones. Name them instead."
            )
        return "auto"
    columns = feature_positions(cohort, list(reference), "--reference", all_needed=True)
    ids = cohort.features[columns]
    if (is_forced := np.isin(columns, design.data.required)).any():
        raise FewmarkError(f"--reference and --include both name {some(ids[is_forced])}. Keep each in one list.")
    if len(columns) == cohort.shape[1]:
        raise FewmarkError(f"--reference names every feature of {cohort.source}, and leaves none for the panel.")
    is_poor = np.isnan(as_logs(cohort.view().take(columns), cohort.scale == "log")).mean(axis=0) > 0.5
    if is_poor.any():
        raise FewmarkError(
            f"These reference markers are missing or undetected in most samples of {cohort.source}: "
            f"{some(ids[is_poor])}. Name others, or use --reference auto."
        )
    return ids.tolist()
