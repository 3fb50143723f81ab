"""A transform as a model holds it, and what a list of transforms does."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View


class ColumnMap:
    """Turns a view's columns into other columns. Fitted transforms and frozen ones have this much in common."""

    #: Whether its output depends on nothing but the order of the values within a sample.
    uses_order_only: ClassVar[bool] = False

    def apply(self, X: View) -> View:
        """Compute the output. A sample's output must depend on that sample alone.

        Parameters
        ----------
        X : View
            The samples.

        Returns
        -------
        View
        """
        raise NotImplementedError

    @property
    def n_features_out(self) -> int:
        """The number of output columns."""
        raise NotImplementedError

    @property
    def needs_profile(self) -> bool:
        """Whether, in a model, it reads features beyond its output's sources, as a library size does."""
        return False

    @property
    def sheet_columns(self) -> tuple[str, ...]:
        """The sample sheet's columns that the step reads from `View.sheet`, in training and for new samples."""
        return ()

    @property
    def added_features(self) -> tuple[str, ...]:
        """The names of the features that the step makes from the sheet. The k-th has the source ``-1 - k``."""
        return self.sheet_columns

    def sources(self, columns: Indices) -> Indices:
        """Find the input columns behind some output columns.

        Parameters
        ----------
        columns : ndarray of int
            The output columns' positions.

        Returns
        -------
        ndarray of int
            A row of input columns for each.
        """
        return columns[:, None]

    def name_feature(self, *sources: str) -> str:
        """Name an output column.

        Parameters
        ----------
        *sources : str
            The names of the input columns behind it.

        Returns
        -------
        str
        """
        return sources[0]


class FrozenTransform(ColumnMap):
    """A fitted transform, cut down to the columns that one model needs. Subclasses are frozen dataclasses."""

    #: Whether it copes with missing input, and gives NaN where a source is missing. It then needs no imputer.
    passes_missing: ClassVar[bool] = True
    #: Whether it fills missing values for the sake of a later step.
    fills_missing: ClassVar[bool] = False

    def check_sheet(self, sheet: pd.DataFrame) -> None:
        """Raise `FewmarkError` if the `sheet` of new samples has cells that the step cannot use."""


def sheet_part(sheet: pd.DataFrame | None, columns: Iterable[str]) -> pd.DataFrame | None:
    """Return these columns of a sheet, or None if there are none, so that a step sees only what it declared."""
    names = list(dict.fromkeys(columns))
    return sheet[names] if names and sheet is not None else None


def trace_sources(steps: Sequence[ColumnMap], columns: Indices) -> Indices:
    """Return the first step's inputs behind the last step's outputs, one row each; -1 stands for the sheet."""
    sources = np.asarray(columns, np.intp)[:, None]
    for step in reversed(steps):
        outputs = sources.ravel()
        behind = np.where(outputs[:, None] < 0, -1, step.sources(np.maximum(outputs, 0)))
        sources = np.maximum(behind, -1).reshape(len(sources), sources.shape[1] * behind.shape[1])
    return sources


def trace_names(steps: Sequence[ColumnMap], inputs: Array, columns: Indices, *, with_scales: bool) -> Array:
    """Return the names of the last step's outputs. `with_scales` gives ``log2(A + 1)`` in place of ``A``."""
    if not steps:
        return inputs[columns]
    last = steps[-1]
    sources = last.sources(columns)
    from_sheet = sources < 0
    names = np.empty(sources.shape, object)
    names[~from_sheet] = trace_names(steps[:-1], inputs, sources[~from_sheet], with_scales=with_scales)
    names[from_sheet] = np.array(last.added_features, object)[-1 - sources[from_sheet]]
    if sources.shape[1] == 1 and not with_scales:
        return names[:, 0]
    return np.array([last.name_feature(*row) for row in names], object)


def prepare(steps: Sequence[FrozenTransform], inputs: View) -> Floats:
    """Return a classifier's features for new samples, with NaN wherever a marker behind a feature is missing.

    Inner folds, outer folds and new patients all come through here.
    """
    view = inputs
    for step in steps:
        view = step.apply(replace(view, sheet=sheet_part(inputs.sheet, step.sheet_columns)))
    features = np.asarray(view)
    if any(step.fills_missing for step in steps):  # a filled marker must still count as missing
        for sources in trace_sources(steps, np.arange(features.shape[1])).T:
            features[np.isnan(inputs.take(np.maximum(sources, 0))) & (sources >= 0)] = np.nan
    return features
