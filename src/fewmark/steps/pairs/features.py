"""Comparisons of two features within a sample."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.steps.base import Transform
from fewmark.steps.frozen.base import FrozenTransform
from fewmark.steps.frozen.transforms import LESS, Comparisons, comparisons_view

MOST_FEATURES = 3000


def is_binary(X: Floats) -> bool:
    return bool(((X == 0) | (X == 1)).all())


class PairFeatures(Transform):
    """Turns features into all their pairs: 1 if A < B in that sample, and 0 otherwise, ties included.

    No increasing transform of a sample's values changes its pairs, so they need no normalisation between
    samples. A pair is missing if either value is. Pairs are computed when read; more than 3,000 input
    features (4.5 million pairs) are refused.

    Attributes
    ----------
    pairs_ : ndarray of shape (n_pairs, 2) or None
        The pairs that a subclass chose. None stands for all pairs, in the order (0, 1), (0, 2), ..., (1, 2), ...

    Examples
    --------
    >>> PairFeatures().fit_transform([[1.0, 3.0, 2.0]]).tolist()
    [[1.0, 1.0, 0.0]]
    """

    method = "comparison of every pair of features within each sample"
    accepts_missing = True
    uses_order_only = True

    def _fit(self, X: View) -> None:
        n = X.shape[1]
        if n > MOST_FEATURES:
            raise FewmarkError(
                f"{n:,} features make {n * (n - 1) // 2:,} pairs; the limit is {MOST_FEATURES:,} features. Put a "
                'filter before the pairs, such as { step = "student", n_features_to_select = 250 }.'
            )
        self.pairs_: Indices | None = None

    def apply(self, X: View) -> View:
        return comparisons_view(self, X)

    @property
    def n_features_out(self) -> int:
        return self.n_features_in_ * (self.n_features_in_ - 1) // 2 if self.pairs_ is None else len(self.pairs_)

    def sources(self, columns: Indices) -> Indices:
        if self.pairs_ is not None:
            return self.pairs_[columns]
        starts = np.r_[0, np.cumsum(np.arange(self.n_features_in_ - 1, 0, -1))]
        first = np.searchsorted(starts, columns, side="right") - 1
        return np.column_stack([first, columns - starts[first] + first + 1])

    def name_feature(self, *sources: str) -> str:
        return LESS.join(map(str, sources))

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        inputs, pairs = np.unique(self.sources(columns), return_inverse=True)
        return Comparisons(pairs.reshape(-1, 2)), inputs
