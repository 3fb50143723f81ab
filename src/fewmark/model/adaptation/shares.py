"""The class shares of an unlabelled batch from another platform.

A batch with more of one class moves all markers along that class's known pattern, whereas a platform moves each
marker by an amount of its own. So the likely shares are those that leave the smallest offsets to be put down to the
platform. Where the offsets are too large for that, a batch may still fall into clear groups that match the classes.

The overall shape of the batch is deliberately not used. Markers lose some of their signal on another platform, and a
mixture model takes that for a batch of one class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.softmax import softmax
from fewmark.model.adaptation.matching import TrainingClasses, log_ratios, match

#: Neighbouring markers' offsets are not independent, so each counts as this much of an observation.
_WEIGHT_OF_A_MARKER = 0.5
#: Means this close to zero, in SDs, show values that were centred on the batch itself.
_CENTRED = 0.1
_CHAINS, _SPLITS, _SWEEPS = 1000, 24, 6
#: Groups are clear when this many SDs apart, plus an allowance for chance that falls with the root of their size.
#: One normal group that is cut in two gives 2.7.
_CLEAR_GAP, _CHANCE_GAP = 3.0, 7.0
_SMALLEST_GROUP = 3
_LEAST_LIKENESS = 0.7
_REGROUPINGS = 10


@dataclass(frozen=True, eq=False)
class Shares:
    """An estimate of a batch's class shares.

    Attributes
    ----------
    values : ndarray of shape (classes,)
        The shares, which sum to 1.
    doubt : float
        Their uncertainty, as a share of what it was before the batch was seen: from 0 to about 1.
    """

    values: Floats
    doubt: float


def estimate_shares(values: Floats, training: TrainingClasses) -> Shares:
    """Estimate a batch's class shares, without assuming those of the training cohort.

    Parameters
    ----------
    values : ndarray of shape (samples, markers)
        The batch. Each marker has at least two distinct values, and NaN is missing.
    training : TrainingClasses
        The classes that the model was trained on.

    Returns
    -------
    Shares
        The estimate and its uncertainty.
    """
    n_classes = len(training.means)
    shares = Shares(np.full(n_classes, 1 / n_classes), 1.0)
    if (grouped := _shares_of_clear_groups(values, training)) is not None:
        return Shares(grouped, 0.0)
    if not _were_centred(values):
        for _ in range(2):  # the platform's gain depends a little on the shares
            shares = _shares_from_offsets(values, training, shares.values)
    return shares


def _were_centred(values: Floats) -> bool:
    """Centring on the batch removes all trace of its class shares from the markers' levels."""
    sds = np.nanstd(values, axis=0)
    return any(np.median(np.abs(middle(values, axis=0)) / sds) < _CENTRED for middle in (np.nanmean, np.nanmedian))


def _shares_from_offsets(values: Floats, training: TrainingClasses, guess: Floats) -> Shares:
    """The posterior of the shares when the offsets are normal with an unknown SD, by Gibbs sampling."""
    n_classes, n_markers = training.means.shape
    gain = np.exp(np.median(log_ratios(values, training, guess)))
    offsets = (gain * np.nanmean(values, axis=0) - training.means).T  # markers × classes, were the batch all one class
    # A platform may also move all markers alike, and weaken or strengthen the differences between their levels.
    trends = np.column_stack([np.ones(n_markers), training.means.mean(axis=0)])
    offsets -= trends @ np.linalg.lstsq(trends, offsets, rcond=None)[0]
    squares = offsets.T @ offsets  # shares @ squares @ shares is the sum of the squared offsets
    squares += training.variances.sum() / len(values) / 10
    power = _WEIGHT_OF_A_MARKER * max(n_markers - trends.shape[1], 0) / 2

    # A batch holds few of many classes, so the Dirichlet prior is flat for up to three and sparser beyond.
    concentration = min(1.0, 3 / n_classes)
    splits = betaincinv(concentration, concentration, (np.arange(_SPLITS) + 0.5) / _SPLITS)
    rng = np.random.default_rng(0)
    chains = np.full((_CHAINS, n_classes), 1 / n_classes)
    for _ in range(_SWEEPS * n_classes):
        first, second = rng.choice(n_classes, 2, replace=False)
        moves = (chains[:, [first]] + chains[:, [second]]) * splits - chains[:, [first]]
        pulls = chains @ squares
        curvature = squares[first, first] + squares[second, second] - 2 * squares[first, second]
        totals = (pulls * chains).sum(axis=1, keepdims=True)
        totals = totals + 2 * moves * (pulls[:, [first]] - pulls[:, [second]]) + moves**2 * curvature
        chosen = (softmax(-power * np.log(totals)).cumsum(axis=1)[:, :-1] < rng.random((_CHAINS, 1))).sum(axis=1)
        move = moves[np.arange(_CHAINS), chosen]
        chains[:, first] += move
        chains[:, second] -= move
    prior_variance = (1 - 1 / n_classes) / (n_classes * concentration + 1)
    return Shares(chains.mean(axis=0).clip(0), float(np.sqrt(chains.var(axis=0).sum() / prior_variance)))


def _shares_of_clear_groups(values: Floats, training: TrainingClasses) -> Floats | None:
    """The shares of well-separated groups, one for each class, that differ as the classes do. None without them."""
    n_classes = len(training.means)
    sds = np.sqrt(training.variances)
    patterns = training.means / sds
    memberships = np.full((len(values), n_classes), 1 / n_classes)
    for _ in range(_REGROUPINGS):
        shifts, factors = match(values, training, memberships)
        standard = (shifts + factors * values) / sds
        standard = np.where(np.isnan(standard), np.nanmean(standard, axis=0), standard)
        groups = (standard @ patterns.T - (patterns**2).sum(axis=1) / 2).argmax(axis=1)
        memberships = np.eye(n_classes)[groups]
    if memberships.sum(axis=0).min() < _SMALLEST_GROUP:
        return None
    pairs = zip(*np.triu_indices(n_classes, 1), strict=True)
    are_clear = all(_stand_apart(standard, groups, patterns, int(first), int(second)) for first, second in pairs)
    return memberships.mean(axis=0) if are_clear else None


def _stand_apart(standard: Floats, groups: Indices, patterns: Floats, first: int, second: int) -> bool:
    direction = patterns[first] - patterns[second]
    one, other = standard[groups == first], standard[groups == second]
    difference = one.mean(axis=0) - other.mean(axis=0)
    likeness = difference @ direction / (np.linalg.norm(difference) * np.linalg.norm(direction))
    residuals = np.r_[one - one.mean(axis=0), other - other.mean(axis=0)] @ direction
    needed = (_CLEAR_GAP + _CHANCE_GAP / np.sqrt(len(residuals))) * residuals.std(ddof=2)
    return bool(likeness >= _LEAST_LIKENESS and difference @ direction >= needed)
