"""Every ranker × classifier at its best and compact size, and the comparison between them."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.scores import call_facts
from fewmark.data.findings import Findings
from fewmark.errors import some
from fewmark.metrics.intervals import paired_difference, score_intervals
from fewmark.metrics.metrics import class_table, score_all
from fewmark.study.search.held_out import HeldOut, held_out, scored_inputs, signature_of
from fewmark.study.search.result import Outcome, name_of
from fewmark.study.search.study import Candidate

_METRIC = "balanced_accuracy"


def model_file(candidate: Candidate) -> str:
    return f"candidates/{name_of(candidate)}.fewmark"


def _names(candidate: Candidate) -> dict[str, str]:
    arm = candidate[0]
    return {"recipe": arm.recipe.name, "ranker": arm.ranker.name, "classifier": arm.classifier.name}


def candidate_findings(outcome: Outcome) -> Findings:
    design, rows, by_class = outcome.design, [], {}
    for candidate in outcome.final.picks:
        held, signature = outcome.held_out(candidate), outcome.signature(candidate)
        by_class[name_of(candidate)] = classes = class_table(held.y, held.probabilities, design.classes)
        classes["n"] //= design.settings.repeats
        calls = call_facts(held, design.classes, design.families)
        rows.append(
            {"candidate": name_of(candidate), **_names(candidate), "choice": candidate[1], "size": len(signature.panel)}
            | {"chosen": candidate == outcome.final.winner}
            | score_all(held.y, held.probabilities)
            | {name: calls[name]["value"] for name in ("call_rate", "accuracy_among_calls")}
            | _member_scores(outcome, candidate)
            | {"model": model_file(candidate) if signature.can_save else ""}
            | {f"sensitivity_{name}": value for name, value in zip(design.classes, classes["sensitivity"], strict=True)}
        )
    long = pd.concat(by_class, names=["candidate"]).reset_index(level=0)
    return Findings(tables={"candidates": pd.DataFrame(rows), "candidate_classes": long})


def _member_scores(outcome: Outcome, candidate: Candidate) -> dict[str, Any]:
    """For a classifier made of combination models: their held-out accuracies, one by one."""
    final = outcome.signature(candidate).model.classifier
    if not hasattr(final, "predict_members"):
        return {}
    right = []
    for fit in outcome.outer:
        signature = signature_of(outcome.design, fit, candidate)
        model = signature.model
        if model.density is not None:
            features = model.features(scored_inputs(outcome.design, fit, signature))
            filled = np.where(np.isnan(features), model.density.centre, features).astype(np.float32)
            right.append(
                pd.DataFrame((model.classifier.predict_members(filled) == outcome.design.y[fit.nest.outer.scored]).T)
            )
    accuracies = pd.concat(right or [pd.DataFrame()]).astype(float).mean()
    return {"members_mean": accuracies.mean(), "members_sd": accuracies.std(), "genes_per_model": final.genes_per_model}


def comparison_findings(outcome: Outcome) -> Findings:
    """Each method against the one that scored highest, on the same held-out samples."""
    entries = _entries(outcome)
    if len(entries) < 2:
        return Findings()
    crossed = outcome.is_cross_validated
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
    picked = score_all(outcome.headline.y, outcome.headline.probabilities)[_METRIC]
    verdict = f"{best} scored highest ({scores[best][_METRIC]['value']:.3f} balanced accuracy)"
    verdict += (
        f", but cannot be told from {len(tied)} of the others ({some(tied, 4)})." if tied else ", and beats the rest."
    )
    verdict += (
        f" The highest of several scores tends to be optimistic; picking the best inside the folds scored {picked:.3f}."
    )
    facts = {"metric": _METRIC, "highest": best, "tied": tied, "pick_the_best": picked, "verdict": verdict}
    return Findings({"comparison": facts}, {"comparison": table})


def _entries(outcome: Outcome) -> dict[str, tuple[dict[str, Any], HeldOut]]:
    """The arms of a single recipe; of several recipes, each as a whole."""

    def about(candidate: Candidate) -> dict[str, Any]:
        return _names(candidate) | {"size": len(outcome.signature(candidate).panel)}

    recipes = dict.fromkeys(arm.recipe.name for arm in outcome.study.arms)
    if len(recipes) == 1:
        chosen = [(arm, arm.choice) for arm in outcome.study.arms]
        return {key[0].name: (about(key) | _member_scores(outcome, key), outcome.held_out(key)) for key in chosen}
    return {
        name: (
            about(outcome.final.winner_of(name)),
            held_out(outcome.design, outcome.outer, [fit.winner_of(name) for fit in outcome.outer]),
        )
        for name in recipes
    }
