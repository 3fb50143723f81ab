"""The methods paragraph of `discover` and `compare`. The sentences stand in the order of this file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.baselines import RANDOM_PANELS
from fewmark.analysis.methods import recipe
from fewmark.analysis.methods.paragraph import (
    Paragraph,
    conditions_text,
    index_text,
    joined,
    listed,
    merges_text,
    own_text,
    were,
    with_counts,
)
from fewmark.analysis.methods.reading import READING
from fewmark.analysis.published.protocols import protocol_text
from fewmark.data.cohort import SMALLEST_CLASS
from fewmark.data.findings import Findings
from fewmark.errors import counted, some
from fewmark.model.shortlists import COVERAGE
from fewmark.recipes.recipe import NamedStep
from fewmark.steps.explain.base import Knowledge
from fewmark.study.design.design import MEETING_WHERE, SEEN_IN_TRAINING, Design
from fewmark.study.design.settings import Settings
from fewmark.study.search.result import StudyResult
from fewmark.version import __version__

_MOST_NAMED = 20


@dataclass(frozen=True)
class Discovery:
    """A finished study, what was `found` in it, the user's `knowledge`, and the `explainers` that applied."""

    result: StudyResult
    found: Findings
    knowledge: Knowledge
    explainers: list[NamedStep]

    @property
    def design(self) -> Design:
        """The study's samples, classes and groups."""
        return self.result.design

    @property
    def settings(self) -> Settings:
        """The user's choices."""
        return self.design.settings

    def lost_at(self, stage: str) -> int:
        """Return the number of samples that did not reach this `stage` from the one before."""
        counts = pd.Series({step["stage"]: step["samples"] for step in self.design.flow})
        return int(-counts.diff().get(stage, 0))


DISCOVERY = Paragraph[Discovery]()


def methods_facts(run: Discovery) -> dict[str, Any]:
    """Return the `methods` paragraph of a `run`, and its `citations`."""
    return {"methods": DISCOVERY.write(run), "citations": recipe.citations(run.result, run.explainers)}


def validation_scheme(result: StudyResult) -> str:
    """Return a phrase for how a `result`'s headline score was estimated."""
    design, settings, patients = result.design, result.design.settings, result.design.patients
    if not result.is_cross_validated:
        return f"a test set of {design.is_test.sum():,} samples, kept out of everything and scored once"
    if settings.study:
        return f"nested cross-validation that left out each of the {len(result.outer)} studies in '{settings.study}'"
    folds = f"nested {len(result.outer) // settings.repeats}-fold cross-validation"
    if settings.fold_column:
        return f"{folds} on the folds in '{settings.fold_column}'"
    scheme = f"stratified {folds}" + (f", repeated {settings.repeats} times" if settings.repeats > 1 else "")
    return scheme + (f", with the samples of one '{patients.column}' kept together" if patients.repeat else "")


# The data


@DISCOVERY.sentence("matrix", "label", "seed")
def _source(run: Discovery) -> str:
    cohort = run.design.cohort
    return (
        f"The {run.design.flow[0]['samples']:,} samples of {cohort.source} with a class in '{cohort.label}' were "
        f"analysed with fewmark {__version__} (seed {run.settings.seed})."
    )


@DISCOVERY.sentence(*READING.options)
def _reading(run: Discovery) -> str:
    return READING.write(run.design.cohort)


@DISCOVERY.sentence("where")
def _where(run: Discovery) -> str:
    if not run.settings.where:
        return ""
    conditions, lost = conditions_text(run.settings.where, run.design.cohort), run.lost_at(MEETING_WHERE)
    return f"Only samples in which {conditions} were used, which left out {lost:,}."


@DISCOVERY.sentence("merge")
def _merges(run: Discovery) -> str:
    return merges_text(run.design.merges)


@DISCOVERY.sentence("min_class_size")
def _small_classes(run: Discovery) -> str:
    if not (dropped := run.design.dropped_classes):
        return ""
    unit = "patients" if run.design.patients.repeat else "samples"
    least = run.settings.min_class_size or SMALLEST_CLASS
    return f"Classes with fewer than {least} training {unit} were dropped, with their samples: {with_counts(dropped)}."


@DISCOVERY.sentence("positive")
def _classes(run: Discovery) -> str:
    design, features = run.design, run.found.facts["audits"]["features"]["searched"]
    sizes = dict(zip(design.classes, np.bincount(design.y), strict=True))
    named = f": {with_counts(sizes)}" if len(sizes) <= _MOST_NAMED else ""
    positive = "" if design.positive is None else f" The positive class was '{design.classes[design.positive]}'."
    return (
        f"Markers were sought among {features:,} features, in a cohort of {len(design.y):,} samples and {len(sizes)} "
        f"classes{named}.{positive}"
    )


@DISCOVERY.sentence()
def _spoilt_data(run: Discovery) -> str:
    faults, features = {fault.value for fault in run.design.spoilt.values()}, run.found.facts["audits"]["features"]
    return joined(
        [
            f"{were(len(run.design.spoilt), 'spoilt sample')} left out of training ({listed(sorted(faults))})"
            f"{', but still scored' if run.result.is_cross_validated else ''}."
            if faults
            else "",
            f"{were(features['wild_values'], 'wild value')} treated as missing." if "wild_values" in features else "",
        ]
    )


# The model


@DISCOVERY.sentence("recipe", "panel_size", "max_panel_size")
def _recipes(run: Discovery) -> str:
    return joined(recipe.recipe_text(run.result, method) for method in recipe.first_methods(run.result))


@DISCOVERY.sentence("include")
def _forced_markers(run: Discovery) -> str:
    forced = run.design.cohort.features[run.design.data.required]
    return f"{were(len(forced), 'marker')} forced into every panel: {some(forced, _MOST_NAMED)}." if len(forced) else ""


@DISCOVERY.sentence("reference")
def _reference_markers(run: Discovery) -> str:
    return own_text(run.found.facts, "reference")


@DISCOVERY.sentence("covariates")
def _covariates(run: Discovery) -> str:
    return own_text(run.found.facts, "added_value")


@DISCOVERY.sentence()
def _final_model(run: Discovery) -> str:
    return joined([recipe.winner_text(run.result), recipe.final_size_text(run.result)])


@DISCOVERY.sentence("min_confidence")
def _calls(run: Discovery) -> str:
    signature = run.result.final.model
    return (
        f"Probabilities were calibrated on inner held-out scores ({signature.calibration.method}) under equal class "
        f"priors. A sample was declined below a confidence of {signature.min_confidence:g}, when it was unlike its "
        "predicted class on the panel, when its values failed the checks of scale and pattern, or with under "
        f"{signature.rules.min_marker_share:.0%} of the markers measured. Its possible classes were those above a "
        f"class-balanced conformal threshold for {COVERAGE:.0%} coverage, set on inner held-out scores."
    )


@DISCOVERY.sentence("family")
def _families(run: Discovery) -> str:
    if run.design.families is None:
        return ""
    return (
        f"Where no class reached that confidence, one of the {len(set(run.design.families))} families in "
        f"'{run.settings.family}' was called if it did."
    )


@DISCOVERY.sentence("specificity", "prevalence")
def _operating_point(run: Discovery) -> str:
    return own_text(run.found.facts, "operating_point")


# Its score


@DISCOVERY.sentence("folds", "fold_column", "repeats", "study")
def _validation(run: Discovery) -> str:
    return f"Performance was estimated by {validation_scheme(run.result)}."


@DISCOVERY.sentence("test")
def _test_set(run: Discovery) -> str:
    settings = run.settings
    if settings.test_share is not None:
        return f"The test set was a random {100 * settings.test_share:.3g}% of each class, as nearly as possible."
    if not settings.test:
        return ""
    seen = run.lost_at(SEEN_IN_TRAINING)
    less = f", less {seen:,} that repeated a training sample or its patient" if seen else ""
    return (
        f"The test set was the samples in which {conditions_text(settings.test_conditions, run.design.cohort)}{less}."
    )


@DISCOVERY.sentence()
def _scored_models(run: Discovery) -> str:
    sizes = [len(fit.model.panel) for fit in run.result.outer]
    extent = f"{min(sizes):,} to {max(sizes):,} markers" if len(set(sizes)) > 1 else counted(sizes[0], "marker")
    own_panels = f" The scored folds' own panels had {extent}." if run.result.is_cross_validated else ""
    return f"The recipe's steps, the choice of size and the calibration saw training samples only.{own_panels}"


@DISCOVERY.sentence("group")
def _patients(run: Discovery) -> str:
    design, patients = run.design, run.design.patients
    sentences = []
    if patients.repeat:
        sentences.append(f"Samples with the same '{patients.column}' were treated as one patient's.")
    elif run.settings.group:
        named = f"No two samples had the same '{patients.column}'."
        sentences.append(named if patients.column else "No column of the sheet was taken to name patients.")
    if len(design.repeats):
        sentences.append(
            f"By their values, {counted(len(design.repeats), 'pair')} of samples looked like one patient's."
        )
    if design.groups.max() + 1 < len(design.y):
        together = " and never parted by a split" * (not run.settings.fold_column)
        sentences.append(f"The samples were counted as {design.groups.max() + 1:,} independent patients{together}.")
    return joined(sentences)


@DISCOVERY.sentence()
def _baselines(run: Discovery) -> str:
    ladder = run.found.facts.get("ladder", {}).get("sizes")
    return joined(
        [
            f"The baselines were logistic regression on many features and on {RANDOM_PANELS} random panels.",
            f"Models of at most {listed(ladder)} markers were scored in the same way." if ladder else "",
            *(
                f"The mean of {draws.draws:,} random draws of {counted(draws.size, 'feature')} was scored on "
                f"{draws.scored_on}."
                for draws in run.found.tables.get("random_draws", pd.DataFrame()).itertuples()
            ),
        ]
    )


@DISCOVERY.sentence("published_protocol")
def _published_protocol(run: Discovery) -> str:
    if "published_protocol" not in run.found.tables:
        return ""
    return joined(protocol_text(run.result, method) for method in recipe.first_methods(run.result))


@DISCOVERY.sentence("published_index")
def _published_index(run: Discovery) -> str:
    return index_text(run.found.facts)


@DISCOVERY.sentence("survival")
def _survival(run: Discovery) -> str:
    return own_text(run.found.facts, "survival")


# The audits


@DISCOVERY.sentence()
def _confounders(run: Discovery) -> str:
    audit = run.found.facts["audits"]["confounders"]
    if not audit["n_checked"]:
        return ""
    flagged = listed(f"'{name}'" for name in audit["confounded"]) if audit["confounded"] else "none"
    return (
        f"The sheet's other columns and measures of sample quality ({audit['n_checked']:,} in all) were tested for "
        f"confounding with the class, which flagged {flagged}."
    )


@DISCOVERY.sentence("batch")
def _batches(run: Discovery) -> str:
    if not (audit := run.found.facts["audits"].get("batch")):
        return ""
    scheme = audit["leave_one_batch_out"].get("scheme")
    across = f"the whole procedure was scored again leaving out {scheme}" if scheme else "none could be left out"
    return (
        f"The {audit['n_batches']:,} batches in '{audit['column']}' were tested against the class (Cramér's V "
        f"{audit['cramers_v']:.2f}) and against each marker, and {across}. The values were not corrected for them."
    )


@DISCOVERY.sentence("permutations")
def _permutations(run: Discovery) -> str:
    count = run.settings.permutations
    return f"The whole procedure was run again on {counted(count, 'shuffle')} of the labels." if count else ""


# The description of the markers


@DISCOVERY.sentence()
def _single_features(run: Discovery) -> str:
    differences, decoys = (run.found.facts.get(name) for name in ("differences", "false_markers"))
    averaged = ", after averaging each patient's samples" * bool(differences and differences["patients_averaged"])
    offsets = ", on values less each study's offset" * bool(differences and differences["within_studies"])
    return joined(
        [
            "Single features were tested by moderated t or F statistics (Smyth 2004), with Benjamini-Hochberg false "
            f"discovery rates{offsets}{averaged}."
            if differences
            else "",
            "The share of false markers was estimated by ranking again among decoy features." if decoys else "",
        ]
    )


@DISCOVERY.sentence()
def _explainers(run: Discovery) -> str:
    if not run.explainers:
        return ""
    return f"The final model was described by {listed(map(recipe.step_phrase, run.explainers))}."


@DISCOVERY.sentence("annotation", "gene_column")
def _annotation(run: Discovery) -> str:
    if (annotation := run.knowledge.annotation) is None:
        return ""
    column = f", by its column '{annotation.gene_column}'" if annotation.gene_column else ""
    return f"Features were mapped to genes with {annotation.source}{column}."


@DISCOVERY.sentence("gene_sets")
def _gene_sets(run: Discovery) -> str:
    sets = run.knowledge.gene_sets
    if sets is None or not {"enrichment", "target_enrichment"} & run.found.tables.keys():
        return ""
    origins = f" from {listed(sets.origins.values())}" if sets.origins else ""
    test = ""
    if "enrichment" in run.found.tables:
        is_corrected = run.found.facts["enrichment"]["corrected"]
        test = f", and the test was {'corrected for genes with many probes' if is_corrected else 'hypergeometric'}"
    return f"{were(len(sets.sets), 'gene set')} read{origins}{test}."


@DISCOVERY.sentence("targets")
def _targets(run: Discovery) -> str:
    if run.knowledge.targets is None or "target_edges" not in run.found.tables:
        return ""
    return f"Targets were looked up among {counted(len(run.knowledge.targets), 'pair')} of a miRNA and a gene."
