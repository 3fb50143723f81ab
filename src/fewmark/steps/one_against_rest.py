"""Two-class models for any number of classes: each class is set against the rest."""

import numpy as np

from fewmark.arrays import Floats, Indices


def modelled_classes(n_classes: int) -> range:
    """Two classes need one model, that of the second."""
    return range(1, 2) if n_classes == 2 else range(n_classes)


def class_signs(y: Indices) -> Floats:
    """Modelled classes × samples: +1 for a member, and −1 for the rest."""
    return np.where(y == np.array(modelled_classes(y.max() + 1))[:, None], 1.0, -1.0)


def as_probabilities(scores: Floats) -> Floats:
    """Samples × classes, from each modelled class's probability against the rest."""
    if scores.shape[1] == 1:
        return np.column_stack([1 - scores, scores])
    scores = np.maximum(scores, np.finfo(float).tiny)
    return scores / scores.sum(axis=1, keepdims=True)
