"""A recipe as a scikit-learn estimator."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.scales import Scale
from fewmark.model.calls import MIN_CONFIDENCE, Scores
from fewmark.model.signature import Signature
from fewmark.recipes.recipe import Recipe
from fewmark.runtime.runner import open_runner
from fewmark.runtime.threads import thread_count
from fewmark.steps.base import Classifier
from fewmark.study.design.repeats import linked_groups
from fewmark.study.design.settings import Settings
from fewmark.study.design.splits import Bench, Splitter
from fewmark.study.search.candidates import arms_of
from fewmark.study.search.study import Study


class PanelClassifier(Classifier):
    """Chooses a panel and its size on five inner folds, and predicts calibrated probabilities from it.

    It gives no held-out score: use `discover`, or scikit-learn's cross-validation around it.

    Attributes
    ----------
    panel_ : the markers' names, best first (`x0`, `x1` and so on for an array).
    signature_ : the model, which `signature_.save(path)` writes.
    """

    accepts_missing = True

    def __init__(
        self,
        panel_size: int | None = None,
        *,
        max_panel_size: int | None = None,
        recipe: str | Path | Recipe = "default",
        scale: Scale | None = None,
        min_confidence: float = MIN_CONFIDENCE,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.panel_size = panel_size
        self.max_panel_size = max_panel_size
        self.recipe = recipe
        self.scale = scale
        self.min_confidence = min_confidence
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        Settings(self.panel_size, self.max_panel_size, min_confidence=self.min_confidence)

    def fit(self, X: Any, y: Any, groups: Any = None) -> "PanelClassifier":
        """Rows with the same value in `groups` stay in one inner fold."""
        X, codes = self._training_data(X, y)
        recipe = Recipe.load(self.recipe).with_sizes(self.panel_size, self.max_panel_size)
        names = getattr(self, "feature_names_in_", None)
        features = pd.Index([f"x{column}" for column in range(X.shape[1])] if names is None else names)
        cohort = Cohort.of(X, features, pd.DataFrame(index=np.arange(len(X)).astype(str)), scale=self.scale)
        bench = Bench.of(cohort, len(self.classes_))
        groups = linked_groups(len(X), None if groups is None else pd.Series(np.asarray(groups)))
        splitter = Splitter(bench, codes, groups, int(self._rng().integers(2**31)))
        nest = splitter.nest(np.arange(len(X)), np.empty(0, np.intp))
        with open_runner(thread_count(self.n_jobs)) as runner:
            (fit,) = Study(runner, bench, codes, arms_of([recipe], bench)).run([nest])
        parts, classes = fit.fits[fit.winner], self.classes_.astype(str).astype(object)
        self.signature_ = Signature(parts.panel.model, parts.calibration, classes, min_confidence=self.min_confidence)
        self.panel_ = self.signature_.panel
        self.input_columns_ = features.get_indexer(self.signature_.model.inputs)
        return self

    def _scores(self, X: Floats) -> Scores:
        return self.signature_.score(X[:, self.input_columns_])

    def _predict_proba(self, X: Floats) -> Floats:
        return self._scores(X).probabilities

    def predict_calls(self, X: Any) -> pd.DataFrame:
        """The table of `fewmark predict`: each sample's call, or the reason for none."""
        check_is_fitted(self)
        samples = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(X))
        return self.signature_.table(self._scores(self._validated(X, reset=False)), samples)

    def get_support(self, indices: bool = False) -> Array:
        """The panel, as a mask over the input features or as their indices."""
        check_is_fitted(self)
        columns: Indices = np.sort(self.input_columns_[self.signature_.model.marker_columns])
        return columns if indices else np.isin(np.arange(self.n_features_in_), columns)
