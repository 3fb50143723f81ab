"""Which patient each sample came from, as far as the sheet or the sample ids say."""

import re
from dataclasses import dataclass

import pandas as pd

from fewmark.data.cohort import Cohort
from fewmark.data.column_names import column_role
from fewmark.data.io.sheets.labels import blank_missing
from fewmark.errors import FewmarkError, counted, some

NO_GROUP = "none"
_FEWEST_PATIENTS = 4  # a `case` or `subject` column with fewer values holds a status, such as yes and no
_PATTERN_SIGNS = frozenset("^$*+?\\[(.{|")


@dataclass(frozen=True, eq=False)
class Patients:
    """The patients of a cohort.

    Attributes
    ----------
    ids : pandas.Series
        Each sample's patient, by sample id; blank where it is not known.
    column : str or None
        The column, or the pattern, that gave them.
    note : str
        What the user should be told; empty if there is nothing to say.
    """

    ids: pd.Series
    column: str | None = None
    note: str = ""

    @property
    def repeat(self) -> bool:
        """Whether any patient has several samples."""
        return bool(self.ids.dropna().duplicated().any())

    def of(self, cohort: Cohort) -> pd.Series:
        """The patients of `cohort`, which is a subset of the samples."""
        return self.ids.loc[cohort.samples.index]


def patients_of(cohort: Cohort, group: str | None) -> Patients:
    """Work out each sample's patient.

    Parameters
    ----------
    cohort : Cohort
        The samples and their sheet.
    group : str or None
        A column of the sheet, a regular expression whose first group finds the patient in a sample id, or "none".
        By default a column that plainly names patients is used, if there is one.

    Returns
    -------
    Patients
    """
    if group is None:
        return _from_a_patient_column(cohort)
    try:
        column = cohort.column(group)
    except FewmarkError as no_column:
        if group.strip().casefold() == NO_GROUP:
            return _unknown(cohort)
        if _PATTERN_SIGNS.isdisjoint(group):
            raise
        return _from_pattern(cohort, group, str(no_column))
    return Patients(_tidied(column), str(column.name))


def _unknown(cohort: Cohort) -> Patients:
    return Patients(pd.Series(None, cohort.samples.index, object))


def _tidied(cells: pd.Series) -> pd.Series:
    """Samples whose patient is "unknown" are not one patient's, and `p1` is `P1`."""
    return blank_missing(cells.fillna("").astype(str).str.strip()).str.casefold()


def _from_a_patient_column(cohort: Cohort) -> Patients:
    named = [name for name in cohort.samples if name != cohort.label and column_role(name) == "patient"]
    found = [Patients(_tidied(cohort.samples[name]), name) for name in named]
    found = [patients for patients in found if _names_patients(patients.ids, cohort)]
    if not found:
        return _unknown(cohort)
    best = max(found, key=lambda patients: (patients.ids.dropna().duplicated().sum(), patients.ids.count()))
    note = (
        f"The column '{best.column}' names {counted(best.ids.nunique(), 'patient')}, and each patient's samples are "
        f"kept together. --group names another column, and --group {NO_GROUP} turns this off."
    )
    return Patients(best.ids, best.column, note if best.repeat else "")


def _names_patients(ids: pd.Series, cohort: Cohort) -> bool:
    if ids.nunique() < _FEWEST_PATIENTS:
        return False
    # A column with one value for each class is the diagnosis under another name.
    return cohort.label is None or bool((ids.groupby(cohort.labels).nunique() > 1).any())


def _from_pattern(cohort: Cohort, pattern: str, no_column: str) -> Patients:
    samples = cohort.samples.index
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise FewmarkError(f"{no_column} Nor is --group a valid pattern for sample ids: {error}.") from None
    matches = [expression.search(str(sample)) for sample in samples]
    found = [match[1 if expression.groups else 0] if match else None for match in matches]
    ids = _tidied(pd.Series(found, samples, object))
    if ids.nunique() < 2:
        raise FewmarkError(
            f"{no_column} As a pattern, --group finds {counted(ids.nunique(), 'patient')} in the sample ids "
            f"({some(samples, 3)}). Put brackets round the patient's part of an id, as in '(.+)_rep'."
        )
    first = ids.first_valid_index()
    note = f"--group found {counted(ids.nunique(), 'patient')} in the sample ids, such as '{ids[first]}' in {first}."
    if ids.isna().any():
        note += f" These ids do not match, and count as a patient each: {some(samples[ids.isna()])}."
    return Patients(ids, pattern, note)
