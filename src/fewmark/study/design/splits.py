"""Training sets, and how they nest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.study.design.data import StudyData
from fewmark.study.design.folds import stratified_folds

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """The `rows` to learn from with their labels `y`, and the `held_out` rows to score, without their labels."""

    rows: Indices
    y: Indices
    held_out: Indices
    seed: int
    key: str


class Fold(NamedTuple):
    """A split, and those of its held-out rows that count here. Two outer folds may share one inner split."""

    split: Split
    rows: Indices


@dataclass(frozen=True, eq=False)
class NestedSplit:
    """The split that one model is fitted on, and the folds within its training rows that size and calibrate it."""

    outer: Split
    inner: tuple[Fold, ...]
    name: str = ""
    repeat: int = 1


@dataclass(frozen=True, eq=False)
class Splitter:
    """Makes the splits of a cohort whose rows are sorted by id. Equal splits get equal keys, and so share work."""

    data: StudyData
    y: Indices
    groups: Indices
    seed: int

    def split(self, rows: Indices, held_out: Indices) -> Split:
        seed = derived_seed(self.seed, "\t".join(self.data.cohort.samples.index[rows]))
        y = self.y[rows]
        return Split(rows, y, held_out, seed, content_key(self.data.key, rows, y, held_out, seed))

    def folds(self, rows: Indices, count: int, seed: int) -> Indices:
        """Each row's fold. Classes are dealt in order of appearance, so that renaming them moves no sample."""
        return stratified_folds(pd.factorize(self.y[rows])[0], count, seed, self.groups[rows])

    def nested(self, rows: Indices, held_out: Indices, name: str = "", repeat: int = 1) -> NestedSplit:
        """A split with inner folds drawn from its training rows."""
        outer = self.split(rows, held_out)
        folds = self.folds(rows, INNER_FOLDS, outer.seed)
        inner = [self.split(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]
        return NestedSplit(outer, tuple(Fold(split, split.held_out) for split in inner), name, repeat)

    def cross_validation(self, folds: Indices, names: list[str], repeat: int = 1) -> list[NestedSplit]:
        """A nested split for each fold. With four to six folds the others are its inner ones, which shares work."""

        def without(*left_out: int) -> Split:
            is_held_out = np.isin(folds, left_out)
            return self.split(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))

        present, splits = np.unique(folds), []
        for fold in present:
            outer = without(fold)
            if shares_folds(len(present)):
                others = present[present != fold]
                inner = tuple(Fold(without(fold, other), np.flatnonzero(folds == other)) for other in others)
                splits.append(NestedSplit(outer, inner, names[fold], repeat))
            else:
                splits.append(self.nested(outer.rows, outer.held_out, names[fold], repeat))
        return splits

    def final(self, splits: list[NestedSplit]) -> NestedSplit:
        """The split of the saved model: all rows, with the outer folds as its inner ones where their number suits."""
        every_row, no_row = np.arange(len(self.y)), np.empty(0, np.intp)
        if not shares_folds(sum(split.repeat == 1 for split in splits)):
            return self.nested(every_row, no_row)
        inner = tuple(Fold(split.outer, split.outer.held_out) for split in splits)
        return NestedSplit(self.split(every_row, no_row), inner)


def shares_folds(n_folds: int) -> bool:
    """Whether this many outer folds can serve as each other's inner folds."""
    return 4 <= n_folds <= 6
