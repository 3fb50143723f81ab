"""The fitted steps between a cohort's markers and a classifier's input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewmark.arrays import Array, Indices
from fewmark.data.view import View
from fewmark.recipes.recipe import NamedStep
from fewmark.runtime.keys import content_key
from fewmark.steps.base import Transform
from fewmark.study.design.splits import Bench, Training


@dataclass(frozen=True, eq=False)
class Chain:
    """Steps fitted on one training set, ending in a ranker once complete. None is a step left nothing to fit."""

    training: Training
    steps: tuple[Any, ...]
    key: str

    @classmethod
    def start(cls, training: Training) -> "Chain":
        return cls(training, (), training.key)

    def key_after(self, entry: NamedStep) -> str:
        return content_key(self.key, entry.key)

    def then(self, entry: NamedStep, fitted: Any) -> "Chain":
        return Chain(self.training, (*self.steps, fitted), self.key_after(entry))

    def upto(self, depth: int) -> "Chain":
        """The first steps alone, for reading."""
        return replace(self, steps=self.steps[:depth], key="")

    @property
    def is_empty(self) -> bool:
        if len(np.unique(self.training.y)) < 2:
            return True
        return any(step is None or step.n_features_out == 0 for step in self.steps)

    def view(self, bench: Bench, rows: Indices) -> View:
        view = bench.view(rows)
        for step in self.steps:
            view = step.apply(view)
        return view

    def sources(self, columns: Indices) -> Indices:
        """The cohort's markers behind each output column, one row each."""
        markers = np.asarray(columns, np.intp)[:, None]
        for step in reversed(self.steps):
            behind = step.sources(markers.ravel())
            markers = behind.reshape(len(markers), markers.shape[1] * behind.shape[1])
        return markers

    def names(self, features: Array, columns: Indices) -> Array:
        """The output columns' names, leaving out changes of scale."""
        if not self.steps:
            return features[columns]
        sources = self.steps[-1].sources(columns)
        names = self.upto(-1).names(features, sources.ravel()).reshape(sources.shape)
        if sources.shape[1] == 1:
            return names[:, 0]
        return np.array([self.steps[-1].name_feature(*row) for row in names], object)

    def ranked(self, bench: Bench, rows: Indices) -> View:
        """The ranker's features, best first."""
        view = self.upto(-1).view(bench, rows).select(self.steps[-1].order_)
        return replace(view, sources=self.ranked_sources())

    def ranked_sources(self) -> Indices:
        return self.upto(-1).sources(self.steps[-1].order_)

    def freeze(self, ranks: Indices) -> tuple[list[Transform], Indices]:
        """The least steps that give the ranker's features at these ranks, and the markers that they read."""
        columns = self.steps[-1].order_[ranks]
        frozen: list[Transform] = []
        for step in reversed(self.steps[:-1]):
            if step.keeps_order and frozen and frozen[-1].uses_order_only:
                continue
            narrowed, columns = step.narrow(columns)
            if narrowed is not None:
                frozen.append(narrowed)
        return frozen[::-1], columns


def fit_step(bench: Bench, chain: Chain, entry: NamedStep, n_jobs: int) -> Any:
    """A task: the chain's next step."""
    if chain.is_empty:
        return None
    training = chain.training
    with entry.blamed():
        return entry.fresh(training.seed, n_jobs).fit(chain.view(bench, training.rows), training.y)
