"""Samples that are probably one patient, found without the labels.

A repeat shares what is private to its tumour, while classmates share only what many samples have. So the profiles
are first whitened: a direction of variance e is scaled by 1/√(e + ē), which mutes class, batch and purity. The
distance between two samples is one minus their correlation after that. A repeat is a small set whose members are all
much closer to each other than to anyone else. Such sets cannot overlap in part, so they never chain through a class.
"""

from hashlib import sha256
from itertools import combinations

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.steps.moments import most_variable
from fewmark.steps.prepare.normalised import normalised

SIMILAR, IDENTICAL, BARCODE = "near-identical values", "identical values", "TCGA barcode"
# By size of set, the largest ratio of the distance inside it to the distance to the next sample. Three or four
# samples can be a whole class, so they must be far closer than a pair.
_LARGEST_RATIO = {2: 0.7, 3: 0.1, 4: 0.1}
_CHANCE_SETS = 0.001  # expected in a cohort without repeats
_LEAST_TELLING = 20  # features in which a sample departs from the median; with fewer, strangers can agree
_SCREENED_FEATURES = 50_000
_ROUNDING = 1e-5  # distances below this are float32 noise
_BLOCK_VALUES = 1 << 21
_TCGA_PATIENT = r"^TCGA[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{4})(?![A-Z0-9])"

Pair = tuple[int, int]


def _feature_count(n_samples: int) -> int:
    """Fewer for large cohorts, whose cost grows with the square of the samples."""
    return 10_000 if n_samples <= 2_000 else int(np.clip(20_000_000 // n_samples, 200, 2_000))


def _telling_features(cohort: Cohort) -> Indices:
    """For each sample, the number of features in which it was measured and is not at the median."""
    counts = np.zeros(cohort.shape[0], np.intp)
    for _, block in cohort.view().blocks():
        middle = (np.count_nonzero(~np.isnan(block), axis=0) - 1) // 2
        median = np.take_along_axis(np.sort(block, axis=0), middle[None], axis=0)
        counts += np.count_nonzero((block < median) | (block > median), axis=1)
    return counts


def _unit_rows(rows: Floats) -> Floats:
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), np.finfo(rows.dtype).tiny)[:, None]
    return rows


def _whiten(profiles: Floats) -> tuple[Floats, float]:
    """Unit vectors of the whitened rows, and the effective number of dimensions that they fill."""
    wide = profiles.shape[1] > len(profiles)
    variances, axes = np.linalg.eigh(profiles @ profiles.T if wide else profiles.T @ profiles)
    variances = np.maximum(variances, 0)
    damping = 1 / (variances + variances.mean())
    kept = variances * damping
    whitened = axes * np.sqrt(kept) if wide else profiles @ (axes * np.sqrt(damping))
    return _unit_rows(whitened), float(kept.sum() ** 2 / (kept**2).sum())


def _nearest(points: Floats, count: int) -> tuple[Indices, Floats]:
    """Each point itself and then its nearest others, with their distances."""
    nearest, distances = np.empty((len(points), count + 1), np.intp), np.empty((len(points), count + 1))
    height = max(1, _BLOCK_VALUES // len(points))
    for start in range(0, len(points), height):
        block = 1 - points[start : start + height] @ points.T
        rows = np.arange(len(block))
        block[rows, start + rows] = -1
        for rank in range(count + 1):
            best = nearest[start + rows, rank] = block.argmin(axis=1)
            distances[start + rows, rank], block[rows, best] = block[rows, best], np.inf
    return nearest, np.maximum(distances, _ROUNDING)


def _isolated_pairs(profiles: Floats) -> set[Pair]:
    """The pairs within each isolated set.

    Among points scattered in D dimensions, a ratio of successive squared distances falls below r with probability
    at most r^(D/2). With few features or samples that, and not `_LARGEST_RATIO`, sets the limit.
    """
    points, dimensions = _whiten(profiles)
    by_chance = (_CHANCE_SETS / len(points)) ** (2 / dimensions)
    nearest, distances = _nearest(points, min(max(_LARGEST_RATIO), len(points) - 1))
    pairs: set[Pair] = set()
    for size in range(2, nearest.shape[1]):
        isolated = distances[:, size - 1] <= min(_LARGEST_RATIO[size], by_chance) * distances[:, size]
        sets, votes = np.unique(np.sort(nearest[isolated, :size], axis=1), axis=0, return_counts=True)
        for members in sets[votes == size].tolist():
            pairs.update(combinations(members, 2))
    return pairs


def _same_key(keys: Array | pd.Series) -> list[Pair]:
    """Each row with the first row that has its key. Blank keys match nothing."""
    codes = pd.factorize(keys)[0]
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    return [(int(first[group[row]]), row) for row in range(len(codes)) if codes[row] >= 0 and first[group[row]] < row]


def _pairs_by_value(cohort: Cohort) -> dict[Pair, tuple[str, float]]:
    screened = cohort.subset(columns=np.arange(0, cohort.shape[1], 1 + (cohort.shape[1] - 1) // _SCREENED_FEATURES))
    view, usable = normalised(screened)
    columns = most_variable(view, _feature_count(cohort.shape[0]))
    rows = np.flatnonzero(_telling_features(screened.subset(columns=usable[columns])) >= _LEAST_TELLING)
    if len(rows) < 3:
        return {}
    profiles = np.empty((len(rows), len(columns)), np.float32)
    for span, block in view.select(columns).blocks():
        profiles[:, span] = block[rows]
    identical = _same_key(np.array([sha256(profile.data).digest() for profile in profiles], object))
    profiles -= profiles.mean(axis=0)
    profiles -= profiles.mean(axis=1, keepdims=True)
    similar = _isolated_pairs(_unit_rows(profiles)) if profiles.any() else set()
    found = {}
    for a, b in similar.union(identical):
        same = np.array_equal(profiles[a], profiles[b])
        found[int(rows[a]), int(rows[b])] = (IDENTICAL, 1.0) if same else (SIMILAR, min(1.0, profiles[a] @ profiles[b]))
    return found


def _pairs_by_barcode(ids: pd.Index) -> dict[Pair, tuple[str, float]]:
    parts = pd.Series(ids.astype(str)).str.upper().str.extract(_TCGA_PATIENT)
    return dict.fromkeys(_same_key(parts[0] + parts[1]), (BARCODE, np.nan))


def find_repeats(cohort: Cohort) -> pd.DataFrame:
    """Pairs of samples that should share a fold: the ids `sample_a` and `sample_b`, `evidence` and `similarity`.

    `similarity` is the correlation of the two samples' departures from the cohort's mean, and blank where only
    their barcodes link them.
    """
    ids = cohort.samples.index
    found = _pairs_by_barcode(ids) | _pairs_by_value(cohort)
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
    leader = list(range(n))

    def root(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    for link in (np.asarray(link) for link in links if link is not None):
        for a, b in link.tolist() if link.ndim == 2 else _same_key(link):
            leader[root(a)] = root(b)
    return pd.factorize(np.array([root(row) for row in range(n)]))[0]
