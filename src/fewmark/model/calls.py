"""From probabilities to a call, or to the reason for none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.errors import FewmarkError, some, suggest
from fewmark.model.panel import PanelModel

MIN_CONFIDENCE = 0.9
NO_CALL = "no call"
LOW_CONFIDENCE = "low confidence"
UNLIKE = "unlike every training class"
TOO_FEW = "too few markers measured"
NO_MARKERS = "no marker was found in training"
FAMILY_ONLY = "family only"
_MEASURED_SHARE = 0.5
_EVIDENCE_MARKERS = 3
_PRIOR = re.compile(r"(.+?)=([^,=]+)(?:,|$)")  # a class's name may hold commas


@dataclass(frozen=True)
class Scores:
    """`probabilities` are calibrated and `raw` are the classifier's own. A `distance` over 1 is past the limit."""

    probabilities: Floats
    raw: Floats
    features: Floats
    distance: Floats
    measured: Array
    n_markers: int

    @property
    def scorable(self) -> Array:
        return (self.measured > 0) | (self.n_markers == 0)

    def as_scored(self, y: Indices) -> Floats:
        """For the metrics: a sample without a prediction counts as wrong, with equal probabilities."""
        n_classes = self.probabilities.shape[1]
        wrong = (1 - 1e-9 * (np.arange(n_classes) == y[:, None])) / n_classes
        return np.where(self.scorable[:, None], self.probabilities, wrong)

    @property
    def top_two(self) -> tuple[Indices, Indices]:
        best = self.probabilities.argmax(axis=1)
        others = np.where(np.arange(self.probabilities.shape[1]) == best[:, None], -1, self.probabilities)
        return best, others.argmax(axis=1)


def check_confidence(min_confidence: float) -> None:
    if not 0 <= min_confidence <= 1:
        raise FewmarkError(f"--min-confidence must be from 0 to 1, such as 0.9, not {min_confidence}.")


def call_table(
    scores: Scores, classes: Array, families: Array | None, min_confidence: float, scale_free: bool
) -> pd.DataFrame:
    check_confidence(min_confidence)
    best, second = scores.top_two
    confidence = scores.probabilities.max(axis=1)
    unsure = confidence < min_confidence
    call = np.where(unsure, NO_CALL, classes[best])
    reason = np.where(unsure, LOW_CONFIDENCE, "").astype(object)
    if families is not None:
        kin = families[best][:, None] == families
        settled = unsure & ((scores.probabilities * kin).sum(axis=1) >= min_confidence)
        call[settled], reason[settled] = families[best][settled], f"{FAMILY_ONLY}: too close between subtypes"
    advice = "" if scale_free else " (the pair recipes stand a change of platform better)"
    for declined, why in (  # a later reason replaces an earlier one
        (scores.distance > 1, f"{UNLIKE}: another type of sample, or another platform{advice}"),
        (scores.measured < _MEASURED_SHARE * scores.n_markers, TOO_FEW),
        (np.full(len(best), scores.n_markers == 0), NO_MARKERS),
    ):
        call[declined], reason[declined] = NO_CALL, why
    scorable = scores.scorable
    columns = {
        "predicted": np.where(scorable, classes[best], ""),
        "confidence": np.where(scorable, confidence, np.nan),
        "call": call,
        "reason": reason,
        "runner_up": np.where(scorable, classes[second], ""),
        "distance": np.where(scorable, scores.distance, np.nan),
        "markers_measured": scores.measured.astype(int),
    }
    shown = np.where(scorable[:, None], scores.probabilities, np.nan)
    return pd.DataFrame(columns | {f"p_{name}": shown[:, code] for code, name in enumerate(classes)})


def evidence(model: PanelModel, scores: Scores) -> list[str]:
    """For each sample, the features that most favour its best class over the runner-up.

    Each counts by its weight times its distance from the point midway between the two classes. The weights are
    a linear classifier's own, and otherwise those of the linear discriminant on the panel.
    """
    if model.density is None:
        return [""] * len(scores.raw)
    density, (best, second) = model.density, scores.top_two
    weights = getattr(model.classifier, "class_weights", None)
    if weights is None or weights.shape != density.means.shape:
        weights = density.discriminants()
    midway = density.centre + density.spread * (density.means[best] + density.means[second]) / 2
    favour = np.nan_to_num((weights[best] - weights[second]) * (scores.features - midway))
    top = np.argsort(-favour, axis=1, kind="stable")[:, :_EVIDENCE_MARKERS]
    names = np.where(np.take_along_axis(favour, top, 1) > 0, np.array(model.feature_names, object)[top], "")
    return ["; ".join(filter(None, row)) for row in names.tolist()]


def prior_weights(priors: Mapping[str, float] | str | None, classes: Array) -> Floats | None:
    """Each class's share, from a mapping or from text such as `tumour=0.01,normal=0.99`.

    Classes left out share what remains of 1 equally.
    """
    if priors is None:
        return None
    try:
        pairs = _PRIOR.findall(priors) if isinstance(priors, str) else priors.items()
        given = {str(name).strip().casefold(): float(share) for name, share in pairs}
    except (ValueError, AttributeError):
        given = {}
    if not given or (isinstance(priors, str) and _PRIOR.sub("", priors).strip()):
        raise FewmarkError(f"--priors {priors!r} cannot be read. Name each class, like {classes[0]}=0.01.")
    names = [name.casefold() for name in classes]
    if unknown := [name for name in given if name not in names]:
        raise FewmarkError(f"--priors names '{unknown[0]}', which is not a class. {suggest(unknown[0], classes)}")
    rest = [name for name, key in zip(classes, names, strict=True) if key not in given]
    shares = np.array([given.get(name, (1 - sum(given.values())) / max(len(rest), 1)) for name in names])
    if not (np.isfinite(shares) & (shares > 0)).all():
        advice = f" and leave some of 1 for {some(rest)}" if rest else ""
        raise FewmarkError(f"--priors must give each class a share above 0{advice}.")
    return shares / shares.sum()
