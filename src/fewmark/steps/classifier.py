"""The bases of classifiers: plain ones, and those that choose their own features."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Step


class Classifier(ClassifierMixin, Step):
    """The base of steps that give class probabilities.

    Supply ``_fit(X, y)`` and ``_predict_proba(X)``. Both get float32 arrays in either memory order, and must not
    write to them; `y` holds class codes from 0. A class may also define ``freeze()``, to return a lighter predictor
    for the saved model.

    Attributes
    ----------
    classes_ : ndarray
        The classes seen in training, sorted.

    Examples
    --------
    >>> import numpy as np, fewmark
    >>> class Commonest(fewmark.Classifier):
    ...     def _fit(self, X, y):
    ...         self.shares_ = np.bincount(y) / len(y)
    ...     def _predict_proba(self, X):
    ...         return np.tile(self.shares_, (len(X), 1))
    >>> Commonest().fit([[0], [1], [2]], ["a", "b", "b"]).predict([[5]]).tolist()
    ['b']
    """

    #: Whether its written rules give its prediction, which calibration must then leave as it is.
    decides_by_rules: ClassVar[bool] = False

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from training samples.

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
        self._fit(np.asarray(X), codes)
        return self

    def _fit(self, X: Floats, y: Indices) -> None:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        """Give each sample's class probabilities. A study calibrates them afterwards.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in training.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`, and each row sums to one.
        """
        check_is_fitted(self)
        return self._predict_proba(np.asarray(X) if isinstance(X, View) else self._validated(X, reset=False))

    def _predict_proba(self, X: Floats) -> Floats:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """Give each sample's likeliest class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in training.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def fit_widths(self, X: View, y: Indices, widths: Sequence[int]) -> Iterator[Self]:
        """Fit a copy on more and more of the leading columns.

        Override this where one fit can build on the last. The copies must predict as separate fits would.

        Parameters
        ----------
        X : View
            The training values, with the best features first.
        y : ndarray of int
            Each sample's class code.
        widths : sequence of int
            The numbers of columns, in rising order.

        Yields
        ------
        Classifier
            A fitted copy for each width.
        """
        for width in widths:
            yield clone(self).fit(X.select(np.arange(width)), y)

    def member_predictions(self, X: Floats) -> Array | None:
        """Give each member's predictions, if the classifier is a set of models that are also scored one by one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in training.

        Returns
        -------
        ndarray of shape (n_models, n_samples) or None
        """
        return None

    def member_facts(self) -> dict[str, Any]:
        """Return columns for `candidates.tsv` that describe such a set of models."""
        return {}

    def out_of_bag_accuracy(self) -> float | None:
        """Return the accuracy on the training samples that each bag left out, if the classifier has bags."""
        return None

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Describe the fitted model in tables.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The training values.
        labels : ndarray of str
            Each training sample's class name. The sorted distinct names line up with `classes_`.
        names : sequence of str
            The features' names.

        Returns
        -------
        dict of DataFrame
            By name. A table called `rules` has the columns `rule`, `class`, `support` and `precision`.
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
        """Give the model of one stage.

        Parameters
        ----------
        stage : int
            Its position in `stage_columns`.

        Returns
        -------
        Classifier
            A fitted classifier that takes just that stage's columns, in that order, and holds nothing else.
        """
        raise NotImplementedError

    def _predict_proba(self, X: Floats) -> Floats:
        return self._predict_at(-1, X)

    def _predict_at(self, stage: int, X: Floats) -> Floats:
        stages = self.stage_columns()
        if not stages:
            return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))
        return self.at_stage(stage % len(stages))._predict_proba(X[:, stages[stage]])
