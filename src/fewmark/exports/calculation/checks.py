"""The formulas of the checks that `model.checks` makes of a sample that has the panel alone.

Where `predict` would convert a sample from another scale, these decline it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from fewmark.data.scales import LARGEST_LOG, LAST_CYCLE, are_probes
from fewmark.exports.calculation.language import Constants, Routine
from fewmark.exports.calculation.preparation import mirrored_log
from fewmark.model.calls import Reason
from fewmark.model.checks.conversions import BETA_SLACK, CONVERSIONS, LARGEST_M
from fewmark.model.checks.direction import POSSIBLE_CYCLES, TOO_FEW_CYCLES, USUAL_CYCLES
from fewmark.model.checks.scale_rules import DOUBT
from fewmark.model.panel import PanelModel
from fewmark.model.scale import TrainingScale
from fewmark.model.sequenced.reads import FEWEST_FRACTIONS, SHARE_OF_FRACTIONS, simple_thousandths

FEW_READS = "values from a few reads: `fewmark predict` can allow for their depth"


@dataclass
class PanelChecks:
    """Writes the checks of a `model` with this training `scale` into the `main` routine, and their `constants`."""

    model: PanelModel
    scale: TrainingScale
    main: Routine
    constants: Constants

    def read_values(self) -> None:
        """Add `value`: the given values, converted as the training values were."""
        if self.scale.form == "ct":
            from_ct = Routine("from_ct", ["ct"], "Turns Ct values into log2 abundances.")
            expression = f"{LAST_CYCLE:g} - where(ct == 0, {LAST_CYCLE:g}, smaller(ct, {LAST_CYCLE:g}))"
            from_ct.let("abundance", expression, f"A Ct of 0, or of more than {LAST_CYCLE:g}, is undetected.")
            self.main.run("cycles", from_ct, ["given"], "The values are Ct values, as in training.")
            self.main.let("value", "cycles.abundance", "High now means abundant.")
        elif self.scale.form == "percent" and not self.model.is_scale_free:
            are_m_values = f"min(given) < 0 and max(given) <= {LARGEST_M}"
            expression = f"not has_profile and {self._are_not_betas('given')} and not ({are_m_values})"
            self.main.let("is_percent", expression, "The training values were percentages. Are these too?")
            self.main.let("value", "given / where(is_percent, 100, 1)", "Percentages become beta values.")
        else:
            self.main.let("value", "given", "The values are used as they are.")

    def faults(self, blind_scoring: Callable[[], Routine]) -> list[tuple[str, str]]:
        """Add the checks.

        Parameters
        ----------
        blind_scoring : callable
            Gives the routine that scores a sample without its covariates.

        Returns
        -------
        list of (str, str)
            Each condition under which a sample is declined, with the reason. The first that holds is given.
        """
        faults: list[tuple[str, str]] = []
        if self.model.needs_profile:  # `predict` judges the whole profile, of which only the total is known here
            return faults
        if not self.scale.may_be_flat:
            self.main.let("is_flat", "count(value) > 1 and max(value) == min(value)", "Is every value the same?")
            faults.append(("is_flat", f"{Reason.CONSTANT}: every value is the same, as from a failed assay"))
        if self.model.read_sketch is not None:
            self.main.run("reads", self._fractions(), ["value"], "Do the values come from a few reads?")
            faults.append(("reads.are_fractions", FEW_READS))
        if self.model.is_scale_free:
            return [*faults, *self._doubtful_direction()]
        if impossible := self._impossible():
            self.main.let("is_off_range", impossible, "Does the values' range rule out the training scale?")
            reason = f"{Reason.OTHER_SCALE}: these do not look like {self.scale.name} values, as in training"
            faults.append(("is_off_range", reason))
        if self.scale.name in ("log", "linear"):
            faults += self._likelier_scales(blind_scoring())
        return faults

    def _are_not_betas(self, x: str) -> str:
        expression = f"known({x}) and abs({x} - 0.5) > {0.5 + BETA_SLACK}"
        outside = self.main.let(f"{x}_outside", expression, "Which values lie well outside 0 to 1.")
        return f"sum({outside}) > count({x}) / 10"

    def _doubtful_direction(self) -> list[tuple[str, str]]:
        """The rule of `Direction.is_in_doubt`."""
        main, direction = self.main, self.scale.direction
        if not direction.doubt:
            return []
        x = main.let("marker_values", "value[marker_places]", "The markers' values.")
        if direction.form == "ct":
            expression = f"median({x}) > {direction.level + TOO_FEW_CYCLES}"
        else:
            main.let("has_decimals", f"known({x}) and {x} != round({x})", "Which are not whole numbers.")
            in_range = f"min({x}) >= {POSSIBLE_CYCLES[0]} and max({x}) <= {POSSIBLE_CYCLES[1]}"
            is_usual = f"median({x}) >= {USUAL_CYCLES[0]} and median({x}) <= {USUAL_CYCLES[1]}"
            expression = f"{in_range} and {is_usual} and sum(has_decimals) > 0"
        main.let("may_be_reversed", f"count({x}) > 0 and {expression}", "Could the values run the other way?")
        return [("may_be_reversed", f"{Reason.OTHER_SCALE}: {direction.doubt}")]

    def _impossible(self) -> str:
        if self.scale.name == "beta":
            return self._are_not_betas("value")
        if self.scale.name == "log" and are_probes(self.model.markers):
            return "min(value) >= 0 and max(value) <= 1"
        if self.scale.name == "counts":
            self.main.let("is_fractional", "known(value) and value != round(value)", "Which are not whole numbers.")
            return f"min(value) < 0 or (sum(is_fractional) > 0 and max(value) <= {LARGEST_LOG})"
        return ""

    def _fractions(self) -> Routine:
        routine = Routine("fractions_of", ["shares"], "Tells whether nearly all values are 0, 1 or simple fractions.")
        simple = self.constants.add("simple_thousandths", simple_thousandths(), "Fractions that a few reads can give.")
        routine.let("is_end", "known(shares) and (shares == 0 or shares == 1)", "Which values are 0 or 1.")
        expression = f"known(shares) and abs(shares - 0.5) <= 0.5 and count_equal(round(1000 * shares), {simple}) > 0"
        routine.let("is_simple", expression, "Which are simple fractions.")
        most = f"sum(is_simple) >= {SHARE_OF_FRACTIONS} * count(shares) and count(shares) >= {FEWEST_FRACTIONS}"
        routine.let("are_fractions", f"sum(is_end) == count(shares) or ({most})", "All of the first, or most of these.")
        return routine

    def _likelier_scales(self, scoring: Routine) -> list[tuple[str, str]]:
        """The rule of `ScaleRules.by_panel`: the values are far likelier after a conversion, and that would matter."""
        main, conversions = self.main, CONVERSIONS[self.scale.name]

        def logged(x: str) -> str:
            return mirrored_log(x) if self.scale.name == "linear" else x

        main.let("nudged", "value * 0.999999", "Slightly smaller values, to measure how a conversion stretches them.")
        expression = "-(n_measured + 2.33 * n_measured ** 0.5 + 0.5) / 2"
        main.let("per_distance", expression, "This turns a distance into a log-likelihood.")
        as_given = "fit"
        if self.model.sheet_columns:
            as_given = main.run("as_given", scoring, ["value"], "The scale is judged without the covariates.")

        trial = Routine("trial_of", ["changed", "changed_nudged"], "How likely the values are after one conversion.")
        trial.run("trial", scoring, ["changed"], "Score the converted values.")
        slope = f"({logged('changed')} - {logged('changed_nudged')}) / ({logged('value')} - {logged('nudged')})"
        trial.let("stretch", f"ln(abs({slope}))[marker_places]", "The log of the conversion's slope at each marker.")
        is_in_range = f"larger(max(changed), -min(changed)) <= 2 ** {LARGEST_LOG}"
        expression = f"count(changed) == count(value) and {is_in_range} and trial.distance <= 1"
        trial.let("fits", expression, "All values can be converted, and the sample is then like a class.")
        trial.let(
            "likelihood", "where(fits, sum(stretch) + per_distance * trial.distance, blank)", "Its log-likelihood."
        )
        trial.let("changed_class", "trial.likeliest", "Its likeliest class.")
        trials = [
            main.run(
                f"scale_{number}", trial, [each.formula.format(x=x) for x in ("value", "nudged")], f"As {each.name}."
            )
            for number, each in enumerate(conversions, 1)
        ]
        main.let("likelihoods", f"[{', '.join(f'{name}.likelihood' for name in trials)}]", "One for each conversion.")
        main.let("changed_classes", f"[{', '.join(f'{name}.changed_class' for name in trials)}]", "And their classes.")
        main.let("best_scale", "which_max(likelihoods)", "The likeliest conversion.")
        is_likelier = f"max(likelihoods) - per_distance * {as_given}.distance > {float(DOUBT)}"
        matters = f"changed_classes[best_scale] != {as_given}.likeliest or {as_given}.distance > 1"
        expression = f"count(likelihoods) > 0 and {is_likelier} and ({matters})"
        main.let("is_scale_in_doubt", expression, "It makes the values ten times as likely, and changes the answer.")
        return [
            (f"is_scale_in_doubt and best_scale == {number}", f"{Reason.OTHER_SCALE}: the values may be {each.name}")
            for number, each in enumerate(conversions, 1)
        ]
