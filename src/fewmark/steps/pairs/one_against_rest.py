"""What both pair classifiers share: one model for each class against the rest, and its rules in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.steps.pairs.features import LESS


def modelled_classes(n_classes: int) -> range:
    """Two classes need one model, that of the second."""
    return range(1, 2) if n_classes == 2 else range(n_classes)


def as_probabilities(scores: Floats) -> Floats:
    """Samples × classes, from each modelled class's probability against the rest."""
    if scores.shape[1] == 1:
        return np.column_stack([1 - scores, scores])
    scores = np.maximum(scores, np.finfo(float).tiny)
    return scores / scores.sum(axis=1, keepdims=True)


def is_binary(X: Floats) -> bool:
    return bool(((X == 0) | (X == 1)).all())


def _negated(name: str) -> str:
    return name.replace(LESS, " >= ") if name.count(LESS) == 1 else f"NOT ({name})"


def rules_table(
    comparisons: Floats, labels: Array, names: Sequence[str], weights: Floats, listed: Array
) -> pd.DataFrame:
    """The table `rules`, from modelled classes × comparisons `weights`, with a row where `listed` is true.

    A weight is positive if the comparison speaks for that class. Of two classes, a rule reads "A < B" and names
    the class that it speaks for; where it fails it speaks for the other. With more, it is turned to speak for
    its class. `support` counts the samples that meet a rule, and `precision` is the share of these in its class.
    """
    classes = np.unique(labels)
    models, columns = np.nonzero(listed)
    signed = weights[models, columns]
    codes: Indices = (signed > 0).astype(np.intp) if len(classes) == 2 else models
    turned = (signed < 0) & (len(classes) > 2)
    meets = (comparisons[:, columns] > 0.5) != turned
    support, right = meets.sum(axis=0), (meets & (np.asarray(labels)[:, None] == classes[codes])).sum(axis=0)
    return pd.DataFrame(
        {
            "rule": [_negated(names[c]) if turn else names[c] for c, turn in zip(columns, turned, strict=True)],
            "class": classes[codes],
            "support": support,
            "precision": right / np.where(support > 0, support, np.nan),
            "weight": np.abs(signed),
        }
    )
