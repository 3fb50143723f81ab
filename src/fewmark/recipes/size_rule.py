"""Which panel sizes to try, and the choice among them."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.softmax import steady_weights
from fewmark.metrics.metrics import METRICS
from fewmark.model.calibration import fit_temperature, temper
from fewmark.recipes.steady_size import automatic_largest

Choice = Literal["compact", "best"]
CHOICES: tuple[Choice, ...] = ("compact", "best")
_DECADE = np.array([10, 12, 15, 20, 25, 30, 40, 50, 60, 80])
#: No step is over 1.3 times the last, so that a choice which falls on a neighbour is still about the same size.
_EVEN_DECADE = np.array([10, 13, 16, 20, 25, 32, 40, 50, 64, 80])
_REFINED_SIZES = 4
_NEGLIGIBLE = 0.01  # near a perfect score a gain can be steady, and still not worth a marker


class SizeRule(BaseModel):
    """A recipe's `[sizes]` table. Sizes count markers, so a pair of features counts two.

    The *best* size has the best inner `metric`; the *compact* one is the smallest within `tolerance` of that.
    The tolerance "steady" takes the compact size from the whole curve instead (see `steady_size`).
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    metric: Literal["log_loss", "balanced_accuracy", "accuracy", "macro_f1", "weighted_f1", "mcc", "auc"] = "log_loss"
    tolerance: Annotated[float, Field(ge=0)] | Literal["one-se", "steady"] = "one-se"
    choose: Choice = "compact"
    min: PositiveInt | Literal["all"] = 1
    max: PositiveInt | Literal["auto", "all"] = "auto"
    step: PositiveInt | None = None
    fixed: bool = False

    @model_validator(mode="after")
    def _check_metric(self) -> Self:
        if self.is_steady and self.metric != "log_loss":
            raise ValueError('the tolerance "steady" needs the metric "log_loss"; with another, use "one-se"')
        return self

    @property
    def is_steady(self) -> bool:
        """Whether the compact size comes from `steady_size`."""
        return self.tolerance == "steady"

    def bounded(self, n_features: int, n_classes: int) -> tuple[int, int]:
        """The smallest and largest size for a cohort."""
        named = {"auto": automatic_largest(n_classes) if self.is_steady else max(50, 3 * n_classes), "all": n_features}
        largest = min(named[self.max] if isinstance(self.max, str) else self.max, n_features)
        return (n_features, n_features) if self.min == "all" else (min(self.min, largest), largest)

    def grid(self, smallest: int, largest: int) -> Indices:
        """Every `step`-th size, or about ten sizes for each factor of ten."""
        if self.step:
            sizes = np.arange(self.step, largest, self.step)
        else:
            decade = _EVEN_DECADE if self.is_steady else _DECADE
            sizes = np.r_[1:7, 8, np.outer(10 ** np.arange(6), decade).ravel()]
            sizes = np.r_[smallest, sizes]
        return np.unique(np.r_[sizes[(sizes >= smallest) & (sizes < largest)], largest]).astype(np.int64)

    def between(self, grid: Indices, chosen: int) -> Indices:
        """A few more sizes in the gap below a chosen one, where a smaller panel may do as well."""
        if self.step or self.fixed or self.is_steady or chosen <= grid[0]:
            return np.empty(0, np.int64)
        below = grid[grid < chosen][-1]
        return np.setdiff1d(np.linspace(below, chosen, _REFINED_SIZES + 2).round().astype(np.int64), grid)

    def judge(self, y: Indices, probabilities: Floats, n_samples: int) -> tuple[float, Floats]:
        """One size's merit (the metric, signed so that higher is better), and each prediction's loss.

        With repeated cross-validation, `y` is longer than `n_samples`.
        """
        if self.metric != "log_loss":
            merit = METRICS[self.metric](y, probabilities)
            return -np.inf if np.isnan(merit) else merit, (probabilities.argmax(axis=1) != y).astype(float)
        # The scores are calibrated first, or a classifier's overconfidence would pick the size.
        weights = steady_weights(y)
        tempered = temper(probabilities, fit_temperature(probabilities, y, n_samples, weights))
        floor = 1 / (n_samples + 2) / tempered.shape[1]
        losses = -np.log(tempered[np.arange(len(y)), y] + floor, dtype=np.float64)
        return -float(np.average(losses, weights=weights)), losses

    def slack(self, extra_losses: Floats, y: Indices, n_samples: int) -> float:
        """How far a size's merit may fall below the best, given each prediction's loss beyond the best size's."""
        if not isinstance(self.tolerance, str):
            return self.tolerance
        return max(standard_error(extra_losses, y, n_samples), _NEGLIGIBLE)


def standard_error(losses: Floats, y: Indices, n_samples: int) -> float:
    """The standard error of the nearly class-balanced mean of `losses`, which come from `n_samples` of classes `y`."""
    deviations = steady_weights(y) * (losses - losses.mean())
    return float(np.sqrt(np.mean(deviations**2) / n_samples))
