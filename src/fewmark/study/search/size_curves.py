"""Held-out scores along the panel sizes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.gaussian import LEADING
from fewmark.model.density import PanelDensity
from fewmark.runtime.storage import storable
from fewmark.study.design.splits import Bench
from fewmark.study.search.learner import Learner, on_all_classes
from fewmark.study.search.pipeline import Chain


@storable
@dataclass(frozen=True, eq=False)
class Curve:
    """One training set's scores for its scored rows. Each size has a place among the distinct panels.

    Place 0 is the empty panel, which predicts equal probabilities.
    """

    rows: Indices
    sizes: Indices
    places: Indices
    n_markers: Indices
    probabilities: Floats
    distances: Floats

    def place(self, sizes: int | Indices) -> Indices:
        return self.places[np.searchsorted(self.sizes, sizes)]

    def joined(self, other: "Curve") -> "Curve":
        sizes, order = np.unique(np.r_[self.sizes, other.sizes], return_index=True)
        return Curve(
            self.rows,
            sizes,
            np.r_[self.places, np.where(other.places > 0, other.places + len(self.n_markers) - 1, 0)][order],
            np.r_[self.n_markers, other.n_markers[1:]],
            np.concatenate([self.probabilities, other.probabilities[1:]]),
            np.concatenate([self.distances, other.distances[1:]]),
        )


@dataclass(frozen=True)
class PooledCurve:
    """Several curves side by side, each on some of its scored rows."""

    parts: Sequence[tuple[Curve, Indices]]

    @property
    def rows(self) -> Indices:
        return np.concatenate([rows for _, rows in self.parts])

    def _gather(self, size: int, field: str) -> Floats:
        return np.concatenate(
            [getattr(curve, field)[curve.place(size), np.searchsorted(curve.rows, rows)] for curve, rows in self.parts]
        )

    def probabilities(self, size: int) -> Floats:
        return self._gather(size, "probabilities")

    def distances(self, size: int) -> Floats:
        return self._gather(size, "distances")

    def n_markers(self, sizes: int | Indices) -> Indices:
        """Sizes × parts."""
        return np.array([curve.n_markers[curve.place(sizes)] for curve, _ in self.parts]).T

    def informative(self, sizes: Indices) -> Indices:
        """The sizes at which some part has a new panel, from the first that every part can keep to."""
        markers = self.n_markers(sizes)
        usable = np.flatnonzero((markers <= sizes[:, None]).all(axis=1) | (sizes == sizes[-1]))
        changed = np.r_[True, (np.diff(markers[usable], axis=0) != 0).any(axis=1)]
        return sizes[usable[changed]]


def fit_staged(bench: Bench, chain: Chain, learner: Learner, n_jobs: int) -> Any:
    """A task: a staged classifier, on all that the ranker keeps."""
    if chain.is_empty:
        return None
    return replace(learner, n_jobs=n_jobs).fit(chain.ranked(bench, chain.training.rows), chain.training.y)


def trace_curve(bench: Bench, chain: Chain, learner: Learner, sizes: Indices, n_jobs: int) -> Curve:
    """A task: the ranking cut at every size."""
    training, learner = chain.training, replace(learner, n_jobs=n_jobs)
    rungs, places = ([], np.full(len(sizes), -1)) if chain.is_empty else learner.rungs(chain.ranked_sources(), sizes)
    probabilities = np.full((len(rungs) + 1, len(training.scored), bench.n_classes), 1 / bench.n_classes, np.float32)
    distances = np.zeros(probabilities.shape[:2], np.float32)
    if rungs:
        views = chain.ranked(bench, training.rows), chain.ranked(bench, training.scored)
        for place, (panel, new, scores) in enumerate(learner.trace(views[0], training.y, views[1], rungs), 1):
            probabilities[place] = on_all_classes(scores, np.unique(training.y), bench.n_classes)
            density = PanelDensity.fit(panel[:, :LEADING], training.y, bench.n_classes)
            distances[place] = density.distances(new, probabilities[place].argmax(axis=1))
    n_markers = np.array([0, *(rung.n_markers for rung in rungs)])
    return Curve(training.scored, sizes, places + 1, n_markers, probabilities, distances)
