"""Every ranker × classifier at its best and compact size, and the comparison between them."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.scores import call_facts
from fewmark.data.findings import Findings
from fewmark.errors import some
from fewmark.metrics.metrics import class_table, score_all
from fewmark.steps.classifier import Classifier
from fewmark.study.intervals import paired_difference, score_intervals
from fewmark.study.search.candidates import Candidate
from fewmark.study.search.held_out import HeldOut, held_out, held_out_scores
from fewmark.study.search.result import StudyResult

_METRIC = "balanced_accuracy"


def model_file(candidate: Candidate) -> str:
    return f"candidates/{candidate.name}.fewmark"


def _names(candidate: Candidate) -> dict[str, str]:
    method = candidate.method
    return {"recipe": method.recipe.name, "ranker": method.ranker.name, "classifier": method.classifier.name}


def candidate_findings(result: StudyResult) -> Findings:
    design, rows, by_class = result.design, [], {}
    for candidate in result.final.sizes:
        held, signature = result.held_out(candidate), result.final.models[candidate]
        by_class[candidate.name] = classes = class_table(held.y, held.probabilities, design.classes)
        classes["n"] //= design.settings.repeats
        calls = call_facts(held, design.classes, design.families)
        rows.append(
            {"candidate": candidate.name, **_names(candidate), "choice": candidate.choice, "size": len(signature.panel)}
            | {"chosen": candidate == result.final.winner}
            | score_all(held.y, held.probabilities)
            | {name: calls[name]["value"] for name in ("call_rate", "accuracy_among_calls")}
            | _member_scores(result, candidate)
            | {"model": model_file(candidate) if signature.can_save else ""}
            | {f"sensitivity_{name}": value for name, value in zip(design.classes, classes["sensitivity"], strict=True)}
        )
    long = pd.concat(by_class, names=["candidate"]).reset_index(level=0)
    return Findings(tables={"candidates": pd.DataFrame(rows), "candidate_classes": long})


def _member_scores(result: StudyResult, candidate: Candidate) -> dict[str, Any]:
    """For a classifier made of combination models: their held-out accuracies, one by one."""
    final = result.final.models[candidate].model.classifier
    if not (isinstance(final, Classifier) and final.member_facts()):
        return {}
    are_right = []
    for fit in result.outer:
        model = fit.models[candidate].model
        if model.density is not None:
            features = held_out_scores(result.design, fit, fit.models[candidate]).features
            filled = np.where(np.isnan(features), model.density.centre, features).astype(np.float32)
            truth = result.design.y[fit.split.outer.held_out]
            are_right.append(pd.DataFrame((model.classifier.member_predictions(filled) == truth).T))
    accuracies = pd.concat(are_right or [pd.DataFrame()]).astype(float).mean()
    return {"members_mean": accuracies.mean(), "members_sd": accuracies.std()} | final.member_facts()


def comparison_findings(result: StudyResult) -> Findings:
    """Each method against the one that scored highest, on the same held-out samples."""
    entries = _entries(result)
    if len(entries) < 2:
        return Findings()
    crossed = result.is_cross_validated
    scores = {
        name: score_intervals(held.y, held.probabilities, units=held.units, cross_validated=crossed)
        for name, (_, held) in entries.items()
    }
    best = max(scores, key=lambda name: scores[name][_METRIC]["value"])
    rows = []
    for name, (about, held) in entries.items():
        gap = paired_difference(held.y, held.probabilities, entries[best][1].probabilities, _METRIC, units=held.units)
        gap = dict.fromkeys(gap, 0.0) if name == best else gap
        score = scores[name][_METRIC]
        rows.append(
            {"method": name, **about, _METRIC: score["value"], "low": score["low"], "high": score["high"]}
            | {"difference": gap["value"], "difference_low": gap["low"], "difference_high": gap["high"]}
            | {"verdict": "highest" if name == best else "worse" if gap["high"] < 0 else "cannot be told apart"}
            | {metric: interval["value"] for metric, interval in scores[name].items() if metric != _METRIC}
        )
    table = pd.DataFrame(rows).sort_values(_METRIC, ascending=False, kind="stable")
    tied = table["method"][table["verdict"] == "cannot be told apart"].tolist()
    picked = score_all(result.headline.y, result.headline.probabilities)[_METRIC]
    verdict = f"{best} scored highest ({scores[best][_METRIC]['value']:.3f} balanced accuracy)"
    verdict += (
        f", but cannot be told from {len(tied)} of the others ({some(tied, 4)})." if tied else ", and beats the rest."
    )
    verdict += (
        f" The highest of several scores tends to be optimistic; picking the best inside the folds scored {picked:.3f}."
    )
    facts = {"metric": _METRIC, "highest": best, "tied": tied, "pick_the_best": picked, "verdict": verdict}
    return Findings({"comparison": facts}, {"comparison": table})


def _entries(result: StudyResult) -> dict[str, tuple[dict[str, Any], HeldOut]]:
    """The methods of a single recipe; of several recipes, each as a whole."""

    def about(candidate: Candidate) -> dict[str, Any]:
        return _names(candidate) | {"size": len(result.final.models[candidate].panel)}

    recipes = dict.fromkeys(method.recipe.name for method in result.study.methods)
    if len(recipes) == 1:
        chosen = [method.candidate for method in result.study.methods]
        return {key.method.name: (about(key) | _member_scores(result, key), result.held_out(key)) for key in chosen}
    return {
        name: (
            about(result.final.winner_of(name)),
            held_out(result.design, result.outer, [fit.models[fit.winner_of(name)] for fit in result.outer]),
        )
        for name in recipes
    }
