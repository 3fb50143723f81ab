"""A single decision tree, and its rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.trees.growth import grow_seeded, write_tree
from fewmark.kernels.trees.pruning import prune
from fewmark.kernels.trees.records import Scratch, Trees
from fewmark.steps.rules import Condition, Rule, merge_bounds, rules_table, threshold_between
from fewmark.steps.settings import require_choice, require_number
from fewmark.steps.trees.engine import (
    ClassWeight,
    MaxFeatures,
    class_weights,
    draw_seeds,
    growth_of,
    room_for_trees,
    trimmed,
)
from fewmark.steps.trees.model import TreeModel
from fewmark.steps.trees.quantise import Quantised


def _shorten_thresholds(tree: Trees, nodes: Array, rows: Indices, X: Floats) -> None:
    """Move each threshold to a short number midway between its node's training values on either side."""
    starts, ends = nodes["start"], nodes["end"]
    for node in np.flatnonzero(tree.feature >= 0):
        values = X[rows[starts[node] : ends[node]], tree.feature[node]]
        n_left = ends[tree.child[node]] - starts[node]
        tree.threshold[node] = threshold_between(values[:n_left].max(), values[n_left:].min())


class TreeClassifier(TreeModel):
    """A decision tree whose leaves read as rules in the data's units.

    The defaults grow an unpruned CART tree. `criterion="gain_ratio", min_samples_leaf=2, pruned=True` is C4.5
    (Weka's J48). Of splits with equal Gini impurity it takes the one with the widest gap between its sides, which
    holds up better on new samples, and then the first.

    A leaf's probabilities are (w_k + 1/K) / (w + 1), for weight w_k of class k out of w, and K classes. So none
    is zero, and a larger pure leaf is surer.

    Parameters
    ----------
    criterion : "gini" or "gain_ratio", default "gini"
        How a split is scored: by Gini impurity, or by C4.5's gain ratio.
    max_depth : int or None, default None
        The deepest that a tree may grow. None grows it until its leaves are pure.
    min_samples_leaf : int, default 1
        The least weight of a leaf. A row of the lightest class weighs 1.
    min_weight_fraction_leaf : float, default 0.0
        The least share of all the weight in a leaf.
    max_features : "sqrt", "log2", "weka", int, float or None, default None
        The features tried at a split: a rule ("weka" is floor(log2 p) + 1), a count, a share, or None for all. More are
        tried if none of them can split the node.
    class_weight : "balanced", dict or None, default None
        A weight for each class, by which its rows count in the impurity.
    pruned : bool, default False
        Whether to prune by C4.5's error estimate, at confidence 0.25 and with subtree raising.
    max_bins : 32, 64, 128 or 256, default 256
        The number of levels to which each feature is rounded. The time taken is in proportion.
    n_jobs : int or None, default None
        The number of threads for quantising and predicting; one by default.
    random_state : int, RandomState or None, default None
        The seed. It matters only if `max_features` leaves some features out.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = "a decision tree"
    decides_by_rules = True
    smoothing = 1.0

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: MaxFeatures = None,
        class_weight: ClassWeight = None,
        pruned: bool = False,
        max_bins: int = 256,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.class_weight = class_weight
        self.pruned = pruned
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "min_weight_fraction_leaf", 0, 0.5)
        require_choice(self, "pruned", True, False)

    def _grow(self, training: Quantised, X: Floats, y: Indices) -> tuple[Trees, Floats]:
        data, features = training.data, np.arange(X.shape[1], dtype=np.uint32)
        growth, work = growth_of(self, len(features)), Scratch.sized(data, len(features))
        weights = class_weights(self, y)
        min_leaf = max(growth.min_leaf, float(self.min_weight_fraction_leaf * weights[y].sum()))
        growth = growth._replace(min_leaf=min_leaf, shuffle=growth.max_features < len(features))
        n_nodes = grow_seeded(data, growth, work, features, weights, False, *draw_seeds(self._rng(), 1))
        if self.pruned:
            n_nodes = prune(data, work, n_nodes)
        tree, gains = room_for_trees(data, 1)
        tree = trimmed(tree, n_nodes, write_tree(data, work, n_nodes, training.edges, tree, gains, 0, 0))
        _shorten_thresholds(tree, work.nodes, training.order[work.rows], X)
        return tree, gains[:n_nodes]

    def rules(self) -> list[Rule]:
        """One rule for each leaf, from left to right. Every row matches exactly one."""
        check_is_fitted(self)
        tree, rules = Trees(**self.trees_), []
        waiting: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
        while waiting:
            node, path = waiting.pop()
            feature, child, threshold = int(tree.feature[node]), int(tree.child[node]), tree.threshold[node]
            if feature >= 0:
                waiting.append((child + 1, merge_bounds([*path, Condition(feature, ">", threshold)])))
                waiting.append((child, merge_bounds([*path, Condition(feature, "<=", threshold)])))
            else:
                entries = slice(child, child - feature)
                rules.append(Rule(path, int(np.bincount(tree.classes[entries], tree.weights[entries]).argmax())))
        return rules

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        return {"rules": rules_table(self.rules(), X, labels, names)}
