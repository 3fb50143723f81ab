"""`possible`: the shortest list of classes that holds the true one nine times in ten."""

import re
from collections.abc import Iterable

import numpy as np

from fewmark.arrays import Array, Floats, Indices

COVERAGE = 0.9
SEPARATOR = "; "
#: A class this likely is always listed, even by a model whose first choice alone is right often enough.
_HIGHEST_THRESHOLD = 0.3
#: With this share of the markers missing, the threshold is no longer trusted at all.
MUCH_MISSING = 0.2
_RESERVE = 0.3


def fit_threshold(probabilities: Floats, y: Indices, is_unlike: Array, n_samples: int) -> float:
    """Find the probability from which a class is listed, giving every class the same weight.

    This is a conformal threshold on the true class's probability (Sadinle, Lei and Wasserman 2019).

    Parameters
    ----------
    probabilities : array of shape (n_scores, n_classes)
        Calibrated held-out probabilities.
    y : array of shape (n_scores,)
        The true classes.
    is_unlike : array of bool
        The samples that are unlike every class. Their lists are empty, so they count as misses.
    n_samples : int
        The number of samples behind the scores, which repeats make fewer than the scores.

    Returns
    -------
    float
    """
    weights = 1 / np.bincount(y)[y]
    weights /= weights.sum()
    effective_size = n_samples / len(y) / (weights**2).sum()
    # New samples may be missed once more than these were, and a part of a standard error is held in reserve.
    standard_error = np.sqrt(COVERAGE * (1 - COVERAGE) / effective_size)
    allowed = (1 - COVERAGE) - COVERAGE / effective_size - _RESERVE * standard_error
    # Where empty lists alone use up the allowance, the other lists would hold every class and say nothing.
    allowed = max(allowed - weights[is_unlike].sum(), 0.01)
    own = probabilities[np.arange(len(y)), y]
    can_miss = np.flatnonzero((probabilities.argmax(axis=1) != y) & ~is_unlike)
    rising = can_miss[np.argsort(own[can_miss], kind="stable")]
    must_list = rising[np.cumsum(weights[rising]) > allowed]
    return float(own[must_list].min(initial=_HIGHEST_THRESHOLD))


def listed_classes(probabilities: Floats, threshold: float | None, share_missing: Floats) -> Array:
    """Decide which classes are possible for each sample.

    The threshold was fitted on whole panels. A sample that lacks markers, and any sample of a model without a
    threshold, also gets its likeliest classes until their probabilities add up to as much as nine tenths.

    Parameters
    ----------
    probabilities : array of shape (n_samples, n_classes)
        Calibrated probabilities under equal priors.
    threshold : float or None
        From `fit_threshold`.
    share_missing : array of shape (n_samples,)
        The share of the panel that each sample lacks.

    Returns
    -------
    array of bool, of shape (n_samples, n_classes)
    """
    distrust = np.ones(len(probabilities)) if threshold is None else np.minimum(share_missing / MUCH_MISSING, 1)
    falling = -np.sort(-probabilities, axis=1)
    n_too_few = (np.cumsum(falling[:, :-1], axis=1) < COVERAGE * distrust[:, None]).sum(axis=1)
    least = falling[np.arange(len(falling)), n_too_few]
    return probabilities >= np.minimum(least, 1 if threshold is None else threshold)[:, None]


def written_lists(listed: Array, probabilities: Floats, classes: Array) -> list[str]:
    """Write each sample's list, likeliest class first.

    Parameters
    ----------
    listed : array of bool, of shape (n_samples, n_classes)
        The classes that are possible.
    probabilities : array of shape (n_samples, n_classes)
        What orders them.
    classes : array of str
        Their names.

    Returns
    -------
    list of str
    """
    orders = np.argsort(-probabilities, axis=1, kind="stable")
    return [SEPARATOR.join(classes[order[row[order]]]) for order, row in zip(orders, listed, strict=True)]


def read_lists(lists: Iterable[str], classes: Array) -> Array:
    """Return samples × `classes`: whether each class is on each of the written `lists`."""
    # A name may itself hold the separator, so the longest names are looked for first.
    names = "|".join(map(re.escape, sorted(classes, key=len, reverse=True)))
    entry, codes = re.compile(f"({names})(?:{SEPARATOR}|$)"), {name: code for code, name in enumerate(classes)}
    texts = list(lists)
    listed = np.zeros((len(texts), len(classes)), bool)
    for row, text in enumerate(texts):
        listed[row, [codes[name] for name in entry.findall(text)]] = True
    return listed
