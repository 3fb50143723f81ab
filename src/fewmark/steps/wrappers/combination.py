"""The combination models of one stage: what a wrapper leaves in a saved model."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.linear.softmax import softmax
from fewmark.steps.classifier import Classifier

#: Above rounding error and below any real score: added toward the larger class, it settles a score of 0.
NUDGE = 1e-9


class CombinationModels(Classifier):
    """Small models, each on its own genes, whose mean score gives the probabilities.

    A model has one member for each task, which is a row of `class_signs`. Here a member is linear, with its intercept
    first; subclasses hold other kinds. Only a wrapper's `at_stage` makes one.

    Attributes
    ----------
    genes_ : tasks × models × genes, as input columns in the order chosen; −1 where a member stopped early.
    weights_ : tasks × models × weights, on the standardised genes; 0 where a member stopped early.
    mean_, scale_ : each input column's training mean and SD.
    priors_ : each class's share of the training samples.
    """

    method = "the mean score of the combination models"
    #: Whether, for two classes, the gap between the two probabilities is the reliability index of BFCS.
    has_reliability_index: ClassVar[bool] = False
    #: Whether a score is a margin of votes, from −1 to 1.
    scores_are_votes: ClassVar[bool] = False

    genes_: Indices
    weights_: Floats
    mean_: Floats
    scale_: Floats
    priors_: Floats

    @property
    def genes_per_model(self) -> int:
        """With more than two classes, a model has this many for each class."""
        return int(self.genes_.shape[2])

    def member_columns(self) -> list[Indices]:
        """Each model's distinct input columns, in the order chosen."""
        return [pd.unique(genes[genes >= 0]) for genes in self.genes_.transpose(1, 2, 0)]

    def predict_members(self, X: Floats) -> Array:
        """Models × samples: the class that each model predicts by itself."""
        return self.classes_[self._class_scores(self._validated(X, reset=False)).argmax(axis=1)].T

    def member_predictions(self, X: Floats) -> Array:
        return self.predict_members(X)

    def member_facts(self) -> dict[str, Any]:
        return {"genes_per_model": self.genes_per_model}

    def _predict_proba(self, X: Floats) -> Floats:
        scores = self._class_scores(X).mean(axis=2)
        if not self.scores_are_votes:
            return softmax(scores)
        shares = 1 + scores
        return shares / shares.sum(axis=1, keepdims=True)

    def _class_scores(self, X: Floats) -> Floats:
        """Samples × classes × models."""
        scores = self._scores(self._standardised(X))
        if len(self.classes_) == 2:
            scores = np.concatenate([-scores, scores], axis=1)
        first_of_equals = 1e-4 * np.arange(len(self.classes_))[::-1] / len(self.classes_)
        return scores + NUDGE * (self.priors_ + first_of_equals)[:, None]

    def _scores(self, z: Floats) -> Floats:
        """Samples × tasks × models."""
        return self.weights_[..., 0] + (z[:, self.genes_] * self.weights_[..., 1:]).sum(axis=-1)

    def _standardised(self, X: Floats) -> Floats:
        return (X - self.mean_) / self.scale_

    def keep(self, z: Floats, y: Floats) -> None:
        """Take what else prediction needs from the standardised training rows and their `class_signs`."""

    def members(self, labels: Array) -> Iterator[tuple[int, str, str, Indices, Floats]]:
        """Each member's model number from 1, the names of its positive and negative side, its genes and weights."""
        classes = np.unique(labels)
        sides = [(name, f"not {name}") for name in classes] if len(classes) > 2 else [(classes[1], classes[0])]
        for model in range(self.genes_.shape[1]):
            for task, (positive, negative) in enumerate(sides):
                genes = self.genes_[task, model]
                yield model + 1, positive, negative, genes[genes >= 0], self.weights_[task, model]

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """`combination_models`: each model's genes in the order chosen, and the class that it scores as positive."""
        rows = [
            {"model": model, "class": positive, "genes": ", ".join(names[gene] for gene in genes)}
            for model, positive, _, genes, _ in self.members(labels)
        ]
        return {"combination_models": pd.DataFrame(rows)}
