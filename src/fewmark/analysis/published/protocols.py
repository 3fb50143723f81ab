"""--published-protocol: each method scored as its recipe's paper scored it, beside its nested score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.published import tasks
from fewmark.analysis.published.tasks import Answers
from fewmark.arrays import Indices
from fewmark.data.findings import Findings
from fewmark.metrics.metrics import class_table, score_all
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.runtime.task import Task
from fewmark.steps.frames import stacked
from fewmark.steps.pairs.rglm import RGLMClassifier
from fewmark.study.design.folds import random_share
from fewmark.study.design.splits import Split
from fewmark.study.intervals import score_interval
from fewmark.study.search.candidates import Candidate, Method
from fewmark.study.search.panels import PanelFitter
from fewmark.study.search.result import StudyResult
from fewmark.study.search.study import Study

SELECTION = "selection on all samples, the curve's peak"
RESAMPLING = "selection and SMOTE before the folds, the curve's peak"
OUT_OF_BAG = "selection on all samples, out-of-bag"
TRAINING_PEAK = "selection on the training part, the curve's peak"
TRAINING_OUT_OF_BAG = "selection on the training part, out-of-bag"
SPLIT = "one split"
SPLIT_BY_VOTE = "one split, by the bags' vote"
_SHOWN = ("balanced_accuracy", "accuracy", "weighted_f1", "mcc")
_OPTIMISTIC = "The optimistic scores are of samples that helped to choose the markers and the size."
_ONE_SPLIT = (
    "One split is a fair test of one method, but it rests on few samples, and the best of several methods on it is "
    "optimistic too."
)


@dataclass(frozen=True)
class _Score:
    """One row of the table. Only a score that is not optimistic has `rows`, which are the held-out ones."""

    method: Method
    protocol: str
    y: Indices | None = None
    answers: Answers | None = None
    rows: Indices | None = None
    out_of_bag: float | None = None


def published_split(result: StudyResult, method: Method) -> Split | None:
    """Give the one split on which a method's paper scored it.

    Parameters
    ----------
    result : StudyResult
        A finished study.
    method : Method
        One of its methods.

    Returns
    -------
    Split or None
        That of --test if it was given, and otherwise a random one. None if the paper scored no split.
    """
    design, share = result.design, method.recipe.published_test
    if share is None:
        return None
    if not result.is_cross_validated:
        return result.final.split.outer
    is_held_out = random_share(design.y, share, derived_seed(design.settings.seed, "test"), design.groups)
    if not is_held_out.any():
        return None
    return design.splitter.split(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))


def published_findings(result: StudyResult) -> Findings:
    """Score every method by its paper's protocol.

    Parameters
    ----------
    result : StudyResult
        A finished study.

    Returns
    -------
    Findings
        The tables `published_protocol`, `published_classes` and, for a split, `published_predictions`.
    """
    scores: list[_Score] = []
    for name in dict.fromkeys(method.recipe.name for method in result.study.methods):
        methods = [method for method in result.study.methods if method.recipe.name == name]
        if methods[0].recipe.published_test is None:
            scores += _on_all_samples(result.study, result.final.split.outer, methods)
        elif (split := published_split(result, methods[0])) is not None:
            scores += _on_one_split(replace(result.study, methods=methods), split)
    if not scores:
        return Findings()
    table = pd.DataFrame([_row(result, score) for score in scores])
    best = table.sort_values("accuracy", ascending=False, kind="stable").drop_duplicates("protocol")
    note = _OPTIMISTIC if table["optimistic"].all() else f"{_OPTIMISTIC} {_ONE_SPLIT}"
    facts = {"published_protocol": {"note": note, "best": best.to_dict("records")}}
    return Findings(facts, {"published_protocol": table} | _details(result, scores))


def protocol_text(result: StudyResult, method: Method) -> str:
    """Word the protocol of a method's recipe for the methods paragraph.

    Parameters
    ----------
    result : StudyResult
        A finished study.
    method : Method
        One of its methods.

    Returns
    -------
    str
    """
    recipe, split = method.recipe, published_split(result, method)
    folds = recipe.published_folds if isinstance(recipe.published_folds, str) else f"{recipe.published_folds}-fold"
    opening = f"For contrast, '{recipe.name}' was also scored by the published protocol:"
    if recipe.published_test is None:
        again = ", also with resampling before the folds" if recipe.samplers else ""
        return (
            f"{opening} ranking on all training samples, {folds} cross-validation of the classifier alone, and the "
            f"curve's peak{again}. Those scores are optimistic."
        )
    if split is None:
        return ""
    is_bagged = isinstance(method.classifier.step, RGLMClassifier)
    return (
        f"{opening} one split into {len(split.rows):,} training and {len(split.held_out):,} test samples, with the "
        f"size chosen on the former by {'out-of-bag accuracy' if is_bagged else f'{folds} cross-validation'}."
    )


def _peak_task(study: Study, split: Split, method: Method, *, resample_first: bool = False) -> Task:
    recipe = method.recipe
    metric = recipe.sizes.metric if recipe.sizes.metric in _SHOWN else "accuracy"
    return study.task(tasks.find_peak, split, method, method.grid, recipe.published_folds, metric, resample_first)


def _on_all_samples(study: Study, split: Split, methods: Sequence[Method]) -> Iterator[_Score]:
    """Ren's and Zhang's way. Only a recipe that resamples is also scored with its resampling before the folds."""
    methods = [method for method in methods if not study.pipeline(split, method).is_empty]
    wanted = [(method, SELECTION) for method in methods]
    wanted += [
        (method, RESAMPLING)
        for method in methods
        if method.recipe.samplers and not study.fitter(split, method).selects_itself
    ]
    work = [_peak_task(study, split, method, resample_first=protocol == RESAMPLING) for method, protocol in wanted]
    for (method, protocol), peak in zip(wanted, study.map("Published protocol", work), strict=True):
        if peak is not None:
            yield _Score(method, protocol, peak.y, peak.answers)
    for method in methods:
        if (accuracy := study.fitter(split, method).out_of_bag_accuracy()) is not None:
            yield _Score(method, OUT_OF_BAG, out_of_bag=accuracy)


def _on_one_split(study: Study, split: Split) -> Iterator[_Score]:
    """The serum study's and Takahashi's way: choose everything on the training part, and score the rest once."""
    study.rank([split])
    methods = [method for method in study.methods if not study.pipeline(split, method).is_empty]
    bagged = [method for method in methods if isinstance(method.classifier.step, RGLMClassifier)]
    yield from _thinned_out_of_bag(study, split, bagged)
    methods = [method for method in methods if method not in bagged]
    study.select_within_classifiers([split], methods)
    peaks = study.map("Published protocol: sizes", [_peak_task(study, split, method) for method in methods])
    found = [(method, peak) for method, peak in zip(methods, peaks, strict=True) if peak is not None]
    work = [study.task(tasks.score_point, split, method, method.grid, peak.point) for method, peak in found]
    for (method, peak), answers in zip(found, study.map("Published protocol: split", work), strict=True):
        yield _Score(method, TRAINING_PEAK, peak.y, peak.answers)
        yield _Score(method, SPLIT, study.y[split.held_out], answers, split.held_out)


def _thinned_out_of_bag(study: Study, split: Split, methods: Sequence[Method]) -> Iterator[_Score]:
    """The paper speaks of a vote, and its R package takes the mean probability, so both are scored."""
    work = []
    for method in methods:
        pipeline = study.pipeline(split, method)
        fitter = PanelFitter.of(method.classifier.with_settings(thinning="oob"), method.recipe.samplers, split.seed)
        work.append(Task(content_key(pipeline.key, fitter.key), tasks.score_thinned, (pipeline, fitter)))
    for method, found in zip(methods, study.map("Published protocol: bags", work), strict=True):
        if found is not None:
            accuracy, by_mean, by_vote = found
            yield _Score(method, TRAINING_OUT_OF_BAG, out_of_bag=accuracy)
            yield _Score(method, SPLIT, study.y[split.held_out], by_mean, split.held_out)
            yield _Score(method, SPLIT_BY_VOTE, study.y[split.held_out], by_vote, split.held_out)


def _row(result: StudyResult, score: _Score) -> dict[str, Any]:
    row: dict[str, Any] = {"arm": score.method.name, "protocol": score.protocol, "optimistic": score.rows is None}
    answers, y = score.answers, score.y
    if answers is None or y is None:
        row |= {"size": np.nan, "accuracy": score.out_of_bag}
    else:
        row |= {"size": answers.size, "n_scored": len(y)} | _shown(score_all(y, answers.probabilities))
        if score.rows is not None:
            units = result.design.groups[score.rows]
            ends = score_interval("accuracy", y, answers.probabilities, units=units, cross_validated=False)
            row |= {"accuracy_low": ends["low"], "accuracy_high": ends["high"]}
        if len(answers.members):
            each = pd.Series((answers.members == y).mean(axis=1))
            row |= {"members_mean": each.mean(), "members_sd": each.std(), "genes_per_model": answers.genes_per_model}
    held = result.held_out(Candidate(score.method, "best"))
    return row | {f"honest_{name}": value for name, value in _shown(score_all(held.y, held.probabilities)).items()}


def _shown(scores: dict[str, float]) -> dict[str, float]:
    return {name: scores[name] for name in _SHOWN}


def _details(result: StudyResult, scores: Sequence[_Score]) -> dict[str, pd.DataFrame]:
    design, by_class, predictions = result.design, {}, {}
    for score in scores:
        if score.answers is None or score.y is None:
            continue
        which, probabilities = (score.method.name, score.protocol), score.answers.probabilities
        by_class[which] = class_table(score.y, probabilities, design.classes)
        if score.rows is not None:
            predictions[which] = pd.DataFrame(
                {
                    "sample": design.cohort.samples.index[score.rows],
                    "label": design.classes[score.y],
                    "predicted": design.classes[probabilities.argmax(axis=1)],
                    "score": probabilities.max(axis=1),
                }
            )
    parts = {"published_classes": by_class, "published_predictions": predictions}
    return {name: stacked(part, "arm", "protocol") for name, part in parts.items() if part}
