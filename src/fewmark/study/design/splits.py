"""Training sets, and how they nest."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.data.cohort import Cohort
from fewmark.data.view import View
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.study.design.folds import stratified_folds

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Bench:
    """What every task may read: the values, without the sheet. `required` are markers forced into the panel."""

    cohort: Cohort
    n_classes: int
    required: Indices

    @classmethod
    def of(cls, cohort: Cohort, n_classes: int, required: Indices | None = None) -> "Bench":
        unlabelled = replace(cohort, samples=cohort.samples[[]], label=None)
        return cls(unlabelled, n_classes, np.empty(0, np.intp) if required is None else required)

    def view(self, rows: Indices) -> View:
        return replace(self.cohort.view(rows), required=self.required)


@dataclass(frozen=True, eq=False)
class Training:
    """Rows to learn from, with their labels, and rows to score, without."""

    rows: Indices
    y: Indices
    scored: Indices
    seed: int
    key: str


@dataclass(frozen=True, eq=False)
class Nest:
    """One model's training set, and the inner ones whose held-out scores choose its size and calibrate it.

    Each inner entry is a training set and the rows of `outer` that it is scored on.
    """

    outer: Training
    inner: tuple[tuple[Training, Indices], ...]
    fold: str = ""
    repeat: int = 1

    @property
    def inner_rows(self) -> Indices:
        return np.concatenate([rows for _, rows in self.inner])


@dataclass(frozen=True, eq=False)
class Splitter:
    """Makes nests over a cohort whose rows are sorted by id. Equal training sets get equal keys."""

    bench: Bench
    y: Indices
    groups: Indices
    seed: int

    def training(self, rows: Indices, scored: Indices) -> Training:
        cohort = self.bench.cohort
        seed = derived_seed(self.seed, "\t".join(cohort.samples.index[rows]))
        facts = cohort.checksum, cohort.scale, self.bench.n_classes, self.bench.required
        return Training(rows, self.y[rows], scored, seed, content_key(facts, rows, self.y[rows], scored, seed))

    def folds(self, rows: Indices, count: int, seed: int) -> Indices:
        """Classes are dealt in order of appearance, so that renaming them moves no sample."""
        return stratified_folds(pd.factorize(self.y[rows])[0], count, seed, self.groups[rows])

    def nest(self, rows: Indices, scored: Indices, fold: str = "", repeat: int = 1) -> Nest:
        """A nest whose inner folds are drawn from its training rows."""
        outer = self.training(rows, scored)
        folds = self.folds(rows, INNER_FOLDS, outer.seed)
        inner = [(self.training(rows[folds != k], rows[folds == k]), rows[folds == k]) for k in np.unique(folds)]
        return Nest(outer, tuple(inner), fold, repeat)

    def cross_validation(self, folds: Indices, names: list[str], repeat: int = 1) -> list[Nest]:
        """A nest for each fold. With four to six folds the other folds are the inner ones, which shares their work."""

        def without(*left_out: int) -> Training:
            held = np.isin(folds, left_out)
            return self.training(np.flatnonzero(~held), np.flatnonzero(held))

        present = np.unique(folds)
        if not shares_folds(len(present)):
            return [
                self.nest(np.flatnonzero(folds != k), np.flatnonzero(folds == k), names[k], repeat) for k in present
            ]
        inner = {k: tuple((without(k, j), np.flatnonzero(folds == j)) for j in present if j != k) for k in present}
        return [Nest(without(k), inner[k], names[k], repeat) for k in present]

    def final(self, nests: list[Nest]) -> Nest:
        """The nest of the model that is saved: all rows, with the outer folds as its inner ones where they suit."""
        rows, none = np.arange(len(self.y)), np.empty(0, np.intp)
        if not shares_folds(sum(nest.repeat == 1 for nest in nests)):
            return self.nest(rows, none)
        return Nest(self.training(rows, none), tuple((nest.outer, nest.outer.scored) for nest in nests))


def shares_folds(n_folds: int) -> bool:
    return 4 <= n_folds <= 6
