"""A transform that looks at the training labels, where it is given any."""

from typing import Any, Self

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.data.view import View
from fewmark.steps.base import Transform, as_view


class ClassAware(Transform):
    """Supply `_fit_with_classes`. Without labels, all samples count as one class."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from training samples.

        Parameters
        ----------
        X : array-like or View of shape (n_samples, n_features)
            The training values.
        y : array-like of shape (n_samples,), optional
            Each sample's class.

        Returns
        -------
        self
        """
        self.check_settings()
        view = as_view(X if isinstance(X, View) else self._validated(X, reset=True))
        self.n_features_in_ = view.shape[1]
        codes = np.zeros(view.shape[0], np.intp) if y is None else pd.factorize(np.ravel(np.asarray(y)))[0]
        self._fit_with_classes(view, codes)
        return self

    def _fit_with_classes(self, X: View, y: Indices) -> None:
        raise NotImplementedError
