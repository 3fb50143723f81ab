"""How far a cohort's markers lie from where a model expects them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.errors import some
from fewmark.model.adaptation.matching import TrainingClasses
from fewmark.model.calls import Reason, Scores
from fewmark.model.portable import ranking_step
from fewmark.model.signature import Signature
from fewmark.steps.frozen.base import trace_names

_FEWEST_SAMPLES = 3  # one or two odd samples are no sign of another platform
#: A typical marker of a shifted cohort has moved by more than this many SDs, beyond chance.
_NOTABLE_SHIFT = 0.75
_CHANCE_ALLOWANCE = 4.0  # times the variance of a mean, since markers move together
_UNHARMED = (Reason.NONE, Reason.LOW_CONFIDENCE, Reason.FAMILY_ONLY, Reason.TOO_FEW)


@dataclass(frozen=True, eq=False)
class Shift:
    """How the markers of a shifted cohort moved.

    Attributes
    ----------
    markers : DataFrame
        Each `feature` with its `training_mean` for these classes, its `mean`, the `shift` between them in training
        SDs, and its `spread` as a multiple of the expected one. The largest shifts come first.
    size : float
        The root mean square of the shifts.
    """

    markers: pd.DataFrame
    size: float

    def describe(self, source: str) -> str:
        """Say in two sentences how the markers of the cohort `source` moved."""
        shifts = self.markers["shift"]
        furthest = some([f"{row.feature} {row.shift:+.1f}" for row in self.markers.head(3).itertuples()], 3)
        return (
            f"{source} is shifted from the training data, as on another platform or with other types of sample. Its "
            f"markers moved by about {self.size:.1f} SDs: {(shifts > 1).sum()} up and {(shifts < -1).sum()} down by "
            f"more than one (furthest: {furthest})."
        )


def find_shift(signature: Signature, scores: Scores, y: Indices | None = None) -> Shift | None:
    """Compare a cohort's markers with the training classes. This changes no sample's answer.

    Parameters
    ----------
    signature : Signature
        The model.
    scores : Scores
        Its scores for the cohort.
    y : ndarray of int, optional
        Each sample's class, or -1 for a sample to leave out. By default, the predicted class.

    Returns
    -------
    Shift or None
        None if the cohort is not shifted, or is too small to tell. A portable model expects some shift, so there
        it counts only if it costs most samples their call.
    """
    model, density = signature.model, signature.model.density
    y = scores.probabilities.argmax(axis=1) if y is None else y
    rows = (y >= 0) & scores.scorable
    if scores.screening is not None:  # a few faulty samples are not a shift, but a file of them is
        is_sound = rows & (scores.screening.faults == "")
        rows = is_sound if is_sound.sum() > rows.sum() / 2 else rows
    if density is None or rows.sum() < _FEWEST_SAMPLES:
        return None
    training = TrainingClasses(density.centre + density.spread * density.means, density.spread**2)
    values = pd.DataFrame(scores.features[rows], dtype=float)
    expected = pd.DataFrame(training.means[y[rows]]).where(values.notna()).mean()
    shares = np.bincount(y[rows], minlength=len(training.means)) / rows.sum()
    markers = pd.DataFrame(
        {
            "feature": trace_names(model.steps, model.inputs, np.arange(values.shape[1]), with_scales=False),
            "training_mean": expected,
            "mean": values.mean(),
            "shift": (values.mean() - expected) / density.spread,
            "spread": values.std() / np.sqrt(training.variances_in(shares)),
        }
    ).dropna(subset="shift")
    squared_size = float((markers["shift"] ** 2).mean())
    is_shifted = squared_size > _NOTABLE_SHIFT**2 + _CHANCE_ALLOWANCE / rows.sum()
    if ranking_step(model) is not None:
        is_shifted &= np.mean([reason not in _UNHARMED for reason in signature.calls(scores).reasons[rows]]) > 0.5
    if not is_shifted:
        return None
    return Shift(markers.sort_values("shift", key=np.abs, ascending=False, ignore_index=True), np.sqrt(squared_size))
