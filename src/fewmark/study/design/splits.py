"""Training sets, and how they nest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.study.design.data import StudyData
from fewmark.study.design.folds import stratified_folds
from fewmark.study.design.spoilt import Fault, SampleChecks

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
    """Makes the splits of a cohort whose rows are sorted by id. Equal splits get equal keys, and so share work.

    A sample that is spoilt, as judged among a split's training rows, is left out of that split's fit and of the inner
    folds that size and calibrate it. Held out, it is scored like any other. `sources` has codes of studies or batches.

    `groups_among` gives the group codes of some training rows from those rows alone. Where the user sets the outer
    folds, inner folds are drawn with it, since `groups` was found with every sample and label in view.
    """

    data: StudyData
    y: Indices
    groups: Indices
    seed: int
    sources: Indices | None = None
    groups_among: Callable[[Indices], Indices] | None = None

    @cached_property
    def _checks(self) -> SampleChecks:
        return SampleChecks.of(self.data.cohort)

    def spoilt(self, rows: Indices) -> dict[int, Fault]:
        """The fault of each spoilt sample among these training rows."""
        return self._checks.faults(rows, self.y[rows], None if self.sources is None else self.sources[rows])

    def split(self, rows: Indices, held_out: Indices) -> Split:
        rows = rows[~np.isin(rows, list(self.spoilt(rows)))]
        seed = derived_seed(self.seed, "\t".join(self.data.cohort.samples.index[rows]))
        y = self.y[rows]
        return Split(rows, y, held_out, seed, content_key(self.data.key, rows, y, held_out, seed))

    def folds(self, rows: Indices, count: int, seed: int) -> Indices:
        """Each row's fold. Classes are dealt in order of appearance, so that renaming them moves no sample."""
        groups = self.groups[rows] if self.groups_among is None else self.groups_among(rows)
        return stratified_folds(pd.factorize(self.y[rows])[0], count, seed, groups)

    def nested(self, rows: Indices, held_out: Indices, name: str = "", repeat: int = 1) -> NestedSplit:
        """A split with inner folds drawn from its training rows."""
        outer = self.split(rows, held_out)
        folds = self.folds(outer.rows, INNER_FOLDS, outer.seed)
        inner = [self.split(outer.rows[folds != fold], outer.rows[folds == fold]) for fold in np.unique(folds)]
        return NestedSplit(outer, tuple(Fold(split, split.held_out) for split in inner), name, repeat)

    def cross_validation(self, folds: Indices, names: list[str], repeat: int = 1) -> list[NestedSplit]:
        """A nested split for each fold. With four to six folds the others are its inner ones, which shares work."""

        @cache
        def without(*left_out: int) -> Split:
            is_held_out = np.isin(folds, left_out)
            return self.split(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))

        present, splits = np.unique(folds), []
        for fold in present:
            if shares_folds(len(present)):
                others = present[present != fold]
                inner = [Fold(without(*sorted([fold, other])), np.flatnonzero(folds == other)) for other in others]
                splits.append(NestedSplit(without(fold), _within(without(fold), inner), names[fold], repeat))
            else:
                rows, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
                splits.append(self.nested(rows, held_out, names[fold], repeat))
        return splits

    def final(self, splits: list[NestedSplit]) -> NestedSplit:
        """The split of the saved model: all rows, with the outer folds as its inner ones where their number suits."""
        every_row, no_row = np.arange(len(self.y)), np.empty(0, np.intp)
        if not shares_folds(sum(split.repeat == 1 for split in splits)):
            return self.nested(every_row, no_row)
        outer = self.split(every_row, no_row)
        return NestedSplit(outer, _within(outer, [Fold(split.outer, split.outer.held_out) for split in splits]))


def _within(outer: Split, inner: list[Fold]) -> tuple[Fold, ...]:
    """The inner folds, scored only on rows that the outer split trains on."""
    narrowed = [Fold(fold.split, fold.rows[np.isin(fold.rows, outer.rows)]) for fold in inner]
    return tuple(fold for fold in narrowed if len(fold.rows))


def shares_folds(n_folds: int) -> bool:
    """Whether this many outer folds can serve as each other's inner folds."""
    return 4 <= n_folds <= 6
