"""How a cohort's values were made, where fewmark made them from raw files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.array_design import ArrayDesign


@dataclass(frozen=True, eq=False, repr=False)
class Origin:
    """What raw files tell beyond the values. All of it is keyed by id, so it holds for any subset of a cohort.

    Attributes
    ----------
    method : str
        How the values were made, in words; empty if that is not known.
    designs : sequence of ArrayDesign
        The arrays that were read.
    max_detection_p : float or None
        An array's values with a larger detection p-value were made missing.
    failed : dict of str to str
        The samples whose arrays failed, and why. All their values are missing.
    depth : DataFrame or None
        Sequenced samples × probes: the number of reads behind each value.
    """

    method: str = ""
    designs: Sequence[ArrayDesign] = ()
    max_detection_p: float | None = None
    failed: dict[str, str] = field(default_factory=dict)
    depth: pd.DataFrame | None = None

    @classmethod
    def joined(cls, origins: Sequence["Origin"]) -> "Origin":
        """Combine the origins of several matrices whose samples are stacked.

        Parameters
        ----------
        origins : sequence of Origin
            One for each matrix.

        Returns
        -------
        Origin
            That of all the samples.
        """
        methods = dict.fromkeys(origin.method for origin in origins if origin.method)
        designs = {design.source: design for origin in origins for design in origin.designs}
        depths = [origin.depth for origin in origins if origin.depth is not None]
        return cls(
            method="; ".join(methods),
            designs=tuple(designs.values()),
            max_detection_p=next((origin.max_detection_p for origin in origins if origin.designs), None),
            failed={sample: why for origin in origins for sample, why in origin.failed.items()},
            depth=pd.concat(depths) if depths else None,
        )

    def depth_of(self, samples: pd.Index, probes: Array) -> Floats:
        """Look up read depths.

        Parameters
        ----------
        samples : Index
            The samples' ids.
        probes : ndarray of str
            The probes' ids.

        Returns
        -------
        ndarray of shape (n_samples, n_probes)
            The number of reads, or NaN where it is not known.
        """
        if self.depth is None:
            return np.full((len(samples), len(probes)), np.nan, np.float32)
        return self.depth.reindex(columns=probes).reindex(samples).to_numpy(np.float32)

    def for_model(self, probes: Iterable[str]) -> "Origin":
        """Keep what a model needs to read new arrays as the training arrays were read, and nothing of any sample.

        Parameters
        ----------
        probes : iterable of str
            All the probes that the model looks at.

        Returns
        -------
        Origin
            The method, and the designs cut down to these probes.
        """
        wanted = list(probes)
        return replace(self, designs=tuple(design.only(wanted) for design in self.designs), failed={}, depth=None)
