"""Columns of the sample sheet, as features of a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.sheet_values import as_categories, as_numbers, named_cells
from fewmark.data.view import View
from fewmark.errors import FewmarkError, some
from fewmark.steps.frozen.base import FrozenTransform

#: A number this many training ranges beyond that range is a slip or in another unit, such as an age in months.
_RANGES_BEYOND = 3


@dataclass(frozen=True, eq=False)
class Covariate:
    """How one column of the sheet becomes features.

    Attributes
    ----------
    column : str
        The column's name.
    levels : list of str
        Its categories in lower case, commonest first; each after the first is a feature of 0 or 1. For a column of
        numbers it is empty, and the number is the feature.
    is_logged : bool
        Whether the number x enters as log2(x + 1).
    low, high : float
        The range of the training numbers.
    """

    column: str
    levels: list[str]
    is_logged: bool = False
    low: float = 0.0
    high: float = 0.0

    @property
    def feature_names(self) -> list[str]:
        """Such as ``age``, or ``sex = male``."""
        if self.levels:
            return [f"{self.column} = {level}" for level in self.levels[1:]]
        return [f"log2({self.column} + 1)" if self.is_logged else self.column]

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the most that a new sample's number may be."""
        ends = self._scaled(np.array([self.low, self.high]))
        ends = ends + _RANGES_BEYOND * (ends - ends[::-1])
        least, most = (np.exp2(ends) - 1 if self.is_logged else ends).tolist()
        return max(least, 0.0) if self.low >= 0 else least, most

    def features(self, sheet: pd.DataFrame) -> Floats:
        """Return samples × `feature_names` for a `sheet`, with NaN for a gap or a category that training lacked."""
        if not self.levels:
            return self._scaled(as_numbers(sheet[self.column])[0].to_numpy())[:, None]
        codes = pd.Index(self.levels).get_indexer(as_categories(sheet[self.column]))[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(1, len(self.levels)))

    def _scaled(self, numbers: Floats) -> Floats:
        return np.log2(np.maximum(numbers, 0) + 1) if self.is_logged else numbers

    def check(self, sheet: pd.DataFrame) -> None:
        """Refuse a new `sheet` that has cells which the model would misread or silently pass over."""
        cells = sheet[self.column]
        if self.levels:
            categories = as_categories(cells)
            is_wrong = categories.notna() & ~categories.isin(self.levels)
            known = f"the categories {some(self.levels, 20)}"
        else:
            numbers, is_wrong = as_numbers(cells)
            least, most = self.limits
            is_wrong |= (numbers < least) | (numbers > most)
            known = f"numbers from {self.low:g} to {self.high:g}"
        if is_wrong.any():
            raise FewmarkError(
                f"The sample sheet's '{self.column}' has {some(named_cells(cells[is_wrong]), 3)}, but the model was "
                f"trained on {known}. Write these as in training, or leave them blank if they are unknown."
            )


@dataclass(frozen=True, eq=False)
class WithCovariates(FrozenTransform):
    """Puts the features of `covariates` after the `width` inputs, and gives the `outputs` among all of these."""

    covariates: list[Covariate]
    width: int
    outputs: Indices

    @property
    def n_features_out(self) -> int:
        return len(self.outputs)

    @property
    def sheet_columns(self) -> tuple[str, ...]:
        return tuple(covariate.column for covariate in self.covariates)

    @property
    def added_features(self) -> tuple[str, ...]:
        return tuple(name for covariate in self.covariates for name in covariate.feature_names)

    def apply(self, X: View) -> View:
        return X.beside(covariate_features(self.covariates, X)).select(self.outputs)

    def sources(self, columns: Indices) -> Indices:
        return sources_beside(self.outputs[columns], self.width)

    def check_sheet(self, sheet: pd.DataFrame) -> None:
        for covariate in self.covariates:
            covariate.check(sheet)


def covariate_features(covariates: list[Covariate], X: View) -> Floats:
    """Return the features of all the `covariates` for the samples of `X`, side by side."""
    return np.hstack([np.empty((X.shape[0], 0)), *(covariate.features(X.sheet) for covariate in covariates)])


def sources_beside(columns: Indices, width: int) -> Indices:
    """Return the sources of these `columns` of a view in which the sheet's features follow `width` others."""
    return np.where(columns < width, columns, width - 1 - columns)[:, None]
