"""A classifier along a ranking: the features that it uses at each panel size, and its fit on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.recipes.recipe import NamedStep
from fewmark.runtime.keys import content_key
from fewmark.steps.classifier import Classifier, StagedClassifier


@dataclass(frozen=True)
class Panel:
    """The features' positions in the ranking, the number of markers behind them, and its place among all panels."""

    ranks: Indices
    n_markers: int
    stage: int


def markers_of(sources: Indices) -> Indices:
    """The distinct markers behind some features, in order."""
    return pd.unique(sources[sources >= 0])


@dataclass(frozen=True, eq=False)
class PanelFitter:
    """Fits a classifier, after its samplers, on the leading features of a ranking."""

    classifier: NamedStep
    samplers: tuple[NamedStep, ...] = ()
    seed: int = 0
    n_jobs: int = 1

    @staticmethod
    def of(classifier: NamedStep, samplers: tuple[NamedStep, ...] = (), seed: int = 0) -> "PanelFitter":
        """The fitter that suits a classifier."""
        fitter_type = StagedFitter if isinstance(classifier.step, StagedClassifier) else PanelFitter
        return fitter_type(classifier, samplers, seed)

    @property
    def key(self) -> str:
        return content_key(self.classifier.key, [sampler.key for sampler in self.samplers])

    @property
    def selects_itself(self) -> bool:
        """Whether the classifier chooses among all the ranked features, and so needs `after_selecting` first."""
        return False

    def after_selecting(self, X: View, y: Indices) -> "PanelFitter":
        """The fitter, once it has seen the whole ranking."""
        return self

    def fit(self, X: View, y: Indices) -> Any:
        """The classifier, fitted on all the columns of X."""
        n_classes = len(np.unique(y))
        for sampler in self.samplers:
            with sampler.blamed():
                values, y = sampler.fresh(self.seed, self.n_jobs).fit_resample(np.asarray(X), y)
            if len(np.unique(y)) < n_classes:
                raise FewmarkError(f"The sampler '{sampler.name}' removed a whole class. Use a gentler one.")
            X = replace(View.of(values, scale=X.scale), describer=X.describer)
        classifier = self.classifier.fresh(self.seed, self.n_jobs)
        with self.classifier.blamed():
            return classifier.fit(X if isinstance(classifier, Classifier) else np.asarray(X), y)

    def marker_counts(self, sources: Indices) -> Indices:
        """The number of markers in each panel that there is, given the `sources` of the ranked features."""
        markers, first_seen = np.unique(sources, return_index=True)
        return np.bincount(first_seen[markers >= 0] // sources.shape[1], minlength=len(sources)).cumsum()

    def _ranks(self, stages: Indices) -> list[Indices]:
        return [np.arange(stage + 1) for stage in stages]

    def panels(self, sources: Indices, sizes: Indices) -> tuple[list[Panel], Indices]:
        """The distinct panels at these sizes, and each size's place among them (-1 if there is no panel at all).

        A size gets the last panel that fits in it, or the first panel if none does.
        """
        counts = self.marker_counts(sources)
        if not len(counts):
            return [], np.full(len(sizes), -1)
        fewest_from_here = np.minimum.accumulate(counts[::-1])[::-1]  # a later stage may have fewer markers
        last_that_fits = np.maximum(np.searchsorted(fewest_from_here, sizes, side="right") - 1, 0)
        stages, places = np.unique(last_that_fits, return_inverse=True)
        ranks = dict(zip(stages.tolist(), self._ranks(stages), strict=True))
        return [Panel(ranks[stage], int(counts[stage]), stage) for stage in ranks], places

    def fit_panels(self, X: View, y: Indices, panels: Sequence[Panel]) -> Iterator[Any]:
        """Yield each panel's fitted classifier. X holds the ranked features up to the last that a panel uses."""
        if isinstance(self.classifier.step, Classifier) and not self.samplers:
            classifier = self.classifier.fresh(self.seed, self.n_jobs)
            return classifier.fit_widths(X, y, [len(panel.ranks) for panel in panels])
        return (self.fit(X.select(panel.ranks), y) for panel in panels)

    def out_of_bag_accuracy(self) -> float | None:
        """That of a classifier which selects for itself and has bags."""
        return None


@dataclass(frozen=True, eq=False)
class StagedFitter(PanelFitter):
    """For a classifier that chooses its own features. It is `fitted` once, and its stages are the panels."""

    fitted: Any = None

    @property
    def selects_itself(self) -> bool:
        return True

    def after_selecting(self, X: View, y: Indices) -> "StagedFitter":
        return replace(self, fitted=self.fit(X, y))

    def marker_counts(self, sources: Indices) -> Indices:
        return np.array([len(markers_of(sources[ranks])) for ranks in self.fitted.stage_columns()], np.intp)

    def _ranks(self, stages: Indices) -> list[Indices]:
        columns = self.fitted.stage_columns()
        return [columns[stage] for stage in stages]

    def fit_panels(self, X: View, y: Indices, panels: Sequence[Panel]) -> Iterator[Any]:
        return (self.fitted.at_stage(panel.stage) for panel in panels)

    def out_of_bag_accuracy(self) -> float | None:
        return self.fitted.out_of_bag_accuracy()
