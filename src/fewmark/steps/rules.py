"""If-then rules over thresholds, as a tree's leaves and RIPPER's ordered list both give them.

A list of rules is read from the top, and the first that matches decides. A tree's rules exclude one another,
so their order does not matter; RIPPER's does.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import cross_counts, ratio

#: The text of a rule without conditions.
OTHERWISE = "OTHERWISE"


class Condition(NamedTuple):
    """`feature <= threshold` or `feature > threshold`, compared in float32."""

    feature: int
    operator: Literal["<=", ">"]
    threshold: float | np.float32

    def holds(self, X: Floats) -> Array:
        above = X[:, self.feature] > np.float32(self.threshold)
        return above if self.operator == ">" else ~above

    def text(self, names: Sequence[str]) -> str:
        """With the fewest digits that parse back to the same float32."""
        return f"{names[self.feature]} {self.operator} {np.float32(self.threshold)!s}"


class Rule(NamedTuple):
    """Conditions that must all hold, and the class that follows, as a position in `classes_`."""

    conditions: tuple[Condition, ...]
    code: int

    def text(self, names: Sequence[str]) -> str:
        return " AND ".join(condition.text(names) for condition in self.conditions) or OTHERWISE


def merge_bounds(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The tightest bound on each side of each feature, in order of first use."""
    tightest: dict[tuple[int, str], Condition] = {}
    for condition in conditions:
        side = condition.feature, condition.operator
        tighter = max if condition.operator == ">" else min
        tightest[side] = tighter(tightest.get(side, condition), condition, key=lambda bound: float(bound.threshold))
    return tuple(tightest.values())


def threshold_between(low: float | np.float32, high: float | np.float32) -> np.float32:
    """A short number near the middle of two float32 values, with `low <= threshold < high`."""
    low, high = float(low), float(high)
    middle = (low + high) / 2
    for digits in range(9):
        rounded = np.float32(min(max(float(f"{middle:.{digits}e}"), low), high))
        if abs(float(rounded) - middle) <= (high - low) / 10:
            return rounded
    return np.float32(middle if float(np.float32(middle)) < high else low)


def first_match(rules: Sequence[Rule], X: Floats) -> Indices:
    """For each row, the position of the rule that decides it, or -1 if none matches."""
    deciding = np.full(len(X), -1, np.intp)
    for position, rule in enumerate(rules):
        matches = deciding < 0
        for condition in rule.conditions:
            matches &= condition.holds(X)
        deciding[matches] = position
    return deciding


def class_counts(rules: Sequence[Rule], X: Floats, y: Indices, n_classes: int) -> Indices:
    """Rules × classes: the rows that each rule decides."""
    deciding = first_match(rules, X)
    return cross_counts(deciding[deciding >= 0], y[deciding >= 0], (len(rules), n_classes))


def rules_table(rules: Sequence[Rule], X: Floats, labels: Array, names: Sequence[str]) -> pd.DataFrame:
    """The table `rules`, in the rules' order, from the arguments of `Classifier.tables`.

    `support` counts the rows that a rule decides, and `precision` is the share of these in its class. It is
    missing for a rule that decides none of them, as one learned from synthetic rows may.
    """
    classes, y = np.unique(labels, return_inverse=True)
    counts = class_counts(rules, X, y, len(classes))
    codes = np.array([rule.code for rule in rules], np.intp)
    support = counts.sum(axis=1)
    return pd.DataFrame(
        {
            "rule": [rule.text(names) for rule in rules],
            "class": classes[codes],
            "support": support,
            "precision": ratio(counts[np.arange(len(rules)), codes], support, np.nan),
        }
    )
