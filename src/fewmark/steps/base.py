"""The roles that a step can take. The bases validate input; a step supplies the computation.

Fitted state is the attributes whose names end in `_`. It is arrays, numbers, text, other steps, and lists
and dicts of these, so that it can be saved without pickling.
"""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError


class Step(BaseEstimator):
    """A scikit-learn estimator that a recipe can use."""

    #: How the methods paragraph names the step; `{name}` stands for a parameter.
    method: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    accepts_missing: ClassVar[bool] = False
    #: Whether a saved copy holds training samples' values.
    keeps_samples: ClassVar[bool] = False

    def check_settings(self) -> None:
        """Raise `FewmarkError` for a parameter out of range. Recipes call this before any work starts."""

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        """Rough CPU time of one fit, for steps that can take minutes."""
        return 0.0

    def to_arrays(self) -> dict[str, Any]:
        """The fitted state."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    @classmethod
    def from_arrays(cls, params: dict[str, Any], state: dict[str, Any]) -> Self:
        """The fitted step again. A step whose kernel indexes by saved arrays checks their range here."""
        step = cls(**params)
        step.__dict__ |= {name: value for name, value in state.items() if name.endswith("_")}
        return step

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.accepts_missing
        return tags

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _validated(self, X: Any, *y: Any, reset: bool) -> Any:
        finite = "allow-nan" if self.accepts_missing else True
        return validate_data(self, X, *y, reset=reset, dtype=np.float32, ensure_all_finite=finite)

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Indices]:
        """X, and y as codes from 0 over the classes present, which become `classes_`."""
        self.check_settings()
        if isinstance(X, View):
            self.n_features_in_ = X.shape[1]
        else:
            X, y = self._validated(X, y, reset=True)
            if y.dtype.kind not in "iu":  # for codes the check only warns, wrongly, about many small classes
                check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise FewmarkError(f"{type(self).__name__} needs two classes or more, but y has 1 class.")
        return X, codes


def as_view(X: Any) -> View:
    return X if isinstance(X, View) else View.of(X)


class Transform(TransformerMixin, Step):
    """Changes values or derives features, column by column. Supply `apply`, and `_fit` if it learns."""

    #: Whether it keeps the order of the values within a sample, so that a model of pairs can do without it.
    keeps_order: ClassVar[bool] = False
    #: Whether its output depends on nothing but that order.
    uses_order_only: ClassVar[bool] = False
    #: Whether its output has no missing values.
    fills_missing: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self.check_settings()
        if isinstance(X, View):
            self.n_features_in_ = X.shape[1]
        else:
            X = self._validated(X, reset=True)
        self._fit(as_view(X))
        return self

    def _fit(self, X: View) -> None:
        """Learn from the training rows."""

    def apply(self, X: View) -> View:
        """The output for any rows, unread. Each row's output depends on that row alone."""
        raise NotImplementedError

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.apply(as_view(self._validated(X, reset=False))))

    @property
    def n_features_out(self) -> int:
        return int(self.n_features_in_)

    def sources(self, columns: Indices) -> Indices:
        """The input columns behind each of these output columns, one row each."""
        return columns[:, None]

    def name_feature(self, *sources: str) -> str:
        """An output column's name, from those of its sources."""
        return sources[0]

    def narrow(self, columns: Indices) -> "tuple[Transform | None, Indices]":
        """For a model: a step that gives only these output columns, and the input columns that it reads.

        None stands for a step with nothing left to do. The step passes missing values on as NaN. Override this to
        keep only those columns' state.
        """
        from fewmark.steps.narrowed import Narrowed

        narrowed = Narrowed.of(self, columns)
        return narrowed, narrowed.inputs_

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        sources = np.asarray(input_features, object)[self.sources(np.arange(self.n_features_out))]
        return np.array([self.name_feature(*names) for names in sources], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Selector(Transform):
    """Scores features and keeps the best: a filter under `prepare`, a ranker under `rankers`. Supply `_rank`.

    Attributes
    ----------
    scores_ : one for each input feature; higher is better.
    order_ : the features kept, best first; at most `n_features_to_select`, where a step has that parameter.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        X, codes = self._training_data(X, y)
        view = as_view(X)
        self.scores_, order = self._rank(view, codes)
        order = np.r_[view.required, order[~np.isin(order, view.required)]].astype(np.intp)
        limit = getattr(self, "n_features_to_select", None)
        self.order_ = order if limit in (None, "auto") else order[: max(limit, len(view.required))]
        return self

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        """Every feature's score, and the features worth keeping, best first."""
        raise NotImplementedError

    def details(self) -> dict[str, Array]:
        """Further columns for `rankings.tsv`, such as `decision`, each with a value for every input feature."""
        return {}

    def tables(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Further result tables by name, given the input features' names."""
        return {}

    def get_support(self, indices: bool = False) -> Array:
        """The features kept, as a mask or as indices in input order."""
        check_is_fitted(self)
        kept = np.sort(self.order_)
        return kept if indices else np.isin(np.arange(self.n_features_in_), kept)

    def apply(self, X: View) -> View:
        return X.select(self.get_support(indices=True))

    @property
    def n_features_out(self) -> int:
        return len(self.order_)

    def sources(self, columns: Indices) -> Indices:
        return self.get_support(indices=True)[columns][:, None]

    def narrow(self, columns: Indices) -> tuple[Transform | None, Indices]:
        return None, self.sources(columns)[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def best_first(*keys: Array) -> Indices:
    """Indices by falling key; later keys break ties, then the lower index. NaN comes last."""
    return np.lexsort([-np.asarray(key, np.float64) for key in reversed(keys)])


class Sampler(Step):
    """Adds or removes training rows, after the cut to the panel. Supply `_resample`."""

    def fit(self, X: Any, y: Any) -> Self:
        self._training_data(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Floats, Array]:
        X, codes = self._training_data(X, y)
        X, codes = self._resample(np.asarray(X), codes)
        return X, self.classes_[codes]

    def _resample(self, X: Floats, y: Indices) -> tuple[Floats, Indices]:
        raise NotImplementedError


class Classifier(ClassifierMixin, Step):
    """Supply `_fit` and `_predict_proba`. Both get float32 arrays in either memory order, and never write to them."""

    #: Whether its written rules give its prediction, which calibration must then leave as it is.
    decides_by_rules: ClassVar[bool] = False

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        self._fit(np.asarray(X), codes)
        return self

    def _fit(self, X: Floats, y: Indices) -> None:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        """Samples × `classes_`, summing to one. The study calibrates them."""
        check_is_fitted(self)
        return self._predict_proba(np.asarray(X) if isinstance(X, View) else self._validated(X, reset=False))

    def _predict_proba(self, X: Floats) -> Floats:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def curve(self, X: Floats, y: Indices, X_new: Floats, widths: Sequence[int]) -> Iterator[Floats]:
        """For each rising width, the probabilities of `X_new` from a fit on that many leading columns.

        Override this where one fit can build on the last. The answers must be those of separate fits.
        """
        for width in widths:
            yield clone(self).fit(X[:, :width], y).predict_proba(X_new[:, :width])

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """The fitted model in words, as tables by name, given its training rows and its features' names.

        `labels` are class names, whose sorted distinct values line up with `classes_`. A table called
        `rules` has the columns `rule`, `class`, `support` and `precision`.
        """
        return {}


class StagedClassifier(Classifier):
    """A classifier that chooses its own features, in stages from few to many. Supply `_fit` and the two below.

    Used alone it predicts as its last stage, unless it overrides `_predict_proba`.
    """

    def stage_columns(self) -> list[Indices]:
        """The input columns in use at each stage, the most important first. Empty if it found nothing."""
        raise NotImplementedError

    def at_stage(self, stage: int) -> Classifier:
        """A fitted classifier that takes just that stage's columns, in that order, and holds nothing else."""
        raise NotImplementedError

    def _predict_proba(self, X: Floats) -> Floats:
        return self._predict_at(-1, X)

    def _predict_at(self, stage: int, X: Floats) -> Floats:
        stages = self.stage_columns()
        if not stages:
            return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))
        return self.at_stage(stage % len(stages))._predict_proba(X[:, stages[stage]])
