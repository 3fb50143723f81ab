"""One fitted panel: from markers' values to a classifier's own probabilities."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.view import View
from fewmark.model.density import PanelDensity
from fewmark.model.scale import TrainingScale
from fewmark.runtime.storage import storable
from fewmark.steps.base import Transform
from fewmark.steps.third_party import class_probabilities
from fewmark.study.design.splits import Bench
from fewmark.study.search.learner import Learner, on_all_classes
from fewmark.study.search.pipeline import Chain


@storable
@dataclass(frozen=True, eq=False)
class PanelModel:
    """`steps` turn the `inputs` into the features that `classifier` takes. Without markers there is neither.

    Attributes
    ----------
    markers : the panel's ids, best first.
    inputs : the ids that the model reads: the markers, or a whole profile where it needs a library size.
    usual_inputs : how many of the inputs a training sample had values for.
    """

    markers: Array
    inputs: Array
    scale: TrainingScale | None
    usual_inputs: int
    steps: list[Transform]
    classifier: Any
    density: PanelDensity | None
    n_classes: int

    @property
    def needs_profile(self) -> bool:
        return any(getattr(step, "needs_profile", False) for step in self.steps)

    @property
    def is_scale_free(self) -> bool:
        return bool(self.steps) and self.steps[0].uses_order_only

    @property
    def marker_columns(self) -> Array:
        """The markers' positions among the inputs."""
        return pd.Index(self.inputs).get_indexer(self.markers)

    @property
    def feature_names(self) -> list[str]:
        names = self.inputs
        for step in self.steps:
            names = step.get_feature_names_out(names)
        return list(names)

    def features(self, inputs: Floats) -> Floats:
        """The classifier's input, with NaN where a marker is missing."""
        view = View.of(inputs, scale=self.scale.name if self.scale else "log")
        for step in self.steps:
            view = step.apply(view)
        return np.asarray(view)

    def probabilities(self, features: Floats) -> Floats:
        """Uncalibrated, for features without missing values."""
        if self.classifier is None or not len(features):
            return np.full((len(features), self.n_classes), 1 / self.n_classes)
        return on_all_classes(class_probabilities(self.classifier, features), self.classifier.classes_, self.n_classes)


@storable
@dataclass(frozen=True, eq=False)
class FittedPanel:
    """A model, and the positions in the ranking of its features."""

    model: PanelModel
    ranks: Array


def fit_panel(bench: Bench, chain: Chain, learner: Learner, size: int, n_jobs: int) -> FittedPanel:
    """A task: the model at one size."""
    training, cohort = chain.training, bench.cohort
    rungs = [] if chain.is_empty else learner.rungs(chain.ranked_sources(), np.array([size]))[0]
    if not rungs:
        no_ids = np.empty(0, object)
        empty = PanelModel(no_ids, no_ids, None, 0, [], None, None, bench.n_classes)
        return FittedPanel(empty, np.empty(0, np.intp))
    ranks, ids = rungs[0].ranks, cohort.features.to_numpy(object)
    X = np.asarray(chain.ranked(bench, training.rows).select(ranks))
    markers = pd.unique(chain.ranked_sources()[ranks].ravel())
    raw = cohort.view(training.rows)
    steps, inputs = chain.freeze(ranks)
    model = PanelModel(
        markers=ids[markers],
        inputs=ids[inputs],
        scale=TrainingScale.of(raw, raw.take(markers)),
        usual_inputs=int(np.median(np.isfinite(raw.take(inputs)).sum(axis=1))),
        steps=steps,
        classifier=replace(learner, n_jobs=n_jobs).fit_rung(X, training.y, rungs[0]),
        density=PanelDensity.fit(X, training.y, bench.n_classes),
        n_classes=bench.n_classes,
    )
    return FittedPanel(model, ranks)
