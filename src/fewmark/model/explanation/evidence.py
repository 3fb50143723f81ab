"""The features that speak for a sample's predicted class, or against it."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Array, Floats
from fewmark.model.calls import Scores
from fewmark.model.panel import PanelModel
from fewmark.steps.frozen.base import trace_names, trace_sources
from fewmark.steps.frozen.covariates import WithCovariates
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.frozen.transforms import Comparisons

_IN_TABLE = 3


@dataclass(frozen=True)
class FeatureWords:
    """How a classifier's feature is spoken of.

    Attributes
    ----------
    name : str
        The marker with its gene, such as ``cg01 (MGMT)``; or a pair of them, or a covariate.
    high, low : str
        What is said of a sample with a high value, and of one with a low value.
    is_yes_or_no : bool
        Whether the feature is a comparison or a category, and so is 1 or 0.
    """

    name: str
    high: str
    low: str
    is_yes_or_no: bool


def feature_words(model: PanelModel, genes: dict[str, str]) -> list[FeatureWords]:
    """Word each of a model's features.

    Parameters
    ----------
    model : PanelModel
        The model.
    genes : dict
        The gene of each marker that has one.

    Returns
    -------
    list of FeatureWords
    """
    labels = model.inputs.astype(object)
    labels[model.marker_columns] = [f"{name} ({genes[name]})" if name in genes else name for name in model.markers]
    columns = np.arange(model.steps[-1].n_features_out if model.steps else len(labels))
    names = trace_names(model.steps, labels, columns, with_scales=False)
    are_pairs = any(isinstance(step, Comparisons) for step in model.steps)
    covariates = [each for step in model.steps if isinstance(step, WithCovariates) for each in step.covariates]
    column_of_category = {name: each.column for each in covariates if each.levels for name in each.feature_names}
    words = []
    for name, sources in zip(names, trace_sources(model.steps, columns), strict=True):
        if sources[0] < 0 and name in column_of_category:
            column = column_of_category[name]
            words.append(FeatureWords(name, name, name.replace(f"{column} =", f"{column} !=", 1), True))
        elif sources[0] >= 0 and are_pairs:
            words.append(FeatureWords(name, name, f"{labels[sources[0]]} >= {labels[sources[1]]}", True))
        else:
            words.append(FeatureWords(name, f"{name} high", f"{name} low", False))
    return words


def weigh_features(model: PanelModel, scores: Scores) -> tuple[Floats, Array]:
    """Measure how much each feature favours each sample's predicted class over the runner-up.

    A feature counts by its weight times its distance from the point midway between the two classes. The weights are
    a linear classifier's own, and otherwise those of the linear discriminant on the panel.

    Parameters
    ----------
    model : PanelModel
        The model.
    scores : Scores
        Its scores of the samples.

    Returns
    -------
    favour : ndarray of shape (n_samples, n_features)
        Negative where the feature speaks for the runner-up, and zero where it is missing.
    is_high : ndarray of bool, of the same shape
        Whether the value is above the midway point.
    """
    if model.density is None:
        return np.zeros(scores.features.shape), np.zeros(scores.features.shape, bool)
    density, (best, second) = model.density, scores.top_two
    is_linear = isinstance(model.classifier, LinearPredictor) and len(model.classifier.classes_) == model.n_classes
    weights = model.classifier.weights if is_linear else density.discriminants()
    midway = density.centre + density.spread * (density.means[best] + density.means[second]) / 2
    gaps = scores.features - midway
    gaps[np.abs(gaps) < 1e-6 * density.spread] = 0  # as where both classes always meet a comparison
    return np.nan_to_num((weights[best] - weights[second]) * gaps), gaps > 0


def evidence(model: PanelModel, scores: Scores, genes: dict[str, str]) -> list[str]:
    """Write the column `evidence` of a prediction.

    Parameters
    ----------
    model : PanelModel
        The model.
    scores : Scores
        Its scores of the samples.
    genes : dict
        The gene of each marker that has one.

    Returns
    -------
    list of str
        For each sample, the three features that most favour its class, such as ``cg01 (MGMT) high``.
    """
    if model.density is None:
        return [""] * len(scores.raw)
    favour, is_high = weigh_features(model, scores)
    phrases = np.array([[words.low, words.high] for words in feature_words(model, genes)], object)
    top = np.argsort(-favour, axis=1, kind="stable")[:, :_IN_TABLE]
    said = phrases[top, np.take_along_axis(is_high, top, 1).astype(int)]
    said[np.take_along_axis(favour, top, 1) <= 0] = ""
    return ["; ".join(filter(None, row)) for row in said.tolist()]
