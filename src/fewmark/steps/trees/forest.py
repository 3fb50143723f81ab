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
    n_estimators : int, default 100
        The number of trees.
    criterion : "gini" or "gain_ratio", default "gini"
        How a split is scored: by Gini impurity, or by C4.5's gain ratio.
    max_depth : int or None, default None
        The deepest that a tree may grow. None grows it until its leaves are pure.
    min_samples_leaf : int, default 1
        The least weight of a leaf. A bootstrap draw weighs 1, as does a row of the lightest class without a bootstrap.
    max_features : "sqrt", "log2", "weka", int, float or None, default "sqrt"
        The features tried at a split: a rule ("weka" is floor(log2 p) + 1), a count, a share, or None for all. More are
        tried if none of them can split the node.
    class_weight : "balanced", dict or None, default None
        A weight for each class. It sets a row's chance in a bootstrap, as in scikit-learn 1.9. Without a bootstrap it
        weighs the row in the impurity.
    bootstrap : bool, default True
        Whether each tree draws its rows with replacement.
    max_bins : 32, 64, 128 or 256, default 32
        The number of levels to which each feature is rounded. The time taken is in proportion.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of a tree's fall in impurity, averaged over the trees.
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> ForestClassifier(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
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
