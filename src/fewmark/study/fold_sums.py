"""Class sums kept by fold, so that one pass over a large matrix serves every training set.

A training set is cut into *parts*, its rows in each fold, and training sets share most of their parts. Each part is
summarised from its own rows alone, and a training set's summary adds up its own parts. Nothing is ever subtracted
from a total, so not even a rounding error carries a trace of a held-out row.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.storage.disk import column_spans
from fewmark.data.storage.writer import MatrixWriter, interim
from fewmark.data.summary import Summariser, Summary
from fewmark.steps.summaries import as_one_class, pooled, summarise_sorted

#: A smaller matrix is read about as quickly as its sums.
FEWEST_VALUES = 30_000_000
_MOST_MEANS_PER_SAMPLE = 0.5
# Spoilt samples aside, a training set has all of a fold or none. Any other would share no part.
_LEAST_SHARE_OF_FOLD = 0.9


class _Totals(NamedTuple):
    """What is kept of each feature in a part, beside its class means. `within` and `total` are sums of squares."""

    within: Floats
    total: Floats
    mean: Floats
    lowest: Floats
    highest: Floats
    n_missing: Floats


@dataclass(eq=False)
class _Piece:
    """Some columns of the matrix, which one thread summarises."""

    span: slice
    lock: Any = field(default_factory=Lock)
    is_done: bool = False


class FoldSums:
    """The sums of a study's training sets. They are worked out when a step first asks for any.

    Parameters
    ----------
    folds, y : array of shape (n_samples,)
        Each row's fold and class. No step sees them.
    training_sets : iterable of arrays of int
        The rows of each training set.
    """

    def __init__(self, folds: Indices, y: Indices, training_sets: Iterable[Indices]) -> None:
        self.folds, self._y, self._n_classes = folds, y, int(y.max()) + 1
        self._training_sets = [rows for rows in training_sets if self._is_made_of_folds(rows)]
        numbers: dict[tuple[int, ...], int] = {}
        self._parts_of = {
            rows.tobytes(): [numbers.setdefault(part, len(numbers)) for part in self._parts(rows)]
            for rows in self._training_sets
        }
        self._rows = [np.array(part) for part in numbers]
        self._sizes = [np.bincount(y[rows], minlength=self._n_classes) for rows in self._rows]
        self._pieces: list[_Piece] = []
        self._lock, self._is_ready = Lock(), False

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldSums, (self.folds, self._y, self._training_sets)  # a cluster's worker makes its own pass

    @staticmethod
    def are_worthwhile(cohort: Cohort, n_folds: int, n_classes: int) -> bool:
        """Return whether sums save time on `cohort`. Those of counts and intensities cannot: steps see their logs."""
        n_samples, n_features = cohort.shape
        are_compact = n_folds * n_classes <= _MOST_MEANS_PER_SAMPLE * n_samples
        return cohort.scale in ("beta", "log") and n_samples * n_features >= FEWEST_VALUES and are_compact

    def summariser(self, cohort: Cohort, rows: Indices) -> Summariser | None:
        """Return what summarises these `rows` of `cohort`, if they are one of the training sets."""
        parts = self._parts_of.get(rows.tobytes())
        return None if parts is None else partial(self._summarise, cohort, rows, parts)

    def _is_made_of_folds(self, rows: Indices) -> bool:
        present, counts = np.unique(self.folds[rows], return_counts=True)
        return bool((counts >= _LEAST_SHARE_OF_FOLD * np.bincount(self.folds)[present]).all())

    def _parts(self, rows: Indices) -> list[tuple[int, ...]]:
        """The rows in each fold, class after class."""
        rows = rows[np.argsort(self._y[rows], kind="stable")]
        return [tuple(rows[self.folds[rows] == fold].tolist()) for fold in np.unique(self.folds[rows])]

    def _summarise(
        self, cohort: Cohort, rows: Indices, parts: list[int], columns: Indices, y: Indices | None
    ) -> Summary | None:
        present = np.flatnonzero(sum(self._sizes[part] for part in parts))
        if y is not None and not (y.max() < len(present) and np.array_equal(present[y], self._y[rows])):
            return None
        self._make_ready(cohort)
        read = self._as_one_class if y is None else self._by_class
        whole = pooled([read(part, part * cohort.shape[1] + columns) for part in parts])
        if y is None or len(present) == self._n_classes:
            return whole
        counts, means = (array.take(present, axis=1) for array in (whole.counts, whole.means))
        return Summary(counts, means, whole.squares, whole.lowest, whole.highest)

    def _as_one_class(self, part: int, places: Indices) -> Summary:
        totals = _Totals(*self._totals.matrix[:, places])
        n_missing = totals.n_missing if totals.n_missing.any() else totals.n_missing[:1]
        counts = len(self._rows[part]) - n_missing[:, None].astype(float)
        return Summary(counts, totals.mean[:, None], totals.total, totals.lowest, totals.highest)

    def _by_class(self, part: int, places: Indices) -> Summary:
        totals, counts = _Totals(*self._totals.matrix[:, places]), self._sizes[part][None].astype(float)
        if len(with_gaps := np.flatnonzero(totals.n_missing)):
            counts = counts.repeat(len(places), axis=0)
            counts[with_gaps] = self._counts.matrix[:, places[with_gaps]].T
        return Summary(counts, self._means.matrix[:, places].T, totals.within, totals.lowest, totals.highest)

    def _make_ready(self, cohort: Cohort) -> None:
        """Make the one pass. Every thread that comes for the sums meanwhile takes a share of it."""
        if self._is_ready:
            return
        with self._lock, interim():
            if not self._pieces:  # each table holds the parts one after another
                width, name = len(self._rows) * cohort.shape[1], "The table of class sums"
                self._means, self._counts = (MatrixWriter(name, (self._n_classes, width)) for _ in range(2))
                self._totals = MatrixWriter(name, (len(_Totals._fields), width))
                self._pieces = [_Piece(span) for span in column_spans((2 * len(self._y), cohort.shape[1]))]
        for must_wait in (False, True):
            for piece in self._pieces:
                if piece.lock.acquire(blocking=must_wait):
                    try:
                        if not piece.is_done:
                            self._add(cohort, piece.span)
                            piece.is_done = True
                    finally:
                        piece.lock.release()
        self._is_ready = True

    def _add(self, cohort: Cohort, span: slice) -> None:
        block, first_row, every_row = cohort.view(np.concatenate(self._rows)).block(span), 0, slice(None)
        for part, sizes in enumerate(self._sizes):
            by_class = summarise_sorted(block, first_row + np.r_[0, np.cumsum(sizes)])
            whole, n_missing = as_one_class(by_class), sizes.sum() - by_class.n_measured
            totals = _Totals(by_class.squares, whole.squares, whole.means[:, 0], whole.lowest, whole.highest, n_missing)
            places = slice(part * cohort.shape[1] + span.start, part * cohort.shape[1] + span.stop)
            with np.errstate(over="ignore"):  # the square of a wild value
                self._totals.put(every_row, places, np.array(totals, np.float32))
            self._means.put(every_row, places, by_class.means.T)
            if n_missing.any():
                self._counts.put(every_row, places, by_class.counts.T)
            first_row += sizes.sum()
