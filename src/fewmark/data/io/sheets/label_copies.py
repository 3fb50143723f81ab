"""Features that are the label again under other codes, and so would predict it without measuring anything."""

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort

_SCREENED_PAIRS = 12
_LEAST_REPEATS = 6  # samples beyond the first of their class; with fewer, measurements agree by chance
_MOST_CODE_COLUMNS = 200


def label_copies(cohort: Cohort) -> Array:
    """A mask of the features that hold the label recoded: a number for each class, an indicator, or finer codes.

    Where the features are themselves codes, such as genotypes or single reads, a perfect one may be a real marker,
    and none is marked.
    """
    classes, copies = pd.factorize(cohort.labels)[0], np.zeros(cohort.shape[1], bool)
    order = np.argsort(classes, kind="stable")
    alike = np.flatnonzero(np.diff(classes[order]) == 0)
    if len(alike) < _LEAST_REPEATS:
        return copies
    # Nearly every feature differs within one of a few pairs of samples from the same class.
    screened = alike[:: max(1, len(alike) // _SCREENED_PAIRS)]
    first, second = np.split(np.asarray(cohort.view(order[np.r_[screened, screened + 1]])), 2)
    is_whole = ~(np.abs(first - np.rint(first)) > 0).any(axis=0)
    if cohort.scale != "counts" and is_whole.mean() > 0.5 and len(np.unique(first[np.isfinite(first)])) <= 5:
        return copies
    candidates = np.flatnonzero(~(np.abs(first - second) > 0).any(axis=0))
    for span, block in cohort.view().select(candidates).blocks():
        copies[candidates[span]] = _have_one_value_a_class(block[order], classes[order])
    if cohort.scale != "counts" and is_whole.sum() <= min(_MOST_CODE_COLUMNS, cohort.shape[1] / 10):
        coded = np.flatnonzero(is_whole)
        copies[coded] |= np.array([_are_finer_codes(codes, classes) for codes in cohort.view().take(coded).T], bool)
    return copies


def _have_one_value_a_class(block: Floats, sorted_classes: Indices) -> Array:
    starts = np.flatnonzero(np.diff(sorted_classes, prepend=-1))
    lowest, highest = (extreme.reduceat(block, starts) for extreme in (np.fmin, np.fmax))
    is_constant = ~(highest > lowest).any(axis=0)
    differs_by_class = np.fmax.reduce(highest) > np.fmin.reduce(lowest)
    return np.asarray(is_constant & differs_by_class & (np.isfinite(block).mean(axis=0) > 0.5))


def _are_finer_codes(values: Floats, classes: Indices) -> bool:
    """Whether a few whole numbers each occur in one class only, as the codes of subtypes do."""
    measured = np.isfinite(values)
    codes, classes = values[measured], classes[measured]
    n_codes = len(np.unique(codes))
    if (codes % 1).any() or len(set(classes)) < 2 or not 2 <= n_codes <= (len(codes) - _LEAST_REPEATS) / 3:
        return False
    return len(set(zip(codes, classes, strict=True))) == n_codes
