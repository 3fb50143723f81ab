"""The fitted steps between a cohort's markers and a classifier."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fewmark.arrays import Array, Indices
from fewmark.data.scales import Scale
from fewmark.data.view import FeatureInfo, View
from fewmark.recipes.recipe import NamedStep
from fewmark.runtime.keys import content_key
from fewmark.steps.base import declared_columns
from fewmark.steps.frozen.base import FrozenTransform, sheet_part, trace_names, trace_sources
from fewmark.study.design.data import StudyData
from fewmark.study.design.splits import Split


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """Steps fitted on one split's training rows. Once complete, its last step is a ranker.

    If a step keeps no feature, the steps after it cannot be fitted, and are None.
    """

    split: Split
    steps: tuple[Any, ...]
    key: str

    @classmethod
    def start(cls, split: Split) -> "FittedPipeline":
        return cls(split, (), split.key)

    def key_after(self, entry: NamedStep) -> str:
        return content_key(self.key, entry.key)

    def then(self, entry: NamedStep, fitted: Any) -> "FittedPipeline":
        """This pipeline with one more fitted step."""
        return FittedPipeline(self.split, (*self.steps, fitted), self.key_after(entry))

    def first(self, count: int) -> "FittedPipeline":
        """The first steps alone; a negative count leaves out that many. The result has no key, so it is no task."""
        return replace(self, steps=self.steps[:count], key="")

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to learn from: one class only, or no feature left."""
        if len(np.unique(self.split.y)) < 2:
            return True
        return any(step is None or step.n_features_out == 0 for step in self.steps)

    def output(self, data: StudyData, next_step: Any = None, rows: Indices | None = None) -> View:
        """The steps' output for the training rows (or these `rows`), with the sheet that `next_step` declared."""
        view = data.view(self.split.rows if rows is None else rows)
        sheet = view.sheet
        for count, step in enumerate(self.steps, 1):
            view = step.apply(replace(view, sheet=sheet_part(sheet, declared_columns(step))))
            view = replace(view, describer=partial(self.first(count)._describe, data, view.scale))
        return replace(view, sheet=sheet_part(sheet, declared_columns(next_step)))

    def _describe(self, data: StudyData, scale: Scale, columns: Indices) -> FeatureInfo:
        sources = self.sources(columns)
        scales = np.where((sources >= 0).any(axis=1), scale, "linear").astype(object)
        return FeatureInfo(self.names(data, columns), scales, sources)

    def sources(self, columns: Indices) -> Indices:
        """The cohort's markers behind each output column, one row each; -1 stands for the sheet."""
        return trace_sources(self.steps, columns)

    def names(self, data: StudyData, columns: Indices) -> Array:
        """The output columns' names, leaving out changes of scale."""
        return trace_names(self.steps, data.cohort.features.to_numpy(object), columns, with_scales=False)

    def ranked(self, data: StudyData, classifier: Any = None) -> View:
        """The training rows' values of the ranker's features, best first."""
        ranker = self.steps[-1]
        view = self.first(-1).output(data, classifier).select(ranker.order_)
        if (self.ranked_sources() < 0).any():  # the ranker saw values adjusted for covariates, and not these
            return view
        return replace(view, class_averages=ranker.class_averages())

    def ranked_sources(self) -> Indices:
        """The markers behind each of the ranker's features, best first."""
        return self.first(-1).sources(self.steps[-1].order_)

    def freeze(self, data: StudyData, ranks: Indices) -> tuple[list[FrozenTransform], Indices]:
        """The fewest steps that give the ranker's features at these ranks, and the cohort's columns that they read."""
        columns = self.steps[-1].order_[ranks]
        frozen: list[FrozenTransform] = []
        for position, step in reversed(list(enumerate(self.steps[:-1]))):
            if step.keeps_order and frozen and frozen[0].uses_order_only:
                continue
            example = self.first(position).output(data, step, self.split.rows[:1])
            narrowed, columns = step.freeze(columns, example)
            # A model draws its missing markers itself, so it keeps an imputer only for a step that cannot take them.
            if narrowed is None or (narrowed.fills_missing and all(later.passes_missing for later in frozen)):
                continue
            frozen.insert(0, narrowed)
        return frozen, columns
