"""Which samples of a validation cohort a model has met before: by their values, their ids or their patients."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices
from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError, counted, some, suggest
from fewmark.model.fingerprints import Fingerprints
from fewmark.model.known_ids import sample_ids
from fewmark.study.design.patients import patients_of

IgnoredIds = Literal["samples", "patients", "all"]
SAME_VALUES, SAME_ID, SAME_PATIENT, LINKED = "values", "sample id", "patient id", "a repeat of such a sample"


@dataclass(frozen=True)
class Overlap:
    """The samples that are not new to a model.

    Attributes
    ----------
    evidence : pandas.Series
        By sample id, how each was recognised. It is empty for a new sample.
    """

    evidence: pd.Series

    @classmethod
    def of(
        cls,
        fingerprints: Fingerprints | None,
        cohort: Cohort,
        patients: pd.Series,
        units: Indices,
        ignore_ids: IgnoredIds | None = None,
    ) -> "Overlap":
        """Look for a model's samples in a cohort.

        Parameters
        ----------
        fingerprints : Fingerprints or None
            What the model keeps of its samples.
        cohort : Cohort
            The samples to look at.
        patients : pandas.Series
            Each sample's patient, or blank.
        units : ndarray of int
            Codes that are equal for one patient's samples. If one of these is known, none is new.
        ignore_ids : {"samples", "patients", "all"}, optional
            The ids that equal the training ones only by chance. Values are compared whatever this says.

        Returns
        -------
        Overlap
        """
        if ignore_ids is not None and ignore_ids not in get_args(IgnoredIds):
            raise FewmarkError(
                f"--ignore-ids does not take '{ignore_ids}'. {suggest(ignore_ids, get_args(IgnoredIds))}"
            )
        evidence = np.full(cohort.shape[0], "", object)
        if fingerprints is not None:
            known = fingerprints.ids
            if known is not None and ignore_ids in (None, "samples"):
                if patients.isna().all():
                    patients = _patients_as_in_training(cohort, known.group)
                evidence[known.has(patients)] = SAME_PATIENT
            if known is not None and ignore_ids in (None, "patients"):
                evidence[known.has(sample_ids(cohort))] = SAME_ID
            evidence[fingerprints.recognise(cohort)] = SAME_VALUES
        evidence[np.isin(units, units[evidence != ""]) & (evidence == "")] = LINKED
        return cls(pd.Series(evidence, cohort.samples.index))

    @property
    def seen(self) -> Array:
        """A mask of the samples that are not new."""
        return (self.evidence != "").to_numpy()

    @property
    def way_through(self) -> str:
        """What to do if ids are equal only by chance. It is empty unless a sample was recognised by an id alone."""
        by_id = self.evidence[self.evidence.isin([SAME_ID, SAME_PATIENT])]
        if by_id.empty:
            return ""
        kinds = " or ".join(sorted(set(by_id), reverse=True))
        option = {SAME_ID: "samples", SAME_PATIENT: "patients"}.get(kinds, "all")
        return (
            f" For {counted(len(by_id), 'sample')} ({some(by_id.index, 3)}) the values differ, as after a correction "
            f"or a second measurement, but the {kinds} was in training. If these are other people whose ids are "
            f"the same by chance, give --ignore-ids {option}."
        )


def _patients_as_in_training(cohort: Cohort, group: str | None) -> pd.Series:
    """The column or pattern that named the training patients may name these too, although nobody said so."""
    try:
        return patients_of(cohort, group or "none").ids
    except FewmarkError:
        return patients_of(cohort, "none").ids
