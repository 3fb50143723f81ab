"""What the pair steps share: each class against the rest, its best disjoint pairs, and its rules in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import from_moments, gaps_from_rest
from fewmark.steps.pairs.features import LESS


def modelled_classes(n_classes: int) -> range:
    """Two classes need one model, that of the second."""
    return range(1, 2) if n_classes == 2 else range(n_classes)


def best_disjoint(gaps: Floats, tie_breaks: Floats, sources: Indices, count: int) -> Indices:
    """The comparisons of largest |gap| that share no marker, best first."""
    scores = np.abs(gaps).round(12)
    order, chosen = best_first(scores, tie_breaks)[: np.count_nonzero(scores)], list[int]()
    while len(order) and len(chosen) < count:
        chosen.append(order[0])
        order = order[~np.isin(sources[order], sources[order[0]]).any(axis=1)]
    return np.array(chosen, np.intp)


def class_gaps(X: View, y: Indices) -> Floats:
    """Modelled classes × columns: a class's mean less that of the rest."""
    modelled = list(modelled_classes(y.max() + 1))
    return from_moments(X, y, lambda moments: [gaps_from_rest(moments)[modelled]])[0]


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
    the class that it speaks for, and the one that it speaks for `otherwise`. With more, it is turned to speak for
    its class. `support` counts the samples that meet a rule, and `precision` is the share of these in its class.
    """
    classes = np.unique(labels)
    models, columns = np.nonzero(listed)
    signed = weights[models, columns]
    codes: Indices = (signed > 0).astype(np.intp) if len(classes) == 2 else models
    turned = (signed < 0) & (len(classes) > 2)
    meets = (comparisons[:, columns] > 0.5) != turned
    support, right = meets.sum(axis=0), (meets & (np.asarray(labels)[:, None] == classes[codes])).sum(axis=0)
    texts = np.asarray(names, object)[columns]
    table = pd.DataFrame(
        {
            "rule": [_negated(text) if turn else text for text, turn in zip(texts, turned, strict=True)],
            "class": classes[codes],
            "support": support,
            "precision": right / np.where(support > 0, support, np.nan),
            "weight": np.abs(signed),
        }
    )
    return table.assign(otherwise=classes[1 - codes]) if len(classes) == 2 else table
