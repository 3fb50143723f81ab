"""Which beads of an Infinium methylation array make up each probe."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices


class Role(IntEnum):
    """What a bead type is for. The numbers are saved in model files."""

    UNUSED = 0
    GREEN = 1  # of a type I probe that is read in green
    RED = 2
    BOTH = 3  # a type II probe: green is methylated and red unmethylated
    NEGATIVE = 4
    DYE_GREEN = 5
    DYE_RED = 6
    CONVERSION = 7  # red where bisulfite converted the DNA, and green where it did not
    UNKNOWN_CONTROL = 8


@dataclass(frozen=True, eq=False, repr=False)
class ArrayDesign:
    """All that is needed to turn a pair of IDAT files into beta values.

    The roles of all beads are kept even where most probes are not, because the background and the dyes are
    estimated from the whole array.

    Attributes
    ----------
    source : str
        The name of the manifest.
    address_steps : ndarray of shape (n_beads,)
        The differences between the sorted bead addresses, which compress far better than the addresses.
    roles : ndarray of shape (n_beads,)
        Each bead's `Role`.
    probes : ndarray of shape (n_probes,)
        The probes' ids. EPICv2's replicates share one.
    methylated, unmethylated : ndarray of shape (n_probes,)
        Each probe's two beads, by position. A type II probe has the same bead for both.
    colours : ndarray of shape (n_probes,)
        Each probe's `Role`: green, red or both.
    """

    source: str
    address_steps: Indices
    roles: Indices
    probes: Array
    methylated: Indices
    unmethylated: Indices
    colours: Indices

    @cached_property
    def addresses(self) -> Indices:
        """The bead addresses, in rising order."""
        return np.cumsum(self.address_steps, dtype=np.int64)

    def only(self, probes: Iterable[str]) -> "ArrayDesign":
        """Leave out the other probes. Those that remain get exactly the same values.

        Parameters
        ----------
        probes : iterable of str
            The ids to keep. Those that the array lacks are ignored.

        Returns
        -------
        ArrayDesign
            The smaller design.
        """
        kept = pd.Index(self.probes, dtype=object).isin(list(probes))
        return replace(
            self,
            probes=self.probes[kept],
            methylated=self.methylated[kept],
            unmethylated=self.unmethylated[kept],
            colours=self.colours[kept],
        )
