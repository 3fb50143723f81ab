"""A classifier along a ranking: what it uses at each panel size, and what it then predicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.recipes.recipe import NamedStep
from fewmark.runtime.keys import content_key
from fewmark.steps.base import Classifier, StagedClassifier
from fewmark.steps.third_party import class_probabilities


@dataclass(frozen=True)
class Rung:
    """A panel: positions in the ranking, the number of markers behind them, and a staged classifier's stage."""

    ranks: Indices
    n_markers: int
    stage: int


@dataclass(frozen=True, eq=False)
class Learner:
    """A classifier with the samplers that go before it. `staged` is a staged classifier once it is fitted."""

    classifier: NamedStep
    samplers: tuple[NamedStep, ...] = ()
    seed: int = 0
    n_jobs: int = 1
    staged: Any = None

    @property
    def key(self) -> str:
        return content_key(self.classifier.key, [sampler.key for sampler in self.samplers])

    @property
    def is_staged(self) -> bool:
        return isinstance(self.classifier.step, StagedClassifier)

    def fit(self, X: View | Floats, y: Indices) -> Any:
        sources = getattr(X, "sources", None)
        present = np.unique(y)
        for sampler in self.samplers:
            with sampler.blamed():
                X, y = sampler.fresh(self.seed, self.n_jobs).fit_resample(np.asarray(X), y)
            if len(np.unique(y)) < len(present):
                raise FewmarkError(f"The sampler '{sampler.name}' removed a whole class. Use a gentler one.")
        classifier = self.classifier.fresh(self.seed, self.n_jobs)
        if not isinstance(classifier, Classifier):
            with self.classifier.blamed():
                return classifier.fit(np.asarray(X), y)
        return classifier.fit(X if isinstance(X, View) or sources is None else replace(View.of(X), sources=sources), y)

    def rungs(self, sources: Indices, sizes: Indices) -> tuple[list[Rung], Indices]:
        """The distinct panels at these sizes, and each size's place among them: -1 if there is none at all.

        Past the last feature or stage every size has the same panel, so a curve is flat from there. Below the
        first stage every size has that stage.
        """
        if self.is_staged:
            stages = self.staged.stage_columns()
            counts = np.array([len(np.unique(sources[ranks])) for ranks in stages], np.intp)
            needed = np.minimum.accumulate(counts[::-1])[::-1]
        else:
            first_seen = np.unique(sources, return_index=True)[1] // sources.shape[1]
            counts = needed = np.bincount(first_seen, minlength=len(sources)).cumsum()
        if not len(needed):
            return [], np.full(len(sizes), -1)
        used, places = np.unique(np.maximum(np.searchsorted(needed, sizes, side="right") - 1, 0), return_inverse=True)
        return [Rung(stages[k] if self.is_staged else np.arange(k + 1), int(counts[k]), int(k)) for k in used], places

    def smallest(self, sources: Indices) -> int:
        """The number of markers in the smallest panel, or 0 if there is none."""
        stages = self.staged.stage_columns() if self.is_staged else [np.arange(1)]
        return min((len(np.unique(sources[ranks])) for ranks in stages), default=0)

    def fit_rung(self, X: Floats, y: Indices, rung: Rung) -> Any:
        """The fitted classifier of one panel; X holds that panel's columns."""
        return self.staged.at_stage(rung.stage) if self.is_staged else self.fit(X, y)

    def trace(self, X: View, y: Indices, X_new: View, rungs: list[Rung]) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each panel: its training values, its new values, and the probabilities of the classes in `y`."""
        used = np.unique(np.concatenate([rung.ranks for rung in rungs]))
        train, new = np.asarray(X.select(used)), np.asarray(X_new.select(used))
        shared = None
        if isinstance(self.classifier.step, Classifier) and not (self.samplers or self.is_staged):
            classifier = self.classifier.fresh(self.seed, self.n_jobs)
            shared = classifier.curve(train, y, new, [len(rung.ranks) for rung in rungs])
        for rung in rungs:
            columns = np.searchsorted(used, rung.ranks) if self.is_staged else slice(len(rung.ranks))
            panel, new_panel = train[:, columns], new[:, columns]
            scores = next(shared) if shared else class_probabilities(self.fit_rung(panel, y, rung), new_panel)
            yield panel, new_panel, scores


def on_all_classes(probabilities: Floats, present: Indices, n_classes: int) -> Floats:
    """With a zero column for each class that training lacked."""
    if len(present) == n_classes:
        return probabilities
    full = np.zeros((len(probabilities), n_classes))
    full[:, present] = probabilities
    return full
