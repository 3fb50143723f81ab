"""Recognise the labelled samples that a model was adapted on, without holding their ids or values."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Array
from fewmark.data.cohort import Cohort
from fewmark.model.fingerprints import Fingerprints
from fewmark.model.known_ids import KnownIds
from fewmark.model.scale import cohort_values
from fewmark.runtime.keys import text_checksum

_FEWEST_VALUES = 3  # fewer markers than this may well be equal in two patients


@dataclass(frozen=True, eq=False)
class AdaptationSamples:
    """What an adapted model keeps of its labelled samples.

    Attributes
    ----------
    fingerprints : Fingerprints
        As for training samples, with the digests of their ids.
    values : KnownIds
        A digest of each sample's markers, to two decimals. A few samples of a small panel are too little for
        fingerprints, and may come again under other ids.
    """

    fingerprints: Fingerprints
    values: KnownIds

    @classmethod
    def of(cls, cohort: Cohort, panel: list[str], fingerprints: Fingerprints) -> "AdaptationSamples":
        """Make the record of a `cohort`, given the model's `panel` and the cohort's `fingerprints`."""
        return cls(fingerprints, KnownIds.of(_spelled_values(cohort, panel), text_checksum(cohort.checksum)[:16]))

    def have_values_of(self, cohort: Cohort, panel: list[str]) -> Array:
        """Tell which samples of a `cohort` have the very values of an adaptation sample on the `panel`."""
        return self.values.has(_spelled_values(cohort, panel))


def _spelled_values(cohort: Cohort, panel: list[str]) -> list[str | None]:
    values = cohort_values(cohort, np.array(panel, object))
    return [
        " ".join(f"{value:.2f}" for value in row) if len(np.unique(row[np.isfinite(row)])) >= _FEWEST_VALUES else None
        for row in values
    ]
