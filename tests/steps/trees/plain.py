"""Slow, plain trees on raw values, to check the engine against."""

from dataclasses import dataclass
from math import log2, sqrt

import numpy as np


def cuts(values):
    """Every way to split a feature, as a mask of the left side."""
    return [values <= value for value in np.unique(values)[:-1]]


def gini_fall(y, weights, left):
    def impurity(rows):
        totals = np.bincount(y[rows], weights[rows])
        return totals.sum() - (totals**2).sum() / totals.sum()

    return impurity(left | ~left) - impurity(left) - impurity(~left)


def entropy(labels):
    return -sum(count / len(labels) * log2(count / len(labels)) for count in np.bincount(labels) if count)


@dataclass
class Node:
    """`feature` is None in a leaf."""

    rows: np.ndarray
    feature: int | None = None
    threshold: float = 0.0
    children: tuple = ()

    def leaves(self):
        return [self] if self.feature is None else [leaf for child in self.children for leaf in child.leaves()]

    def fed(self, X, rows):
        """The same tree with these rows."""
        if self.feature is None:
            return Node(rows)
        left = X[rows, self.feature] <= self.threshold
        children = self.children[0].fed(X, rows[left]), self.children[1].fed(X, rows[~left])
        return Node(rows, self.feature, self.threshold, children)


def c45_choices(X, y, n_classes):
    """The gain ratio of each feature that C4.5 may choose at a node."""
    least, found = min(max(0.1 * len(y) / n_classes, 2), 25), {}
    for feature, values in enumerate(X.T):
        allowed = [left for left in cuts(values) if min(left.sum(), (~left).sum()) >= least]
        gains = [entropy(y) - left.mean() * entropy(y[left]) - (~left).mean() * entropy(y[~left]) for left in allowed]
        if allowed and (gain := max(gains) - log2(len(allowed)) / len(y)) > 1e-6:
            found[feature] = gain, gain / entropy(allowed[np.argmax(gains)].astype(int))
    mean = np.mean([gain for gain, _ in found.values()] or 0)
    return {feature: ratio for feature, (gain, ratio) in found.items() if gain >= mean - 1e-3}


def _errors(y, rows):
    return len(rows) - np.bincount(y[rows]).max()


def _charged(node, y):
    total, z = 0, 0.6745
    for leaf in node.leaves():
        n, errors = len(leaf.rows), _errors(y, leaf.rows)
        f = (errors + 0.5) / n
        bound = (f + z * z / (2 * n) + z * sqrt(f * (1 - f) / n + z * z / (4 * n * n))) / (1 + z * z / n)
        total += n * bound if errors else n * (1 - 0.25 ** (1 / n))
    return total


def collapsed(node, y):
    if node.feature is None or sum(_errors(y, leaf.rows) for leaf in node.leaves()) >= _errors(y, node.rows):
        return Node(node.rows)
    return Node(node.rows, node.feature, node.threshold, tuple(collapsed(child, y) for child in node.children))


def pruned(node, X, y, raised):
    """C4.5's pruning. `raised` collects the branches that took their parent's place."""
    if node.feature is None:
        return node
    node.children = tuple(pruned(child, X, y, raised) for child in node.children)
    leaf, branch = Node(node.rows), max(node.children, key=lambda child: len(child.rows)).fed(X, node.rows)
    if _charged(leaf, y) <= min(_charged(node, y), _charged(branch, y)) + 0.1:
        return leaf
    if _charged(branch, y) <= _charged(node, y) + 0.1:
        raised.append(branch)
        return pruned(branch, X, y, raised)
    return node


def as_nodes(model, X, place=0, rows=None):
    """One of the engine's trees, with the rows of `X` that reach each node."""
    rows = np.arange(len(X)) if rows is None else rows
    feature, threshold, child = (model.trees_[name][place] for name in ("feature", "threshold", "child"))
    if feature < 0:
        return Node(rows)
    left = X[rows, feature] <= threshold
    children = as_nodes(model, X, child, rows[left]), as_nodes(model, X, child + 1, rows[~left])
    return Node(rows, feature, threshold, children)


def every_node(node):
    return [node, *(below for child in node.children for below in every_node(child))]
