"""The whole calculation for one sample: its values are read, scored and checked, and it is called or declined."""

from dataclasses import dataclass, replace

import numpy as np

from fewmark.arrays import Array
from fewmark.errors import FewmarkError
from fewmark.exports.calculation.checks import PanelChecks
from fewmark.exports.calculation.language import Constants, Routine
from fewmark.exports.calculation.preparation import covariates_of, kind_of, without_profile
from fewmark.exports.calculation.scoring import Scoring
from fewmark.model.calls import NO_CALL, Reason
from fewmark.model.panel import PanelModel
from fewmark.model.scale import TrainingScale
from fewmark.model.shortlists import COVERAGE, MUCH_MISSING
from fewmark.model.signature import Signature
from fewmark.steps.frozen.base import trace_names
from fewmark.steps.frozen.transfer import SiteShift

INCOMPLETE = "incomplete panel: a value is missing or cannot be used; `fewmark predict` can do with fewer"
#: The names of the results, as in a table of predictions. The vector `p` has each class's probability.
RESULTS = ("predicted", "confidence", "call", "reason", "possible", "runner_up", "distance")
_FORMS = {
    "beta": "beta values, from 0 to 1",
    "percent": "percent methylation",
    "reads": "methylation calls of 0 or 1",
    "log": "logged values",
    "linear": "unlogged values",
    "counts": "raw counts",
    "ct": "Ct values",
}


@dataclass(frozen=True)
class Calculation:
    """A model as formulas.

    Attributes
    ----------
    signature : Signature
        The model.
    model : PanelModel
        Its panel, with only the inputs that are read singly.
    scale : TrainingScale
        What its training values were.
    constants : Constants
        Its numbers and names.
    main : Routine
        From one sample's values to the `RESULTS`.
    unused : ndarray of str
        The markers that the model's adaptation left out.
    parameters : dict
        What each of the main routine's parameters means.
    """

    signature: Signature
    model: PanelModel
    scale: TrainingScale
    constants: Constants
    main: Routine
    unused: Array
    parameters: dict[str, str]

    @property
    def kind_of_values(self) -> str:
        """What the values must be, in words."""
        is_adapted = "adaptation" in self.signature.validation
        if self.model.is_scale_free and self.scale.form != "ct" and not is_adapted:
            return "values on any one scale on which high means abundant"
        form = _FORMS[self.scale.form or self.scale.name]
        return f"{form}, processed like those that the model was {'adapted' if is_adapted else 'trained'} on"


def calculation_of(signature: Signature) -> Calculation:
    """Write a model out as formulas.

    Parameters
    ----------
    signature : Signature
        The model.

    Returns
    -------
    Calculation

    Raises
    ------
    FewmarkError
        If it has a step or classifier that export does not cover.
    """
    density, scale, classes = signature.model.density, signature.model.scale, signature.classes
    if density is None or scale is None or not signature.panel:
        raise FewmarkError("The model has no markers and makes no calls, so there is nothing to export.")
    model, constants = without_profile(signature.model), Constants()
    constants.add("inputs", model.inputs, "The features whose values are given, in this order.")
    constants.add("classes", classes, "The classes.")
    constants.positions("class_number", range(len(classes)), "The classes' positions.", classes)
    constants.positions("marker_places", model.marker_columns, "The markers' places among the inputs.", model.markers)
    parameters = _parameters(model)
    main = Routine("classify", list(parameters), "Calls one sample, or declines to.")

    checks = PanelChecks(model, scale, main, constants)
    checks.read_values()
    scoring = Scoring(model, density, signature.calibration, classes, _left_out(model, len(density.centre)), constants)
    routine = scoring.routine("score_of", "Prepares a sample's values, and gives its probabilities and distance.")
    main.run("fit", routine, ["value"], "Score the sample.")
    main.let("is_measured", "known(value[marker_places])", "Which markers have a value.")
    main.let("n_measured", "sum(is_measured)", "How many they are.")

    def blind_routine() -> Routine:
        if not len(density.covariates) or kind_of(model.classifier) != "linear":
            return routine
        left_out = scoring.left_out | np.isin(np.arange(len(scoring.left_out)), density.covariates)
        return replace(scoring, left_out=left_out).routine("blind_score_of", "The same, without the covariates.")

    faults = [(f"not has_profile and {condition}", reason) for condition, reason in checks.faults(blind_routine)]
    _predict(main, constants, signature)
    _call(main, constants, signature, [("not fit.is_complete", INCOMPLETE), *faults])
    _possible(main, constants, signature, has_gaps=bool(scoring.left_out.any()))
    unused = trace_names(model.steps, model.inputs, np.flatnonzero(scoring.left_out), with_scales=False)
    return Calculation(signature, model, scale, constants, main, unused, parameters)


def _parameters(model: PanelModel) -> dict[str, str]:
    parameters = {
        "given": "The sample's value for each of the inputs.",
        "has_profile": "1 if the sample was checked by its whole profile, as only the R script can; else 0.",
    }
    if model.reads_gaps_as_undetected:
        parameters["is_listed"] = "For each input, 1 if the assay looked for it."
    if model.needs_profile:
        parameters["library_size"] = (
            "The sum of the sample's counts over all the features that the model was trained on."
        )
    for name, covariate in covariates_of(model).items():
        parameters[name] = (
            "A category from the sample sheet, in lower case." if covariate.levels else "A number from it."
        )
    return parameters


def _left_out(model: PanelModel, n_features: int) -> Array:
    """The features that the model's adaptation could not use."""
    last = model.steps[-1] if model.steps else None
    return np.isnan(last.factors) if isinstance(last, SiteShift) else np.zeros(n_features, bool)


def _predict(main: Routine, constants: Constants, signature: Signature) -> None:
    main.let("p", "where(fit.is_complete, fit.probability, blank)", "Each class's probability.")
    if (point := signature.rules.operating_point) is None:
        main.let("best", "where(fit.is_complete, fit.likeliest, blank)", "The likeliest class is predicted.")
    else:
        meaning = f"The probability above which this class is predicted, for a specificity of {point.specificity:g}."
        constants.add("threshold", point.threshold, meaning, [signature.classes[point.positive]])
        positive, negative = point.positive + 1, 2 - point.positive
        expression = f"where(fit.is_complete, where(p[{positive}] > threshold, {positive}, {negative}), blank)"
        main.let("best", expression, "The threshold decides which class is predicted.")
    main.let("predicted", "classes[best]", "The predicted class.")
    main.let("confidence", "p[best]", "Its probability.")
    main.let("p_of_others", "where(class_number == best, -1, p)", "The probabilities of the other classes.")
    main.let("runner_up", "where(fit.is_complete, classes[which_max(p_of_others)], blank)", "The likeliest of those.")
    main.let("distance", "fit.distance", "Above 1, the sample is unlike every training class.")


def _call(main: Routine, constants: Constants, signature: Signature, faults: list[tuple[str, str]]) -> None:
    """Outcomes are numbered, so that a formula that fails in a workbook gives no call."""
    constants.add("min_confidence", signature.min_confidence, "The probability that a call needs.")
    outcomes = [*faults, ("distance > 1", Reason.UNLIKE.wording), ("confidence >= min_confidence", "")]
    of_class, call = len(outcomes), f"'{NO_CALL}'"
    if signature.families is not None:
        constants.add("families", signature.families, "Each class's family.", signature.classes)
        main.let("in_family", "p * same(families, families[best])", "The probabilities within the predicted family.")
        outcomes.append(("sum(in_family) >= min_confidence", Reason.FAMILY_ONLY.wording))
        call = f"where(outcome == {len(outcomes)}, families[best], {call})"
    reasons = [*(reason or "none" for _, reason in outcomes), Reason.LOW_CONFIDENCE.wording]
    constants.add("reasons", reasons, "The reason that goes with each outcome.", map(str, range(1, len(reasons) + 1)))
    expression = str(len(reasons))
    for number, (condition, _) in reversed(list(enumerate(outcomes, 1))):
        expression = f"where({condition}, {number}, {expression})"
    main.let("outcome", expression, "The first condition that holds decides. If none does, confidence is too low.")
    main.let("call", f"where(outcome == {of_class}, predicted, {call})", "The class, or its family, or no call.")
    main.let("reason", f"where(outcome == {of_class}, '', reasons[outcome])", "Why the class is not called.")
    main.let("has_list", f"known(outcome) and outcome >= {of_class}", "A faulty sample has no possible classes.")


def _possible(main: Routine, constants: Constants, signature: Signature, *, has_gaps: bool) -> None:
    conditions = ["class_number == best", "p == max(p)"]
    if signature.calibration.threshold is None:
        conditions.append(f"sum_above(p) < {COVERAGE}")
    else:
        constants.add(
            "possible_from", signature.calibration.threshold, "The probability from which a class is possible."
        )
        conditions.append("p >= possible_from")
        if has_gaps:
            distrust = f"smaller((1 - n_measured / {len(signature.panel)}) / {MUCH_MISSING}, 1)"
            conditions.append(f"sum_above(p) < {COVERAGE} * {distrust}")
    main.let("is_possible", f"has_list and ({' or '.join(conditions)})", "Which classes are possible.")
    main.let("places", "place(p, class_number)", "Each class's place, from the likeliest down.")
    main.let("in_order", "position(class_number, places)", "The classes in that order.")
    main.let("listed", "where(has_list and is_possible[in_order], classes[in_order], '')", "The possible ones' names.")
    main.let("possible", "join(listed)", "The list of possible classes.")
