"""From probabilities to a call, or to the reason for none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.errors import FewmarkError, some, suggest
from fewmark.model.checks.screening import CONSTANT, OTHER_SCALE, SCRAMBLED, Screening
from fewmark.model.operating_point import OperatingPoint
from fewmark.model.shortlists import listed_classes, written_lists

MIN_CONFIDENCE = 0.9
NO_CALL = "no call"
_PRIOR = re.compile(r"(.+?)=([^,=]+)(?:,|$)")  # a class's name may hold commas


class Reason(StrEnum):
    """Why a sample got no call, or only its family's. The value is the reason's name in results."""

    NONE = ""
    LOW_CONFIDENCE = "low confidence"
    FAMILY_ONLY = "family only"
    UNLIKE = "unlike every training class"
    CONSTANT = CONSTANT
    SCRAMBLED = SCRAMBLED
    OTHER_SCALE = OTHER_SCALE
    FAILED_ARRAY = "failed array"
    TOO_FEW = "too few markers measured"
    NO_MARKERS = "no marker was found in training"

    @property
    def wording(self) -> str:
        """The reason as a table of predictions gives it."""
        return f"{self}: {_EXPLANATIONS[self]}" if self in _EXPLANATIONS else self.value


_FAULTS = (Reason.CONSTANT, Reason.SCRAMBLED, Reason.OTHER_SCALE, Reason.FAILED_ARRAY)
_EXPLANATIONS = {
    Reason.FAMILY_ONLY: "too close between subtypes",
    Reason.UNLIKE: "another type of sample, or another platform",
}
#: With any other reason a sample belongs to no class that the model knows, so none is possible.
_WITH_A_LIST = {Reason.NONE, Reason.LOW_CONFIDENCE, Reason.FAMILY_ONLY, Reason.TOO_FEW, Reason.NO_MARKERS}


@dataclass(frozen=True, eq=False)
class CallRules:
    """What a model can call, and when. All of this is saved with the model.

    Attributes
    ----------
    classes : the class names.
    families : each class's family, if the sheet gave them.
    min_confidence : the probability that a call needs.
    min_marker_share : the share of the markers that must be measured.
    min_profile_share : for a model that needs a library size, the share of the usual inputs that must be measured.
    min_markers_read : a sequenced sample needs no more markers than this, as its confidence allows for the others.
    operating_point : for two classes, the threshold that decides the prediction in place of the likelier class.
    """

    classes: Array
    families: Array | None = None
    min_confidence: float = MIN_CONFIDENCE
    min_marker_share: float = 0.5
    min_profile_share: float = 0.8
    min_markers_read: int = 20
    operating_point: OperatingPoint | None = None

    def __post_init__(self) -> None:
        check_confidence(self.min_confidence)


@dataclass(frozen=True)
class Calls:
    """For each sample, the class or family that is `named` (or "no call"), and its `Reason`."""

    named: Array
    reasons: Array


@dataclass(frozen=True)
class Scores:
    """A model's numbers for some samples.

    Attributes
    ----------
    probabilities, raw : samples × classes, calibrated and as the classifier gave them.
    features : the classifier's input.
    distance : from the likeliest class; over 1 is past the limit.
    measured : how many of the `n_markers` each sample has.
    screening : what the checks of the samples' values found, if they were made.
    prior_weights : the classes' shares that the probabilities assume, if not equal ones.
    is_sequenced : which samples were scored by the depth of their reads.
    operating_point : the model's threshold, if it has one.
    """

    probabilities: Floats
    raw: Floats
    features: Floats
    distance: Floats
    measured: Array
    n_markers: int
    prior_weights: Floats | None = None
    operating_point: OperatingPoint | None = None
    screening: Screening | None = None
    is_sequenced: Array | bool = False

    @property
    def scorable(self) -> Array:
        return (self.measured > 0) | (self.n_markers == 0)

    def as_scored(self, y: Indices) -> Floats:
        """For the metrics: a sample without a prediction counts as wrong, with equal probabilities."""
        n_classes = self.probabilities.shape[1]
        wrong = (1 - 1e-9 * (np.arange(n_classes) == y[:, None])) / n_classes
        return np.where(self.scorable[:, None], self.probabilities, wrong)

    @property
    def predicted(self) -> Indices:
        """Each sample's likeliest class, or the class on its side of the model's threshold."""
        if self.operating_point is None:
            return self.probabilities.argmax(axis=1)
        return self.operating_point.decide(self.probabilities, self.prior_weights)

    @property
    def confidence(self) -> Floats:
        """The probability of the predicted class. Under a threshold it can be below one half."""
        return self.probabilities[np.arange(len(self.probabilities)), self.predicted]

    @property
    def top_two(self) -> tuple[Indices, Indices]:
        best = self.predicted
        others = np.where(np.arange(self.probabilities.shape[1]) == best[:, None], -1, self.probabilities)
        return best, others.argmax(axis=1)


def check_confidence(min_confidence: float) -> None:
    if not 0 <= min_confidence <= 1:
        raise FewmarkError(f"--min-confidence must be from 0 to 1, such as 0.9, not {min_confidence}.")


def make_calls(scores: Scores, rules: CallRules) -> Calls:
    """Call each sample's predicted class, or else its family, unless there is a reason not to."""
    best = scores.predicted
    named = rules.classes[best].astype(object)
    reasons = np.array([Reason.NONE] * len(best), object)

    def decline(samples: Array, reason: Reason) -> None:
        named[samples], reasons[samples] = NO_CALL, np.array([reason], object)

    unsure = scores.confidence < rules.min_confidence
    decline(unsure, Reason.LOW_CONFIDENCE)
    if rules.families is not None:
        same_family = rules.families[best][:, None] == rules.families
        sure_of_family = unsure & ((scores.probabilities * same_family).sum(axis=1) >= rules.min_confidence)
        decline(sure_of_family, Reason.FAMILY_ONLY)
        named[sure_of_family] = rules.families[best][sure_of_family]
    # A later reason replaces an earlier one.
    decline(scores.distance > 1, Reason.UNLIKE)
    needed = rules.min_marker_share * scores.n_markers
    needed_read = min(needed, rules.min_markers_read)
    decline(scores.measured < np.where(scores.is_sequenced, needed_read, needed), Reason.TOO_FEW)
    if scores.screening is not None:
        for reason in _FAULTS:
            decline(np.array([fault.startswith(reason) for fault in scores.screening.faults], bool), reason)
    decline(np.full(len(best), scores.n_markers == 0), Reason.NO_MARKERS)
    return Calls(named, reasons)


def call_table(scores: Scores, calls: Calls, classes: Array) -> pd.DataFrame:
    """The columns of a prediction, but for the sample and the evidence."""
    best, second = scores.top_two
    scorable, screening = scores.scorable, scores.screening
    reasons = [
        screening.faults[row] if screening and reason in _FAULTS else reason.wording
        for row, reason in enumerate(calls.reasons)
    ]
    columns = {
        "predicted": np.where(scorable, classes[best], ""),
        "confidence": np.where(scorable, scores.confidence, np.nan),
        "call": calls.named,
        "reason": np.array(reasons, object),
        "runner_up": np.where(scorable, classes[second], ""),
        "distance": np.where(scorable, scores.distance, np.nan),
        "markers_measured": scores.measured.astype(int),
        "checks": screening.notes if screening else "not checked",
    }
    shown = np.where(scorable[:, None], scores.probabilities, np.nan)
    return pd.DataFrame(columns | {f"p_{name}": shown[:, code] for code, name in enumerate(classes)})


def possible(scores: Scores, calls: Calls, classes: Array, threshold: float | None) -> list[str]:
    """Each sample's possible classes, likeliest first.

    A list is meant to hold each class's own samples nine times in ten, however common the class is. So priors take no
    class off a list: they order it, and add the class that they make the likeliest.
    """
    balanced = scores.probabilities
    if scores.prior_weights is not None:
        balanced = balanced / scores.prior_weights
        balanced /= balanced.sum(axis=1, keepdims=True)
    # The threshold was fitted on exact values, and a sequenced sample has none.
    share_missing = np.where(scores.is_sequenced, 1, 1 - scores.measured / max(scores.n_markers, 1))
    listed = listed_classes(balanced, threshold, share_missing)
    listed[np.arange(len(listed)), scores.probabilities.argmax(axis=1)] = True
    listed[np.arange(len(listed)), scores.predicted] = True
    has_list = np.array([reason in _WITH_A_LIST for reason in calls.reasons], bool)
    if scores.screening is not None:
        has_list |= scores.screening.is_borderline
    listed[~has_list | ~scores.scorable | (scores.distance > 1)] = False
    return written_lists(listed, scores.probabilities, classes)


def prior_weights(priors: Mapping[str, float] | str | None, classes: Array, option: str = "--priors") -> Floats | None:
    """Each class's share, from a mapping or from text such as `tumour=0.01,normal=0.99`.

    Classes left out share what remains of 1 equally. Messages name the `option` that gave them.
    """
    if priors is None:
        return None
    try:
        pairs = _PRIOR.findall(priors) if isinstance(priors, str) else priors.items()
        given = {str(name).strip().casefold(): float(share) for name, share in pairs}
    except (ValueError, AttributeError):
        given = {}
    if not given or (isinstance(priors, str) and _PRIOR.sub("", priors).strip()):
        raise FewmarkError(f"{option} {priors!r} cannot be read. Name each class, like {classes[0]}=0.01.")
    names = [name.casefold() for name in classes]
    if unknown := [name for name in given if name not in names]:
        raise FewmarkError(f"{option} names '{unknown[0]}', which is not a class. {suggest(unknown[0], classes)}")
    rest = [name for name, key in zip(classes, names, strict=True) if key not in given]
    shares = np.array([given.get(name, (1 - sum(given.values())) / max(len(rest), 1)) for name in names])
    if not (np.isfinite(shares) & (shares > 0)).all():
        advice = f" and leave some of 1 for {some(rest)}" if rest else ""
        raise FewmarkError(f"{option} must give each class a share above 0{advice}.")
    return shares / shares.sum()
