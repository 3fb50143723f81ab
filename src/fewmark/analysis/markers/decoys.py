"""The share of false markers in a panel, estimated from decoys that compete with the real features."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from fewmark.arrays import Floats, Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.runtime.keys import derived_seed
from fewmark.steps.base import Selector
from fewmark.steps.moments import f_statistic
from fewmark.steps.prepare.covariates import adjusted_for_covariates
from fewmark.study.design.data import StudyData
from fewmark.study.intervals import score_interval
from fewmark.study.search.panels import PanelFitter
from fewmark.study.search.pipeline import FittedPipeline
from fewmark.study.search.result import StudyResult

#: A small cohort gets several draws of decoys, since there they are cheap and one draw is noisy.
_DRAWS, _MOST_VALUES_FOR_DRAWS, _MOST_CLASSES_FOR_DRAWS = 3, 20_000_000, 20
_LEAST_SIZE, _MOSTLY_FALSE, _FEW_MARKERS = 100, 0.5, 10


def decoy_findings(result: StudyResult, null_share: float) -> Findings:
    """Estimate the share of false markers at each size, if the chosen ranker can rank among decoys.

    `null_share` is the share of all features that may have no difference between the classes.
    """
    method, split, study = result.final.winner.method, result.final.split.outer, result.study
    pipeline, panel_size = result.final_pipeline(method), len(result.final.model.panel)
    if not panel_size or pipeline.steps[-1].contest(1) is None or study.fitter(split, method).selects_itself:
        return Findings()
    sources = pipeline.ranked_sources()
    if sources.shape[1] > 1:  # a decoy of a pair of features is no decoy of a marker
        return Findings()
    is_marker = sources[:, 0] >= 0
    size = min(max(panel_size, _LEAST_SIZE), int(is_marker.sum()))
    is_small = (
        len(split.rows) * result.design.cohort.shape[1] <= _MOST_VALUES_FOR_DRAWS
        and len(result.design.classes) <= _MOST_CLASSES_FOR_DRAWS
    )
    seeds = [derived_seed(split.seed, "decoys", draw) for draw in range(_DRAWS if is_small else 1)]
    shuffles = [shuffled_patients(result.design.groups[split.rows], seed) for seed in seeds]
    n_columns = size + int((~is_marker).sum())
    draws = study.map(
        "Decoys", [study.task(_draw, split, method, shuffle, n_columns, null_share) for shuffle in shuffles]
    )
    sizes = np.arange(1, size + 1)
    shares = np.clip(np.mean(draws, axis=0)[is_marker[:n_columns]] / sizes, 0, 1)
    share = shares[panel_size - 1]
    # One or two true markers are too few for decoys to show, but they do show in the score.
    like_noise = bool(shares[min(_FEW_MARKERS, size) // 2 :].min() >= _MOSTLY_FALSE) and not _beats_guessing(result)
    facts = {"estimated_share": share, "draws": len(draws), "like_noise": like_noise}
    table = pd.DataFrame({"size": sizes, "estimated_false_share": shares})
    return Findings({"false_markers": facts}, {"false_markers": table}, _warnings(share, panel_size, like_noise))


def _beats_guessing(result: StudyResult) -> bool:
    held, crossed = result.headline, result.is_cross_validated
    score = score_interval("balanced_accuracy", held.y, held.probabilities, units=held.units, cross_validated=crossed)
    return score["low"] > 1 / len(result.design.classes)


def _warnings(share: float, panel_size: int, like_noise: bool) -> list[str]:
    if like_noise:
        return [
            "Decoys are chosen about as often as real features, so the panel may be noise: "
            f"an estimated {share:.0%} of its markers are false."
        ]
    if share >= _MOSTLY_FALSE:
        return [
            f"An estimated {share:.0%} of the {panel_size} markers are false. The leading ones are the surest; "
            "see false_markers.tsv before reading biology into the rest."
        ]
    return []


def _draw(
    data: StudyData,
    pipeline: FittedPipeline,
    _: PanelFitter,
    shuffle: Indices,
    size: int,
    null_share: float,
    n_jobs: int,
) -> Floats:
    """A task: `false_counts` on a pipeline's training rows."""
    ranker = pipeline.steps[-1]
    X = adjusted_for_covariates(pipeline.first(-1).output(data, ranker), pipeline.split.y)
    return false_counts(X, pipeline.split.y, ranker, shuffle, size, null_share)


def shuffled_patients(patients: Indices, seed: int) -> Indices:
    """Return a shuffle of the rows, drawn from `seed`, in which `patients` with equally many samples change places."""
    rng = np.random.default_rng(seed)
    codes = np.unique(patients, return_inverse=True)[1]
    n_samples = np.bincount(codes)[codes]
    shuffle = np.empty(len(codes), np.intp)
    shuffle[np.lexsort((codes, n_samples))] = np.lexsort(
        (rng.random(len(codes)), rng.permutation(codes.max() + 1)[codes], n_samples)
    )
    return shuffle


def _with_decoys(X: View, contenders: Indices, shuffle: Indices) -> View:
    """The contenders, and then a decoy of every feature. One shuffle keeps the features' correlations."""
    origins = np.r_[contenders, np.arange(X.shape[1])]

    def read(columns: Indices) -> Floats:
        by_feature, is_decoy = X.take(origins[columns]).T, columns >= len(contenders)
        shuffled = by_feature.take(shuffle, axis=1, mode="wrap")
        shuffled[~is_decoy] = by_feature[~is_decoy]
        return shuffled.T

    return replace(X.select(origins), read=read, required=np.flatnonzero(np.isin(contenders, X.required)))


def false_counts(X: View, y: Indices, ranker: Selector, shuffle: Indices, size: int, null_share: float = 1) -> Floats:
    """Estimate how many of the first 1, 2, … `size` markers have no difference between the classes.

    A decoy is a feature's values dealt to other samples. It is as likely to be chosen as a feature without a
    difference, so the decoys ahead of a real marker count the false markers so far. Joint selection also takes
    features that only cancel a marker's noise, which no decoy can do. Half of those have p > 0.5 on their own, so twice
    the excess of such markers over such decoys is added.

    Parameters
    ----------
    X : View
        Samples × features, prepared.
    y : array of shape (n_samples,)
        Class codes.
    ranker : Selector
        One that was fitted on these, and offers a `contest`.
    shuffle : array of shape (n_samples,)
        The row that each sample's decoy values come from.
    size : int
        The largest panel of interest.
    null_share : float
        The share of the features that may have no difference. Every feature has a decoy, so a decoy counts this much.

    Returns
    -------
    array of shape (size,)
        The estimate from this one draw, which may be negative or exceed the size.
    """
    contest = ranker.contest(2 * size + _FEW_MARKERS)
    if contest is None:
        raise TypeError(f"{type(ranker).__name__} cannot rank among decoys.")
    unfitted, contenders = contest
    both = _with_decoys(X, contenders, shuffle)
    order = unfitted.fit(both, y).order_
    is_decoy, n_classes = order >= len(contenders), len(np.unique(y))
    p = special.fdtrc(n_classes - 1, max(len(y) - n_classes, 1), f_statistic(both.select(order), y))
    is_flat = (p > 0.5) & ~np.isin(order, both.required)
    ends = np.minimum(np.searchsorted(np.cumsum(~is_decoy), np.arange(1, size + 1)), len(order) - 1)
    decoys, flat_decoys, flat_markers = np.cumsum([is_decoy, is_flat & is_decoy, is_flat & ~is_decoy], axis=1)[:, ends]
    return null_share * decoys + 2.0 * (flat_markers - null_share * flat_decoys)
