"""A classifier made of grown trees."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.trees.records import Trees
from fewmark.kernels.trees.voting import add_votes
from fewmark.runtime.threads import thread_map
from fewmark.steps.classifier import Classifier
from fewmark.steps.trees.cost import DRAWN_SHARE, QUANTISING_SECONDS, tree_seconds
from fewmark.steps.trees.engine import check_growth, growth_of, importances
from fewmark.steps.trees.quantise import Quantised, quantise

_VOTING_ROWS = 512


def _is_sound(trees: Trees, n_features: int, n_classes: int) -> bool:
    """Whether every walk from a root stays within the arrays and ends at a leaf."""
    kinds = (np.int32, np.int32, np.float32, np.int32, np.int32, np.float32)
    if not all(
        isinstance(part, np.ndarray) and part.dtype == kind and part.ndim == 1 and part.size
        for part, kind in zip(trees, kinds, strict=True)
    ):
        return False
    n_nodes, n_entries = len(trees.feature), len(trees.classes)
    if not n_nodes == len(trees.threshold) == len(trees.child) or n_entries != len(trees.weights):
        return False
    child, feature = trees.child.astype(np.int64), trees.feature
    is_split = (feature >= 0) & (feature < n_features) & (child > np.arange(n_nodes)) & (child + 1 < n_nodes)
    is_leaf = (feature < 0) & (child >= 0) & (child - feature <= n_entries)
    return bool(
        (is_split | is_leaf).all()
        and ((trees.roots >= 0) & (trees.roots < n_nodes)).all()
        and ((trees.classes >= 0) & (trees.classes < n_classes)).all()
        and (np.isfinite(trees.weights) & (trees.weights > 0)).all()
    )


class TreeModel(Classifier):
    """Quantises, saves and predicts for the forest and the tree. Supply `_grow`."""

    #: The weight added to each leaf and shared evenly among the classes.
    smoothing: ClassVar[float] = 0.0
    max_bins: int
    n_jobs: int | None

    def check_settings(self) -> None:
        check_growth(self)

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        growth, params = growth_of(self, n_features), self.get_params()
        n_rows = DRAWN_SHARE * n_samples if params.get("bootstrap") else n_samples
        tree = tree_seconds(n_rows, n_classes, growth.max_features, self.max_bins, growth.max_depth, n_features)
        return float(params.get("n_estimators", 1) * tree + QUANTISING_SECONDS * n_samples * n_features)

    def _grow(self, training: Quantised, X: Floats, y: Indices) -> tuple[Trees, Floats]:
        """Trees on the columns of `X`, which lead those of `training`, and each node's gain."""
        raise NotImplementedError

    def _quantise(self, X: Floats, y: Indices) -> Quantised:
        # Naming a scale saves guessing it, and trees have no use for it.
        return quantise(View.of(X, scale="log"), y, int(self.max_bins), self.n_jobs)

    def _learn(self, training: Quantised, X: Floats, y: Indices) -> None:
        trees, gains = self._grow(training, X, y)
        self.n_features_in_ = X.shape[1]
        self.trees_ = trees._asdict()
        self.feature_importances_ = importances(trees, gains, X.shape[1])

    def _fit(self, X: Floats, y: Indices) -> None:
        self._learn(self._quantise(X, y), X, y)

    def _predict_proba(self, X: Floats) -> Floats:
        if X.shape[1] != self.n_features_in_:
            raise FewmarkError(f"{type(self).__name__} was fitted on {self.n_features_in_} features, not {X.shape[1]}.")
        trees, votes = Trees(**self.trees_), np.zeros((len(X), len(self.classes_)))

        def vote(start: int) -> None:
            rows = slice(start, start + _VOTING_ROWS)
            add_votes(trees, np.require(X[rows], np.float32, ["C", "W"]), self.smoothing, votes[rows])

        thread_map(vote, range(0, len(X), _VOTING_ROWS), self.n_jobs if len(X) > _VOTING_ROWS else 1)
        votes /= len(trees.roots)
        if self.smoothing:
            votes += (1 - votes.sum(axis=1, keepdims=True)) / votes.shape[1]
        return votes

    def fit_widths(self, X: View, y: Indices, widths: Sequence[int]) -> Iterator[Self]:
        """Yield a fit on `X` and `y` for each of `widths`. The values are quantised once for all."""
        blank = type(self)(**self.get_params())
        values, codes = blank._training_data(X.take(np.arange(max(widths, default=1))), y)
        training = blank._quantise(values, codes)
        for width in widths:
            model = deepcopy(blank)
            model._learn(training, values[:, :width], codes)
            yield model

    @classmethod
    def from_arrays(cls, params: dict[str, Any], state: dict[str, Any]) -> Self:
        step = super().from_arrays(params, state)
        parts = state.get("trees_")
        whole = isinstance(parts, dict) and parts.keys() == set(Trees._fields)
        if not whole or not _is_sound(Trees(**step.trees_), step.n_features_in_, len(step.classes_)):
            raise FewmarkError(f"The saved trees of a {cls.__name__} are damaged. Copy the file again, or refit it.")
        return step
