"""Pairs whose order reverses between classes by a wide margin."""

from typing import Any, Self

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import as_view
from fewmark.steps.frozen.transforms import compare
from fewmark.steps.moments import class_moments
from fewmark.steps.pairs.features import PairFeatures
from fewmark.steps.pairs.scoring import best_disjoint, class_gaps
from fewmark.steps.settings import require_number


class MarginPairs(PairFeatures):
    """Turns features into each class's best disjoint pairs, preferring those whose values lie well apart.

    Another platform shifts each feature by its own amount, which breaks a pair whose values are close, however
    reliable their order is here. So a pair gets the score of k-TSP, the difference between a class and the rest
    in P(A < B), as expected if B − A were shifted by an amount uniform within ± the margin. The margin serves
    only to choose the pairs: the output is plain comparisons, as from `PairFeatures`.

    Parameters
    ----------
    n_pairs : int, default 25
        The number of pairs for each class. Two classes share theirs.
    margin : float, default 2.0
        The size of the shift, in units of the median standard deviation within classes, so that it suits any scale.

    Attributes
    ----------
    pairs_ : ndarray of shape (n_pairs, 2)
        The input columns of each chosen pair.
    """

    method = "the within-sample comparisons of two features that best withstand a shift of either"
    accepts_missing = False

    def __init__(self, n_pairs: int = 25, margin: float = 2.0) -> None:
        self.n_pairs = n_pairs
        self.margin = margin

    def check_settings(self) -> None:
        require_number(self, "n_pairs", 1, whole=True)
        require_number(self, "margin", 0, 100)

    def fit(self, X: Any, y: Any = None) -> Self:
        X, codes = self._training_data(X, y)
        self._fit(as_view(X))
        values, sources = np.asarray(as_view(X)), self.sources(np.arange(self.n_features_out))
        width = self.margin * float(np.sqrt(np.median(class_moments(values, codes).pooled_variance)))

        def chances(wanted: Indices) -> Floats:
            if width == 0:
                return compare(values, sources[wanted])
            gaps = values.T[sources[wanted, 1]] - values.T[sources[wanted, 0]]
            return (np.clip(gaps, -width, width) / (2 * width)).T  # less one half, which cancels between classes

        by_class = class_gaps(View((len(values), len(sources)), chances, "beta"), codes)
        chosen = [best_disjoint(gaps, np.zeros(len(gaps)), sources, self.n_pairs) for gaps in by_class]
        self.pairs_ = sources[pd.unique(np.concatenate(chosen))]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
