"""Whether a panel's values may run the other way, for a model that uses only their order.

Such a model takes any scale, so nothing else would stop Ct values, which turn every one of its comparisons round. The
order itself cannot show it, because the two markers of a pair lie at much the same level.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.scales import Form

#: Where the middle one of a sample's Ct values lies, and where all of them do.
USUAL_CYCLES, POSSIBLE_CYCLES = (15.0, 40.0), (5.0, 45.0)
#: No amount of input lowers a sample's Ct values by this many cycles.
TOO_FEW_CYCLES = 12.0
MAY_BE_CYCLES = "the values may be Ct values, which run the other way"
MAY_NOT_BE_CYCLES = "the values are too low for Ct values, and may run the other way"


@dataclass(frozen=True)
class Direction:
    """What a model knows of the way that its training values ran.

    Attributes
    ----------
    form : str or None
        What the training values were as they came, such as ``"ct"``.
    level : float
        The median of the markers' training means.
    """

    form: Form | None
    level: float

    @property
    def doubt(self) -> str:
        """Why a sample may be declined. It is empty for a model whose own values could pass for Ct values."""
        if self.form == "ct":
            return MAY_NOT_BE_CYCLES
        is_alike = self.form in ("beta", "percent") or (self.form == "log" and self.level >= USUAL_CYCLES[0])
        return "" if is_alike else MAY_BE_CYCLES

    def is_in_doubt(self, markers: Floats) -> Array:
        """Tell which samples may run the other way.

        Parameters
        ----------
        markers : ndarray of shape (n_samples, n_markers)
            The samples' values, which may be missing. For a model of Ct values they are already abundances.

        Returns
        -------
        ndarray of bool
        """
        values = pd.DataFrame(markers, dtype=float)
        if self.form == "ct":
            return np.asarray(values.median(axis=1) > self.level + TOO_FEW_CYCLES)
        in_range = (values.min(axis=1) >= POSSIBLE_CYCLES[0]) & (values.max(axis=1) <= POSSIBLE_CYCLES[1])
        are_cycles = in_range & values.median(axis=1).between(*USUAL_CYCLES) & (values % 1 > 0).any(axis=1)
        return np.asarray(are_cycles & bool(self.doubt))
