"""One fitted panel: the features that it reads, their preparation, and its classifier."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.model.checks.sketch import ProfileSketch
from fewmark.model.density import PanelDensity
from fewmark.model.scale import TrainingScale
from fewmark.model.sequenced.sketch import ReadSketch
from fewmark.steps.frozen.base import FrozenTransform, prepare, trace_names
from fewmark.steps.frozen.reference import RelativeToReference
from fewmark.steps.frozen.transforms import FillUndetected


@dataclass(frozen=True, eq=False)
class PanelModel:
    """A model before calibration.

    Attributes
    ----------
    markers : the panel's ids, best first.
    inputs : the ids that the model reads: the markers, or a whole profile where it needs a library size.
    scale : what the training values looked like.
    usual_inputs : how many of the inputs a training sample had values for.
    steps : turn the inputs into the classifier's features.
    classifier, density : the predictor, and the classes' distribution on its features. None if no marker was found.
    read_sketch : for methylation, the classes' distribution on the inputs' beta values, by which reads are weighed.
    """

    markers: Array
    inputs: Array
    scale: TrainingScale | None
    usual_inputs: int
    steps: list[FrozenTransform]
    classifier: Any
    density: PanelDensity | None
    n_classes: int
    read_sketch: ReadSketch | None = None

    @classmethod
    def without_markers(cls, n_classes: int) -> "PanelModel":
        """The model of a training set in which nothing was found. It gives every class the same probability."""
        no_ids = np.empty(0, object)
        return cls(no_ids, no_ids, None, 0, [], None, None, n_classes)

    @property
    def needs_profile(self) -> bool:
        """Whether it reads more than its markers."""
        return any(step.needs_profile for step in self.steps)

    @property
    def is_scale_free(self) -> bool:
        """Whether only the order of a sample's values matters."""
        return bool(self.steps) and self.steps[0].uses_order_only

    @property
    def sheet_columns(self) -> list[str]:
        """The columns of the sample sheet that a prediction needs."""
        return list(dict.fromkeys(name for step in self.steps for name in step.sheet_columns))

    @property
    def known_features(self) -> Array:
        """The ids of all that is read from a new sample: the inputs, and the features that it is checked by."""
        return self.inputs if self.scale is None else pd.unique(np.r_[self.inputs, self.scale.reference_features])

    @property
    def reference_markers(self) -> Array:
        """The ids of the steady markers by which it normalises each sample, if any."""
        for position, step in enumerate(self.steps):
            if isinstance(step, RelativeToReference):
                return trace_names(self.steps[:position], self.inputs, step.references, with_scales=False)
        return self.inputs[:0]

    @property
    def sketch(self) -> ProfileSketch | None:
        """What a new sample's profile is held against, if there was more to the training profile than the panel."""
        sketch = self.scale.sketch if self.scale else None
        return sketch.at_any_level() if sketch and len(self.reference_markers) else sketch

    @cached_property
    def marker_columns(self) -> Indices:
        """The markers' positions among the inputs."""
        return pd.Index(self.inputs).get_indexer(self.markers)

    @property
    def feature_names(self) -> list[str]:
        """The names of the classifier's features, such as ``log2(CPM(A) + 1)``."""
        width = self.steps[-1].n_features_out if self.steps else len(self.inputs)
        return list(trace_names(self.steps, self.inputs, np.arange(width), with_scales=True))

    @property
    def _undetected(self) -> FillUndetected | None:
        return self.steps[0] if self.steps and isinstance(self.steps[0], FillUndetected) else None

    @property
    def reads_gaps_as_undetected(self) -> bool:
        """Whether a blank in some input means "too low to detect"."""
        return self._undetected is not None

    def is_measured(self, inputs: Floats) -> Array:
        """Samples × inputs: whether there is a value. A gap that the model reads as "undetected" is one."""
        return np.isfinite(inputs) | (self._undetected is not None and ~np.isnan(self._undetected.values))

    def given(self, features: pd.Index) -> "PanelModel":
        """The model for a matrix with these features. An input that it lacks is unknown, and not "undetected"."""
        if self._undetected is None:
            return self
        values = np.where(pd.Index(self.inputs).isin(features), self._undetected.values, np.nan).astype(np.float32)
        return replace(self, steps=[FillUndetected(values), *self.steps[1:]])

    def features(self, inputs: Floats, sheet: pd.DataFrame | None = None) -> Floats:
        """The classifier's features, with NaN where a marker is missing. No `sheet` counts as a blank one."""
        if sheet is None and self.sheet_columns:
            sheet = pd.DataFrame(None, range(len(inputs)), self.sheet_columns, object)
        view = View.of(inputs, scale=self.scale.name if self.scale else "log")
        return prepare(self.steps, replace(view, sheet=sheet))
