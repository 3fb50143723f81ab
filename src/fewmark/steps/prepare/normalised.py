"""A cohort's values as audits and explainers see them, whatever the recipe."""

from fewmark.arrays import Indices
from fewmark.data.cohort import Cohort
from fewmark.data.view import View
from fewmark.steps.prepare.impute_mean import MeanImputer
from fewmark.steps.prepare.normalise import LibrarySize, LogScale


def normalising_steps() -> tuple[LibrarySize, LogScale, MeanImputer]:
    return LibrarySize(), LogScale(), MeanImputer(max_missing=1)


def logged(view: View) -> View:
    """Counts as log counts per million, intensities as logs, and other scales as they are. Gaps stay."""
    for step in (LibrarySize(), LogScale()):
        view = step.fit(view).apply(view)
    return view


def normalised(cohort: Cohort, rows: Indices | None = None) -> tuple[View, Indices]:
    """The usable features, logged where the scale asks for it and mean-filled, and their positions in the cohort."""
    return normalised_view(cohort.view(rows))


def normalised_view(view: View) -> tuple[View, Indices]:
    """What `normalised` gives, of a view."""
    steps = normalising_steps()
    for step in steps:
        view = step.fit(view).apply(view)
    return view, steps[-1].kept_
