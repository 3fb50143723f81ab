"""Recognise training samples again, from a model that holds neither their values nor their ids.

A fingerprint is a row of one-bit hashes. Each is the parity of three comparisons within the sample ("is feature a
above feature b?"), and no comparison is used twice, so a bit does not give away the answer to any of them.
Rounding, library size and increasing transforms never reverse a comparison. They can make it a tie, and a bit that
rests on a tie or a missing value is left blank.

Classmates share many bits. A sample is therefore recognised only if it agrees with one fingerprint far better than
chance allows, given how well it agrees with its rivals, the next closest fingerprints, on the same bits.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.model.known_ids import KnownIds, sample_ids

_COMPARISONS = 3  # in a bit
_REACH = 6  # a feature is compared with this many of the next highest median, where the answer is least certain
_SCREENED, _WIDE = 4_000, 300  # features looked at besides the panel, and those kept
_RIVAL = 2  # the third closest: the second may be a repeat of the first, and every class has three samples
_MOST_CHANGED = 0.05  # the share of bits that may differ
_EVIDENCE = 14.0  # minus the log of the chance that a rival would agree as well: about one in a million
_CHECKABLE = 0.9  # the share of samples in which a match would show
_TRIED = 500  # samples enough to estimate that share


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


def _evidence(changed: Floats, rival: Floats, n_bits: Array) -> Floats:
    """Minus the log of Chernoff's bound on so few bits changing, if each did so as often as the rival's."""
    changed = np.clip(changed, 1e-9, rival)
    return n_bits * (changed * np.log(changed / rival) + (1 - changed) * np.log((1 - changed) / (1 - rival)))


def _rival_radius(changed: Floats, n_bits: Array) -> Floats:
    """The share of bits in which a rival must differ for a match to count; infinite if a half would not do."""
    low, high = np.array(changed, float), np.full(len(changed), 0.5)
    is_possible = _evidence(changed, high, n_bits) >= _EVIDENCE
    for _ in range(20):
        middle = (low + high) / 2
        is_enough = _evidence(changed, middle, n_bits) >= _EVIDENCE
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return np.where(is_possible, high, np.inf)


def _stands_out(bits: Array, changed: Floats, stored: Array) -> Array:
    """Whether a match with this share of changed bits is far better than the rivals' on the same bits."""
    radii = _rival_radius(changed, np.count_nonzero(bits, axis=1))
    stands_out = np.isfinite(radii)
    stands_out[stands_out] = _within(bits[stands_out], stored, radii[stands_out])[0] <= _RIVAL
    return stands_out


def _within(bits: Array, stored: Array, radii: Floats) -> tuple[Indices, Indices]:
    from fewmark.kernels.bits import packed, rows_within  # here, so that predicting does not wait for numba

    return rows_within(packed(bits), packed(stored), radii)


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The training samples' fingerprints.

    Attributes
    ----------
    features : the ids of the features compared.
    comparisons : bits × 3 × 2 positions in `features`. A hash of the training values salts their grouping.
    bits : a row for each distinct training sample, in shuffled order.
    ids : digests of the samples' and patients' ids. None in a model of format 1.
    """

    features: Array
    comparisons: Indices
    bits: Array
    ids: KnownIds | None = None

    @classmethod
    def of(
        cls, cohort: Cohort, panel_features: Iterable[str], patients: Iterable[object] = (), group: str | None = None
    ) -> "Fingerprints":
        """Take fingerprints from the panel, for panel-only files, and from a few hundred other features.

        Parameters
        ----------
        cohort : Cohort
            The samples to be recognised later.
        panel_features : iterable of str
            The markers' ids.
        patients : iterable, optional
            The ids of those samples' patients.
        group : str, optional
            The column or pattern that named the patients.

        Returns
        -------
        Fingerprints
        """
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
        salt = sha256(b"ids" + b"".join(digests)).hexdigest()[:32]
        ids = KnownIds.of([*sample_ids(cohort), *patients], salt, group)
        return cls(cohort.features[columns].to_numpy(object), comparisons, _hash(values, comparisons), ids)

    def recognise(self, cohort: Cohort) -> Array:
        """Find the training samples in a cohort by their values.

        Parameters
        ----------
        cohort : Cohort
            The samples to look at.

        Returns
        -------
        ndarray of bool
            False also where that cannot be told.
        """
        bits, stored = self._comparable_bits(cohort)
        closest = _within(bits, stored, np.full(len(bits), 2 * _MOST_CHANGED))[1]
        rows = np.flatnonzero(closest >= 0)
        match = stored[closest[rows]]
        shared = bits[rows] * np.abs(match)  # the closest may lack just those bits in which classmates differ
        changed = np.count_nonzero(shared * match < 0, axis=1) / np.maximum(np.count_nonzero(shared, axis=1), 1)
        found = np.zeros(len(bits), bool)
        found[rows] = (changed <= _MOST_CHANGED) & _stands_out(shared, changed, stored)
        return found

    def can_check(self, cohort: Cohort) -> bool:
        """Tell whether the cohort has enough untied values to recognise nine in ten of its samples, were they known.

        Parameters
        ----------
        cohort : Cohort
            The samples to look at.

        Returns
        -------
        bool
        """
        bits, stored = self._comparable_bits(
            cohort.subset(np.arange(0, cohort.shape[0], 1 + cohort.shape[0] // _TRIED))
        )
        shared = bits * np.abs(stored[np.arange(len(bits)) % len(stored)])  # a fingerprint has blanks of its own
        return bool(_stands_out(shared, np.zeros(len(bits)), stored).mean() >= _CHECKABLE)

    def _comparable_bits(self, cohort: Cohort) -> tuple[Array, Array]:
        """The cohort's bits and the stored ones, without those that need a feature that the cohort lacks."""
        positions = cohort.features.get_indexer(pd.Index(self.features))
        # The panel's bits go last, since classmates share most of them and the search leaves a stranger early.
        usable = np.flatnonzero((positions[self.comparisons] >= 0).all(axis=(1, 2)))[::-1]
        if len(self.bits) <= _RIVAL or not len(usable):
            return np.zeros((cohort.shape[0], 1), np.int8), np.zeros((1, 1), np.int8)
        columns, comparisons = np.unique(positions[self.comparisons[usable]], return_inverse=True)
        return _hash(cohort.view().take(columns), comparisons.reshape(-1, _COMPARISONS, 2)), self.bits[:, usable]
