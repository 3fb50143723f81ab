"""A matrix with its sample sheet."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.origin import Origin
from fewmark.data.scales import Scale, guess_scale, spaced_columns
from fewmark.data.view import View
from fewmark.errors import FewmarkError, suggest
from fewmark.runtime.threads import thread_map


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """An immutable float32 matrix, its feature ids and its sample table.

    Subsets share `matrix`: `rows` and `columns` say which part of it `samples` and `features` describe.

    Attributes
    ----------
    samples : indexed by sample id; its columns are the sheet's, as text, with None or NaN where blank.
    label : the column of `samples` that holds the classes, if one was named.
    source : the file's name, for messages.
    notes : what was read, matched, repaired and set aside, one sentence each.
    origin : for raw methylation, how the values were made, the failed arrays and the read depths.
    """

    matrix: Floats
    rows: Indices
    columns: Indices
    features: pd.Index
    samples: pd.DataFrame
    scale: Scale
    label: str | None = None
    source: str = "the matrix"
    notes: tuple[str, ...] = ()
    scale_is_stated: bool = False
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(
        cls,
        values: Floats,
        features: pd.Index,
        samples: pd.DataFrame,
        *,
        scale: Scale | None = None,
        label: str | None = None,
        source: str = "the matrix",
        notes: tuple[str, ...] = (),
    ) -> "Cohort":
        """A cohort over a whole samples × features array, which is fastest in Fortran order."""
        matrix = np.asarray(values, np.float32).view()
        matrix.flags.writeable = False
        rows, columns = np.arange(matrix.shape[0]), np.arange(matrix.shape[1])
        return cls(matrix, rows, columns, features, samples, "log", label, source, notes).judged().on_scale(scale)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def labels(self) -> Array:
        """Each sample's class."""
        if self.label is None:
            raise FewmarkError(f"No label column was named for {self.source}. Name one with --label.")
        return self.column(self.label).to_numpy(object)

    @property
    def values(self) -> Floats:
        """The samples × features array; a copy if this cohort is a subset."""
        pairs = zip((self.rows, self.columns), self.matrix.shape, strict=True)
        whole = all(np.array_equal(indices, np.arange(size)) for indices, size in pairs)
        return self.matrix if whole else np.asarray(self.view())

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the ids and values, whatever file they came from."""
        digest = hashlib.sha256(repr((list(self.samples.index), list(self.features))).encode())
        view = self.view()
        digest.update(
            b"".join(thread_map(lambda span: hashlib.sha256(view.block(span).T.data).digest(), view.spans(), 2))
        )
        return digest.hexdigest()

    def column(self, name: str) -> pd.Series:
        """A column of the sheet. Letter case and outer spaces matter only where two columns differ in them."""
        alike = [column for column in self.samples if column.strip().casefold() == name.strip().casefold()]
        if name in self.samples or len(alike) == 1:
            return self.samples[name if name in self.samples else alike[0]]
        advice = suggest(name, self.samples.columns) if len(self.samples.columns) else "Give one with --samples."
        raise FewmarkError(f"The sample sheet of {self.source} has no column '{name}'. {advice}")

    def view(self, rows: Indices | None = None) -> View:
        """The values of all or some samples, unread."""
        return View.of(self.matrix, self.rows if rows is None else self.rows[rows], self.scale).select(self.columns)

    def subset(self, rows: Array | None = None, columns: Array | None = None, note: str = "") -> "Cohort":
        """Some samples and features, by position or mask, without copying values."""
        keep_rows = slice(None) if rows is None else rows
        keep_columns = slice(None) if columns is None else columns
        return replace(
            self,
            rows=self.rows[keep_rows],
            samples=self.samples.iloc[keep_rows],
            columns=self.columns[keep_columns],
            features=self.features[keep_columns],
            notes=(*self.notes, note) if note else self.notes,
        )

    def on_scale(self, scale: Scale | None) -> "Cohort":
        """With the scale that the user stated, if any."""
        return self if scale is None else replace(self, scale=scale, scale_is_stated=True)

    def judged(self, rows: Indices | None = None) -> "Cohort":
        """With the scale guessed from all or some samples, unless it was stated."""
        view = self.view(rows)
        sampled = np.arange(view.shape[1])[spaced_columns(view.shape)]
        return self if self.scale_is_stated else replace(self, scale=guess_scale(view.take(sampled)))

    def to_frame(self) -> pd.DataFrame:
        """The values with samples in rows."""
        return pd.DataFrame(self.values, self.samples.index, self.features, copy=False)

    def __repr__(self) -> str:
        return f"<Cohort of {self.shape[0]:,} samples × {self.shape[1]:,} features, {self.scale} scale>"
