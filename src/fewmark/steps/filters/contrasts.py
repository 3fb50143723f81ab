"""What the filters share: statistics gathered block by block, and each class set against the rest."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Selector
from fewmark.steps.moments import Moments, moments_by_block
from fewmark.steps.settings import require_number


class Filter(Selector):
    """A selector that scores each feature on its own and keeps the best `n_features_to_select` (None: all)."""

    def __init__(self, n_features_to_select: int | None = 1000) -> None:
        self.n_features_to_select = n_features_to_select

    def check_settings(self) -> None:
        require_number(self, "n_features_to_select", 1, whole=True, also=[None])

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Indices]:
        X, codes = super()._training_data(X, y)
        # No filter looks at the scale, and guessing it would slow every fit.
        return X if isinstance(X, View) else View.of(X, scale="log"), codes


def joined(blocks: Iterable[Sequence[Array]]) -> list[Array]:
    """Each block's arrays, joined along their last axis."""
    return [np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)]


def from_moments(X: View, y: Indices, statistics: Callable[[Moments], Sequence[Array]]) -> list[Array]:
    """Statistics of every feature, without holding classes × features moments whole."""
    if X.shape[1] == 0:
        counts = np.bincount(y)
        return list(statistics(Moments(counts, *np.empty((2, len(counts), 0)))))
    return joined(statistics(moments) for _, moments in moments_by_block(X, y))


def gaps_from_rest(moments: Moments) -> Floats:
    """Classes × features: each class's mean less that of all other samples."""
    counts, means = moments.counts, moments.means
    if len(counts) == 2:
        return means - means[::-1]  # exactly opposite, so that the classes' order cannot matter
    return (means - moments.overall_mean) * (counts.sum() / (counts.sum() - counts))[:, None]


def variances_of_rest(moments: Moments) -> Floats:
    """Classes × features: the variance of all samples outside each class."""
    if len(moments.counts) == 2:
        return moments.variances[::-1]
    counts = moments.counts[:, None]
    others = counts.sum() - counts
    between = gaps_from_rest(moments) ** 2 * (counts * others / counts.sum())
    return np.maximum(moments.total_squares - moments.squares - between, 0) / np.maximum(others - 1, 1)


def strongest(contrasts: Floats) -> tuple[Floats, Indices]:
    """Each feature's contrast of greatest size, and its class. Of two classes that is always the first."""
    classes = np.abs(contrasts).argmax(axis=0)
    return contrasts[classes, np.arange(len(classes))], classes


def in_turns(order: Indices, classes: Indices) -> Indices:
    """The order with each class's best feature first, then each one's second, and so on.

    Otherwise one distinctive class fills the list, and the others go without markers.
    """
    grouped = np.argsort(classes[order], kind="stable")
    groups = classes[order][grouped]
    turn = np.empty(len(order), np.intp)
    turn[grouped] = np.arange(len(order)) - np.searchsorted(groups, groups)
    return order[np.argsort(turn, kind="stable")]
