"""What steps most often want to know of a feature, which a view may be able to tell without reading its values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Summary:
    """Some features' measured values, by class. Missing values count for nothing.

    Attributes
    ----------
    counts : ndarray of shape (n_features, n_classes) or (1, n_classes)
        The number of values behind each mean. One row serves all the features where none has a gap.
    means : ndarray of shape (n_features, n_classes)
        Zero where a class has no value.
    squares : ndarray of shape (n_features,)
        The sum of squares about the class means.
    lowest, highest : ndarray of shape (n_features,)
        The extreme values; NaN for a feature without any.
    """

    counts: Floats
    means: Floats
    squares: Floats
    lowest: Floats
    highest: Floats

    @property
    def n_measured(self) -> Floats:
        """Each feature's number of values."""
        return np.broadcast_to(self.counts.sum(axis=1), self.squares.shape)

    def with_features(self, places: Indices, other: "Summary") -> "Summary":
        """Return a copy in which the features at these `places` are those of `other`."""
        own = vars(self) | {"counts": np.broadcast_to(self.counts, self.means.shape)}
        arrays = {name: np.array(array, order="C") for name, array in own.items()}
        for name, array in arrays.items():
            array[places] = getattr(other, name)
        return Summary(**arrays)


#: Takes columns, and class codes or None for a single class. It returns None if it does not know those classes.
Summariser = Callable[[Indices, Indices | None], Summary | None]


@dataclass(frozen=True)
class SummarisingReader:
    """A view's `read` together with its summariser. A view that gets other values thereby loses the summariser."""

    read: Callable[[Indices], Floats]
    summariser: Summariser

    def __call__(self, columns: Indices) -> Floats:
        return self.read(columns)
