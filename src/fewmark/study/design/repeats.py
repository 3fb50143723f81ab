"""Samples that are probably one patient's, although the sheet does not say so."""

from hashlib import sha256

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices
from fewmark.data import tcga
from fewmark.data.cohort import Cohort
from fewmark.steps.moments import most_variable
from fewmark.steps.prepare.normalised import normalised
from fewmark.study.design.replicates import components, replicate_codes, unit_rows
from fewmark.study.design.spoilt import SampleChecks

IDENTICAL, NEAR_IDENTICAL, SIMILAR = "identical values", "near-identical values", "unusually similar values"
BARCODE = "TCGA barcode"
_NEAR_IDENTICAL_FROM = 0.95
_LEAST_TELLING = 20  # features in which a sample departs from the median; with fewer, strangers can agree
_SCREENED_FEATURES = 50_000

Pair = tuple[int, int]


def _feature_count(n_samples: int) -> int:
    """Fewer for large cohorts, whose cost grows with the square of the samples."""
    return 10_000 if n_samples <= 2_000 else int(np.clip(8_000_000 // n_samples, 400, 2_000))


def _telling_features(cohort: Cohort) -> Indices:
    """For each sample, the number of features in which it was measured and is not at the median."""
    counts = np.zeros(cohort.shape[0], np.intp)
    for _, block in cohort.view().blocks():
        middle = (np.count_nonzero(~np.isnan(block), axis=0) - 1) // 2
        median = np.take_along_axis(np.sort(block, axis=0), middle[None], axis=0)
        counts += np.count_nonzero((block < median) | (block > median), axis=1)
    return counts


def _same_key(keys: Array | pd.Series) -> list[Pair]:
    """Each row with the first row that has its key. Blank keys match nothing."""
    codes = pd.factorize(keys)[0]
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    return [(int(first[group[row]]), row) for row in range(len(codes)) if codes[row] >= 0 and first[group[row]] < row]


def _pairs_by_value(cohort: Cohort, loose: bool) -> dict[Pair, tuple[str, float]]:
    screened = cohort.subset(columns=np.arange(0, cohort.shape[1], 1 + (cohort.shape[1] - 1) // _SCREENED_FEATURES))
    y = pd.factorize(cohort.labels)[0] if cohort.label else np.zeros(cohort.shape[0], np.intp)
    # One unlogged sample would drown the differences between all the others.
    sound = np.delete(np.arange(len(y)), list(SampleChecks.of(screened).faults(np.arange(len(y)), y)))
    screened = screened.subset(sound)
    view, usable = normalised(screened)
    columns = most_variable(view, _feature_count(cohort.shape[0]))
    rows = np.flatnonzero(_telling_features(screened.subset(columns=usable[columns])) >= _LEAST_TELLING)
    if len(rows) < 3:
        return {}
    profiles = np.empty((len(rows), len(columns)), np.float32)
    for span, block in view.select(columns).blocks():
        profiles[:, span] = block[rows]
    digests = np.array([sha256(profile.data).digest() for profile in profiles], object)
    profiles -= profiles.mean(axis=0)
    profiles -= profiles.mean(axis=1, keepdims=True)
    rows = sound[rows]
    replicates = replicate_codes(unit_rows(profiles), y[rows], loose=loose) if profiles.any() else None
    found = {}
    for a, b in _same_key(linked_groups(len(rows), digests, replicates)):
        similarity = min(1.0, float(profiles[a] @ profiles[b]))
        evidence = NEAR_IDENTICAL if similarity >= _NEAR_IDENTICAL_FROM else SIMILAR
        found[int(rows[a]), int(rows[b])] = (IDENTICAL, 1.0) if digests[a] == digests[b] else (evidence, similarity)
    return found


def _pairs_by_barcode(ids: pd.Index) -> dict[Pair, tuple[str, float]]:
    patients = pd.Series([tcga.patient_of(name) for name in ids.astype(str)], dtype=object)
    return dict.fromkeys(_same_key(patients), (BARCODE, np.nan))


def find_repeats(cohort: Cohort, *, loose: bool = True) -> pd.DataFrame:
    """Find samples that should share a fold.

    Parameters
    ----------
    cohort : Cohort
        The samples. Its labels, if it has any, keep a tight class from being taken for one patient.
    loose : bool
        Whether weaker likeness counts too, once the cohort as a whole looks measured in replicate.

    Returns
    -------
    pandas.DataFrame
        Each repeat (`sample_b`) with the first sample of its set (`sample_a`), the `evidence`, and the `similarity`:
        the correlation of their departures from the cohort's mean, blank where only their barcodes link them.
    """
    ids = cohort.samples.index
    found = _pairs_by_barcode(ids) | _pairs_by_value(cohort, loose)
    rows = [(ids[a], ids[b], *found[a, b]) for a, b in sorted(found)]
    return pd.DataFrame(rows, columns=["sample_a", "sample_b", "evidence", "similarity"]).astype({"similarity": float})


def repeat_positions(repeats: pd.DataFrame, ids: pd.Index) -> Indices:
    """The pairs of `find_repeats` as positions in `ids`, without those that have a sample outside it."""
    pairs = np.column_stack([ids.get_indexer(repeats[side]) for side in ("sample_a", "sample_b")])
    return pairs[(pairs >= 0).all(axis=1)]


def linked_groups(n: int, *links: Array | pd.Series | None) -> Indices:
    """Group codes for `n` rows, from 0 in order of first appearance, such that all linked rows share one.

    Each of `links` is a value for each row (equal values link, blanks do not), an m × 2 array of positions, or None.
    """
    pairs = [np.empty((0, 2), np.intp)]
    for link in (np.asarray(link) for link in links if link is not None):
        pairs.append(link if link.ndim == 2 else np.array(_same_key(link), np.intp).reshape(-1, 2))
    return components(n, np.concatenate(pairs))
