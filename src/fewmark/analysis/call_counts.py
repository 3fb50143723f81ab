"""How many calls were made and how many were right, with the calls of a family kept apart from those of a class."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.metrics.intervals import proportion_interval
from fewmark.model.calls import NO_CALL, Reason

#: A warning needs this many samples behind it, so that it never rests on one odd sample.
FEWEST_FOR_WARNING = 3


@dataclass(frozen=True)
class CallCounts:
    """The calls in a table of predictions, with an entry for each row.

    Attributes
    ----------
    table : pandas.DataFrame
        The predictions, with `sample`, `label`, `call` and `reason`.
    of_class, of_family : ndarray of bool
        Whether the call names a class, or only a family.
    right : ndarray of bool
        Whether the call is right. A family's call is right for any of its classes.
    """

    table: pd.DataFrame
    of_class: Array
    of_family: Array
    right: Array

    @classmethod
    def of(cls, table: pd.DataFrame, classes: Array, families: Array | None) -> "CallCounts":
        """Sort out the calls.

        Parameters
        ----------
        table : pandas.DataFrame
            The predictions.
        classes : ndarray of str
            The model's classes.
        families : ndarray of str or None
            Each class's family.

        Returns
        -------
        CallCounts
        """
        called = (table["call"] != NO_CALL).to_numpy()
        # A family may bear the name of one of its classes, but only a family's call comes with a reason.
        of_family = called & (table["reason"] != "").to_numpy()
        family_of = {} if families is None else dict(zip(classes, families, strict=True))
        wanted = np.where(of_family, table["label"].map(family_of), table["label"])
        return cls(table, called & ~of_family, of_family, called & (table["call"].to_numpy(object) == wanted))

    @property
    def called(self) -> Array:
        """Whether there is a call of either kind."""
        return self.of_class | self.of_family

    @property
    def wrong(self) -> Array:
        """Whether there is a wrong call of either kind."""
        return self.called & ~self.right

    def facts(self, independent_share: float) -> dict[str, Any]:
        """Count the calls for `summary.json`.

        Parameters
        ----------
        independent_share : float
            Patients over rows. Repeats of a patient do not narrow the intervals.

        Returns
        -------
        dict
            `accuracy_among_calls` is of the calls that name a class; the other shares are of all rows.
        """

        def share(part: Array, whole: Array) -> dict[str, float | None]:
            hits, n = int((part & whole).sum()), int(whole.sum())
            low, high = proportion_interval(hits * independent_share, n * independent_share)
            return {"value": hits / n if n else None, "low": float(low), "high": float(high)}

        everything = np.ones(len(self.table), bool)
        return {
            "call_rate": share(self.called, everything),
            "accuracy_among_calls": share(self.right, self.of_class),
            "wrong_call_rate": share(self.wrong, everything),
            "n_predictions": len(everything),
            "n_calls": int(self.called.sum()),
            "n_class_calls": int(self.of_class.sum()),
            "n_class_calls_right": int((self.of_class & self.right).sum()),
            "n_family_calls": int(self.of_family.sum()),
            "n_family_calls_right": int((self.of_family & self.right).sum()),
            "by_call": self._by_call() | {"independent_share": independent_share},
        }

    def _by_call(self) -> dict[str, Any]:
        """How many were right, and of how many: each class's and family's calls, and the unsure predictions."""
        calls = self.table["call"].to_numpy(object)

        def tallies(kind: Array) -> dict[str, list[int]]:
            right = Counter(calls[kind & self.right])
            return {name: [right[name], made] for name, made in sorted(Counter(calls[kind]).items())}

        unsure = self.table[self.table["reason"] == Reason.LOW_CONFIDENCE.wording]
        return {
            "classes": tallies(self.of_class),
            "families": tallies(self.of_family),
            "unsure": [int((unsure["predicted"] == unsure["label"]).sum()), len(unsure)],
        }

    def by_class(self, classes: Array) -> pd.DataFrame:
        """Count the calls that name each class.

        Parameters
        ----------
        classes : ndarray of str
            The model's classes.

        Returns
        -------
        pandas.DataFrame
            `calls` and `calls_right`, with a row for each class.
        """
        masks = {"calls": self.of_class, "calls_right": self.of_class & self.right}
        counts = {name: self.table["call"][mask].value_counts() for name, mask in masks.items()}
        return pd.DataFrame({name: n.reindex(classes, fill_value=0).to_numpy() for name, n in counts.items()})

    def warnings(self, classes: Array, accuracy: dict[str, Any], min_confidence: float) -> list[str]:
        """Say where calls are wrong more often than their confidence allows.

        Parameters
        ----------
        classes : ndarray of str
            The model's classes.
        accuracy : dict
            `accuracy_among_calls`, from `facts`.
        min_confidence : float
            The confidence that a call needed.

        Returns
        -------
        list of str
        """
        warnings, mistakes = [], self.table[self.of_class & ~self.right].drop_duplicates(["sample", "call"])
        if mistakes["sample"].nunique() >= FEWEST_FOR_WARNING and accuracy["high"] < min_confidence:
            warnings.append(
                f"Only {(self.of_class & self.right).sum():,} of {self.of_class.sum():,} calls are right "
                f"({accuracy['value']:.0%}), although each had a confidence of {min_confidence:g} or more. These "
                "samples may differ from the training ones, or their classes be far from equally common: "
                "`predict --priors` allows for that."
            )
        counts = self.by_class(classes).set_axis(classes)
        n_mistaken = mistakes["call"].value_counts().reindex(classes, fill_value=0)
        unsound = counts[(2 * counts["calls_right"] < counts["calls"]) & (n_mistaken >= FEWEST_FOR_WARNING)]
        if len(unsound):
            named = (f"{name} ({right:,} of {calls:,} right)" for name, calls, right in unsound.itertuples())
            warnings.append(
                f"Most calls of these classes are wrong: {', '.join(named)}. Confidence assumes that all classes are "
                "equally common; if these are rare among your samples, say so with `predict --priors`."
            )
        return warnings
