"""Folds that leave whole studies out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices
from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError, some
from fewmark.study.design.folds import stratified_folds
from fewmark.study.design.splits import INNER_FOLDS, Fold, NestedSplit, Split, Splitter

MOST_STUDIES = 50
_FEWEST_TO_LEARN = 2  # samples of a class


def check_studies(cohort: Cohort, column: str, is_test: Array) -> None:
    """Refuse a `column` of the `cohort` whose training studies (not `is_test`) cannot be left out one at a time."""
    studies = cohort.column(column)[~is_test]
    if studies.isna().any():
        raise FewmarkError(
            f"These samples have no '{studies.name}': {some(studies.index[studies.isna()])}. Give each its study, "
            "or leave them out with --where."
        )
    if not 2 <= studies.nunique() <= MOST_STUDIES:
        raise FewmarkError(
            f"--study needs from 2 to {MOST_STUDIES} studies to train on, but '{studies.name}' has "
            f"{studies.nunique():,} ({some(studies.unique(), 3)}). Name another column, or leave --study out."
        )
    counts = pd.crosstab(studies.to_numpy(), cohort.labels[~is_test])
    if ((counts > 0).sum(axis=1) < 2).all():
        raise FewmarkError(
            f"No study in '{studies.name}' holds more than one class, so a difference between classes cannot be told "
            "from one between studies. Add a study that has several of the classes."
        )
    classes_left = ((counts.sum() - counts) >= _FEWEST_TO_LEARN).sum(axis=1)
    if (classes_left < 2).any():
        raise FewmarkError(
            f"Without {some(counts.index[classes_left < 2])}, the studies in '{studies.name}' hold only one class, so "
            "it cannot be left out and scored. Add a study with the other classes, or use --batch in place of --study."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class StudySplitter(Splitter):
    """Leaves whole studies out, in the inner folds too. `studies` holds each row's study, by name."""

    studies: Array

    def by_study(self) -> list[NestedSplit]:
        """A nested split for each study."""
        return [
            self.nested(*self._parted(np.arange(len(self.y)), self.studies == name), str(name))
            for name in np.unique(self.studies)
        ]

    def nested(self, rows: Indices, held_out: Indices, name: str = "", repeat: int = 1) -> NestedSplit:
        """A split whose inner folds are its training rows' studies, or random ones if no study can be left out."""
        outer = self.split(rows, held_out)
        rows = outer.rows  # without spoilt samples
        folds: Indices = np.unique(self.studies[rows], return_inverse=True)[1]
        if folds.max() >= INNER_FOLDS:
            folds = stratified_folds(self.y[rows], INNER_FOLDS, outer.seed, folds)
        inner = []
        for fold in np.unique(folds):
            training, scored = self._parted(rows, folds == fold)
            if len(np.unique(self.y[training])) > 1:
                # With the outer held-out rows scored too, two outer folds can share this split's work.
                inner.append(self._fold(self.split(training, np.union1d(scored, held_out)), scored))
        scored_classes = {code for fold in inner for code in self.y[fold.rows]}
        if len(scored_classes) < 2:
            return super().nested(rows, held_out, name, repeat)
        return NestedSplit(outer, tuple(fold for fold in inner if len(fold.rows)), name, repeat)

    def final(self, splits: list[NestedSplit]) -> NestedSplit:
        """The split of the saved model: all rows, with the outer folds as its inner ones."""
        every_row = self.split(np.arange(len(self.y)), np.empty(0, np.intp))
        inner = [self._fold(split.outer, np.intersect1d(split.outer.held_out, every_row.rows)) for split in splits]
        return NestedSplit(every_row, tuple(fold for fold in inner if len(fold.rows)))

    def _parted(self, rows: Indices, is_held_out: Array) -> tuple[Indices, Indices]:
        """Training and held-out rows. A held-out patient who is in another study too is not trained on."""
        held_out = rows[is_held_out]
        return rows[~np.isin(self.groups[rows], self.groups[held_out])], held_out

    def _fold(self, split: Split, rows: Indices) -> Fold:
        """A class that the split never saw says nothing about the size or the calibration."""
        return Fold(split, rows[np.isin(self.y[rows], split.y)])
