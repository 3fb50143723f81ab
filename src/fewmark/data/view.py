"""A matrix that is read column by column, so that training sets are never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.scales import Scale, guess_scale

_BLOCK_VALUES = 1 << 18  # a block stays in the processor's cache while it is worked on


@dataclass(frozen=True, eq=False)
class View:
    """Samples × features, computed on demand.

    `read` takes column indices and returns a new float32 array in which each column is contiguous.
    `required` lists the columns that the user forces into the panel.
    `sources`, which the study sets for a classifier, has a row for each column: the markers behind it.
    """

    shape: tuple[int, int]
    read: Callable[[Indices], Floats]
    scale: Scale
    required: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    sources: Indices | None = None

    @classmethod
    def of(cls, values: Floats, rows: Indices | None = None, scale: Scale | None = None) -> "View":
        """Some rows of a samples × features array."""
        by_feature = values.T

        def read(columns: Indices) -> Floats:
            if rows is None:
                block = by_feature[columns]
            else:  # a run of columns needs no first copy, and "wrap" is the mode that skips bounds checks
                is_run = len(columns) > 1 and bool((np.diff(columns) == 1).all())
                block = by_feature[columns[0] : columns[-1] + 1] if is_run else by_feature[columns]
                block = block.take(rows, axis=1, mode="wrap")
            return np.ascontiguousarray(block, np.float32).T

        shape = (len(values if rows is None else rows), values.shape[1])
        return cls(shape, read, scale or guess_scale(values))

    def take(self, columns: Indices) -> Floats:
        """A copy of these columns."""
        return self.read(np.asarray(columns, np.intp))

    def spans(self) -> list[slice]:
        """Column ranges of a size that is quick to work on."""
        samples, features = self.shape
        width = max(1, _BLOCK_VALUES // max(1, samples))
        return [slice(start, min(start + width, features)) for start in range(0, features, width)]

    def block(self, span: slice) -> Floats:
        """A copy of a range of columns."""
        return self.read(np.arange(span.start, span.stop))

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Every column, one range at a time."""
        return ((span, self.block(span)) for span in self.spans())

    def select(self, columns: Indices) -> "View":
        """These columns, in this order, still unread."""
        required = np.flatnonzero(np.isin(columns, self.required)) if self.required.size else self.required
        return View((self.shape[0], len(columns)), lambda wanted: self.read(columns[wanted]), self.scale, required)

    def map(self, change: Callable[[Floats, Indices], Floats], scale: Scale | None = None) -> "View":
        """The same columns after `change(block, columns)`, which may overwrite its block."""
        return replace(self, read=lambda wanted: change(self.read(wanted), wanted), scale=scale or self.scale)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        whole = np.empty(self.shape, dtype or np.float32, order="F")
        for span, block in self.blocks():
            whole[:, span] = block
        return whole
