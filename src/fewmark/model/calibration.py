"""From a classifier's scores to probabilities under equal class priors, and the limit on a sample's distance."""

from dataclasses import dataclass, replace

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.softmax import balanced_weights, fit_softmax, softmax, steady_weights
from fewmark.model.shortlists import fit_threshold

LARGE_COHORT = 500
#: The share of correctly classified held-out samples that lie within the distance limit, averaged over classes.
TYPICAL_SHARE = 0.95
_FLOORS = (1e-12, 1e-4, 1e-2)
_RIDGE = 30.0
#: With fewer samples a class than this, the correction's classes × classes weights need a stiffer ridge.
_AMPLE_CLASS = 60
_SAMPLES_OF_PRIOR = 3


@dataclass(frozen=True, eq=False)
class Calibration:
    """softmax(log(p + floor) · weights + bias). A sample beyond its class's `limits` is unlike the class.

    A class is possible from the probability `threshold`. Models of format 1 have none.
    """

    method: str
    floor: float
    weights: Floats
    bias: Floats
    limits: Floats
    threshold: float | None = None

    def apply(self, probabilities: Floats) -> Floats:
        return softmax(_logits(probabilities, self.floor) @ self.weights + self.bias)


def _logits(probabilities: Floats, floor: float) -> Floats:
    logits = np.log(np.asarray(probabilities, np.float64) + floor)
    return logits - logits.mean(axis=-1, keepdims=True)


def calibrate(probabilities: Floats, distances: Floats, y: Indices, n_samples: int, keep_order: bool) -> Calibration:
    """Fit on held-out scores. With repeats they outnumber the `n_samples` behind them.

    Temperature scaling comes first. It may also divide by the training shares, where that fits clearly better,
    which undoes the priors of a classifier that was not class-balanced. A large cohort then gets a ridge
    multinomial correction. `keep_order` rules out both, so that the likeliest class stays the classifier's.
    """
    n_classes, balance = probabilities.shape[1], balanced_weights(y)
    shares = np.log(np.bincount(y, minlength=n_classes) + 1.0)
    fits = [(*_temperature(_logits(probabilities, floor), y, balance, n_samples), floor) for floor in _FLOORS]
    loss, sharpness, floor = min(fits)
    logits, bias = _logits(probabilities, floor), np.zeros(n_classes)
    if not keep_order:
        rebalanced_loss, rebalanced = _temperature(logits - shares, y, balance, n_samples)
        if (loss - rebalanced_loss) * n_samples > 3:
            sharpness, bias = rebalanced, -rebalanced * shares
    method, weights = "temperature", sharpness * np.eye(n_classes)
    if n_samples >= LARGE_COHORT and not keep_order:
        scaled = sharpness * logits
        unit = max(float(scaled.std()), 1.0)
        ridge = _RIDGE * max(1, _AMPLE_CLASS * n_classes / n_samples) ** 2
        change, shift = fit_softmax(scaled / unit, y, n_classes, ridge * len(y) / n_samples, scaled + bias)
        method, weights, bias = "ridge multinomial", weights + sharpness * change.T / unit, bias + shift
    calibration = Calibration(method, floor, weights, bias, _limits(probabilities, distances, y))
    is_unlike = distances > calibration.limits[probabilities.argmax(axis=1)]
    return replace(calibration, threshold=fit_threshold(calibration.apply(probabilities), y, is_unlike, n_samples))


def fit_temperature(probabilities: Floats, y: Indices, n_samples: int, weights: Floats) -> float:
    """The inverse temperature alone, which is quick enough to fit at every size of a curve."""
    return _temperature(np.log(np.asarray(probabilities, np.float32) + _FLOORS[0]), y, weights, n_samples)[1]


def temper(probabilities: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * _logits(probabilities, _FLOORS[0]))


def _temperature(logits: Floats, y: Indices, weights: Floats, n_samples: int) -> tuple[float, float]:
    """The weighted loss and the inverse temperature that minimises it, by Newton's method.

    As in Platt scaling the targets allow for one error more than was seen, so that a small cohort without
    errors does not give certainty.
    """
    weights, doubt = weights / len(y), 1 / (n_samples + 2)
    logits = logits - logits.max(axis=1, keepdims=True)
    own = logits[np.arange(len(y)), y]
    target = (1 - doubt) * own + doubt * (logits.sum(axis=1) - own) / (logits.shape[1] - 1)
    sharpness, ones = 1 / max(float(logits.std()), 1e-3), np.ones(logits.shape[1], logits.dtype)
    for _ in range(50):
        odds = _odds(logits, sharpness)
        totals = odds @ ones
        odds *= logits
        mean = odds @ ones / totals
        curvature = weights @ (np.einsum("ij,ij->i", odds, logits) / totals - mean**2)
        step = weights @ (mean - target) / max(curvature, 1e-12)
        previous, sharpness = sharpness, float(np.clip(sharpness - step, max(sharpness / 4, 1e-3), sharpness * 4))
        if abs(sharpness - previous) < 1e-3 * previous:
            break
    return float(weights @ (np.log(_odds(logits, sharpness) @ ones) - sharpness * target)), sharpness


def _odds(logits: Floats, sharpness: float) -> Floats:
    """Each class's odds against the likeliest, whose logit is zero. Smaller odds would be slow denormal numbers."""
    odds = sharpness * logits
    return np.exp(odds.clip(-60, 0, out=odds), out=odds)


def _limits(probabilities: Floats, distances: Floats, y: Indices) -> Floats:
    """One quantile for all classes, of distances scaled by each class's own typical one (shrunk, for small classes)."""
    n_classes = probabilities.shape[1]
    right = (probabilities.argmax(axis=1) == y) & (distances > 0)
    if not right.any():
        return np.full(n_classes, np.inf)
    logs, y = np.log(distances[right], dtype=np.float64), y[right]
    counts = np.bincount(y, minlength=n_classes)
    typical = logs.mean() + np.bincount(y, logs - logs.mean(), n_classes) / (counts + _SAMPLES_OF_PRIOR)
    excess = logs - typical[y]
    # Unweighted, the large classes would set the limit, and a rare, varied class would often be turned away.
    rising = np.argsort(excess, kind="stable")
    passed = np.cumsum(steady_weights(y)[rising])
    last = min(int(np.searchsorted(passed, TYPICAL_SHARE * (len(y) + 1) - 1e-9)), len(y) - 1)
    return np.exp(typical + excess[rising[last]] + 1e-6)
