"""Scores of predictions.

Throughout, `y` holds integer class codes and `probabilities` is samples × classes. The prediction is the most
probable class, the first of a tie. Classes absent from `y` are left out of averages over classes.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import cross_counts, ratio
from fewmark.kernels.auc import binary_auc
from fewmark.kernels.linear.softmax import balanced_weights

Metric = Callable[[Indices, Floats], float]
SMALLEST_PROBABILITY = 1e-6  # caps the log loss of one sample at 13.8
_CURVE_POINTS = 100


def balanced_shares(y: Indices) -> Floats:
    """`balanced_weights` that sum to one."""
    return balanced_weights(y) / len(y)


def confusion(y: Indices, predicted: Indices, n_classes: int) -> Indices:
    """Counts with the true class in rows and the predicted class in columns."""
    return cross_counts(y, predicted, (n_classes, n_classes))


def tallies(y: Indices, probabilities: Floats) -> Floats:
    """For each class: the samples rightly given it, the samples that have it, and all samples given it."""
    predicted = probabilities.argmax(axis=1)
    counted = (y[predicted == y], y, predicted)
    return np.array([np.bincount(codes, minlength=probabilities.shape[1]) for codes in counted], float)


# These take tallies with classes on the last axis, so that many tables can be scored at once.


def _balanced_accuracy(right: Floats, true: Floats, given: Floats) -> Floats:
    return ratio(right, true).sum(-1) / (true > 0).sum(-1)


def _accuracy(right: Floats, true: Floats, given: Floats) -> Floats:
    return right.sum(-1) / true.sum(-1)


def _macro_f1(right: Floats, true: Floats, given: Floats) -> Floats:
    return ratio(2 * right, true + given).sum(-1) / (true > 0).sum(-1)


def _weighted_f1(right: Floats, true: Floats, given: Floats) -> Floats:
    return (true * ratio(2 * right, true + given)).sum(-1) / true.sum(-1)


def _mcc(right: Floats, true: Floats, given: Floats) -> Floats:
    """Matthews correlation for any number of classes; zero if only one class is present or predicted."""
    true_spread, given_spread = (counts.sum(-1) ** 2 - (counts**2).sum(-1) for counts in (true, given))
    return ratio(right.sum(-1) * true.sum(-1) - (true * given).sum(-1), np.sqrt(true_spread * given_spread))


def _log_losses(y: Indices, probabilities: Floats) -> Floats:
    return 0.0 - np.log(np.clip(probabilities[np.arange(len(y)), y].astype(float), SMALLEST_PROBABILITY, 1.0))


def _squared_errors(y: Indices, probabilities: Floats) -> Floats:
    """Summed over classes, so from 0 to 2, also for two classes."""
    errors = probabilities.astype(float)
    errors[np.arange(len(y)), y] -= 1
    return np.einsum("ij,ij->i", errors, errors)


FROM_TALLIES: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "balanced_accuracy": _balanced_accuracy,
    "accuracy": _accuracy,
    "macro_f1": _macro_f1,
    "weighted_f1": _weighted_f1,
    "mcc": _mcc,
}
# Each sample's loss. Their means are class-balanced, because the probabilities assume equal priors.
SAMPLE_LOSSES: dict[str, Callable[[Indices, Floats], Floats]] = {"log_loss": _log_losses, "brier": _squared_errors}


def class_aucs(y: Indices, probabilities: Floats) -> Floats:
    """Each class's AUC against the rest."""
    return np.array([binary_auc(y == code, score) for code, score in enumerate(probabilities.T.copy())])


def _macro_auc(y: Indices, probabilities: Floats) -> float:
    return float(class_aucs(y, probabilities)[np.unique(y)].mean())


def _tally_score(name: str, y: Indices, probabilities: Floats) -> float:
    return float(FROM_TALLIES[name](*tallies(y, probabilities)))


def _balanced_loss(name: str, y: Indices, probabilities: Floats) -> float:
    return float((balanced_shares(y) * SAMPLE_LOSSES[name](y, probabilities)).sum())


METRICS: dict[str, Metric] = {
    **{name: partial(_tally_score, name) for name in FROM_TALLIES},
    "auc": _macro_auc,
    **{name: partial(_balanced_loss, name) for name in SAMPLE_LOSSES},
}


def score_all(y: Indices, probabilities: Floats) -> dict[str, float]:
    """Every metric. The AUC is NaN if `y` holds one class only."""
    return {name: metric(y, probabilities) for name, metric in METRICS.items()}


def class_table(y: Indices, probabilities: Floats, classes: Sequence[object] | Array) -> pd.DataFrame:
    """Each class against the rest. A share of no samples is NaN."""
    right, true, given = tallies(y, probabilities)
    rightly_not = len(y) - true - given + right
    columns = {
        "class": list(classes),
        "n": true.astype(int),
        "sensitivity": ratio(right, true, np.nan),
        "specificity": ratio(rightly_not, len(y) - true, np.nan),
        "ppv": ratio(right, given, np.nan),
        "npv": ratio(rightly_not, len(y) - given, np.nan),
        "f1": ratio(2 * right, true + given, np.nan),
        "auc": class_aucs(y, probabilities),
    }
    return pd.DataFrame(columns)


def _threshold_table(positive: Array, score: Floats) -> pd.DataFrame:
    """The outcome of calling a sample positive from each distinct score upward, highest score first."""
    thresholds, level = np.unique(score, return_inverse=True)
    cases = np.bincount(level, np.asarray(positive, bool))[::-1].cumsum()
    called = np.bincount(level)[::-1].cumsum()
    columns = {
        "threshold": thresholds[::-1],
        "false_positive_rate": ratio(called - cases, called[-1] - cases[-1], np.nan),
        "recall": ratio(cases, cases[-1], np.nan),
        "precision": cases / called,
    }
    return pd.DataFrame(columns)


def _thinned(curve: pd.DataFrame) -> pd.DataFrame:
    """Points evenly spaced along the curve's length, with both ends."""
    if len(curve) <= _CURVE_POINTS:
        return curve
    length = curve.drop(columns="threshold").diff().abs().sum(axis=1).cumsum().to_numpy()
    kept = length.searchsorted(np.linspace(0, length[-1], _CURVE_POINTS)[:-1])
    return curve.iloc[np.unique([*kept, len(curve) - 1])].reset_index(drop=True)


def average_precision(positive: Array, score: Floats) -> float:
    """Precision averaged over the positive samples; NaN if there is none."""
    curve = _threshold_table(positive, score)
    return float(np.diff(curve["recall"], prepend=0.0) @ curve["precision"].to_numpy())


def roc_points(positive: Array, score: Floats) -> pd.DataFrame:
    """`threshold`, `false_positive_rate` and `true_positive_rate`, from (0, 0) to (1, 1) in at most 100 points."""
    curve = _threshold_table(positive, score)
    above_all = np.nextafter(curve["threshold"].to_numpy()[0], np.inf)
    points = np.vstack([[above_all, 0, 0], curve[["threshold", "false_positive_rate", "recall"]]])
    return _thinned(pd.DataFrame(points, columns=["threshold", "false_positive_rate", "true_positive_rate"]))


def precision_recall_points(positive: Array, score: Floats) -> pd.DataFrame:
    """`threshold`, `recall` and `precision`, by rising recall, in at most 100 points."""
    return _thinned(_threshold_table(positive, score)[["threshold", "recall", "precision"]])


def reliability_table(y: Indices, probabilities: Floats, bins: int = 10) -> pd.DataFrame:
    """Class-weighted mean `confidence` and `accuracy` of the predicted class, in the occupied bins of confidence.

    A bin runs from `low` up to `high`, and holds `n` samples that carry a share `weight` of the cohort.
    """
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    occupied, member, sizes = np.unique(
        np.minimum((confidence * bins).astype(int), bins - 1), return_inverse=True, return_counts=True
    )
    weights = balanced_shares(y)
    weight = np.bincount(member, weights)
    columns = {
        "low": occupied / bins,
        "high": (occupied + 1) / bins,
        "n": sizes,
        "weight": weight,
        "confidence": np.bincount(member, weights * confidence) / weight,
        "accuracy": np.bincount(member, weights * right) / weight,
    }
    return pd.DataFrame(columns)


def calibration_error(y: Indices, probabilities: Floats, bins: int = 10) -> float:
    """The weighted mean gap between confidence and accuracy over the bins of `reliability_table`."""
    table = reliability_table(y, probabilities, bins)
    return float((table["weight"] * (table["confidence"] - table["accuracy"]).abs()).sum())
