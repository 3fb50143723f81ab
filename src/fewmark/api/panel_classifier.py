"""A recipe as a scikit-learn estimator."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.io.matrices.formats.anndata import is_anndata
from fewmark.data.scales import StatedScale
from fewmark.errors import FewmarkError
from fewmark.model.calls import MIN_CONFIDENCE, CallRules, Scores
from fewmark.recipes.recipe import Recipe
from fewmark.runtime.runner import open_runner
from fewmark.runtime.threads import thread_count
from fewmark.steps.classifier import Classifier
from fewmark.study.design.data import StudyData
from fewmark.study.design.repeats import linked_groups
from fewmark.study.design.settings import Settings
from fewmark.study.design.splits import Splitter
from fewmark.study.search.candidates import methods_of
from fewmark.study.search.study import Study


class PanelClassifier(Classifier):
    """Chooses a panel and its size on five inner folds, and predicts calibrated probabilities from it.

    It gives no held-out score: use `discover`, or scikit-learn's cross-validation around it.

    Parameters
    ----------
    panel_size : int, optional
        Use exactly this many markers.
    max_panel_size : int, optional
        Use at most this many markers.
    recipe : str, Path or Recipe, default "default"
        A built-in recipe's name, a TOML file or a `Recipe`.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        The values' scale; judged from them by default.
    min_confidence : float, default 0.9
        The probability that a call of `predict_calls` needs.
    n_jobs : int, optional
        The number of threads; one by default, and -1 for every core.
    random_state : int, RandomState or None, default 0
        The seed of the inner folds and of the steps.

    Attributes
    ----------
    panel_ : list of str
        The markers' names, best first (`x0`, `x1` and so on for an array).
    signature_ : Signature
        The model, which ``signature_.save(path)`` writes.

    Examples
    --------
    >>> import fewmark
    >>> cohort = fewmark.simulate(60, 200, 2)
    >>> classifier = fewmark.PanelClassifier(panel_size=3).fit(cohort.to_frame(), cohort.labels)
    >>> len(classifier.panel_), classifier.predict_proba(cohort.to_frame()).shape
    (3, (60, 2))
    """

    accepts_missing = True

    def __init__(
        self,
        panel_size: int | None = None,
        *,
        max_panel_size: int | None = None,
        recipe: str | Path | Recipe = "default",
        scale: StatedScale | None = None,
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
        """Choose the panel, and fit and calibrate its classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training values.
        y : array-like of shape (n_samples,)
            Each sample's class.
        groups : array-like of shape (n_samples,), optional
            Rows with the same value here stay in one inner fold.

        Returns
        -------
        self
        """
        X, codes = self._training_data(X, y)
        recipe = Recipe.load(self.recipe).with_sizes(self.panel_size, self.max_panel_size)
        names = getattr(self, "feature_names_in_", None)
        features = pd.Index([f"x{column}" for column in range(X.shape[1])] if names is None else names)
        cohort = Cohort.of(X, features, pd.DataFrame(index=np.arange(len(X)).astype(str)), scale=self.scale)
        cohort = cohort.judged()
        if recipe.sheet_columns:
            raise FewmarkError(f"The recipe '{recipe.name}' reads a sample sheet, which X lacks. Use discover.")
        data = StudyData.of(cohort, len(self.classes_))
        groups = linked_groups(len(X), None if groups is None else pd.Series(np.asarray(groups)))
        splitter = Splitter(data, codes, groups, int(self._rng().integers(2**31)))
        split = splitter.nested(np.arange(len(X)), np.empty(0, np.intp))
        rules = CallRules(self.classes_.astype(str).astype(object), min_confidence=self.min_confidence)
        with open_runner(thread_count(self.n_jobs)) as runner:
            (fit,) = Study(runner, data, codes, methods_of([recipe], data), rules).run([split])
        self.signature_ = fit.model
        self.panel_ = self.signature_.panel
        self.input_columns_ = features.get_indexer(self.signature_.model.inputs)
        self.known_columns_ = features.get_indexer(self.signature_.model.known_features)
        return self

    def _validated(self, X: Any, *y: Any, reset: bool) -> Any:
        return super()._validated(X.to_df() if is_anndata(X) else X, *y, reset=reset)

    def _scores(self, X: Floats) -> Scores:
        features, samples = pd.Index(self.signature_.model.known_features), pd.DataFrame(index=range(len(X)))
        cohort = Cohort.of(X[:, self.known_columns_], features, samples, scale=self.scale)
        return self.signature_.score_screened(self.signature_.screen(cohort))

    def _predict_proba(self, X: Floats) -> Floats:
        return self._scores(X).probabilities

    def predict_calls(self, X: Any) -> pd.DataFrame:
        """Classify samples, or decline to.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in training.

        Returns
        -------
        DataFrame
            The table of `fewmark.predict`: each sample's call, or the reason for none.
        """
        check_is_fitted(self)
        samples = X.obs_names if is_anndata(X) else X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(X))
        return self.signature_.table(self._scores(self._validated(X, reset=False)), samples)

    def get_support(self, indices: bool = False) -> Array:
        """Say which features are in the panel.

        Parameters
        ----------
        indices : bool, default False
            Whether to give positions rather than a mask.

        Returns
        -------
        ndarray
            A mask over the input features, or the positions in input order.
        """
        check_is_fitted(self)
        columns: Indices = np.sort(self.input_columns_[self.signature_.model.marker_columns])
        return columns if indices else np.isin(np.arange(self.n_features_in_), columns)
