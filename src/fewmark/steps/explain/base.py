"""What an explainer is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.steps.base import Step
from fewmark.steps.explain.correlation import find_substitutes
from fewmark.steps.explain.knowledge import Knowledge


@dataclass(frozen=True)
class FittedCandidate:
    """A ranker × a classifier at its `best` or `compact` size, fitted on all training samples.

    Attributes
    ----------
    name : such as `lasso-tree-compact`.
    markers : its panel, best first, as positions in `FinalFit.features`.
    model : the fitted classifier, or None if no marker was found.
    X, feature_names : the classifier's input for the training samples, without resampling.
    feature_markers : the markers behind each input column, one row each (two for a pair).
    held_out : `sample`, `fold`, `label`, `predicted`, `confidence` and `vote_margin` (the gap between the
        classifier's own two highest probabilities), from the same procedure run inside the folds.
    """

    name: str
    ranker: str
    classifier: str
    choice: str
    markers: Indices
    model: Any
    X: Floats
    feature_names: list[str]
    feature_markers: Indices
    held_out: pd.DataFrame


@dataclass(frozen=True)
class FinalFit:
    """The study's last fit.

    Attributes
    ----------
    X : training samples × `features`, logged where the scale asks for it, with missing values filled.
    features : every marker that could have been chosen.
    samples, labels : the training samples' sheet and class names; `label` names that column.
    screened : the markers that passed the recipe's `prepare` steps, as positions in `features`.
    relevant : those that a test of relevance (Boruta) confirmed, if the recipe has one.
    chosen : the candidate that is saved as `model.fewmark`; it is among `candidates`.
    """

    X: View
    features: pd.Index
    samples: pd.DataFrame
    label: str
    labels: Array
    screened: Indices
    relevant: Indices | None
    chosen: FittedCandidate
    candidates: list[FittedCandidate]
    knowledge: Knowledge

    @cached_property
    def substitutes(self) -> pd.DataFrame:
        """`feature`, `substitute` and `r` for the chosen panel, found once for all explainers."""
        return find_substitutes(self.X, self.features, self.chosen.markers)


class Explainer(Step):
    """The base of steps that add tables and facts to the results, and never change a score. Supply `explain`."""

    def explain(self, fit: FinalFit) -> Findings:
        """Describe the study's last fit.

        Parameters
        ----------
        fit : FinalFit
            The training samples, and the models that were fitted on them.

        Returns
        -------
        Findings
            Tables and facts; none where the explainer does not apply.
        """
        raise NotImplementedError
