"""Other laboratories: several studies in training, several cohorts in validation, and markers that moved."""

import numpy as np
import pandas as pd

from fewmark.report.blocks import Blocks, Chart, Run, Text
from fewmark.report.figures import grids, rows
from fewmark.report.figures.canvas import Drawing
from fewmark.report.figures.style import BLUE

_DOT = {"color": BLUE, "marker": "o", "linestyle": ""}
_MOST_MARKERS = 30
_LARGE_EFFECT = 2.0  # SDs


def _score_dots(names: pd.Series, scores: pd.DataFrame, n_classes: int) -> Drawing:
    return rows.dots(
        names,
        {"": (scores["balanced_accuracy"], _DOT)},
        "Balanced accuracy",
        interval=(scores["low"], scores["high"]),
        reference=1 / n_classes,
        limits=(0, 1),
    )


def studies(run: Run) -> Blocks:
    """Each study's score when it was left out, and each marker's effect in each study."""
    if not run.fact("studies"):
        return
    if len(scores := run["studies"]):
        caption = "Each study was scored by a model that never saw it. The dashed line is guessing."
        drawing = _score_dots(scores["study"], scores, len(run.fact("data.classes")))
        yield Chart("studies", "Each study, left out", caption, drawing)
    if len(effects := run["study_effects"]):
        names = (
            effects["feature"].astype(str) + " (" + effects["direction"] + " in " + effects["class"].astype(str) + ")"
        )
        crossed = effects.assign(name=names).pivot_table("effect", "name", "study", sort=False).head(_MOST_MARKERS)
        yield Chart(
            "study_effects",
            "Each marker's effect in each study",
            "How far the marker's class lies from the other samples, in that study's standard deviations. A marker "
            "that holds everywhere is positive along its whole row. The markers were chosen on these studies, so the "
            "effects are optimistic." + f" The first {_MOST_MARKERS} are shown." * (names.nunique() > _MOST_MARKERS),
            grids.grid(
                crossed,
                np.clip(crossed.to_numpy() / _LARGE_EFFECT, 0, 1),
                ("Study", "Marker"),
                ("Effect", "0 or less", f"{_LARGE_EFFECT:g} or more"),
                "{:.1f}",
            ),
        )
    yield run.table("studies", "Scores by study", "A study's balanced accuracy is over the classes that it has.")
    yield run.table("class_by_study", "Samples by class and study", "A class needs two studies to be tested abroad.")
    yield run.table("study_effects", "Effects by marker and study", "Each with its standard error.", folded=True)


def references(run: Run) -> Blocks:
    """What a portable model needs measured besides its markers."""
    if len(table := run["references"]):
        yield Text(
            f"The model ranks each marker among {len(table):,} reference features, within one sample. It needs at "
            f"least {run.fact('portable.fewest_references')} of these measured, and a third of its markers. Any scale "
            "will do, and no other sample is needed."
        )
        yield run.table("references", "Reference features", "From the lowest in training to the highest.", folded=True)


def cohorts(run: Run) -> Blocks:
    """The scores at home beside those of each external cohort."""
    if len(scores := run["cohorts"]) < 2:
        return
    caption = "The scores from discovery are held out too. The dashed line is guessing."
    drawing = _score_dots(scores["cohort"], scores, run.fact("panel.n_classes"))
    yield Chart("cohorts", "Every cohort side by side", caption, drawing)
    yield run.table("cohorts", "Scores by cohort", "A cohort's balanced accuracy is over the classes that it has.")


def shifts(run: Run) -> Blocks:
    """How the markers moved in the cohorts that are shifted."""
    if not len(moved := run["marker_shifts"]):
        return
    for number, (cohort, own) in enumerate(moved.groupby("cohort", sort=False), 1):
        shown = own.head(_MOST_MARKERS)
        yield Chart(
            "marker_shifts" + f"_{number}" * (number > 1),
            f"How the markers moved in {cohort}",
            "Each marker's mean, less the mean that these classes had in training. Markers of an unshifted cohort lie "
            "near zero." + f" The {_MOST_MARKERS} that moved most are shown." * (len(own) > _MOST_MARKERS),
            rows.dots(shown["feature"], {"": (shown["shift"], _DOT)}, "Shift, in training SDs", reference=0),
        )
    yield run.table("marker_shifts", "Markers' shifts", "A spread of 1 is as in training.", folded=True)
