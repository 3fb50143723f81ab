"""The scales that omics values come on."""

from typing import Literal, get_args

import numpy as np

from fewmark.arrays import Floats

Scale = Literal["beta", "log", "linear", "counts"]
SCALES: tuple[Scale, ...] = get_args(Scale)
LARGEST_LOG = 40.0  # 2**40 is beyond any intensity or count
_SAMPLED_VALUES = 1_000_000


def guess_scale(values: Floats) -> Scale:
    """The scale of a samples × features matrix, judged from evenly spaced features."""
    sampled = values[:, :: max(1, values.size // _SAMPLED_VALUES)]
    sampled = sampled[np.isfinite(sampled)]
    if sampled.size == 0:
        return "log"
    if np.mean((sampled >= 0) & (sampled <= 1)) >= 0.995 and sampled.max() < 2:
        return "beta"
    if sampled.min() >= 0 and sampled.max() > LARGEST_LOG and np.all(sampled == np.round(sampled)):
        return "counts"
    # Background subtraction leaves some intensities below zero, but never half of them.
    if np.mean(sampled > LARGEST_LOG) > 0.001 and np.mean(sampled < 0) < 0.4:
        return "linear"
    return "log"
