"""pandas data frames."""

import numpy as np
import pandas as pd

from fewmark.data.io.matrices.typed import Strips, TypedGrid, as_texts, column_slices
from fewmark.data.io.text.columns import Hints


class FrameGrid(TypedGrid):
    format, source, usually_in_rows = "data frame", "the matrix", True

    def __init__(self, frame: pd.DataFrame, hints: Hints) -> None:
        self._frame, self._n_rows = frame, len(frame)
        names, numeric = as_texts(frame.columns.to_flat_index()), [kind.kind in "fiub" for kind in frame.dtypes]
        index = as_texts(frame.index.to_flat_index())
        unnamed = frame.index.name is None and frame.index.dtype.kind in "iu"
        self._sort_columns(names, numeric, None if unnamed else index, hints)
        if not self.has_row_ids:  # as in pandas, even a default index holds ids
            self.has_row_ids, self.first_row_ids = True, pd.Index(index, dtype=object)

    def texts(self, column: int) -> list[str]:
        return as_texts(self._frame.iloc[:, column])

    def _holds_numbers(self, column: int) -> bool:
        return self._frame.iloc[:, column].dtype != "category" and super()._holds_numbers(column)

    def _strips(self, columns: list[int]) -> list[Strips]:
        parts = ((among, self._frame.iloc[:, columns[among]]) for among in column_slices(len(columns), self._n_rows))
        return [((slice(None), among, part.to_numpy(np.float64, na_value=np.nan)) for among, part in parts)]
