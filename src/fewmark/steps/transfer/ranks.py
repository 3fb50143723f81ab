"""Put each sample on a common footing, from its own values alone."""

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transfer import RankLevels, row_quantiles
from fewmark.steps.settings import require_number

_CANDIDATES_FOR_EACH = 5  # features looked at for each reference that is wanted
_MEASURED_SHARE = 0.9  # of the best-measured candidate's samples
_FEWEST_MEASURED = 20
_CENTRING_FEATURES = 1000


def _spaced(items: Array, most: int) -> Array:
    """At most this many of the items, evenly spaced."""
    count = min(most, len(items))
    return items[((np.arange(count) + 0.5) * len(items) / count).astype(np.intp)]


class ReferenceRanks(Transform):
    """Quantile normalisation of one sample at a time, against reference features that are chosen in training.

    The references are spread evenly from the lowest features to the highest. A value is replaced by the level that
    its rank among the sample's references had in training, in units of the SD of a whole profile. No increasing
    change of a sample's values alters the result. A model needs its markers and the references, not whole profiles.

    Parameters
    ----------
    n_references : int, default 200
        The number of reference features. A new sample needs 20 of them, or half if there are under 40.
    platform_noise : float, default 1.0
        How much variance another platform may add to each marker before a sample is unlike every class.

    Attributes
    ----------
    references_ : ndarray of int
        The reference features, from the lowest to the highest.
    levels_ : ndarray
        Their levels.

    Examples
    --------
    >>> import numpy as np, fewmark
    >>> X = np.array([[1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 2.0, 4.0]])
    >>> step = fewmark.ReferenceRanks().fit(X)
    >>> bool((step.transform(X) == step.transform(10**X)).all())
    True
    """

    method = "quantile normalisation of each sample against up to {n_references} reference features"
    accepts_missing = True
    uses_order_only = True

    def __init__(self, n_references: int = 200, platform_noise: float = 1.0) -> None:
        self.n_references = n_references
        self.platform_noise = platform_noise

    def check_settings(self) -> None:
        require_number(self, "n_references", 2, 10_000, whole=True)
        require_number(self, "platform_noise", 0, 100)

    def _fit(self, X: View) -> None:
        candidates = _spaced(np.arange(X.shape[1]), _CANDIDATES_FOR_EACH * self.n_references)
        values = pd.DataFrame(X.take(candidates), columns=candidates)
        times_measured = values.count() * (values.max() > values.min())
        values = values.loc[:, times_measured >= _MEASURED_SHARE * times_measured.max()]
        rising = values.rank(axis=1, pct=True).mean().sort_values(kind="stable").index.to_numpy(np.intp)
        self.references_ = _spaced(rising, self.n_references)
        self.levels_ = _usual_quantiles(values[self.references_].to_numpy(float))

    def _frozen(self, columns: Indices, references: Indices, fewest: int = 0) -> RankLevels:
        return RankLevels(columns, references, self.levels_, fewest, float(self.platform_noise))

    def apply(self, X: View) -> View:
        return self._frozen(np.arange(X.shape[1]), self.references_).apply(X)

    def name_feature(self, *sources: str) -> str:
        return self._frozen(self.references_, self.references_).name_feature(*sources)

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        places, inputs = pd.factorize(np.r_[columns, self.references_])
        fewest = min(_FEWEST_MEASURED, len(self.references_) // 2)
        return self._frozen(places[: len(columns)], places[len(columns) :], fewest), inputs


def _usual_quantiles(values: Floats) -> Floats:
    """The mean over samples of their sorted and standardised values, one for each column, with an SD of 1."""
    shares = np.tile(np.linspace(0, 1, values.shape[1]), (len(values), 1))
    quantiles = row_quantiles(np.sort(values, axis=1), np.isfinite(values).sum(axis=1), shares)
    quantiles = quantiles[quantiles[:, -1] > quantiles[:, 0]]
    if not len(quantiles):
        return np.zeros(values.shape[1])
    usual = ((quantiles - quantiles.mean(axis=1, keepdims=True)) / quantiles.std(axis=1, keepdims=True)).mean(axis=0)
    return usual / usual.std()


class SampleCentring(Transform):
    """Shifts each sample so that its mean is the training samples' usual one.

    Studies can differ in their overall level by more than any class does. If their class shares differ too, every
    feature then seems to be higher in one class, and a filter by difference finds no pairs that change order.

    Attributes
    ----------
    columns_ : ndarray of int
        The features, at most 1,000, over which a sample's mean is taken.
    means_ : ndarray
        Their training means.

    Examples
    --------
    >>> import fewmark
    >>> fewmark.SampleCentring().fit_transform([[0.0, 2.0], [10.0, 12.0]]).tolist()
    [[5.0, 7.0], [5.0, 7.0]]
    """

    method = "centring of each sample"
    accepts_missing = True
    keeps_order = True

    def _fit(self, X: View) -> None:
        self.columns_ = _spaced(np.arange(X.shape[1]), _CENTRING_FEATURES)
        self.means_ = pd.DataFrame(X.take(self.columns_)).mean().to_numpy(np.float32)

    def apply(self, X: View) -> View:
        gaps = pd.DataFrame(X.take(self.columns_) - self.means_, dtype=float)
        shifts = gaps.mean(axis=1).fillna(0).to_numpy(np.float32)[:, None]
        return X.map(lambda block, _: np.subtract(block, shifts, out=block))
