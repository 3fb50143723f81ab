"""What every step shares, and the bases of those that prepare data.

The bases validate input; a step supplies the computation. Classifiers' bases are in `classifier.py`.

Fitted state is the attributes whose names end in `_`. It is arrays, numbers, text, other steps, and lists
and dicts of these, so that it can be saved without pickling.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.steps.frozen.base import ColumnMap, FrozenTransform, trace_names
from fewmark.steps.frozen.transforms import Narrowed
from fewmark.steps.registry import step_name


class Step(BaseEstimator):
    """A scikit-learn estimator that a recipe can use."""

    #: How the methods paragraph names the step; `{name}` stands for a parameter.
    method: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    accepts_missing: ClassVar[bool] = False
    #: Whether a saved copy holds training samples' values.
    keeps_samples: ClassVar[bool] = False

    @property
    def training_columns(self) -> tuple[str, ...]:
        """The sample sheet's columns that the step reads from `View.sheet` while it is fitted, but not later."""
        return ()

    def check_settings(self) -> None:
        """Raise `FewmarkError` for a parameter out of range. Recipes call this before any work starts."""

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        """Estimate the CPU time of a fit, for steps that can take long.

        Parameters
        ----------
        n_samples, n_features, n_classes : int
            The size of the training set.

        Returns
        -------
        float
            Seconds, or zero for a quick step.
        """
        return 0.0

    @property
    def can_be_stored(self) -> bool:
        """Whether a stopped run may take the fitted step from disk, rather than fit it again."""
        return step_name(self) is not None

    def to_arrays(self) -> dict[str, Any]:
        """Return the fitted state, by attribute name."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    @classmethod
    def from_arrays(cls, params: dict[str, Any], state: dict[str, Any]) -> Self:
        """Rebuild a fitted step. One whose kernel indexes by saved arrays checks their range here.

        Parameters
        ----------
        params : dict
            The constructor's arguments.
        state : dict
            What `to_arrays` gave.

        Returns
        -------
        Step
        """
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


def declared_columns(step: Any) -> tuple[str, ...]:
    """The sheet's columns that a step may see while it is fitted. Another library's estimator sees none."""
    for_training = step.training_columns if isinstance(step, Step) else ()
    return (*for_training, *step.sheet_columns) if isinstance(step, Transform) else for_training


class Transform(TransformerMixin, Step, ColumnMap):
    """The base of steps that change values or derive features.

    Supply ``apply(X)``, which takes a `View` and returns one, and ``_fit(X)`` if the step learns anything. To read
    columns of the sample sheet from ``X.sheet``, name them in `sheet_columns` (needed for new samples too) or in
    `training_columns` (needed only to fit). The step must cope with blank cells.

    Examples
    --------
    >>> import numpy as np, fewmark
    >>> class Centre(fewmark.Transform):
    ...     def apply(self, X):
    ...         means = np.asarray(X).mean(axis=1, keepdims=True)
    ...         return X.map(lambda block, columns: block - means)
    >>> Centre().fit_transform([[1.0, 2.0, 6.0]]).tolist()
    [[-2.0, -1.0, 3.0]]
    """

    #: Whether it keeps the order of the values within a sample, so that a model of pairs can do without it.
    keeps_order: ClassVar[bool] = False
    #: Whether its output has no missing values.
    fills_missing: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from training samples.

        Parameters
        ----------
        X : array-like or View of shape (n_samples, n_features)
            The training values.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self.check_settings()
        if isinstance(X, View):
            self.n_features_in_ = X.shape[1]
        else:
            X = self._validated(X, reset=True)
        self._fit(as_view(X))
        return self

    def _fit(self, X: View) -> None:
        """Learn from the training rows."""

    def transform(self, X: Any) -> Floats:
        """Apply the fitted step.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in training.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
        """
        check_is_fitted(self)
        return np.asarray(self.apply(as_view(self._validated(X, reset=False))))

    @property
    def n_features_out(self) -> int:
        """The number of output columns."""
        return int(self.n_features_in_)

    @property
    def is_active(self) -> bool:
        """Whether the fitted step does anything. A log transform does not, when the values are logs already."""
        return True

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
        """Cut the fitted step down to what one model needs. Override this to keep only those columns' state.

        Parameters
        ----------
        columns : ndarray of int
            The output columns that the model needs, in its order.
        example : View
            One training sample, as this step receives it.

        Returns
        -------
        frozen : FrozenTransform or None
            Gives just those columns. It is None if they are the input columns, unchanged.
        inputs : ndarray of int
            The input columns that it reads.
        """
        narrowed = Narrowed.of(self, columns, example)
        return narrowed, narrowed.inputs

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the output columns.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input columns' names. By default, those seen in training.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return trace_names([self], np.asarray(input_features, object), np.arange(self.n_features_out), with_scales=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Selector(Transform):
    """The base of steps that score features and keep the best: filters under `prepare`, rankers under `rankers`.

    Supply ``_rank(X, y)``. It takes a `View` and class codes from 0, and returns a score for every feature and the
    indices of the features worth keeping, best first.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Higher is better.
    order_ : ndarray of int
        The features kept, best first; at most `n_features_to_select`, where a step has that parameter.

    Examples
    --------
    >>> import numpy as np, fewmark
    >>> class Widest(fewmark.Selector):
    ...     def _rank(self, X, y):
    ...         scores = np.ptp(np.asarray(X), axis=0)
    ...         return scores, np.argsort(-scores)[:1]
    >>> Widest().fit([[0, 1], [1, 9]], ["a", "b"]).get_support().tolist()
    [False, True]
    """

    #: Whether it keeps every feature that passes a test of relevance, as Boruta does, rather than the best few.
    tests_relevance: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Score the features.

        Parameters
        ----------
        X : array-like or View of shape (n_samples, n_features)
            The training values.
        y : array-like of shape (n_samples,)
            Each sample's class.

        Returns
        -------
        self
        """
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

    def class_averages(self) -> Floats | None:
        """Return the `View.class_averages` of the classifier that follows this ranker, if the ranker has any."""
        return None

    def contest(self, size: int) -> "tuple[Selector, Indices] | None":
        """Offer to rank again among decoys, from which a study estimates the share of false markers.

        Parameters
        ----------
        size : int
            The number of features to choose.

        Returns
        -------
        tuple of (Selector, ndarray of int) or None
            An unfitted copy that chooses from twice as many features as before, and the real features that had any
            chance. The default, None, declines.
        """
        return None

    def details(self) -> dict[str, Array]:
        """Return further columns for `rankings.tsv`, such as `decision`, with a value for every input feature."""
        return {}

    def tables(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Give further tables for the results.

        Parameters
        ----------
        names : sequence of str
            The input features' names.

        Returns
        -------
        dict of DataFrame
            The tables by name.
        """
        return {}

    def get_support(self, indices: bool = False) -> Array:
        """Say which features are kept.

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
        kept = np.sort(self.order_)
        return kept if indices else np.isin(np.arange(self.n_features_in_), kept)

    def apply(self, X: View) -> View:
        return X.select(self.get_support(indices=True))

    @property
    def n_features_out(self) -> int:
        return len(self.order_)

    def sources(self, columns: Indices) -> Indices:
        return self.get_support(indices=True)[columns][:, None]

    def freeze(self, columns: Indices, example: View) -> tuple[FrozenTransform | None, Indices]:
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
        """Check the input, and note its classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training values.
        y : array-like of shape (n_samples,)
            Each sample's class.

        Returns
        -------
        self
        """
        self._training_data(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Floats, Array]:
        """Add or remove training rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training values.
        y : array-like of shape (n_samples,)
            Each sample's class.

        Returns
        -------
        X : ndarray
            The new rows.
        y : ndarray
            Their classes.
        """
        X, codes = self._training_data(X, y)
        X, codes = self._resample(np.asarray(X), codes)
        return X, self.classes_[codes]

    def _resample(self, X: Floats, y: Indices) -> tuple[Floats, Indices]:
        raise NotImplementedError
