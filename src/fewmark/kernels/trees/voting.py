"""Prediction from raw values."""

import numpy as np

from fewmark.arrays import Floats
from fewmark.kernels.jit import kernel
from fewmark.kernels.trees.records import Trees


@kernel
def add_votes(trees: Trees, X: Floats, smoothing: float, votes: Floats) -> None:
    """Add, for each tree, each class's weight in a row's leaf over the leaf's weight plus `smoothing`."""
    feature, threshold, child = trees.feature, trees.threshold, trees.child
    places, moving = np.empty(len(X), np.uint32), np.empty(len(X), np.uint32)
    for root in trees.roots:
        for row in range(len(X)):
            places[row], moving[row] = root, row
        # All rows go down a level at a time: their steps overlap, and no branch hangs on a value.
        n_moving = len(X) if feature[root] >= 0 else 0
        while n_moving:
            n_inner = np.uint32(0)
            for position in range(n_moving):
                row = moving[position]
                node = places[row]
                node = np.uint32(child[node] + (X[row, np.uint32(feature[node])] > threshold[node]))
                places[row], moving[n_inner] = node, row
                n_inner = np.uint32(n_inner + (feature[node] >= 0))
            n_moving = int(n_inner)
        for row in range(len(X)):
            entries, total = range(child[places[row]], child[places[row]] - feature[places[row]]), smoothing
            for entry in entries:
                total += trees.weights[entry]
            for entry in entries:
                votes[row, trees.classes[entry]] += trees.weights[entry] / total
