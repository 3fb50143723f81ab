"""The data that a study's tasks share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewmark.arrays import Indices
from fewmark.data.cohort import Cohort
from fewmark.data.view import FeatureInfo, View
from fewmark.errors import FewmarkError
from fewmark.runtime.keys import content_key


@dataclass(frozen=True, eq=False)
class StudyData:
    """All that a task may read.

    Attributes
    ----------
    cohort : the values. Its sheet has only the columns that steps declared, and never the label.
    required : the markers that the user forces into the panel.
    """

    cohort: Cohort
    n_classes: int
    required: Indices

    @classmethod
    def of(
        cls, cohort: Cohort, n_classes: int, required: Indices | None = None, sheet_columns: Iterable[str] = ()
    ) -> "StudyData":
        sheet = cohort.sheet(sheet_columns)
        label = cohort.label and cohort.column(cohort.label).name
        if any(cohort.column(name).name == label for name in sheet):
            raise FewmarkError(f"The column '{label}' holds the classes, so no step may read it. Name another column.")
        unlabelled = replace(cohort, samples=sheet, label=None)
        return cls(unlabelled, n_classes, np.empty(0, np.intp) if required is None else required)

    @cached_property
    def key(self) -> str:
        cohort = self.cohort
        return content_key(cohort.checksum, cohort.scale, cohort.samples.to_csv(), self.n_classes, self.required)

    def view(self, rows: Indices) -> View:
        """The values and the sheet of some rows."""
        cohort = self.cohort

        def describe(columns: Indices) -> FeatureInfo:
            names = cohort.features[columns].to_numpy(object)
            return FeatureInfo(names, np.full(len(columns), cohort.scale, object), columns[:, None])

        sheet = cohort.samples.iloc[rows] if len(cohort.samples.columns) else None
        return replace(cohort.view(rows), required=self.required, sheet=sheet, describer=describe)
