"""The training values as the tables and pictures of markers show them."""

import pandas as pd

from fewmark.data.view import View
from fewmark.steps.prepare.normalised import logged
from fewmark.steps.transfer.studies import without_offsets
from fewmark.study.design.design import Design


def described_values(design: Design) -> View:
    """The training samples' values, logged where the scale asks for it. With --study, less each study's offset.

    Studies differ in level and in their shares of the classes, so pooled values would show every feature to differ.
    """
    rows = design.training_rows
    values = logged(design.data.values(rows))
    if not design.settings.study:
        return values
    studies = pd.factorize(design.training_cohort.column(design.settings.study))[0]
    return without_offsets(values, pd.factorize(design.y[rows])[0], studies)
