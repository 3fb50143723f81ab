"""Recognise training samples again, from a model that holds neither their values nor their ids.

A fingerprint is a row of one-bit hashes. Each is the parity of three comparisons within the sample ("is feature a
above feature b?"), and no comparison is used twice, so a bit does not give away the answer to any of them.
Rounding, library size and increasing transforms never reverse a comparison. They can make it a tie, and a bit that
rests on a tie or a missing value is left blank.

Classmates share many bits. A sample is therefore recognised only if it agrees with one fingerprint far better than
chance allows, given how well it agrees with its rivals, the next closest fingerprints, on the same bits.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort

_COMPARISONS = 3  # in a bit
_REACH = 6  # a feature is compared with this many of the next highest median, where the answer is least certain
_SCREENED, _WIDE = 4_000, 300  # features looked at besides the panel, and those kept
_RIVAL = 2  # the third closest: the second may be a repeat of the first, and every class has three samples
_MOST_CHANGED = 0.05  # the share of bits that may differ
_EVIDENCE = 14.0  # minus the log of the chance that a rival would agree as well: about one in a million
_CHECKABLE = 0.9  # the share of samples in which a match would show
_BLOCK_VALUES = 1 << 20


def _wide_columns(cohort: Cohort, panel: Indices) -> Indices:
    """The features outside the panel that take the most distinct values, and so are seldom tied or missing."""
    spaced = np.setdiff1d(np.arange(0, cohort.shape[1], 1 + cohort.shape[1] // _SCREENED), panel)
    values = np.sort(cohort.view().take(spaced), axis=0)
    distinct = np.count_nonzero(values[1:] > values[:-1], axis=0)
    return spaced[np.argsort(-distinct, kind="stable")[:_WIDE]]


def _draw_comparisons(values: Floats, columns: Indices, rng: np.random.Generator) -> Indices:
    """Bits × comparisons × the two columns compared."""
    order = columns[np.argsort(pd.DataFrame(values[:, columns]).median().to_numpy(), kind="stable")]
    pairs = np.concatenate([np.column_stack([order[:-step], order[step:]]) for step in range(1, _REACH + 1)])
    return rng.permutation(pairs)[: len(pairs) - len(pairs) % _COMPARISONS].reshape(-1, _COMPARISONS, 2)


def _hash(values: Floats, comparisons: Indices) -> Array:
    """Samples × bits, as 1, −1 or 0 for blank."""
    bits = np.ones((len(values), len(comparisons)), np.int8)
    for first, second in comparisons.transpose(1, 2, 0):
        a, b = values[:, first], values[:, second]
        bits *= (a > b).astype(np.int8) - (a < b)
    return bits


def _disagreement(bits: Floats, stored: Floats) -> tuple[Floats, Floats]:
    """For each sample and fingerprint, the bits that differ and the bits that both have."""
    shared = np.abs(bits) @ np.abs(stored).T
    return (shared - bits @ stored.T) / 2, shared


def _smoothed(differing: Floats, shared: Floats) -> Floats:
    """The share of bits that differ, drawn towards a half so that a nearly blank fingerprint is close to nothing."""
    return (differing + 1) / (shared + 2)


def _evidence(changed: Floats, rival: Floats, n_bits: Floats) -> Floats:
    """Minus the log of Chernoff's bound on so few bits changing, if each did so as often as the rival's."""
    changed = np.clip(changed, 1e-9, rival)
    return n_bits * (changed * np.log(changed / rival) + (1 - changed) * np.log((1 - changed) / (1 - rival)))


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The training samples' fingerprints.

    Attributes
    ----------
    features : the ids of the features compared.
    comparisons : bits × 3 × 2 positions in `features`. A hash of the training values salts their grouping.
    bits : a row for each distinct training sample, in shuffled order.
    """

    features: Array
    comparisons: Indices
    bits: Array

    @classmethod
    def of(cls, cohort: Cohort, panel_features: Iterable[str]) -> "Fingerprints":
        """Fingerprints from the panel, for panel-only files, and from a few hundred other features."""
        panel = np.flatnonzero(cohort.features.isin(list(panel_features)))
        columns = np.concatenate([panel, _wide_columns(cohort, panel)])
        values = np.ascontiguousarray(cohort.view().take(columns))
        # Ordering by a digest that is then thrown away hides the sheet's order, and merges exact copies.
        row_of = {sha256(row).digest(): position for position, row in enumerate(values)}
        digests = sorted(row_of)
        values = values[[row_of[digest] for digest in digests]]
        rng = np.random.default_rng(list(sha256(b"".join(digests)).digest()))
        parts = np.split(np.arange(len(columns)), [len(panel)])
        comparisons = np.concatenate([_draw_comparisons(values, part, rng) for part in parts]).astype(np.int32)
        return cls(cohort.features[columns].to_numpy(object), comparisons, _hash(values, comparisons))

    def recognise(self, cohort: Cohort) -> Array:
        """Which of the cohort's samples were in training. False also where that cannot be told."""
        found = np.zeros(cohort.shape[0], bool)
        for rows, changed, rival, n_bits in self._compare(cohort):
            found[rows] = (changed <= _MOST_CHANGED) & (_evidence(changed, rival, n_bits) >= _EVIDENCE)
        return found

    def can_check(self, cohort: Cohort) -> bool:
        """Whether the cohort has enough untied values to recognise nine in ten of its samples, were they known."""
        checkable = sum(
            np.count_nonzero(_evidence(np.zeros_like(rival), rival, n_bits) >= _EVIDENCE)
            for _, _, rival, n_bits in self._compare(cohort)
        )
        return bool(checkable >= _CHECKABLE * cohort.shape[0])

    def _compare(self, cohort: Cohort) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """For runs of samples: the share of bits changed in the closest fingerprint and its rival, and of how many."""
        positions = cohort.features.get_indexer(pd.Index(self.features))
        usable = (positions[self.comparisons] >= 0).all(axis=(1, 2))
        if len(self.bits) <= _RIVAL or not usable.any():
            return
        columns, comparisons = np.unique(positions[self.comparisons[usable]], return_inverse=True)
        hashed = _hash(cohort.view().take(columns), comparisons.reshape(-1, _COMPARISONS, 2))
        stored = self.bits[:, usable].astype(np.float32)
        height = max(1, _BLOCK_VALUES // len(stored))
        for start in range(0, len(hashed), height):
            bits = hashed[start : start + height].astype(np.float32)
            closest = stored[_smoothed(*_disagreement(bits, stored)).argmin(axis=1)]
            bits *= np.abs(closest)  # the closest may lack just those bits in which classmates differ
            rival = np.partition(_smoothed(*_disagreement(bits, stored)), _RIVAL, axis=1)[:, _RIVAL].astype(float)
            n_bits = np.count_nonzero(bits, axis=1)
            changed = np.count_nonzero(bits * closest < 0, axis=1) / np.maximum(n_bits, 1)
            yield slice(start, start + height), changed, np.minimum(rival, 0.5), n_bits
