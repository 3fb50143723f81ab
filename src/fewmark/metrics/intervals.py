"""The parts of an interval: each sample's influence on a metric, the independent units, and Wilson's formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import ratio
from fewmark.kernels.auc import count_below
from fewmark.metrics import metrics
from fewmark.metrics.metrics import FROM_TALLIES, SAMPLE_LOSSES, balanced_shares

Z_95 = 1.959964
_NUDGE = 1e-4  # of one sample's weight, for derivatives


@dataclass(frozen=True)
class MetricRange:
    """A metric's landmarks. `mistake` is the shortfall if every sample were confidently wrong in the usual way."""

    perfect: float
    worst: float
    mistake: float


def metric_range(metric: str, y: Indices, n_classes: int) -> MetricRange:
    agreement = float(((np.bincount(y) / len(y)) ** 2).sum())
    return {
        "balanced_accuracy": MetricRange(1, 0, 1),
        "accuracy": MetricRange(1, 0, 1),
        "macro_f1": MetricRange(1, 0, 1),
        "weighted_f1": MetricRange(1, 0, 1),
        "mcc": MetricRange(1, -1, 1 / max(1 - agreement, 1 / len(y))),
        "auc": MetricRange(1, 0, 0.5),
        "log_loss": MetricRange(0, -np.log(metrics.SMALLEST_PROBABILITY), np.log(20 * n_classes)),
        "brier": MetricRange(0, 2, 1.5),
    }[metric]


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


def influences(metric: str, y: Indices, probabilities: Floats) -> Floats:
    """The derivative of the metric by each sample's weight."""
    if metric in FROM_TALLIES:
        return _tally_influence(metric, y, probabilities)
    if metric == "auc":
        return _auc_influence(y, probabilities)
    losses = SAMPLE_LOSSES[metric](y, probabilities)
    return balanced_shares(y) * (losses - ratio(np.bincount(y, losses), np.bincount(y))[y])


class Evidence:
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
    centre = (successes + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * np.sqrt(n * share * (1 - share) + Z_95**2 / 4) / (n + Z_95**2)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def class_table(
    y: Indices, probabilities: Floats, classes: Sequence[object] | Array, *, units: Array | None = None
) -> pd.DataFrame:
    """`metrics.class_table` with Wilson's `sensitivity_low` and `sensitivity_high` on each class's number of units."""
    table = metrics.class_table(y, probabilities, classes)
    class_units = Evidence(y, units).class_units
    n = np.pad(class_units, (0, len(table) - len(class_units)))
    low, high = proportion_interval(table["sensitivity"].to_numpy() * n, n)
    table.insert(3, "sensitivity_low", low)
    table.insert(4, "sensitivity_high", high)
    return table
