"""Let columns of the sample sheet join the model, and choose markers for what they add to them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.sheet_values import as_categories, as_numbers
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.steps.base import Selector, Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.covariates import Covariate, WithCovariates, covariate_features, sources_beside

_LONG_TAIL = 2.0  # skewness
_FEWEST_VALUES_TO_LOG = 10


class AddCovariates(Transform):
    """Adds columns of the sample sheet to every panel. They do not count as markers.

    A column of numbers is one feature. If it has a long upper tail, as a serum concentration does, it enters as
    log2(x + 1). Any other column gives a feature of 0 or 1 for each category but the commonest. In training, a gap
    gets the feature's mean. A finished model treats a gap as it does a missing marker.

    Parameters
    ----------
    columns : sequence of str, default ()
        The columns' names.

    Attributes
    ----------
    covariates_ : list
        How each column is turned into features.
    """

    method = "addition of covariates from the sample sheet"
    accepts_missing = True

    def __init__(self, columns: Sequence[str] = ()) -> None:
        self.columns = columns

    def check_settings(self) -> None:
        if not isinstance(self.columns, list | tuple) or not all(isinstance(name, str) for name in self.columns):
            raise FewmarkError(f'AddCovariates: columns must be a list such as ["age", "sex"], not {self.columns!r}.')

    @property
    def sheet_columns(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def added_features(self) -> tuple[str, ...]:
        return tuple(name for covariate in self.covariates_ for name in covariate.feature_names)

    @property
    def n_features_out(self) -> int:
        return self.n_features_in_ + len(self.means_)

    def _fit(self, X: View) -> None:
        if self.columns and X.sheet is None:
            raise FewmarkError("AddCovariates needs a sample sheet. Use it through `discover(covariates=...)`.")
        sheet: pd.DataFrame = X.sheet
        learned = (learn_covariate(name, sheet[name]) for name in self.columns)
        self.covariates_ = [covariate for covariate in learned if covariate is not None]
        self.means_ = np.nanmean(covariate_features(self.covariates_, X), axis=0)

    def apply(self, X: View) -> View:
        features = covariate_features(self.covariates_, X)
        return X.beside(np.where(np.isnan(features), self.means_, features))

    def sources(self, columns: Indices) -> Indices:
        return sources_beside(columns, self.n_features_in_)

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        is_marker = columns < self.n_features_in_
        width = int(is_marker.sum())
        outputs = np.where(is_marker, is_marker.cumsum() - 1, columns - self.n_features_in_ + width)
        return WithCovariates(self.covariates_, width, outputs), columns[is_marker]


def learn_covariate(name: str, cells: pd.Series) -> Covariate | None:
    """Decide how a column of the sheet becomes features.

    Parameters
    ----------
    name : str
        The column's name.
    cells : pandas.Series
        The training samples' cells.

    Returns
    -------
    Covariate or None
        None if the cells hold fewer than two different values.
    """
    numbers, is_other = as_numbers(cells)
    if is_other.any():
        counts = as_categories(cells).value_counts().sort_index().sort_values(ascending=False, kind="stable")
        return Covariate(name, counts.index.tolist()) if len(counts) > 1 else None
    if numbers.nunique() < 2:
        return None
    is_logged = numbers.min() >= 0 and numbers.nunique() >= _FEWEST_VALUES_TO_LOG and numbers.skew() > _LONG_TAIL
    return Covariate(name, [], bool(is_logged), float(numbers.min()), float(numbers.max()))


def _from_sheet(X: View) -> Indices:
    return X.required[~X.describe(X.required).is_marker] if len(X.required) else X.required


def fit_beside_covariates(selector: Selector, X: View, y: Indices) -> Selector:
    """Fit a selector on what the markers add to the sheet's features, which take up none of its places.

    Parameters
    ----------
    selector : Selector
        A fresh copy, which is changed.
    X : View
        The training samples. There need be no feature from the sheet among them.
    y : ndarray of int
        Their classes.

    Returns
    -------
    Selector
    """
    places, n_from_sheet = getattr(selector, "n_features_to_select", None), len(_from_sheet(X))
    if n_from_sheet and places not in (None, "auto"):
        selector.set_params(n_features_to_select=places + n_from_sheet)
    return selector.fit(adjusted_for_covariates(X, y), y)


def adjusted_for_covariates(X: View, y: Indices) -> View:
    """Take out of each marker what the features from the sheet explain, so that a selector sees only what it adds.

    The slopes are those within classes, as in an analysis of covariance. A marker that differs between the classes
    only because it follows a covariate then no longer differs.

    Parameters
    ----------
    X : View
        The training samples.
    y : ndarray of int
        Their classes.

    Returns
    -------
    View
        `X` itself, if none of its features is from the sheet.
    """
    from_sheet = _from_sheet(X)
    if not len(from_sheet):
        return X
    covariates = pd.DataFrame(X.take(from_sheet), dtype=np.float64)
    covariates = (covariates - covariates.mean()) / covariates.std().clip(lower=1e-30)
    within = (covariates - covariates.groupby(y).transform("mean")).to_numpy()
    # One sample's worth of ridge copes with covariates that copy each other, or hardly vary within classes.
    to_slopes = np.linalg.solve(within.T @ within + np.eye(len(from_sheet)), within.T).astype(np.float32)
    standardised = covariates.to_numpy(np.float32)

    def adjust(block: Floats, columns: Indices) -> Floats:
        slopes = to_slopes @ block
        slopes[:, np.isin(columns, from_sheet)] = 0
        block -= (slopes.T @ standardised.T).T
        return block

    return X.map(adjust)
