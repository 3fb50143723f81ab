"""A new site's samples, and the changes to a model that follow from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewmark.arrays import Array, Floats
from fewmark.model.adaptation.matching import TrainingClasses, match
from fewmark.model.calibration import Calibration
from fewmark.model.density import PanelDensity
from fewmark.model.scoring import ClassScores, score_features
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.frozen.transfer import SiteShift

_MOST_FOLDS = 20
#: A class's training means count as this many of the site's samples.
_SAMPLES_OF_PRIOR = 5
#: Markers go together less closely on another platform, so only this share of their correlations is kept.
_CORRELATION_KEPT = 0.25


def varies(values: Floats) -> Array:
    """Tell which columns of `values` hold at least two different numbers."""
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


@dataclass(frozen=True, eq=False)
class Batch:
    """A site's samples, with the parts of a model that they may change.

    Attributes
    ----------
    features : ndarray of shape (samples, features)
        The classifier's features, not yet shifted.
    memberships : ndarray of shape (samples, classes)
        Each sample's chance of being in each class.
    from_markers : ndarray of bool
        The features that come from markers. Those from the sample sheet are left as they are.
    training : TrainingClasses
        What the features are matched to.
    classifier, density
        The original model's.
    reweighs : bool
        Whether the classifier, which must then be linear, learns from the samples' classes.
    """

    features: Floats
    memberships: Floats
    from_markers: Array
    training: TrainingClasses
    classifier: Any
    density: PanelDensity
    reweighs: bool = False

    def fit(self, rows: Array) -> tuple[SiteShift, Any, PanelDensity]:
        """Return the shift, the classifier and the density that follow from the samples in the mask `rows`."""
        values, memberships = self.features[rows], self.memberships[rows]
        usable = self.from_markers & varies(values)
        shifts, factors = np.zeros(len(usable)), np.where(self.from_markers, np.nan, 1.0)
        if usable.any():
            shifts[usable], factors[usable] = match(values[:, usable], self.training.on(usable), memberships)
        if not self.reweighs:
            return SiteShift(shifts, factors), self.classifier, self.density
        moved, density = shifts + factors * values, self.density
        sums, counts = memberships.T @ np.nan_to_num(moved), memberships.T @ np.isfinite(moved)
        means = (_SAMPLES_OF_PRIOR * self.training.means + sums) / (_SAMPLES_OF_PRIOR + counts)
        density = replace(density, means=(means - density.centre) / density.spread)
        return SiteShift(shifts, factors), self._discriminant(means), density

    def held_out_scores(self, calibration: Calibration) -> ClassScores:
        """Return each sample's scores, under this `calibration`, from a model that was adapted without it."""
        folds, parts = np.arange(len(self.features)) % _MOST_FOLDS, []
        for fold in np.unique(folds):
            shift, classifier, density = self.fit(folds != fold)
            moved = shift.shifts + shift.factors * self.features[folds == fold]
            parts.append(score_features(classifier, density, moved, calibration))
        in_order = np.argsort(np.argsort(folds, kind="stable"))
        return ClassScores(
            raw=np.concatenate([part.raw for part in parts])[in_order],
            probabilities=np.concatenate([part.probabilities for part in parts])[in_order],
            distances=np.concatenate([part.distances for part in parts])[in_order],
        )

    def _discriminant(self, means: Floats) -> LinearPredictor:
        """The discriminant of these class means, on the scale of the original's scores, whose calibration it keeps.

        A marker that shows no difference between the classes at the site thus loses weight.
        """
        n_leading, sds = len(self.density.correlation), np.sqrt(self.training.variances)
        differences = self.training.means - self.training.means.mean(axis=0)
        # A marker that has lost its signal has lost its ties to the others too, and must not serve to correct them.
        signal_left = (means * differences).sum(axis=0) / np.maximum((differences**2).sum(axis=0), 1e-12)
        signal_left = signal_left[:n_leading].clip(0, 1)
        correlation = _CORRELATION_KEPT * self.density.correlation * np.outer(signal_left, signal_left)
        np.fill_diagonal(correlation, 1)

        def weights_for(class_means: Floats) -> Floats:
            standard = (class_means - class_means.mean(axis=0)) / sds
            standard[:, :n_leading] = np.linalg.solve(correlation, standard[:, :n_leading].T).T
            return standard / sds

        old_gap, new_gap = np.sum(self.classifier.weights * differences), np.sum(weights_for(differences) * differences)
        weights = weights_for(means) * old_gap / max(new_gap, 1e-12)
        intercepts = -(weights * (means + means.mean(axis=0))).sum(axis=1) / 2
        return LinearPredictor(self.classifier.classes_, weights, intercepts)
