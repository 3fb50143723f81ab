"""Which panel sizes to try, and the choice among them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from fewmark.arrays import Floats, Indices
from fewmark.kernels.softmax import balanced_weights
from fewmark.study.metrics import METRICS

Choice = Literal["compact", "best"]
CHOICES: tuple[Choice, ...] = ("compact", "best")
_DECADE = np.array([10, 12, 15, 20, 25, 30, 40, 50, 60, 80])
_REFINED_SIZES = 4


class SizeRule(BaseModel):
    """A recipe's `[sizes]` table. Sizes count markers, so a pair of features counts two.

    The *best* size has the best inner `metric`; the *compact* one is the smallest within `tolerance` of that.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    metric: Literal["log_loss", "balanced_accuracy", "accuracy", "macro_f1", "weighted_f1", "mcc", "auc"] = "log_loss"
    tolerance: Annotated[float, Field(ge=0)] | Literal["one-se"] = "one-se"
    choose: Choice = "compact"
    min: PositiveInt | Literal["all"] = 1
    max: PositiveInt | Literal["auto", "all"] = "auto"
    step: PositiveInt | None = None
    fixed: bool = False

    def bounded(self, n_features: int, n_classes: int) -> tuple[int, int]:
        """The smallest and largest size for a cohort."""
        named = {"auto": max(50, 3 * n_classes), "all": n_features}
        largest = min(named[self.max] if isinstance(self.max, str) else self.max, n_features)
        return (n_features, n_features) if self.min == "all" else (min(self.min, largest), largest)

    def grid(self, smallest: int, largest: int) -> Indices:
        """Every `step`-th size, or about ten sizes for each factor of ten."""
        if self.step:
            sizes = np.arange(self.step, largest, self.step)
        else:
            sizes = np.r_[1:7, 8, np.outer(10 ** np.arange(6), _DECADE).ravel()]
            sizes = np.r_[smallest, sizes]
        return np.unique(np.r_[sizes[(sizes >= smallest) & (sizes < largest)], largest]).astype(np.int64)

    def between(self, grid: Indices, chosen: int) -> Indices:
        """A few more sizes in the gap below a chosen one, where a smaller panel may do as well."""
        if self.step or self.fixed or chosen <= grid[0]:
            return np.empty(0, np.int64)
        below = grid[grid < chosen][-1]
        return np.setdiff1d(np.linspace(below, chosen, _REFINED_SIZES + 2).round().astype(np.int64), grid)

    def merit(self, y: Indices, probabilities: Floats) -> float:
        """The metric, signed so that higher is better."""
        value = METRICS[self.metric](y, probabilities)
        return -np.inf if np.isnan(value) else -value if self.metric == "log_loss" else value

    def slack(self, y: Indices, probabilities: Floats, n_samples: int) -> float:
        """How far below the best merit a compact panel may be. With repeats, `y` is longer than `n_samples`."""
        if self.tolerance != "one-se":
            return self.tolerance
        if self.metric == "log_loss":
            losses = -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15), dtype=np.float64)
        else:
            losses = (probabilities.argmax(axis=1) != y).astype(float)
        class_means = np.bincount(y, losses) / np.maximum(np.bincount(y), 1)
        return float(np.sqrt(np.mean((balanced_weights(y) * (losses - class_means[y])) ** 2) / n_samples))
