"""A methods paragraph, written from what was run."""

from collections.abc import Iterable
from typing import Any

from fewmark.analysis.audits.training_data import feature_findings
from fewmark.errors import counted
from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.recipes.size_rule import SizeRule
from fewmark.study.search.result import StudyResult
from fewmark.version import __version__

_METRIC_NAMES = {"mcc": "MCC", "auc": "AUC", "weighted_f1": "weighted F1", "macro_f1": "macro F1"}


def validation_scheme(result: StudyResult) -> str:
    design, settings, patients = result.design, result.design.settings, result.design.patients
    if not result.is_cross_validated:
        return f"a test set of {design.is_test.sum():,} samples, kept out of everything and scored once"
    if settings.study:
        return f"nested cross-validation that left out each of the {len(result.outer)} studies in '{settings.study}'"
    folds = f"nested {len(result.outer) // settings.repeats}-fold cross-validation"
    scheme = f"{folds} on the folds in '{settings.fold_column}'" if settings.fold_column else f"stratified {folds}"
    scheme += f", repeated {settings.repeats} times" if settings.repeats > 1 else ""
    return scheme + (f", with the samples of one '{patients.column}' kept together" if patients.repeat else "")


def _listed(phrases: Iterable[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(phrases)
    return f"{'; '.join(others)}; {last} {final}" if len(others) > 1 else f" {last} ".join([*others, final])


def _phrase(entry: NamedStep) -> str:
    wording = getattr(entry.step, "method", "")
    text = wording.format(**entry.step.get_params()) if wording and isinstance(wording, str) else str(entry.step)
    citation = getattr(entry.step, "citation", "")
    return f"{text} ({citation})" if citation else text


def _size_sentence(rule: SizeRule, largest: int) -> str:
    if rule.fixed:
        return f"The panel size was fixed at {largest}."
    if rule.min == "all":
        return "Every feature that a ranker kept was used."
    if rule.is_steady and rule.choose == "compact":
        return (
            f"The panel size, up to {largest:,}, was the geometric mean of the sizes tried, each weighted by how near "
            "its inner log loss, plus a small cost for each marker, came to the lowest."
        )
    best = f"the best inner {_METRIC_NAMES.get(rule.metric, rule.metric.replace('_', ' '))}"
    margin = "one standard error" if rule.tolerance == "one-se" else rule.tolerance
    choice = (
        f"the one with {best}" if rule.choose == "best" or not margin else f"the smallest within {margin} of {best}"
    )
    return f"The panel size{f', up to {largest:,},' if rule.max != 'all' else ''} was {choice}."


def _scored_sizes(result: StudyResult) -> str:
    sizes = [len(fit.model.panel) for fit in result.outer]
    extent = " to ".join(map(str, dict.fromkeys([min(sizes), max(sizes)])))
    return f"Each scored fold had a panel of its own, of size {extent}." * result.is_cross_validated


def _recipe_sentences(result: StudyResult, recipe: Recipe) -> list[str]:
    method = next(method for method in result.study.methods if method.recipe is recipe)
    fitted = result.final_pipeline(method).steps
    applied = [entry for entry, step in zip(recipe.prepare, fitted, strict=False) if step is None or step.is_active]
    resampling = f", after {_listed(map(_phrase, recipe.samplers))} on training rows" if recipe.samplers else ""
    return [
        f"The recipe '{recipe.name}'{f' (after {recipe.citation})' if recipe.citation else ''} prepared the values by "
        f"{_listed(map(_phrase, applied), 'then')}.",
        f"Features were ranked by {_listed(map(_phrase, recipe.rankers), 'or')}.",
        f"The classifier was {_listed(map(_phrase, recipe.classifiers), 'or')}{resampling}.",
        _size_sentence(recipe.sizes, int(method.grid[-1])),
    ]


def methods_facts(result: StudyResult, explained: Iterable[NamedStep]) -> dict[str, Any]:
    design, signature = result.design, result.final.model
    recipes = list({method.recipe.name: method.recipe for method in result.study.methods}.values())
    samples, features = len(design.training_rows), feature_findings(result).facts["features"]["searched"]
    sentences = [
        f"Beta values were made by {design.cohort.origin.method}." * bool(design.cohort.origin.method),
        f"Markers were sought among {features:,} features ({design.cohort.scale} scale) in {samples:,} samples of "
        f"{len(design.classes)} classes with fewmark {__version__} (seed {design.settings.seed}).",
        f"{counted(len(design.spoilt), 'spoilt sample')} had been left out of training." * bool(design.spoilt),
        *(sentence for recipe in recipes for sentence in _recipe_sentences(result, recipe)),
        "The choice among these candidates was made on the inner folds." * (len(result.study.methods) > 1),
        f"{len(design.data.required)} markers were forced into the panel." * bool(len(design.data.required)),
        f"Probabilities were calibrated on inner held-out scores ({signature.calibration.method}) under equal class "
        f"priors; a sample was declined below a confidence of {signature.min_confidence:g}, when unlike its predicted "
        f"class on the panel, or with under {signature.rules.min_marker_share:.0%} of the markers measured.",
        f"Performance was estimated by {validation_scheme(result)}; every step above saw training rows only.",
        _scored_sizes(result),
        f"The final model, with {len(signature.panel)} markers, was fitted on all {samples:,} training samples.",
    ]
    sentences.append(
        "Each sample's possible classes were those above a class-balanced conformal threshold for 90% coverage, set on "
        "inner held-out scores. Single features were tested by moderated t or F statistics (Smyth 2004), with "
        "Benjamini-Hochberg false discovery rates."
    )
    if explained := list(explained):
        sentences.append(f"It was described by {_listed(map(_phrase, explained))}.")
    entries = [
        entry
        for recipe in recipes
        for entry in (*recipe.prepare, *recipe.samplers, *recipe.rankers, *recipe.classifiers)
    ]
    citations = [recipe.citation for recipe in recipes] + [
        getattr(entry.step, "citation", "") for entry in (*entries, *explained)
    ]
    return {"methods": " ".join(filter(None, sentences)), "citations": list(dict.fromkeys(filter(None, citations)))}
