"""The classifiers of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewmark.arrays import Array, Floats
from fewmark.kernels.linear.softmax import softmax


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """Gives softmax(weights · x + intercepts). `weights` is classes × features, in the features' own units."""

    classes_: Array
    weights: Floats
    intercepts: Floats

    def scores(self, X: Floats) -> Floats:
        """Return each sample's score for each class, before the softmax."""
        return X @ self.weights.T + self.intercepts

    def predict_proba(self, X: Floats) -> Floats:
        """Return samples × `classes_`."""
        return softmax(self.scores(X))


@dataclass(frozen=True, eq=False)
class BlendPredictor(LinearPredictor):
    """Averages a linear model's scores with those of a Student discriminant on the leading features.

    The features are whitened as (x − centre) · whitening. There, each class has its `means`, and an inverse
    covariance of diag(precisions) − axesᵀ · axes.
    """

    centre: Floats
    whitening: Floats
    means: Floats
    precisions: Floats
    axes: Floats
    log_determinants: Floats
    degrees_of_freedom: float

    def scores(self, X: Floats) -> Floats:
        n_leading = len(self.centre)
        white = (X[:, :n_leading] - self.centre) @ self.whitening
        squared = white**2 @ self.precisions.T - 2 * white @ (self.means * self.precisions).T
        squared += (self.means**2 * self.precisions).sum(axis=1)
        along_axes = (white @ self.axes.reshape(-1, n_leading).T).reshape(len(X), *self.axes.shape[:2])
        along_axes -= np.einsum("kaf,kf->ka", self.axes, self.means)
        squared = np.maximum(squared - np.einsum("nka,nka->nk", along_axes, along_axes), 0)
        tails = (self.degrees_of_freedom + n_leading) * np.log1p(squared / self.degrees_of_freedom)
        return (super().scores(X) - (tails + self.log_determinants) / 2) / 2


def frozen_form(classifier: Any) -> Any:
    """Return what a model keeps of a fitted classifier: the result of its own `freeze`, or else the classifier.

    An inherited `freeze` does not count, since the subclass may predict in another way.
    """
    return classifier.freeze() if "freeze" in vars(type(classifier)) else classifier


def class_probabilities(classifier: Any, X: Floats) -> Floats:
    """Return samples × `classes_` from any fitted classifier, also another library's."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(X)
        return softmax(np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores)
    return (classifier.predict(X)[:, None] == classifier.classes_).astype(float)


def on_all_classes(probabilities: Floats, present: Array, n_classes: int) -> Floats:
    """Return the probabilities with a column of zeros for each class that training lacked."""
    if len(present) == n_classes:
        return probabilities
    full = np.zeros((len(probabilities), n_classes))
    full[:, present] = probabilities
    return full
