"""The sentences on a study's recipes: their steps, the panel's size, and the candidate that won."""

import inspect
import re
from collections import Counter
from typing import Any

from fewmark.analysis.methods.paragraph import joined, listed, with_counts
from fewmark.errors import counted
from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.recipes.size_rule import SizeRule
from fewmark.steps.base import Selector, Step
from fewmark.study.search.candidates import Method
from fewmark.study.search.result import StudyResult

_METRIC_NAMES = {"mcc": "MCC", "auc": "AUC", "weighted_f1": "weighted F1", "macro_f1": "macro F1"}
_LIMIT = "n_features_to_select"


def first_methods(result: StudyResult) -> list[Method]:
    """Return one method of each of a `result`'s recipes."""
    return list({method.recipe.name: method for method in reversed(result.study.methods)}.values())[::-1]


def step_phrase(entry: NamedStep) -> str:
    """Return a recipe's `entry` in words, with its citation and every setting that is not the step's default."""
    step = entry.step
    if not (isinstance(step, Step) and step.method):
        return " ".join(repr(step).split())
    settings = step.get_params(deep=False)
    limit = settings.get(_LIMIT)
    remarks = [f"keeping at most {limit:,}"] if isinstance(limit, int) else []
    remarks += [f"{name} = {value}" for name, value in _unsaid_settings(step).items()]
    remarks += [step.citation] if step.citation else []
    text = step.method.format(**settings)
    if not remarks:
        return text
    return (f"{text[:-1]}; " if text.endswith(")") else f"{text} (") + f"{'; '.join(remarks)})"


def _unsaid_settings(step: Step) -> dict[str, Any]:
    """Lists of markers and columns are left out, since the options that give them have sentences of their own."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(type(step)).parameters.items()}
    return {
        name: value
        for name, value in step.get_params(deep=False).items()
        if name not in (_LIMIT, "n_jobs")
        and not isinstance(value, list | tuple)
        and repr(value) != repr(defaults.get(name))
        and not re.search(rf"\{{{name}[}}:]", step.method)
    }


def recipe_text(result: StudyResult, method: Method) -> str:
    """Return the sentences on every step of the recipe of one of a `result`'s methods, its `method`."""
    recipe, pipeline = method.recipe, result.final_pipeline(method)
    sentences = [f"The recipe was '{recipe.name}'{f' (after {recipe.citation})' if recipe.citation else ''}."]
    # A step that did nothing, such as a log of values that are logs already, is not claimed.
    applied = [
        pair for pair in zip(recipe.prepare, pipeline.steps, strict=False) if pair[1] is None or pair[1].is_active
    ]
    for place, (entry, step) in enumerate(applied):
        left = f", which left {step.n_features_out:,} in the final fit" if isinstance(step, Selector) else ""
        sentences.append(f"{'Next came' if place else 'The values were prepared by'} {step_phrase(entry)}{left}.")
    sentences.append(f"Features were ranked by {listed(map(step_phrase, recipe.rankers), 'or')}.")
    sentences += [f"Each panel's classifier was fitted after {step_phrase(entry)}." for entry in recipe.samplers]
    sentences.append(f"The classifier was {listed(map(step_phrase, recipe.classifiers), 'or')}.")
    return joined([*sentences, _size_rule(result, method)])


def _metric(recipe: Recipe) -> str:
    return _METRIC_NAMES.get(recipe.sizes.metric, recipe.sizes.metric.replace("_", " "))


def _size_rule(result: StudyResult, method: Method) -> str:
    rule, smallest, largest = method.recipe.sizes, int(method.grid[0]), int(method.grid[-1])
    if rule.fixed:
        return f"The panel size was fixed beforehand at {result.design.settings.panel_size or largest:,}."
    if rule.min == "all":
        return "Every feature that a ranker kept was used."
    if smallest == largest:
        return f"Only one panel size, {largest:,}, was tried."
    cap = "all that the ranking had" if largest >= result.design.cohort.shape[1] else f"{largest:,}"
    steps = f" in steps of {rule.step:,}" if rule.step else ""
    floor = f"the recipe's floor of {smallest:,}" if 1 < rule.min == smallest else f"{smallest:,}"
    return f"Panel sizes from {floor} to {cap}{steps} were tried, and {_choice(rule, _metric(method.recipe))}."


def _choice(rule: SizeRule, metric: str) -> str:
    if rule.is_steady and rule.choose == "compact":
        return (
            "their geometric mean was taken, each weighted by how near its inner log loss, plus a small cost for each "
            "marker, came to the lowest"
        )
    if rule.choose == "best" or not rule.tolerance:
        return f"the one with the best inner {metric} was taken"
    margin = "one standard error" if rule.tolerance == "one-se" else rule.tolerance
    return f"the smallest within {margin} of the best inner {metric} was taken"


def winner_text(result: StudyResult) -> str:
    """Return the sentences on which of a `result`'s methods won, if it had several."""
    if len(result.study.methods) < 2:
        return ""
    winner = result.final.winner.method
    measure = _metric(winner.recipe)
    if len(first_methods(result)) > 1:
        measure = "each recipe's own measure within it, and by balanced accuracy between recipes"
    folds = Counter(fit.winner.method.name for fit in result.outer)
    return joined(
        [
            f"The inner folds chose among the {len(result.study.methods)} methods by {measure}.",
            f"On all training samples they chose the ranker '{winner.ranker.name}' with the classifier "
            f"'{winner.classifier.name}' of the recipe '{winner.recipe.name}'.",
            f"The scored folds chose {with_counts(dict(folds.most_common()))}." if result.is_cross_validated else "",
        ]
    )


def final_size_text(result: StudyResult) -> str:
    """Return the sentences on the size of a `result`'s final model, and on any limit that set it."""
    n_markers, n_samples = len(result.final.model.panel), len(result.design.training_rows)
    fitted = f"The final model, with {counted(n_markers, 'marker')}, was fitted on all {n_samples:,} training samples."
    return joined([fitted, _limit_reached(result, n_markers) if n_markers else ""])


def _limit_reached(result: StudyResult, n_markers: int) -> str:
    winner, design = result.final.winner, result.design
    rule, grid, size = winner.method.recipe.sizes, winner.method.grid, result.final.sizes[winner]
    if rule.fixed:
        return "" if n_markers == design.settings.panel_size else "That is the nearest size that the recipe gives."
    if rule.min == "all":
        return ""
    cap = "that was asked for" if design.settings.max_panel_size else "of the recipe"
    if size >= grid[-1] and grid[-1] < design.cohort.shape[1] and n_markers > (grid[-2] if len(grid) > 1 else 0):
        return f"That size was set by the cap of {grid[-1]:,} {cap}, not by the data."
    if 1 < rule.min <= grid[0] and size <= result.final.curves[winner.method].distinct_sizes()[0]:
        if n_markers < grid[0]:
            return f"That is all that the ranking gave at the recipe's floor of {grid[0]:,}; less was not tried."
        return f"That size was set by the recipe's floor of {grid[0]:,}, not by the data."
    return ""


def citations(result: StudyResult, explainers: list[NamedStep]) -> list[str]:
    """Return the citations of a `result`'s recipes, of their steps, and of the `explainers` that applied."""
    recipes = [method.recipe for method in first_methods(result)]
    entries = [entry for each in recipes for entry in (*each.prepare, *each.samplers, *each.rankers, *each.classifiers)]
    found = [each.citation for each in recipes] + [
        getattr(entry.step, "citation", "") for entry in entries + explainers
    ]
    return list(dict.fromkeys(filter(None, found)))
