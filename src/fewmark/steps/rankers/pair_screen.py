"""The features that best separate some pair of classes, found without holding every feature's class means."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.class_pairs import centred_means, keep_best_for_each_pair
from fewmark.steps.summaries import summaries

# The floor under the variances comes from all the features up to this many, and beyond that from spaced runs of them.
_MOST_FOR_FLOOR = 60_000
_RUNS, _RUN_LENGTH = 80, 128


class Screen(NamedTuple):
    """The `candidates`, and for every feature its `score` and `spread`.

    The score is its largest difference between two classes, in units of the spread: its floored pooled SD.
    """

    candidates: Indices
    scores: Floats
    spread: Floats


class _ClassMeans(NamedTuple):
    """Features × classes means about the overall mean, their range, and the variance within classes."""

    span: slice
    means: Floats
    ranges: Floats
    variances: Floats


def screen_pairs(X: View, y: Indices, count: int, noise: float) -> Screen:
    """Find the features that best separate each pair of classes.

    Parameters
    ----------
    X : View
        Samples × features, without gaps.
    y : array of shape (n_samples,)
        Class codes from 0, all of them present.
    count : int
        About how many features to keep.
    noise : float
        A variance that is added to every feature's own.

    Returns
    -------
    Screen
    """
    n_features, n_classes = X.shape[1], int(y.max()) + 1
    pieces: Iterable[_ClassMeans] = _class_means(X, y)
    if n_features <= _MOST_FOR_FLOOR:
        pieces = list(pieces)
        floor = _variance_floor(pieces)
    else:
        starts = np.linspace(0, n_features - _RUN_LENGTH, _RUNS).astype(np.intp)
        floor = _variance_floor(_class_means(X.select((starts[:, None] + np.arange(_RUN_LENGTH)).ravel()), y))

    shape = n_classes, n_classes, -(-count // (n_classes * (n_classes - 1) // 2))
    best, gaps = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    scores, spread = np.empty(n_features, np.float32), np.empty(n_features, np.float32)
    for span, means, ranges, variances in pieces:
        spread[span] = np.sqrt(variances + floor + noise)
        scores[span] = ranges / spread[span]
        if n_features > count:
            keep_best_for_each_pair(means, ranges, spread[span], span.start, best, gaps)
    varying = np.flatnonzero(scores > 0)
    if len(varying) <= count:
        return Screen(varying, scores, spread)
    # Pairs often share their best features; the strongest of the rest fill the places left.
    contenders = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    strongest = contenders[np.argsort(-scores[contenders], kind="stable")[: count // 2]]
    return Screen(np.union1d(best[best >= 0], strongest), scores, spread)


def _class_means(X: View, y: Indices) -> Iterator[_ClassMeans]:
    shares, freedom = np.bincount(y) / len(y), max(len(y) - y.max() - 1, 1)
    for span, summary in summaries(X, y):
        means, ranges = centred_means(summary.means, shares)
        yield _ClassMeans(span, means, ranges, summary.squares / freedom)


def _variance_floor(pieces: Iterable[_ClassMeans]) -> float:
    variances = np.concatenate([piece.variances for piece in pieces])
    return 0.1 * float(np.median(variances[variances > 0])) if variances.any() else 1.0
