"""A matrix with its sample sheet."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.origin import Origin
from fewmark.data.scales import (
    CONVERTED_FORMS,
    SCALE_OF,
    Form,
    Scale,
    ScaleEvidence,
    StatedScale,
    check_scale,
    conversion_note,
    convert,
    convert_back,
    spaced_columns,
)
from fewmark.data.storage.disk import DiskMatrix, Stored, make_read_only
from fewmark.data.storage.writer import (
    changed_in_place,
    part_of,
)
from fewmark.data.view import View
from fewmark.errors import FewmarkError, suggest
from fewmark.runtime.threads import thread_map

SMALLEST_CLASS = 3  # with fewer samples, a class cannot be both learned and tested
_CHECKSUM_PIECE = 1 << 18  # values. Results record the checksum, so this must not change.


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """An immutable float32 matrix, its feature ids and its sample table.

    `read_cohort` makes one from files or data frames, and `Cohort.of` from an array. It can stand in for the matrix
    in `discover`, `validate` and `predict`, so that a large file is read once. Subsets share `matrix`.

    Parameters
    ----------
    matrix : ndarray of float32
        All the values that were read, with samples in rows. `values` has this cohort's part of them.
        A matrix that did not fit in memory is a `DiskMatrix`, which `view` reads a block at a time.
    rows, columns : ndarray of int
        The part of `matrix` that `samples` and `features` describe.
    features : pandas.Index
        The features' ids.
    samples : pandas.DataFrame
        The sample sheet, indexed by sample id. Its cells are text, with None or NaN where they are blank.
    scale : "beta", "log", "linear" or "counts"
        The scale of the values, which decides how they are normalised.
    label : str or None
        The column of `samples` that holds the classes, if one was named.
    source : str
        The file's name, for messages.
    notes : tuple of str
        What was read, matched, repaired and set aside, one sentence each.
    scale_is_stated : bool
        Whether the user stated the scale. Otherwise it was judged from the values.
    origin : Origin
        For raw methylation: how the values were made, the failed arrays and the read depths.
    form : "beta", "log", "linear", "counts", "percent", "ct" or "reads"
        What the values were as they came. Percentages have been divided by 100, and Ct values taken from 40.
        "reads" are betas that are all 0 or 1.
    evidence : ScaleEvidence or None
        What the form was judged from, for each row of `matrix`.
    quantity : str or None
        The file's own name for the values, such as "TPM", where it had one.
    read_with : mapping
        The options of `read_cohort` that leave no other trace, for the methods paragraph.
    dropped : tuple of (str, str, int)
        The features that were removed: what they were, why, and how many.

    Examples
    --------
    >>> import pandas as pd
    >>> sheet = pd.DataFrame({"label": ["A", "B"]}, index=["s1", "s2"])
    >>> cohort = Cohort.of([[80, 5], [10, 95]], pd.Index(["cg00000029", "cg00000108"]), sheet, label="label")
    >>> cohort
    <Cohort of 2 samples × 2 features, beta scale>
    >>> cohort.subset(cohort.labels == "B").to_frame()
        cg00000029  cg00000108
    s2         0.1        0.95
    """

    matrix: Stored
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
    form: Form = "log"
    evidence: ScaleEvidence | None = None
    quantity: str | None = None
    read_with: Mapping[str, Any] = field(default_factory=dict)
    dropped: tuple[tuple[str, str, int], ...] = ()

    @classmethod
    def of(
        cls,
        values: Stored,
        features: pd.Index,
        samples: pd.DataFrame,
        *,
        scale: StatedScale | None = None,
        label: str | None = None,
        source: str = "the matrix",
        notes: tuple[str, ...] = (),
    ) -> "Cohort":
        """Make a cohort over a whole array.

        Parameters
        ----------
        values : array-like of shape (n_samples, n_features)
            The values, with NaN where one is missing. Float32 in Fortran order is fastest, and is not copied.
        features : pandas.Index
            The features' ids.
        samples : pandas.DataFrame
            A row of text for each sample, indexed by its id.
        scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
            What the values are. By default this is judged from them.
        label : str, optional
            The column of `samples` that holds the classes.
        source : str
            A name for the values in messages.
        notes : tuple of str
            What to tell the user about them.

        Returns
        -------
        Cohort
            All the samples and features.
        """
        check_scale(scale)
        matrix = values if isinstance(values, DiskMatrix) else np.asarray(values, np.float32).view()
        make_read_only(matrix)
        rows, columns, evidence = np.arange(len(matrix)), np.arange(matrix.shape[1]), ScaleEvidence.of(matrix, features)
        cohort = cls(matrix, rows, columns, features, samples, "log", label, source, notes, scale is not None)
        return replace(cohort, evidence=evidence)._in_form(evidence.form(scale))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of samples and features."""
        return len(self.rows), len(self.columns)

    @property
    def labels(self) -> Array:
        """Each sample's class."""
        if self.label is None:
            raise FewmarkError(f"No label column was named for {self.source}. Name one with --label.")
        return self.column(self.label).to_numpy(object)

    @property
    def values(self) -> Floats:
        """The samples × features array; a copy if this cohort is a subset, or lies on disk."""
        pairs = zip((self.rows, self.columns), self.matrix.shape, strict=True)
        whole = all(np.array_equal(indices, np.arange(size)) for indices, size in pairs)
        return np.asarray(self.matrix if whole else self.view())

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the ids and values, whatever file they came from."""
        digest = hashlib.sha256(repr((list(self.samples.index), list(self.features))).encode())
        view = self.view()
        spans = view.spans(_CHECKSUM_PIECE)
        digest.update(b"".join(thread_map(lambda span: hashlib.sha256(view.block(span).T.data).digest(), spans, 2)))
        return digest.hexdigest()

    def column(self, name: str) -> pd.Series:
        """Look up a column of the sheet.

        Parameters
        ----------
        name : str
            Its name. Letter case and outer spaces matter only where two columns differ in them.

        Returns
        -------
        pandas.Series
            Text by sample id, with None or NaN where a cell is blank.
        """
        alike = [column for column in self.samples if column.strip().casefold() == name.strip().casefold()]
        if name in self.samples or len(alike) == 1:
            return self.samples[name if name in self.samples else alike[0]]
        advice = suggest(name, self.samples.columns) if len(self.samples.columns) else "Give one with --samples."
        raise FewmarkError(f"The sample sheet of {self.source} has no column '{name}'. {advice}")

    def sheet(self, columns: Iterable[str]) -> pd.DataFrame:
        """Cut the sheet down to some columns.

        Parameters
        ----------
        columns : iterable of str
            The columns' names.

        Returns
        -------
        DataFrame
            Each column under the name that it was asked for by.
        """
        return pd.DataFrame({name: self.column(name) for name in columns}, self.samples.index)

    def view(self, rows: Indices | None = None) -> View:
        """Give access to the values a block of features at a time, without copying them all.

        Parameters
        ----------
        rows : ndarray of int, optional
            The samples' positions. By default, all.

        Returns
        -------
        View
            Those samples × all features.
        """
        return View.of(self.matrix, self.rows if rows is None else self.rows[rows], self.scale).select(self.columns)

    def subset(self, rows: Array | None = None, columns: Array | None = None, note: str = "") -> "Cohort":
        """Keep some samples and features, without copying values.

        Parameters
        ----------
        rows, columns : ndarray of int or bool, optional
            The positions, or a mask, of the samples and of the features to keep. By default, all.
        note : str
            A sentence to add to `notes`.

        Returns
        -------
        Cohort
            The part that was kept.
        """
        keep_rows = slice(None) if rows is None else rows
        keep_columns = slice(None) if columns is None else columns
        return replace(
            self,
            rows=self.rows[keep_rows],
            samples=self.samples.iloc[keep_rows],
            columns=self.columns[keep_columns],
            features=self.features if columns is None else self.features[columns],  # an index keeps its hash table
            notes=(*self.notes, note) if note else self.notes,
        )

    def without_features(self, columns: Array, what: str, why: str, note: str) -> "Cohort":
        """Remove some features, and record it in `dropped`.

        Parameters
        ----------
        columns : ndarray of int or bool
            The positions, or a mask, of the features to remove.
        what, why : str
            What one of them is, such as "probe", and the words that follow, such as " excluded by name".
        note : str
            A sentence to add to `notes`.

        Returns
        -------
        Cohort
        """
        kept = self.subset(columns=np.delete(np.arange(self.shape[1]), columns), note=note)
        return replace(kept, dropped=(*self.dropped, (what, why, self.shape[1] - kept.shape[1])))

    def on_scale(self, scale: StatedScale | None) -> "Cohort":
        """Take the user's word for what the values were as they came.

        Parameters
        ----------
        scale : "beta", "percent", "log", "ct", "linear", "counts" or None
            With None, the judged scale stays.

        Returns
        -------
        Cohort
            The same samples and features on that scale.
        """
        check_scale(scale)
        if scale is None:
            return self
        return replace(self, scale_is_stated=True)._in_form(self._evidence().form(scale))

    def judged(self, rows: Indices | None = None) -> "Cohort":
        """Settle the scale before training, unless it was stated.

        Parameters
        ----------
        rows : ndarray of int, optional
            The samples to judge by, which are the training samples. By default, all.

        Returns
        -------
        Cohort
            All the samples, on the scale that those show.

        Raises
        ------
        FewmarkError
            If the values leave the scale in doubt. The message says which `--scale` options would settle it.
        """
        if self.scale_is_stated:
            return self
        evidence = self._evidence(rows)
        if doubt := evidence.doubt(self.source):
            raise FewmarkError(doubt)
        return self._in_form(evidence.form())

    @property
    def doubt(self) -> str | None:
        """The question that training would put to the user about the scale, if there is one."""
        return None if self.scale_is_stated else self._evidence().doubt(self.source)

    @property
    def single_reads(self) -> Array:
        """A mask of the samples whose values are all 0 or 1."""
        return self._evidence().single_reads

    def as_given(self) -> "Cohort":
        """This cohort with percentages as they came, for a model that was not trained on betas."""
        return self._in_form("linear") if self.form == "percent" else self

    def _evidence(self, rows: Indices | None = None) -> ScaleEvidence:
        if self.evidence is not None and len(self.evidence.figures) == len(self.matrix):
            return self.evidence.among(self.rows if rows is None else self.rows[rows])
        view = self.view(rows)
        values = view.take(np.arange(view.shape[1])[spaced_columns(view.shape)])
        convert_back(values, self.form)
        return ScaleEvidence.of(values, self.features)

    def _in_form(self, form: Form) -> "Cohort":
        """The values are copied only if the new form needs another conversion than the old."""
        matrix, notes = self.matrix, self.notes
        if form != self.form:
            if {form, self.form} & CONVERTED_FORMS:

                def reconvert(block: Floats) -> None:
                    convert_back(block, self.form)
                    convert(block, form)

                matrix = part_of(self.source, matrix, np.arange(len(matrix)), np.arange(matrix.shape[1]))
                changed_in_place(matrix, reconvert)
                make_read_only(matrix)
            outdated, current = (conversion_note(one, self.source) for one in (self.form, form))
            notes = tuple(note for note in (*notes, current) if note and note != outdated)
        return replace(self, matrix=matrix, scale=SCALE_OF[form], form=form, notes=notes)

    def to_frame(self) -> pd.DataFrame:
        """The values with samples in rows."""
        return pd.DataFrame(self.values, self.samples.index, self.features, copy=False)

    def __repr__(self) -> str:
        return f"<Cohort of {self.shape[0]:,} samples × {self.shape[1]:,} features, {self.scale} scale>"
