"""The preparation steps of a model."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.frozen.base import ColumnMap, FrozenTransform

LESS = " < "

MILLION = 1e6


def library_sizes(X: View) -> Floats:
    """Each sample's sum."""
    totals = np.zeros(X.shape[0])
    for _, block in X.blocks():
        totals += np.nansum(block, axis=1, dtype=np.float64)
    return totals


@dataclass(frozen=True, eq=False)
class PerMillion(FrozenTransform):
    """Gives `columns` as counts per `total` reads, by each sample's sum over all the inputs."""

    columns: Indices
    total: float = MILLION

    @property
    def needs_profile(self) -> bool:
        return True

    @property
    def n_features_out(self) -> int:
        return len(self.columns)

    def apply(self, X: View) -> View:
        totals = library_sizes(X)
        factors = (self.total / np.where(totals > 0, totals, np.nan)).astype(np.float32)[:, None]
        return X.select(self.columns).map(lambda block, _: np.multiply(block, factors, out=block), "linear")

    def sources(self, columns: Indices) -> Indices:
        return self.columns[columns][:, None]

    def name_feature(self, *sources: str) -> str:
        return f"CPM({sources[0]})" if self.total == MILLION else f"{sources[0]} per {self.total:.0f} reads"


@dataclass(frozen=True, eq=False)
class Log2(FrozenTransform):
    """Gives log2(x + 1) of each of `width` columns, and -log2(1 - x) for a negative x."""

    width: int

    @property
    def n_features_out(self) -> int:
        return self.width

    def apply(self, X: View) -> View:
        return X.map(lambda block, _: np.copysign(np.log2(np.abs(block) + 1), block, out=block), "log")

    def name_feature(self, *sources: str) -> str:
        return f"log2({sources[0]} + 1)"


@dataclass(frozen=True, eq=False)
class FillMissing(FrozenTransform):
    """Replaces a missing value by its column's entry in `values`."""

    fills_missing = True
    values: Floats

    @property
    def n_features_out(self) -> int:
        return len(self.values)

    def apply(self, X: View) -> View:
        return X.map(self.fill)

    def fill(self, block: Floats, columns: Indices) -> Floats:
        missing = np.isnan(block)
        if missing.any():
            np.copyto(block, self.values[columns], where=missing)
        return block


@dataclass(frozen=True, eq=False)
class FillUndetected(FillMissing):
    """Reads a missing value as "undetected", which is its column's entry in `values`. Where that is NaN, a gap stays.

    Unlike an imputed value, the result counts as measured.
    """

    fills_missing = False


def compare(X: Floats, pairs: Indices) -> Floats:
    """Samples × pairs: 1 where the first of a pair is below the second, 0 where not, NaN where either is missing."""
    first, second = X.T[pairs[:, 0]], X.T[pairs[:, 1]]
    less = np.less(first, second).astype(np.float32, order="C")
    missing = np.isnan(first) | np.isnan(second)
    if missing.any():
        less[missing] = np.nan
    return less.T


def comparisons_view(step: ColumnMap, X: View) -> View:
    """The output of a step whose every column compares its two sources."""
    values = cache(lambda: np.asarray(X))
    return View((X.shape[0], step.n_features_out), lambda wanted: compare(values(), step.sources(wanted)), "beta")


@dataclass(frozen=True, eq=False)
class Comparisons(FrozenTransform):
    """Gives, for each row of `pairs`, whether its first column is below its second."""

    uses_order_only = True
    pairs: Indices

    @property
    def n_features_out(self) -> int:
        return len(self.pairs)

    def apply(self, X: View) -> View:
        return comparisons_view(self, X)

    def sources(self, columns: Indices) -> Indices:
        return self.pairs[columns]

    def name_feature(self, *sources: str) -> str:
        return LESS.join(map(str, sources))


@dataclass(frozen=True, eq=False)
class Narrowed(FrozenTransform):
    """Gives the `outputs` of any fitted `step` from just the `inputs` that it reads for them, of `width` in all."""

    passes_missing = False
    step: ColumnMap
    width: int
    inputs: Indices
    outputs: Indices

    @classmethod
    def of(cls, step: ColumnMap, outputs: Indices, example: View) -> Self:
        """Find the inputs by watching which columns of an `example` the step reads."""
        read = [step.sources(outputs).ravel()]

        def record(columns: Indices) -> Floats:
            read.append(columns)
            return example.read(columns)

        step.apply(replace(example, read=record)).take(outputs)
        columns = np.unique(np.concatenate(read))
        return cls(step, example.shape[1], columns[columns >= 0], outputs)

    @property
    def needs_profile(self) -> bool:
        return not np.isin(self.inputs, self.step.sources(self.outputs)).all()

    @property
    def n_features_out(self) -> int:
        return len(self.outputs)

    @property
    def sheet_columns(self) -> tuple[str, ...]:
        return self.step.sheet_columns

    @property
    def added_features(self) -> tuple[str, ...]:
        return self.step.added_features

    def apply(self, X: View) -> View:
        def read(columns: Indices) -> Floats:
            return X.take(np.searchsorted(self.inputs, columns))

        as_fitted = View((X.shape[0], self.width), read, X.scale, sheet=X.sheet)
        return self.step.apply(as_fitted).select(self.outputs)

    def sources(self, columns: Indices) -> Indices:
        sources = self.step.sources(self.outputs[columns])
        return np.where(sources < 0, sources, np.searchsorted(self.inputs, sources))

    def name_feature(self, *sources: str) -> str:
        return self.step.name_feature(*sources)
