"""What a model keeps of its training only in order to explain its calls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices

#: The share of a class's training samples that its range holds.
RANGE_SHARE = 0.9
_MOST_GENES = 3


@dataclass(frozen=True, eq=False)
class Background:
    """The markers' genes and each class's usual values. No prediction depends on them.

    Attributes
    ----------
    genes : dict
        For each marker whose gene is known, its name. Several are joined by ``/``.
    lows, highs : ndarray of shape (n_classes, n_features)
        The ends of each class's range, in the units of the classifier's features. NaN where a class had no value.
    """

    genes: dict[str, str]
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, features: Floats, y: Indices, n_classes: int, genes: dict[str, str]) -> "Background":
        """Summarise the training samples.

        Parameters
        ----------
        features : ndarray of shape (n_samples, n_features)
            The classifier's features, with NaN where a marker is missing.
        y : ndarray of int
            The samples' classes.
        n_classes : int
            The number of classes.
        genes : dict
            Each marker's genes as the annotation gives them, joined by ``;``.

        Returns
        -------
        Background
        """
        by_class, tail = pd.DataFrame(features).groupby(y), (1 - RANGE_SHARE) / 2
        # Rounding keeps any one sample's exact value out of the model.
        lows, highs = (
            by_class.quantile(share).reindex(range(n_classes)).to_numpy(np.float64).round(2)
            for share in (tail, 1 - tail)
        )
        named = {}
        for marker, listed in genes.items():
            distinct = list(dict.fromkeys(filter(None, listed.split(";"))))
            if distinct and distinct != [marker]:
                named[marker] = "/".join(distinct[:_MOST_GENES])
        return cls(named, lows, highs)
