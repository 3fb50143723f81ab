"""Held-out scores at each panel size, and the choice of a size from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.metrics.metrics import METRICS
from fewmark.recipes.size_rule import Choice, SizeRule, standard_error
from fewmark.recipes.steady_size import steady_size


@dataclass(frozen=True, eq=False)
class SizeScores:
    """One split's uncalibrated scores for its held-out `rows`, at each of `sizes`.

    Several sizes may give the same panel, so the scores are kept by panel, and `places` gives each size's panel.
    Place 0 is the empty panel, which predicts equal probabilities.
    """

    rows: Indices
    sizes: Indices
    places: Indices
    n_markers: Indices
    probabilities: Floats | list[Floats]
    distances: Floats

    def place(self, sizes: int | Indices) -> Indices:
        return self.places[np.searchsorted(self.sizes, sizes)]

    def joined(self, other: "SizeScores") -> "SizeScores":
        """These scores together with those of further sizes."""
        sizes, order = np.unique(np.concatenate([self.sizes, other.sizes]), return_index=True)
        other_places = np.where(other.places > 0, other.places + len(self.n_markers) - 1, 0)
        return SizeScores(
            self.rows,
            sizes,
            np.concatenate([self.places, other_places])[order],
            np.concatenate([self.n_markers, other.n_markers[1:]]),
            [*self.probabilities, *other.probabilities[1:]],  # with many classes, a copy would take gigabytes
            np.concatenate([self.distances, other.distances[1:]]),
        )


@dataclass(eq=False)
class SizeCurve:
    """The scores of several folds, pooled.

    Attributes
    ----------
    folds : each fold's scores, and the held-out rows of it that count.
    y : the labels of those rows, fold after fold.
    """

    folds: Sequence[tuple[SizeScores, Indices]]
    y: Indices
    _judged: dict[tuple[str, int], tuple[float, Floats]] = field(default_factory=dict)

    @property
    def sizes(self) -> Indices:
        return self.folds[0][0].sizes

    @property
    def n_samples(self) -> int:
        """With repeated cross-validation, this is less than the number of predictions."""
        return len(np.unique(np.concatenate([rows for _, rows in self.folds])))

    def probabilities(self, size: int) -> Floats:
        entries = ((scores, *_entries(scores, size, rows)) for scores, rows in self.folds)
        return np.concatenate([scores.probabilities[place][rows] for scores, place, rows in entries])

    def distances(self, size: int) -> Floats:
        return np.concatenate([scores.distances[_entries(scores, size, rows)] for scores, rows in self.folds])

    def n_markers(self, sizes: int | Indices) -> Indices:
        """Sizes × folds: how many markers each fold really used."""
        return np.array([scores.n_markers[scores.place(sizes)] for scores, _ in self.folds]).T

    def distinct_sizes(self) -> Indices:
        """The sizes at which some fold has a new panel, from the first size that every fold can keep to."""
        sizes = self.sizes[self.sizes > 0]
        markers = self.n_markers(sizes)
        usable = np.flatnonzero((markers <= sizes[:, None]).all(axis=1) | (sizes == sizes[-1]))
        is_new = np.r_[True, (np.diff(markers[usable], axis=0) != 0).any(axis=1)]
        return sizes[usable[is_new]]

    def extend(self, further: Sequence[SizeScores]) -> None:
        """Add sizes, given each fold's scores at them."""
        self.folds = [(scores.joined(more), rows) for (scores, rows), more in zip(self.folds, further, strict=True)]

    def choose(self, rule: SizeRule) -> dict[Choice, int]:
        """The size with the best merit, and the smallest that comes near it."""
        has_choice = not rule.fixed and self.n_markers(self.sizes[-1]).any()
        chosen = self._choose_among((self.distinct_sizes() if has_choice else self.sizes[-1:]).tolist(), rule)
        if self.sizes[0] > 0:
            return chosen
        # Size 0 is the covariates alone. Markers that do not improve on them would only add noise.
        return {name: size if self.merit(rule, size) > self.merit(rule, 0) else 0 for name, size in chosen.items()}

    def _choose_among(self, sizes: list[int], rule: SizeRule) -> dict[Choice, int]:
        best = max(sizes, key=lambda size: self.merit(rule, size))
        best_merit, best_losses = self._judge(rule, best)
        if rule.is_steady:
            losses = -np.array([self.merit(rule, size) for size in sizes])
            error, n_classes = standard_error(best_losses, self.y, self.n_samples), self.probabilities(best).shape[1]
            return {"best": best, "compact": steady_size(np.array(sizes), losses, error, self.n_samples, n_classes)}

        def is_near_best(size: int) -> bool:
            merit, losses = self._judge(rule, size)
            return merit >= best_merit - rule.slack(losses - best_losses, self.y, self.n_samples) - 1e-12

        return {"best": best, "compact": next(filter(is_near_best, sizes))}

    def merit(self, rule: SizeRule, size: int) -> float:
        """The rule's metric, signed so that higher is better."""
        return self._judge(rule, size)[0]

    def balanced_accuracy(self, size: int) -> float:
        return METRICS["balanced_accuracy"](self.y, self.probabilities(size))

    def _judge(self, rule: SizeRule, size: int) -> tuple[float, Floats]:
        if (rule.metric, size) not in self._judged:
            self._judged[rule.metric, size] = rule.judge(self.y, self.probabilities(size), self.n_samples)
        return self._judged[rule.metric, size]


def _entries(scores: SizeScores, size: int, rows: Indices) -> tuple[int, Indices]:
    return int(scores.place(size)), np.searchsorted(scores.rows, rows)
