"""The formulas of each preparation step."""

from dataclasses import dataclass, replace

import numpy as np

from fewmark.arrays import Array, Indices
from fewmark.errors import FewmarkError
from fewmark.exports.calculation.language import Constants, Routine
from fewmark.model.format.schema import REGISTERED_STEP, to_record
from fewmark.model.panel import PanelModel
from fewmark.runtime.archive import CannotSaveError
from fewmark.steps.frozen.base import FrozenTransform, trace_names
from fewmark.steps.frozen.covariates import Covariate, WithCovariates
from fewmark.steps.frozen.reference import RelativeToReference
from fewmark.steps.frozen.transfer import RankLevels, SiteShift
from fewmark.steps.frozen.transforms import Comparisons, FillUndetected, Log2, Narrowed, PerMillion


def kind_of(part: object) -> str:
    """Return the name by which users know this `part` of a model, such as "forest"."""
    try:
        record = to_record(part.step if isinstance(part, Narrowed) else part)
    except CannotSaveError:
        return type(part).__name__
    return str(record.fields["name"] if record.kind == REGISTERED_STEP else record.kind)


def refusal(what: str) -> FewmarkError:
    """Return the error for a model with `what` in it that cannot be exported."""
    return FewmarkError(
        f"The model cannot be exported, because it has {what}. Export covers the recipes default, portable, pairs-vote "
        "and pairs-rglm, the logistic classifier, and their adapted models. Use `fewmark predict` with this model, or "
        "run `fewmark discover` with one of those."
    )


def without_profile(model: PanelModel) -> PanelModel:
    """Return the `model` with only those inputs that it reads singly. A library size must then be given apart."""
    steps = list(model.steps)
    position = int(model.reads_gaps_as_undetected)
    if any(isinstance(step, PerMillion) for step in steps[position + 1 :]):
        raise refusal("a library size that is taken after other steps")
    scaling = steps[position] if position < len(steps) else None
    if not isinstance(scaling, PerMillion):
        return model
    if isinstance(steps[0], FillUndetected):
        steps[0] = FillUndetected(steps[0].values[scaling.columns])
    steps[position] = replace(scaling, columns=np.arange(len(scaling.columns)))
    return replace(model, inputs=model.inputs[scaling.columns], steps=steps)


def covariates_of(model: PanelModel) -> dict[str, Covariate]:
    """Return the covariates of a `model`, under the names that formulas know them by."""
    covariates = [each for step in model.steps if isinstance(step, WithCovariates) for each in step.covariates]
    return {f"covariate_{number}": covariate for number, covariate in enumerate(covariates, 1)}


@dataclass
class Preparation:
    """Writes a model's steps into a `routine`, and their numbers into `constants`."""

    routine: Routine
    constants: Constants

    def write(self, model: PanelModel, x: str) -> str:
        """Add the steps of `model` for the inputs named `x`, and return the name of the classifier's features."""
        names = model.inputs
        for step in model.steps:
            x = self._step(step, x, names)
            names = trace_names([step], names, np.arange(step.n_features_out), with_scales=False)
        return x

    def _step(self, step: FrozenTransform, x: str, names: Array) -> str:
        let, constants = self.routine.let, self.constants
        match step:
            case FillUndetected():
                meaning = "What a blank stands for, where it means that the feature was not detected."
                fill = constants.add("undetected", step.values, meaning, names)
                expression = f"where(known({x}) or not is_listed or not known({fill}), {x}, {fill})"
                return let("detected", expression, "A blank counts as undetected, where it did in training.")
            case PerMillion():
                total = constants.add("common_total", step.total, "The library size that all samples are scaled to.")
                return let("scaled", f"{x} * {total} / library_size", "Scale the counts to a common library size.")
            case Log2():
                return let("logged", mirrored_log(x), "Take log2(x + 1), mirrored for a negative value.")
            case Comparisons():
                return self.compare(step.pairs, x, names)
            case RelativeToReference():
                return self._relative(step, x, names)
            case RankLevels():
                return self._ranks(step, x, names)
            case WithCovariates():
                return self._covariates(step, x)
            case SiteShift():
                shifts = constants.add("site_shift", step.shifts, "What the adaptation adds.", names)
                meaning = "What the adaptation multiplies by. A marker without a factor is left out."
                factors = constants.add("site_factor", step.factors, meaning, names)
                expression = f"where(known({factors}), {shifts} + {factors} * {x}, blank)"
                return let("adapted", expression, "Move this site's values onto the training ones.")
        raise refusal(f"the preparation step '{kind_of(step)}'")

    def compare(self, pairs: Indices, x: str, names: Array) -> str:
        """Add the comparisons of these `pairs` of the values `x`, which have these `names`, and return their name."""
        first, second = (
            f"{x}[{self.constants.positions(side, places, f'The place of the {side} of each pair.', names[places])}]"
            for side, places in zip(("first", "second"), pairs.T, strict=True)
        )
        expression = f"where(known({first}) and known({second}), {first} < {second}, blank)"
        return self.routine.let("is_less", expression, "1 if a pair's first value is below its second, and else 0.")

    def _split(self, step: RelativeToReference | RankLevels, x: str, names: Array) -> str:
        """Name the references' values and levels, and return an expression for the markers' values."""
        add, references = self.constants.positions, names[step.references]
        places = add(
            "reference_places", step.references, "The reference features' places among the inputs.", references
        )
        self.constants.add("reference_levels", step.levels, "Each reference feature's level in training.", references)
        self.routine.let("references", f"{x}[{places}]", "The values of the reference features.")
        return f"{x}[{add('panel_places', step.columns, 'The places of the other inputs.', names[step.columns])}]"

    def _relative(self, step: RelativeToReference, x: str, names: Array) -> str:
        let, markers = self.routine.let, self._split(step, x, names)
        logs = "references" if step.are_logs else "ln(references) / ln(2)"
        let(
            "reference_gaps", f"{logs} - reference_levels", "How far each reference's log lies from its training level."
        )
        expression = f"where(2 * count(reference_gaps) >= {len(step.references)}, median(reference_gaps), blank)"
        let("offset", expression, "The median of those gaps, of which half are needed.")
        expression = f"{markers} - offset" if step.are_logs else f"{markers} / 2 ** offset"
        return let("normalised", expression, "Take that offset out of each marker.")

    def _ranks(self, step: RankLevels, x: str, names: Array) -> str:
        let, markers = self.routine.let, self._split(step, x, names)
        let("levels_in_use", "where(known(references), reference_levels, blank)", "The measured references' levels.")
        expression = f"count(references) >= {int(step.fewest)} and max(references) > min(references)"
        let("can_rank", expression, "Enough references must be measured, and they must differ.")
        expression = (
            f"(count_below({markers}, references) + count_equal({markers}, references) / 2) / count(references)"
        )
        let("share_below", expression, "The share of the references below each marker; an equal one counts half.")
        expression = f"where(can_rank and known({markers}), quantile(levels_in_use, share_below), blank)"
        return let("ranked", expression, "The training level that goes with that rank.")

    def _covariates(self, step: WithCovariates, x: str) -> str:
        let, add, parts = self.routine.let, self.constants.add, [x]
        for number, covariate in enumerate(step.covariates, 1):
            given = f"covariate_{number}"
            if covariate.levels:
                levels = add(
                    f"{given}_levels", covariate.levels, "Its categories.", [covariate.column] * len(covariate.levels)
                )
                later = self.constants.positions(
                    f"{given}_later", range(1, len(covariate.levels)), "All but the first."
                )
                matches = let(f"{given}_matches", f"same({given}, {levels})", "Which category the sample has.")
                expression = f"where(sum({matches}) == 1, {matches}[{later}], blank)"
                parts.append(let(f"{given}_features", expression, "A 1 or 0 for each category but the first."))
                continue
            limits = add(
                f"{given}_limits", covariate.limits, "The numbers that it may lie between.", [covariate.column] * 2
            )
            number_used = f"ln(larger({given}, 0) + 1) / ln(2)" if covariate.is_logged else given
            expression = f"where({limits}[1] <= {given} and {given} <= {limits}[2], {number_used}, blank)"
            parts.append(let(f"{given}_features", expression, "The covariate as the model takes it."))
        order = self.constants.positions("feature_order", step.outputs, "The order of the markers and covariates.")
        return let("with_covariates", f"[{', '.join(parts)}][{order}]", "The markers and the covariates together.")


def mirrored_log(x: str) -> str:
    """Return the expression for log2(`x` + 1), mirrored below zero."""
    return f"sign({x}) * ln(abs({x}) + 1) / ln(2)"
