"""Recognise the ids of training samples and patients, from a model that does not hold them.

Each id is kept as a short digest. The digests are salted for each model and sorted, so they cannot be looked up in a
table, matched between models, or tied to a class or a fingerprint. No digest can stop someone from trying an id that
they have guessed, since that is just what `validate` does. But each try is slow, and one stranger in a million
matches too, so running through a large range of record numbers gives mostly false hits.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import pbkdf2_hmac
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.cohort import Cohort

_ROUNDS = 100  # as slow as 20,000 samples allow
_STRANGERS_PER_MATCH = 1_000_000
_TCGA_PATIENT = re.compile(r"tcga-[a-z0-9]{2}-[a-z0-9]{4}(?=-|$)")


@dataclass(frozen=True, eq=False)
class KnownIds:
    """Digests of the training samples' ids and of their patients' ids.

    Attributes
    ----------
    salt : str
        Makes the digests differ from model to model.
    digests : ndarray of int
        In ascending order.
    modulus : int
        The number of possible digests.
    group : str or None
        The column or pattern that named the patients in training.
    """

    salt: str
    digests: Array
    modulus: int
    group: str | None = None

    @classmethod
    def of(cls, ids: Iterable[object], salt: str, group: str | None = None) -> "KnownIds":
        """Make the digests.

        Parameters
        ----------
        ids : iterable
            The ids of samples and patients. Blank ones are ignored.
        salt : str
            Text that is particular to the model, and says nothing about the samples.
        group : str, optional
            The column or pattern that named the patients.

        Returns
        -------
        KnownIds

        Examples
        --------
        >>> KnownIds.of(["GSM-1", "GSM-2"], salt="a1").has(["gsm.2", "GSM-3"])
        array([ True, False])
        """
        keys = {key for name in ids for key in _keys(name)}
        modulus = _STRANGERS_PER_MATCH * max(len(keys), 1)
        return cls(salt, np.unique(np.array([_digest(key, salt, modulus) for key in keys], np.int64)), modulus, group)

    def has(self, ids: Iterable[object]) -> Array:
        """Tell which ids were in training.

        Parameters
        ----------
        ids : iterable
            Ids of samples or of patients.

        Returns
        -------
        ndarray of bool
        """
        keys_of_each, digests = [_keys(name) for name in ids], set(self.digests.tolist())
        known = {key for key in set().union(*keys_of_each) if _digest(key, self.salt, self.modulus) in digests}
        return np.array([not known.isdisjoint(keys) for keys in keys_of_each], bool)


def sample_ids(cohort: Cohort) -> list[str | None]:
    """Take a cohort's sample ids, unless they are only row numbers, as those of an array are.

    Parameters
    ----------
    cohort : Cohort
        The samples.

    Returns
    -------
    list
        An id, or None, for each sample.
    """
    ids = cohort.samples.index.astype(str)
    are_row_numbers = np.array_equal(ids, cohort.rows.astype(str))
    return [None] * len(ids) if are_row_numbers else list(ids)


def _keys(name: Any) -> list[str]:
    """An id in a form that survives letter case, R's `make.names` and a spreadsheet, and its TCGA patient."""
    if pd.isna(name) or not (text := str(name).strip().casefold()):
        return []
    text = re.sub(r"^(\d+)\.0$", r"\1", text)
    key = re.sub(r"[\W_]", "-", re.sub(r"^x(?=\d)", "", text))
    patient = _TCGA_PATIENT.match(key)
    return [key, patient[0]] if patient else [key]


def _digest(key: str, salt: str, modulus: int) -> int:
    return int.from_bytes(pbkdf2_hmac("sha256", key.encode(), salt.encode(), _ROUNDS)[:8], "big") % modulus
