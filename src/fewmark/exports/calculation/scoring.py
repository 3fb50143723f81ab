"""The formulas from a model's inputs to its probabilities and distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewmark.arrays import Array, Floats
from fewmark.exports.calculation.language import Constants, Routine
from fewmark.exports.calculation.preparation import Preparation, kind_of, refusal
from fewmark.model.calibration import Calibration
from fewmark.model.density import PanelDensity
from fewmark.model.panel import PanelModel
from fewmark.steps.frozen.base import trace_names
from fewmark.steps.frozen.transforms import LESS


@dataclass
class Scoring:
    """Writes out a model.

    Attributes
    ----------
    model, density, calibration
        The model's parts.
    classes : ndarray of str
        Its classes.
    left_out : ndarray of bool
        The features that no sample has. As in `predict`, the probabilities are then a mean over draws of them.
    constants : Constants
        Where its numbers go.
    """

    model: PanelModel
    density: PanelDensity
    calibration: Calibration
    classes: Array
    left_out: Array
    constants: Constants

    @property
    def _names(self) -> Array:
        columns = np.flatnonzero(~self.left_out)
        return trace_names(self.model.steps, self.model.inputs, columns, with_scales=False)

    def routine(self, name: str, meaning: str) -> Routine:
        """Return the routine of this `name` and `meaning`, from inputs to `probability`, `likeliest` and `distance`."""
        routine = Routine(name, ["x"], meaning)
        features = Preparation(routine, self.constants).write(self.model, "x")
        if self.left_out.any():
            used = self.constants.positions(
                "in_use", np.flatnonzero(~self.left_out), "The features in use.", self._names
            )
            features = f"{features}[{used}]"
        routine.let("features", features, "These are the classifier's features.")
        routine.let("is_complete", f"count(features) == {len(self._names)}", "Every one of them is needed.")

        kind = kind_of(self.model.classifier)
        if kind not in ("linear", "pair-vote", "rglm-bags", "rglm-votes"):
            raise refusal(f"the classifier '{kind}'")
        if len(self.model.classifier.classes_) != len(self.classes):
            raise refusal("a class without training samples")
        if kind == "linear":
            self._linear(routine)
        elif self.left_out.any():
            raise refusal(f"the classifier '{kind}' together with markers that its adaptation left out")
        else:
            (self._vote if kind == "pair-vote" else self._bags)(routine, self.model.classifier)
            is_two = len(self.classes) == 2
            expression = "[1 - support, support]" if is_two else "support / sum(support)"
            routine.let("raw", expression, "The classifier's own probability for each class.")
            self._calibrate(routine)
        routine.let("likeliest", "which_max(probability)", "The position of the likeliest class.")
        self._distance(routine)
        return routine

    def _linear(self, routine: Routine) -> None:
        add, classifier = self.constants.add, self.model.classifier
        weights, intercepts = classifier.weights, classifier.intercepts
        if self.left_out.any():
            weights, intercepts, offsets = self._over_draws(np.asarray(weights, float), intercepts)
        weights = add("weights", weights, "Each feature's weight for each class.", self._names, self.classes)
        intercepts = add("intercepts", intercepts, "Each class's intercept.", self.classes)
        meaning = "A class's score is its intercept plus the sum of weight times feature."
        routine.let("score", f"{intercepts} + dot({weights}, features)", meaning)
        if not self.left_out.any():
            _softmax(routine, "raw", "score", "the classifier's own probabilities")
            self._calibrate(routine)
            return
        draw = Routine(
            f"{routine.name}_draw", ["drawn_score"], "The probabilities for one draw of the absent features."
        )
        _softmax(draw, "raw", "drawn_score", "the classifier's own probabilities")
        self._calibrate(draw)
        parts = []
        for number, offset in enumerate(offsets, 1):
            added = add(f"offset_of_draw{number}", offset, "What this draw adds to the scores.", self.classes)
            parts.append(routine.run(f"draw_{number}", draw, [f"score + {added}"], "") + ".probability")
        routine.let("probability", f"({' + '.join(parts)}) / {len(parts)}", "The mean over the draws.")

    def _over_draws(self, weights: Floats, intercepts: Floats) -> tuple[Floats, Floats, Floats]:
        """The weights of the features in use, the intercepts, and each draw's addition to the scores.

        A drawn value is a linear function of the known ones, so a step along each of them reveals its weight.
        """
        used, centre = ~self.left_out, self.density.centre
        steps = 1000 * self.density.spread  # long steps, so that rounding does not matter
        points = np.vstack([centre, centre + np.diag(steps)[used]])
        scores = self.density.completions(np.where(used, points, np.nan)) @ weights.T + intercepts
        slopes = (scores[0, 1:] - scores[0, 0]).T / steps[used]
        at_centre = scores[:, 0].mean(axis=0)
        return slopes, at_centre - slopes @ centre[used], scores[:, 0] - at_centre

    @property
    def _modelled(self) -> Array:
        """Of two classes, a pair model speaks only of the second."""
        return self.classes[1:] if len(self.classes) == 2 else self.classes

    def _vote(self, routine: Routine, vote: Any) -> None:
        add, names, holds = self.constants.add, self._names, "smaller(larger(features, 0), 1)"
        if vote.pairs_ is not None:
            holds = Preparation(routine, self.constants).compare(vote.pairs_, "features", names)
            names = np.array([LESS.join(pair) for pair in names[vote.pairs_]], object)
        routine.let("votes", f"{holds} - 0.5", "A comparison votes 0.5 if it holds, and -0.5 if not.")
        weights = add("weights", vote.weights_, "Each comparison's weight in the vote.", names, self._modelled)
        totals = add("all_votes", np.abs(vote.weights_).sum(axis=1), "The weights' total size.", self._modelled)
        routine.let(
            "support", f"0.5 + dot({weights}, votes) / ({totals} + 1)", "A class's share of the weighted votes."
        )

    def _bags(self, routine: Routine, model: Any) -> None:
        add, sizes = self.constants.add, [len(bags) for bags in model.coefficients_]
        if not all(sizes):
            raise refusal("a class for which its random GLM found no model")
        bags, owners = np.vstack(model.coefficients_), np.repeat(self._modelled, sizes)
        labels = [f"{owner}, bag {number}" for number, owner in enumerate(owners, 1)]
        weights = add("weights", bags[:, 1:], "Each feature's weight in each logistic model.", self._names, labels)
        intercepts = add("intercepts", bags[:, 0], "Each logistic model's intercept.", labels)
        routine.let("log_odds", f"{intercepts} + dot({weights}, features)", "The intercept plus weight times feature.")
        if kind_of(model) == "rglm-votes":
            routine.let("by_bag", "log_odds > 0", "Each logistic model's vote.")
        else:
            routine.let("by_bag", "1 / (1 + exp(smaller(-log_odds, 700)))", "Each logistic model's probability.")
        means = (self._modelled[:, None] == owners) / np.array(sizes)[:, None]
        shares = add("bag_shares", means, "Each logistic model's share in a class's mean.", labels, self._modelled)
        routine.let("support", f"larger(dot({shares}, by_bag), 1e-300)", "A class's support is the mean of its models.")

    def _calibrate(self, routine: Routine) -> None:
        add, calibration, classes = self.constants.add, self.calibration, self.classes
        floor = add("least_probability", calibration.floor, "Added to a probability before its log is taken.")
        weights = add("calibration_weights", calibration.weights.T, "The calibration's weights.", classes, classes)
        bias = add("calibration_bias", calibration.bias, "The calibration's intercepts.", classes)
        routine.let("log_raw", f"ln(raw + {floor})", "To calibrate them, take their logs,")
        routine.let("centred", f"log_raw - sum(log_raw) / {len(classes)}", "subtract the mean of those,")
        routine.let("calibrated", f"{bias} + dot({weights}, centred)", "and weigh them again.")
        _softmax(routine, "probability", "calibrated", "the final probabilities, for equally common classes")

    def _distance(self, routine: Routine) -> None:
        add, density = self.constants.add, self.density
        counted = np.setdiff1d(np.flatnonzero(~self.left_out[: len(density.correlation)]), density.covariates)
        places = np.cumsum(~self.left_out)[counted] - 1
        names = self._names[places]
        places_name = self.constants.positions("counted", places, "The features that count toward the distance.", names)
        in_own_units = (density.centre + density.spread * density.means)[:, counted]
        means = add("class_means", in_own_units.T, "Each class's mean of each feature.", self.classes, names)
        spreads = add("spreads", density.spread[counted], "Each feature's standard deviation within classes.", names)
        precision = np.linalg.inv(density.correlation[np.ix_(counted, counted)])
        inverse = add("inverse_correlation", precision, "The inverse of the correlations within classes.", names, names)
        finite_limits = np.minimum(self.calibration.limits, 1e300)  # a workbook has no infinity
        limits = add("limits", finite_limits, "Each class's limit on the distance.", self.classes)
        routine.let("is_likeliest", "class_number == likeliest", "1 for the likeliest class, and 0 for the others.")
        expression = f"(features[{places_name}] - dot({means}, is_likeliest)) / {spreads}"
        routine.let("gaps", expression, "How many standard deviations each feature lies from that class's mean.")
        routine.let("terms", f"gaps * dot({inverse}, gaps)", "These add up to the squared Mahalanobis distance.")
        expression = f"where(is_complete, sum(terms) / {len(counted)} / {limits}[likeliest], blank)"
        routine.let("distance", expression, "That distance for each feature, as a multiple of the class's limit.")


def _softmax(routine: Routine, name: str, scores: str, what: str) -> None:
    odds = routine.let(f"{name}_odds", f"exp({scores} - max({scores}))", "Raise e to the power of each,")
    routine.let(name, f"{odds} / sum({odds})", f"and divide by the sum. These are {what}.")
