"""The data that a study's tasks share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.storage.disk import DiskMatrix, ValueFile
from fewmark.data.view import FeatureInfo, View
from fewmark.errors import FewmarkError
from fewmark.runtime.keys import content_key
from fewmark.study.fold_sums import FoldSums


@dataclass(frozen=True, eq=False)
class StudyData:
    """All that a task may read.

    Attributes
    ----------
    cohort : the values. Its sheet has only the columns that steps declared, and never the label.
    required : the markers that the user forces into the panel.
    sums : for a large matrix, each training set's class sums. A view of those rows offers them, and no others.
    """

    cohort: Cohort
    n_classes: int
    required: Indices
    sums: FoldSums | None = None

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
        folds = self.sums and self.sums.folds  # they decide the order of sums, and so their last digits
        return content_key(cohort.checksum, cohort.scale, cohort.samples.to_csv(), self.n_classes, self.required, folds)

    def matrix_pieces(self, n_values: int) -> Iterator[Floats]:
        """For a cluster: the rows and columns in use, feature after feature, about `n_values` at a time."""
        view = self.cohort.view()
        for span in view.spans(n_values):
            yield view.block(span).ravel(order="F")

    def with_matrix(self, file: IO[bytes] | None) -> "StudyData":
        """The same data over a `file` of those pieces. With None it has no values, and is light to send."""
        n_samples, n_features = self.cohort.shape
        matrix = np.empty((0, 0), np.float32) if file is None else DiskMatrix(ValueFile(file), self.cohort.shape)
        cohort = replace(self.cohort, matrix=matrix, rows=np.arange(n_samples), columns=np.arange(n_features))
        return replace(self, cohort=cohort)

    def values(self, rows: Indices) -> View:
        """The values alone of some rows."""
        return self.cohort.view(rows).with_summariser(self.sums.summariser(self.cohort, rows) if self.sums else None)

    def view(self, rows: Indices) -> View:
        """The values and the sheet of some rows."""
        cohort = self.cohort

        def describe(columns: Indices) -> FeatureInfo:
            names = cohort.features[columns].to_numpy(object)
            return FeatureInfo(names, np.full(len(columns), cohort.scale, object), columns[:, None])

        sheet = cohort.samples.iloc[rows] if len(cohort.samples.columns) else None
        return replace(self.values(rows), required=self.required, sheet=sheet, describer=describe)
