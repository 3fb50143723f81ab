"""The random forest."""

from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.trees.records import Trees
from fewmark.steps.settings import require_choice, require_number
from fewmark.steps.trees.engine import MAX_TREES, ClassWeight, MaxFeatures, class_weights, grow_trees, growth_of
from fewmark.steps.trees.model import TreeModel
from fewmark.steps.trees.quantise import Quantised


class ForestClassifier(TreeModel):
    """A random forest on quantised values. Probabilities are the mean of the trees' leaf shares.

    Parameters
    ----------
    n_estimators : the number of trees.
    criterion : "gini", or "gain_ratio" for C4.5's rule.
    max_depth : None grows each tree until its leaves are pure.
    min_samples_leaf : the least weight of a leaf. A draw weighs 1; without a bootstrap, a row of the lightest class.
    max_features : the features tried at a split: "sqrt", "log2", "weka" (floor(log2 p) + 1), a count, a share,
        or None for all. More are tried if none of them can split the node.
    class_weight : None, "balanced", or a weight by class. As in scikit-learn 1.9, it sets the chance of a row
        in the bootstrap; without one it weighs the row in the impurity.
    bootstrap : whether each tree draws its rows with replacement.
    max_bins : 32, 64, 128 or 256. Time is in proportion.

    Attributes
    ----------
    feature_importances_ : each feature's share of a tree's fall in impurity, averaged over the trees.
    """

    method = "a random forest of {n_estimators} trees"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_features: MaxFeatures = "sqrt",
        class_weight: ClassWeight = None,
        bootstrap: bool = True,
        max_bins: int = 32,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.class_weight = class_weight
        self.bootstrap = bootstrap
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "n_estimators", 1, MAX_TREES, whole=True)
        require_choice(self, "bootstrap", True, False)

    def _grow(self, training: Quantised, X: Floats, y: Indices) -> tuple[Trees, Floats]:
        return grow_trees(
            training,
            np.arange(X.shape[1]),
            growth_of(self, X.shape[1]),
            class_weights(self, y),
            n_trees=self.n_estimators,
            rng=self._rng(),
            n_jobs=self.n_jobs,
            bootstrap=bool(self.bootstrap),
        )
