"""Learning from several studies at once."""

from typing import Any, Self

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform


def _indicators(codes: Indices) -> Floats:
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)


def _averages(codes: Indices) -> Floats:
    """Groups × samples weights that give each group's mean."""
    members = _indicators(codes).T
    return members / members.sum(axis=1, keepdims=True)


def offset_weights(y: Indices, studies: Indices) -> Floats:
    """Find the weights that give each study's offset, when classes and studies are fitted together by least squares.

    Parameters
    ----------
    y, studies : ndarray of int
        Each sample's class and study, as codes from 0 without gaps.

    Returns
    -------
    ndarray of shape (n_studies, n_samples)
        Its product with samples × features gives the offsets, which sum to zero. A difference that could be due
        to either a class or a study is left to the class.
    """
    members = _indicators(studies).astype(float)
    return np.linalg.pinv(members - (_averages(y) @ members)[y], rcond=1e-5).astype(np.float32)


def without_offsets(X: View, y: Indices, studies: Indices) -> View:
    """Take each study's offset off the values. The other arguments are those of `offset_weights`."""
    to_offsets = offset_weights(y, studies)

    def change(block: Floats, _: Indices) -> Floats:
        block -= (to_offsets @ _filled_within_studies(block, studies))[studies]
        return block

    return X.map(change)


class WithinStudies(Transform):
    """Changes the training values so that later steps learn the differences between classes within studies.

    `--study` adds this step to any recipe. It does nothing to new samples, which therefore need no study.

    Each study's offset is fitted together with the class means, and taken off. The offsets are then dealt out again
    at random, with a mean of zero in every class. They can no longer pass for a difference between classes, but later
    steps still see which features, and which combinations of them, move from study to study. Where a feature's class
    differences vary between studies by more than chance, that variation is up to doubled, and the differences are
    shrunk by the share that it could explain. A difference that only one study shows thus vanishes.

    Parameters
    ----------
    column : str or None, default None
        The sample sheet's column that names each sample's study. Without one, the step does nothing.
    random_state : int or None, default None
        The seed for dealing out the offsets.
    """

    method = "fitting of class differences within each '{column}', with the variation between them counted as noise"
    accepts_missing = True
    keeps_order = True  # a model leaves it out

    def __init__(self, column: str | None = None, random_state: int | None = None) -> None:
        self.column = column
        self.random_state = random_state

    @property
    def training_columns(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note each training sample's class and study.

        Parameters
        ----------
        X : array-like or View of shape (n_samples, n_features)
            The training values. Without a sheet, which only a View has, all samples count as one study.
        y : array-like of shape (n_samples,)
            The classes.

        Returns
        -------
        self
        """
        X, self.y_ = self._training_data(X, y)
        sheet = X.sheet if isinstance(X, View) and self.column else None
        names = np.zeros(len(self.y_)) if sheet is None else sheet[self.column].fillna("")
        self.samples_ = np.array([] if sheet is None else sheet.index, object)
        self.studies_ = pd.factorize(names)[0]
        self.dealt_ = self._rng().permutation(self.studies_)
        return self

    @property
    def is_active(self) -> bool:
        return bool(self.studies_.any())

    def apply(self, X: View) -> View:
        if not self.is_active or X.sheet is None or not np.array_equal(X.sheet.index, self.samples_):
            return X
        y, studies = self.y_, self.studies_
        cells = pd.factorize(y * (studies.max() + 1) + studies)[0]  # a cell is one class in one study
        to_offsets, by_class, by_cell = offset_weights(y, studies), _averages(y), _averages(cells)
        dealt = _indicators(self.dealt_)
        dealt -= (by_class @ dealt)[y]
        class_sizes, cell_sizes = (np.bincount(codes).astype(np.float32) for codes in (y, cells))
        between_freedom = max(len(cell_sizes) - len(by_class) - studies.max(), 1)
        within_freedom = max(len(y) - len(cell_sizes), 1)

        def change(block: Floats, _: Indices) -> Floats:
            filled = _filled_within_studies(block, studies)
            offsets = to_offsets @ filled
            residuals = filled - offsets[studies]
            residuals -= residuals.mean(axis=0)
            effects = by_class @ residuals
            residuals -= effects[y]
            departures = by_cell @ residuals
            # The mean squares of a two-way analysis of variance.
            of_classes = class_sizes @ effects**2 / (len(class_sizes) - 1)
            departure_squares = cell_sizes @ departures**2
            of_departures = departure_squares / between_freedom
            of_samples = (np.einsum("ij,ij->j", residuals, residuals) - departure_squares) / within_freedom
            beyond_chance = np.maximum(of_departures - of_samples, 0)
            block += dealt @ offsets - offsets[studies]
            block += (departures * _share(beyond_chance, of_departures))[cells]
            block -= (effects * _share(beyond_chance, of_classes))[y]
            return block

        return X.map(change)

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        return None, columns

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _share(part: Floats, whole: Floats) -> Floats:
    return np.minimum(part / np.maximum(whole, 1e-12), 1)


def _filled_within_studies(block: Floats, studies: Indices) -> Floats:
    """The values with each gap filled by its study's mean. Less their maximum, so that a constant stays exactly so."""
    filled = block - np.nan_to_num(np.fmax.reduce(block, axis=0))
    missing = np.isnan(filled)
    if missing.any():
        members, known = _indicators(studies).T, np.where(missing, np.float32(0), filled)
        sums, counts = members @ known, members @ ~missing
        overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        filled = np.where(missing, np.where(counts > 0, sums / np.maximum(counts, 1), overall)[studies], filled)
    return filled
