"""The share of false markers in a panel, estimated from decoys that compete with the real features."""

from collections.abc import Callable

import numpy as np
from scipy import special

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.moments import f_statistic


def with_decoys(X: View, shuffle: Indices) -> View:
    """Add a decoy of every feature: its values, dealt to other samples.

    All decoys share one shuffle, so they are correlated as the features are, and tell nothing of the classes.

    Parameters
    ----------
    X : View
        Samples × features.
    shuffle : array of shape (n_samples,)
        The row that each sample's decoy values come from.

    Returns
    -------
    View
        The features, and then their decoys.
    """
    n_features = X.shape[1]

    def read(columns: Indices) -> Floats:
        by_feature, is_decoy = X.take(columns % n_features).T, columns >= n_features
        by_feature[is_decoy] = by_feature[is_decoy].take(shuffle, axis=1)
        return by_feature.T

    return View((X.shape[0], 2 * n_features), read, X.scale, X.required)


def false_counts(X: View, y: Indices, rank: Callable[[View], Indices], size: int, seed: int) -> Floats:
    """Estimate how many of the first 1, 2, … `size` markers have no difference between the classes.

    A decoy is as likely to be chosen as a feature without a difference, so the decoys ahead of the next real marker
    count the false ones so far. Joint selection also takes features that only cancel a marker's noise, which no decoy
    can do. Half of those have p > 0.5 on their own, so twice the excess of such markers over such decoys is added.

    Parameters
    ----------
    X : View
        Samples × features, prepared.
    y : array of shape (n_samples,)
        Class codes.
    rank : callable
        Gives the columns of a view in order of choice, at least twice `size` of them where there are so many.
    size : int
        The largest panel of interest.
    seed : int
        Draws the decoys.

    Returns
    -------
    array of shape (size,)
        The estimate from this one draw, which may exceed the size.
    """
    both = with_decoys(X, np.random.default_rng(seed).permutation(len(y)))
    order = rank(both)
    is_decoy, n_classes = order >= X.shape[1], len(np.unique(y))
    is_flat = special.fdtrc(n_classes - 1, len(y) - n_classes, f_statistic(both.select(order), y)) > 0.5
    is_flat &= ~np.isin(order, X.required)
    ends = np.searchsorted(np.cumsum(~is_decoy), np.arange(1, size + 1), side="right") - 1
    ends = np.maximum(ends, 0)
    decoys, flat_decoys, flat_markers = np.cumsum([is_decoy, is_flat & is_decoy, is_flat & ~is_decoy], axis=1)[:, ends]
    return decoys + 2.0 * (flat_markers - flat_decoys)
