"""From a classifier's features to probabilities: the one path for size curves, held-out folds and new patients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewmark.arrays import Floats
from fewmark.model.calibration import Calibration
from fewmark.model.density import PanelDensity
from fewmark.steps.frozen.predictors import class_probabilities, on_all_classes

_VALUES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class ClassScores:
    """The classifier's own (`raw`) probabilities, the calibrated ones, and the distance from the likeliest class."""

    raw: Floats
    probabilities: Floats
    distances: Floats


def score_features(
    classifier: Any,
    density: PanelDensity,
    features: Floats,
    calibration: Calibration | None = None,
    prior_weights: Floats | None = None,
) -> ClassScores:
    """Score samples. One with missing features gets the mean over draws of what they may have been."""
    n_classes, width = density.means.shape

    def raw_and_calibrated(complete: Floats) -> tuple[Floats, Floats]:
        raw = on_all_classes(class_probabilities(classifier, complete), classifier.classes_, n_classes)
        return raw, raw if calibration is None else calibration.apply(raw)

    raw, probabilities = np.empty((2, len(features), n_classes))
    is_complete = ~np.isnan(features).any(axis=1)
    if is_complete.any():
        raw[is_complete], probabilities[is_complete] = raw_and_calibrated(features[is_complete])
    incomplete = np.flatnonzero(~is_complete)
    at_once = max(1, _VALUES_AT_ONCE // (density.n_draws * width))
    for start in range(0, len(incomplete), at_once):
        rows = incomplete[start : start + at_once]
        drawn = raw_and_calibrated(density.completions(features[rows]).reshape(-1, width))
        raw[rows], probabilities[rows] = (part.reshape(-1, len(rows), n_classes).mean(axis=0) for part in drawn)
    if prior_weights is not None:
        probabilities *= prior_weights
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return ClassScores(raw, probabilities, density.distances(features, probabilities.argmax(axis=1)))
