"""Whether a column's values are classes, and large enough ones."""

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.cohort import SMALLEST_CLASS, Cohort
from fewmark.errors import FewmarkError, some
from fewmark.model.calls import NO_CALL
from fewmark.study.design.patients import Patients
from fewmark.study.design.repeats import linked_groups

MOST_CLASSES = 500
_MOST_NUMBERED = 10  # so many different numbers may always be grades or scores


def check_are_classes(cohort: Cohort) -> None:
    """Refuse a label that holds measurements, such as ages, or ids."""
    sizes = pd.Series(cohort.labels).value_counts()
    if _are_measurements(sizes):
        raise FewmarkError(
            f"The column '{cohort.label}' holds {len(sizes):,} different numbers ({some(sorted(sizes.index), 3)}), so "
            "it looks like a measurement and not a class. fewmark tells classes apart: add a column that cuts the "
            "numbers into named groups. If they are codes of classes, write them with a letter, such as C1."
        )
    if len(sizes) > MOST_CLASSES or (sizes.sum() > 20 and len(sizes) > sizes.sum() * 0.6):
        raise FewmarkError(
            f"The column '{cohort.label}' has {len(sizes):,} different values in {sizes.sum():,} samples, so it "
            f"does not look like classes (at most {MOST_CLASSES}). `fewmark inspect` lists the columns that could be."
        )


def _are_measurements(sizes: pd.Series) -> bool:
    """Codes of classes are whole numbers that count up from 0 or 1, or else have several samples each."""
    numbers = pd.to_numeric(sizes.index.str.replace(",", "."), errors="coerce").dropna().to_numpy(float)
    if len(numbers) <= _MOST_NUMBERED or len(numbers) < 0.9 * len(sizes):
        return False
    if (numbers != np.round(numbers)).any():
        return True
    counts_up = numbers.min() in (0, 1) and numbers.max() <= len(numbers)
    return bool(np.mean(sizes < SMALLEST_CLASS) > (0.5 if counts_up else 0))


def with_large_classes(cohort: Cohort, patients: Patients, is_training: Array, min_class_size: int | None) -> Cohort:
    """Drop the classes with fewer training patients than `min_class_size`; without one, refuse such classes."""
    labels, units = pd.Series(cohort.labels), linked_groups(cohort.shape[0], patients.of(cohort))
    sizes = pd.Series(units).where(is_training).groupby(labels).nunique()
    least = min_class_size or SMALLEST_CLASS
    unit = f"patients (by '{patients.column}')" if patients.repeat else "training samples"
    small = sizes[sizes < least]
    named = some([f"{name} ({size})" for name, size in small.items()], 20)
    if len(small) and min_class_size is None:
        raise FewmarkError(
            f"These classes of '{cohort.label}' have fewer than {least} {unit}, too few to validate: {named}. "
            f"Drop them with --min-class-size {least}, or join them to others with --merge NEW=OLD,OLD."
        )
    if len(sizes) - len(small) < 2:
        raise FewmarkError(
            f"Two classes of {least} {unit} or more are needed, but '{cohort.label}' has only: "
            f"{some([f'{name} ({size})' for name, size in sizes.items()])}. Check --label and --where."
        )
    if NO_CALL in sizes.index:
        raise FewmarkError(f"A class is called '{NO_CALL}', which is what a declined sample gets. Rename it.")
    note = f"Dropped the classes with fewer than {least} {unit}: {named}."
    return cohort.subset(~labels.isin(small.index).to_numpy(), note=note) if len(small) else cohort
