"""A matrix that is read column by column, so that training sets are never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.scales import Scale, guess_scale
from fewmark.data.storage.disk import Stored
from fewmark.data.summary import Summariser, SummarisingReader

_BLOCK_VALUES = 1 << 20  # a block stays in the processor's cache, and is worth a thread's turn at the interpreter


@dataclass(frozen=True, eq=False)
class FeatureInfo:
    """What is known about some columns of a `View`.

    Parameters
    ----------
    names : ndarray of str
        A marker's id, or the name of a derived feature such as ``"A < B"``.
    scales : ndarray of str
        The scale of each column's values.
    sources : ndarray of int, shape (n_columns, n_sources)
        The matrix's features behind each column: two for a pair. A column from the sample sheet has negative ones.
    """

    names: Array
    scales: Array
    sources: Indices

    @property
    def is_marker(self) -> Array:
        """Which columns come from the matrix, and so count toward the size of a panel."""
        return self.sources.max(axis=1) >= 0


@dataclass(frozen=True, eq=False)
class View:
    """Samples × features, computed on demand. This is what a step receives.

    ``np.asarray(view)`` gives all the values at once, and `blocks` a few columns at a time.

    Parameters
    ----------
    shape : tuple of int
        The numbers of samples and features.
    read : callable
        Takes column indices, and returns a new float32 array in which each column is contiguous.
    scale : "beta", "log", "linear" or "counts"
        The scale of the markers' values.
    required : ndarray of int
        The columns that must be in every panel.
    sheet : DataFrame or None
        A row for each sample, with the sheet's columns that the step declared. They hold text, and None or NaN
        where blank. The label is never among them.
    describer : callable or None
        Answers `describe`. The study sets it.
    class_averages : ndarray of shape (n_classes, n_samples) or None
        For a classifier, after a ranker that has them: weights whose product with the centred values gives class means
        with less noise than the plain ones.

    Examples
    --------
    >>> import numpy as np, fewmark
    >>> view = fewmark.View.of(np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]), scale="log")
    >>> doubled = view.select(np.array([2, 0])).map(lambda block, columns: 2 * block)
    >>> np.asarray(doubled).tolist()
    [[6.0, 2.0], [12.0, 8.0]]
    >>> doubled.describe().names.tolist()
    ['x2', 'x0']
    """

    shape: tuple[int, int]
    read: Callable[[Indices], Floats]
    scale: Scale
    required: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    sheet: pd.DataFrame | None = None
    describer: Callable[[Indices], FeatureInfo] | None = None
    class_averages: Floats | None = None

    @classmethod
    def of(cls, values: Stored, rows: Indices | None = None, scale: Scale | None = None) -> "View":
        """Make a view of an array.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_features)
            The array, which is not copied.
        rows : ndarray of int, optional
            The rows to show; all of them by default.
        scale : str, optional
            Judged from the values by default.

        Returns
        -------
        View
        """
        if rows is not None and np.array_equal(rows, np.arange(len(values))):
            rows = None  # whole columns are copied several times as fast
        shape = (len(values if rows is None else rows), values.shape[1])
        width = max(1, _BLOCK_VALUES // max(1, len(values)))

        def read(columns: Indices) -> Floats:
            if rows is None:
                return np.ascontiguousarray(values[:, columns].T, np.float32).T
            by_feature = np.empty((len(columns), len(rows)), np.float32)
            for start in range(0, len(columns), width):  # all the rows of many columns would be a large copy
                part = columns[start : start + width]
                is_run = len(part) > 1 and bool((np.diff(part) == 1).all())
                every_row = values[:, slice(part[0], part[-1] + 1) if is_run else part].T
                # "wrap" is the mode that skips bounds checks.
                np.asarray(every_row, np.float32).take(rows, 1, by_feature[start : start + width], mode="wrap")
            return by_feature.T

        return cls(shape, read, scale or guess_scale(values))

    def take(self, columns: Indices) -> Floats:
        """Read some columns.

        Parameters
        ----------
        columns : ndarray of int
            The columns' positions.

        Returns
        -------
        ndarray
            A copy of the values.
        """
        return self.read(np.asarray(columns, np.intp))

    def spans(self, n_values: int | None = None) -> list[slice]:
        """Return ranges of columns.

        Parameters
        ----------
        n_values : int, optional
            About how many values a range holds. By default, as many as are quick to work on.

        Returns
        -------
        list of slice
        """
        samples, features = self.shape
        width = max(1, (n_values or _BLOCK_VALUES) // max(1, samples))
        return [slice(start, min(start + width, features)) for start in range(0, features, width)]

    def block(self, span: slice) -> Floats:
        """Read a range of columns.

        Parameters
        ----------
        span : slice
            The range, as from `spans`.

        Returns
        -------
        ndarray
            A copy of the values.
        """
        return self.read(np.arange(span.start, span.stop))

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield each range of columns with its values."""
        return ((span, self.block(span)) for span in self.spans())

    def describe(self, columns: Indices | None = None) -> FeatureInfo:
        """Give the names, scales and sources of some columns.

        Parameters
        ----------
        columns : ndarray of int, optional
            The columns' positions. By default, all.

        Returns
        -------
        FeatureInfo
        """
        wanted = np.arange(self.shape[1]) if columns is None else np.asarray(columns, np.intp)
        if self.describer is not None:
            return self.describer(wanted)
        names = np.array([f"x{column}" for column in wanted], object)
        return FeatureInfo(names, np.full(len(wanted), self.scale, object), wanted[:, None])

    def select(self, columns: Indices) -> "View":
        """Keep some columns, in the order given. Nothing is read yet.

        Parameters
        ----------
        columns : ndarray of int
            The columns' positions.

        Returns
        -------
        View
        """
        required = np.flatnonzero(np.isin(columns, self.required)) if self.required.size else self.required
        selected = View(
            shape=(self.shape[0], len(columns)),
            read=lambda wanted: self.read(columns[wanted]),
            scale=self.scale,
            required=required,
            sheet=self.sheet,
            describer=lambda wanted: self.describe(columns[wanted]),
            class_averages=self.class_averages,
        )
        if (summariser := self.summariser) is None:
            return selected
        return selected.with_summariser(lambda wanted, y: summariser(columns[wanted], y))

    @property
    def summariser(self) -> Summariser | None:
        """What gives class means and the like without reading the values, where a large study has kept their sums."""
        return self.read.summariser if isinstance(self.read, SummarisingReader) else None

    def with_summariser(self, summariser: Summariser | None) -> "View":
        """Attach a shortcut to class means and the like. Any change of the values drops it again.

        Parameters
        ----------
        summariser : Summariser or None
            What answers for these values.

        Returns
        -------
        View
        """
        return self if summariser is None else replace(self, read=SummarisingReader(self.read, summariser))

    def map(self, change: Callable[[Floats, Indices], Floats], scale: Scale | None = None) -> "View":
        """Return a view of the same columns with other values.

        Parameters
        ----------
        change : callable
            Takes a block of values, which it may overwrite, and the indices of its columns; returns the new block.
        scale : str, optional
            The scale of the new values, if it differs.

        Returns
        -------
        View
        """
        return replace(self, read=lambda wanted: change(self.read(wanted), wanted), scale=scale or self.scale)

    def beside(self, values: Floats) -> "View":
        """Add columns on the right. They are required in every panel.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_added)
            The new columns.

        Returns
        -------
        View
        """
        n_samples, width = self.shape

        def read(wanted: Indices) -> Floats:
            block, is_added = np.empty((n_samples, len(wanted)), np.float32, order="F"), wanted >= width
            block[:, ~is_added] = self.read(wanted[~is_added])
            block[:, is_added] = values[:, wanted[is_added] - width]
            return block

        required = np.r_[self.required, width + np.arange(values.shape[1])]
        return View((n_samples, width + values.shape[1]), read, self.scale, required, self.sheet)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        whole = np.empty(self.shape, dtype or np.float32, order="F")
        for span, block in self.blocks():
            whole[:, span] = block
        return whole
