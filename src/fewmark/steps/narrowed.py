"""Any transform, cut down for a model without knowing its insides."""

from typing import Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform


class Narrowed(Transform):
    """Gives some output columns of `step_`, from just the input columns that it reads for them."""

    accepts_missing = True
    step_: Transform
    inputs_: Indices
    outputs_: Indices

    @classmethod
    def of(cls, step: Transform, outputs: Indices) -> Self:
        read = [step.sources(outputs).ravel()]

        def record(columns: Indices) -> Floats:
            read.append(columns)
            return np.ones((1, len(columns)), np.float32)

        with np.errstate(all="ignore"):
            step.apply(View((1, step.n_features_in_), record, "log")).take(outputs)
        inputs = np.unique(np.concatenate(read))
        return cls.from_arrays(
            {}, {"step_": step, "inputs_": inputs, "outputs_": outputs, "n_features_in_": len(inputs)}
        )

    @property
    def needs_profile(self) -> bool:
        return len(self.inputs_) > len(np.unique(self.step_.sources(self.outputs_)))

    def apply(self, X: View) -> View:
        shape = X.shape[0], self.step_.n_features_in_
        as_fitted = View(shape, lambda columns: X.take(np.searchsorted(self.inputs_, columns)), X.scale)
        return self.step_.apply(as_fitted).select(self.outputs_)

    @property
    def n_features_out(self) -> int:
        return len(self.outputs_)

    def sources(self, columns: Indices) -> Indices:
        return np.searchsorted(self.inputs_, self.step_.sources(self.outputs_[columns]))

    def name_feature(self, *sources: str) -> str:
        return self.step_.name_feature(*sources)
