"""RIPPER: a short, ordered list of rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.steps.classifier import Classifier
from fewmark.steps.classifiers.ripper_search import ClassSearch, SortedColumns
from fewmark.steps.rules import Condition, Rule, class_counts, first_match, merge_bounds, rules_table, threshold_between
from fewmark.steps.settings import require_number


class RipperClassifier(Classifier):
    """Multiclass RIPPER (Cohen 1995), with the procedure and defaults of Weka's JRip.

    Classes are learned from the rarest to the commonest, which gets only the closing rule. A rule is grown by
    information gain on two thirds of the rows still uncovered, and pruned on the rest. Description length
    decides when to stop, which variant of a rule to keep, and which rules to delete. The first rule that a
    sample matches gives its class.

    One departure: JRip puts a threshold on the outermost value that the rule keeps. Here it lies in the gap
    beyond that value, so a new sample just outside the training range of its class is not lost.

    The probabilities are the class counts of the deciding rule, smoothed by one further row: half of it for
    the rule's class, and half spread over all classes.

    Parameters
    ----------
    n_folds : int, default 3
        One in this many rows is kept for pruning.
    min_support : int, default 2
        The fewest growing rows of its class that a condition may keep. A smaller class gets no rule.
    n_optimisations : int, default 2
        The number of passes in which each rule may be revised, replaced or deleted.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = "RIPPER rules ({n_optimisations} optimisation passes)"
    citation = "Cohen 1995"
    decides_by_rules = True

    def __init__(
        self, n_folds: int = 3, min_support: int = 2, n_optimisations: int = 2, random_state: Any = None
    ) -> None:
        self.n_folds = n_folds
        self.min_support = min_support
        self.n_optimisations = n_optimisations
        self.random_state = random_state

    def check_settings(self) -> None:
        require_number(self, "n_folds", 2, whole=True)
        require_number(self, "min_support", 1, whole=True)
        require_number(self, "n_optimisations", 0, 100, whole=True)

    def _fit(self, X: Floats, y: Indices) -> None:
        rules = [Rule(_readable(conditions, X), code) for conditions, code in self._learn(X, y)]
        counts = class_counts(rules, X, y, len(self.classes_))
        needed = [position for position, rule in enumerate(rules) if counts[position].any() or not rule.conditions]
        rules, self.counts_ = [rules[position] for position in needed], counts[needed]
        # The majority decides, and the class that a rule was learned for wins a tie.
        self.codes_ = (2 * self.counts_ + np.eye(len(self.classes_))[[rule.code for rule in rules]]).argmax(axis=1)
        conditions = [condition for rule in rules for condition in rule.conditions]
        self.starts_ = np.cumsum([0, *(len(rule.conditions) for rule in rules)])
        self.features_ = np.array([condition.feature for condition in conditions], np.intp)
        self.above_ = np.array([condition.operator == ">" for condition in conditions], bool)
        self.thresholds_ = np.array([condition.threshold for condition in conditions], np.float32)

    def _learn(self, X: Floats, y: Indices) -> list[Rule]:
        """The list down to its first rule without conditions."""
        columns, rng, sizes = SortedColumns(X), self._rng(), np.bincount(y)
        rarest_first, rows, rules = np.argsort(sizes, kind="stable").tolist(), np.ones(len(y), bool), []
        for rank, code in enumerate(rarest_first[:-1]):
            if not (y[rows] == code).any():
                continue
            share = float(sizes[code] / sizes[rarest_first[rank:]].sum())
            search = ClassSearch(columns, rows, y == code, share, self.n_folds, self.min_support, rng)
            for conditions, matches in search.run(self.n_optimisations):
                rules.append(Rule(conditions, code))
                if not conditions:
                    return rules
                rows = rows & ~matches
        return [*rules, Rule((), rarest_first[-1])]

    def rules(self) -> list[Rule]:
        """In order. The last has no conditions."""
        conditions = [
            Condition(int(feature), ">" if above else "<=", threshold)
            for feature, above, threshold in zip(self.features_, self.above_, self.thresholds_, strict=True)
        ]
        spans = zip(self.starts_[:-1], self.starts_[1:], self.codes_, strict=True)
        return [Rule(tuple(conditions[start:stop]), int(code)) for start, stop, code in spans]

    def _predict_proba(self, X: Floats) -> Floats:
        n_classes = len(self.classes_)
        smoothed = self.counts_ + (np.eye(n_classes)[self.codes_] + 1 / n_classes) / 2
        return (smoothed / smoothed.sum(axis=1, keepdims=True))[first_match(self.rules(), X)]

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        return {"rules": rules_table(self.rules(), X, labels, names)}


def _readable(conditions: tuple[Condition, ...], X: Floats) -> tuple[Condition, ...]:
    """Without redundant bounds, and with short thresholds that part the training rows in the same way."""
    shortened = []
    for feature, operator, threshold in merge_bounds(conditions):
        column = X[:, feature]
        above = column > threshold
        shortened.append(Condition(feature, operator, threshold_between(column[~above].max(), column[above].min())))
    return tuple(shortened)
