"""A cohort's values as audits and explainers see them, whatever the recipe."""

from fewmark.arrays import Indices
from fewmark.data.cohort import Cohort
from fewmark.data.view import View
from fewmark.steps.prepare.impute_mean import MeanImputer
from fewmark.steps.prepare.normalise import LibrarySize, LogScale


def normalised(cohort: Cohort, rows: Indices | None = None) -> tuple[View, Indices]:
    """The usable features, logged where the scale asks for it and mean-filled, and their positions in the cohort."""
    view = cohort.view(rows)
    imputer = MeanImputer(max_missing=1)
    for step in (LibrarySize(), LogScale(), imputer):
        view = step.fit(view).apply(view)
    return view, imputer.kept_
