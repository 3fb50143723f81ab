"""95% intervals for the final model's score on new patients.

Each metric is turned into a shortfall m from its perfect value. Its variance v is the sum of squared influences of
the independent units (the delta method). Near a perfect score v is near zero and says nothing, so the interval is
Wilson's: all true shortfalls μ with (μ − m)² ≤ z² φ μ(1 − μ/R), for a metric of range R. The dispersion φ is
estimated as if one more unit, of typical weight, had been got wrong at a cost c:

    φ = (v + c²) / (m(1 − m/R) + c)

For the accuracy of independent samples φ is 1/n, and this is Wilson's interval for a proportion.

Cross-validation needs two allowances, whose sizes were set on simulations. Its folds share training samples, which
adds variance, most where a model is near chance and so unstable. And the final model learns from more samples than
any fold's, so the better end moves further out, unless there is nothing to learn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import ratio
from fewmark.kernels.auc import count_below
from fewmark.metrics import metrics
from fewmark.metrics.metrics import FROM_TALLIES, METRICS, SAMPLE_LOSSES, balanced_shares

METHOD = (
    "The 95% intervals are Wilson score intervals whose effective sample size comes from the held-out predictions, "
    "with a patient's samples and a sample's repeats counted once; after cross-validation they are widened, because "
    "the folds share training samples and the final model learns from more of them. They hold for new patients "
    "drawn like this cohort, and allow for no change of laboratory, platform or case mix."
)
_Z = 1.959964
_SHARED_TRAINING = (2.0, 1.25)  # variance factors at chance and at a perfect score
_LEARNING = 0.25  # the most that the final model's extra samples take off the shortfall
_NUDGE = 1e-4  # of one sample's weight, for derivatives


@dataclass(frozen=True)
class _Scale:
    """A metric's landmarks. `mistake` is the shortfall if every sample were confidently wrong in the usual way."""

    perfect: float
    worst: float
    mistake: float


def _scale(metric: str, y: Indices, n_classes: int) -> _Scale:
    agreement = float(((np.bincount(y) / len(y)) ** 2).sum())
    return {
        "balanced_accuracy": _Scale(1, 0, 1),
        "accuracy": _Scale(1, 0, 1),
        "macro_f1": _Scale(1, 0, 1),
        "weighted_f1": _Scale(1, 0, 1),
        "mcc": _Scale(1, -1, 1 / max(1 - agreement, 1 / len(y))),
        "auc": _Scale(1, 0, 0.5),
        "log_loss": _Scale(0, -np.log(metrics.SMALLEST_PROBABILITY), np.log(20 * n_classes)),
        "brier": _Scale(0, 2, 1.5),
    }[metric]


def _skill(y: Indices, probabilities: Floats) -> float:
    """Balanced accuracy rescaled to run from 0 at chance to 1."""
    return float(np.interp(METRICS["balanced_accuracy"](y, probabilities), (1 / probabilities.shape[1], 1), (0, 1)))


def _shared_training(skill: float) -> float:
    return float(np.interp(skill, (0, 1), _SHARED_TRAINING))


def _tally_influence(metric: str, y: Indices, probabilities: Floats) -> Floats:
    n_classes = probabilities.shape[1]
    cells, cell = np.unique(y.astype(np.intp) * n_classes + probabilities.argmax(axis=1), return_inverse=True)
    true, given = (np.eye(n_classes)[codes] for codes in np.divmod(cells, n_classes))
    counts = metrics.tallies(y, probabilities)
    nudged = counts[:, None] + _NUDGE * np.array([true * given, true, given])
    return ((FROM_TALLIES[metric](*nudged) - FROM_TALLIES[metric](*counts)) / _NUDGE)[cell]


def _auc_influence(y: Indices, probabilities: Floats) -> Floats:
    """DeLong's placement values, averaged over the classes."""
    present, influence = np.unique(y), np.zeros(len(y))
    for code in present if len(present) > 1 else ():
        positive = y == code
        cases, controls = probabilities[positive, code], probabilities[~positive, code]
        won, lost = count_below(np.sort(controls), cases), count_below(np.sort(cases), controls)
        influence[positive] += (won - won.mean()) / (cases.size * controls.size)
        influence[~positive] -= (lost - lost.mean()) / (cases.size * controls.size)
    return influence / len(present)


def _influence(metric: str, y: Indices, probabilities: Floats) -> Floats:
    """The derivative of the metric by each sample's weight."""
    if metric in FROM_TALLIES:
        return _tally_influence(metric, y, probabilities)
    if metric == "auc":
        return _auc_influence(y, probabilities)
    losses = SAMPLE_LOSSES[metric](y, probabilities)
    return balanced_shares(y) * (losses - ratio(np.bincount(y, losses), np.bincount(y))[y])


class _Design:
    """Which rows are independent evidence, and how much each weighs."""

    def __init__(self, y: Indices, units: Array | None) -> None:
        self.y = y
        self.units = np.arange(len(y)) if units is None else pd.factorize(np.asarray(units), use_na_sentinel=False)[0]
        _, first_rows = np.unique(self.units * (int(y.max()) + 1) + y, return_index=True)
        self.class_units = np.bincount(y[first_rows])

    def _is_balanced(self, metric: str) -> bool:
        return metric not in ("accuracy", "weighted_f1", "mcc")

    def variance(self, metric: str, influence: Floats) -> float:
        if self._is_balanced(metric):
            # A class of u units has its mean and its variance estimated from them; (u + 1)/(u − 1) allows for both.
            influence = influence * np.sqrt(ratio(self.class_units + 1, self.class_units - 1, 1.0)[self.y])
        return float((np.bincount(self.units, influence) ** 2).sum())

    def unit_weight(self, metric: str) -> float:
        """The reciprocal of Kish's effective sample size."""
        weights = balanced_shares(self.y) if self._is_balanced(metric) else np.full(len(self.y), 1 / len(self.y))
        return float((np.bincount(self.units, weights) ** 2).sum())


def proportion_interval(successes: Array | float, n: Array | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval, as (low, high). With no trials it is (0, 1)."""
    successes, n = np.asarray(successes, float), np.asarray(n, float)
    share = ratio(successes, n)
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    half = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def _score_interval(metric: str, probabilities: Floats, design: _Design, cross_validated: bool) -> dict[str, float]:
    value = METRICS[metric](design.y, probabilities)
    scale = _scale(metric, design.y, probabilities.shape[1])
    if np.isnan(value):
        return {"value": value, "low": value, "high": value}
    span = scale.worst - scale.perfect
    shortfall = float(np.clip((value - scale.perfect) / span, 0, 1))
    variance = design.variance(metric, _influence(metric, design.y, probabilities)) / span**2
    cost = design.unit_weight(metric) * scale.mistake / abs(span)
    n = (shortfall * (1 - shortfall) + cost) / (variance + cost**2)
    learning = 0.0
    if cross_validated:
        skill = _skill(design.y, probabilities)
        n /= _shared_training(skill)
        # Among many classes the AUC is far from chance long before the accuracy is.
        learning = _LEARNING * (max(0.0, 2 * value - 1) if metric == "auc" else skill)
    least, most = map(float, proportion_interval(shortfall * n, n))
    least *= 1 - learning
    low, high = sorted((scale.perfect + span * least, scale.perfect + span * most))
    return {"value": value, "low": float(min(low, value)), "high": float(max(high, value))}


def score_interval(
    metric: str, y: Indices, probabilities: Floats, *, units: Array | None = None, cross_validated: bool = True
) -> dict[str, float]:
    """`value`, `low` and `high` of one `metric`. The other arguments are those of `score_intervals`."""
    return _score_interval(metric, probabilities, _Design(y, units), cross_validated)


def score_intervals(
    y: Indices, probabilities: Floats, *, units: Array | None = None, cross_validated: bool = True
) -> dict[str, dict[str, float]]:
    """`value`, `low` and `high` of every metric.

    Parameters
    ----------
    units : rows with the same code (a patient's samples, a sample's repeats) count as one piece of evidence.
    cross_validated : false if the final model itself made the predictions, on samples that it never saw.
    """
    design = _Design(y, units)
    return {metric: _score_interval(metric, probabilities, design, cross_validated) for metric in METRICS}


def paired_difference(
    y: Indices,
    probabilities_a: Floats,
    probabilities_b: Floats,
    metric: str,
    *,
    units: Array | None = None,
) -> dict[str, float]:
    """`value`, `low` and `high` of a's score minus b's, both cross-validated on the same rows and folds.

    A normal interval on the paired influences, with one more disagreement each way so that it has width even where
    a and b agree on every sample.
    """
    design, scale = _Design(y, units), _scale(metric, y, probabilities_a.shape[1])
    value = METRICS[metric](y, probabilities_a) - METRICS[metric](y, probabilities_b)
    influence = _influence(metric, y, probabilities_a) - _influence(metric, y, probabilities_b)
    variance = design.variance(metric, influence) + 2 * (design.unit_weight(metric) * scale.mistake) ** 2
    inflation = _shared_training(min(_skill(y, probabilities_a), _skill(y, probabilities_b)))
    half, span = _Z * np.sqrt(inflation * variance), abs(scale.worst - scale.perfect)
    low, high = np.clip([value - half, value + half], -span, span)
    return {"value": value, "low": float(low), "high": float(high)}


def class_table(
    y: Indices, probabilities: Floats, classes: Sequence[object] | Array, *, units: Array | None = None
) -> pd.DataFrame:
    """`metrics.class_table` with Wilson's `sensitivity_low` and `sensitivity_high` on each class's number of units."""
    table = metrics.class_table(y, probabilities, classes)
    class_units = _Design(y, units).class_units
    n = np.pad(class_units, (0, len(table) - len(class_units)))
    low, high = proportion_interval(table["sensitivity"].to_numpy() * n, n)
    table.insert(3, "sensitivity_low", low)
    table.insert(4, "sensitivity_high", high)
    return table
