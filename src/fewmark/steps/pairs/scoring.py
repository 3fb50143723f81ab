"""The score of k-TSP, and the best pairs that share no marker."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import best_first
from fewmark.steps.filters.contrasts import from_moments, gaps_from_rest
from fewmark.steps.one_against_rest import modelled_classes


def class_gaps(X: View, y: Indices) -> Floats:
    """Modelled classes × columns: a class's mean less that of the rest."""
    modelled = list(modelled_classes(y.max() + 1))
    return from_moments(X, y, lambda moments: [gaps_from_rest(moments)[modelled]])[0]


def best_disjoint(gaps: Floats, tie_breaks: Floats, sources: Indices, count: int) -> Indices:
    """The comparisons of largest |gap| that share no marker, best first."""
    scores = np.abs(gaps).round(12)
    order, chosen = best_first(scores, tie_breaks)[: np.count_nonzero(scores)], list[int]()
    while len(order) and len(chosen) < count:
        chosen.append(order[0])
        order = order[~np.isin(sources[order], sources[order[0]]).any(axis=1)]
    return np.array(chosen, np.intp)
