"""The scales that omics values come on."""

from typing import Literal, get_args

import numpy as np

from fewmark.arrays import Floats

Scale = Literal["beta", "log", "linear", "counts"]
SCALES: tuple[Scale, ...] = get_args(Scale)
LARGEST_LOG = 40.0  # 2**40 is beyond any intensity or count
_SAMPLED_VALUES = 1_000_000
_MOST = 0.7


def spaced_columns(shape: tuple[int, ...]) -> slice:
    """Enough evenly spaced features to judge a scale by."""
    return slice(None, None, max(1, min(shape[0] * shape[1] // _SAMPLED_VALUES, shape[1] // 100)))


def guess_scale(values: Floats) -> Scale:
    """The scale of a samples × features matrix. Samples vote, so a few odd ones, or one fold, change nothing."""
    sampled = values[:, spaced_columns(values.shape)]
    sampled = sampled[np.isfinite(sampled).any(axis=1)]
    if sampled.size == 0:
        return "log"
    lowest, highest = np.nanmin(sampled, axis=1), np.nanmax(sampled, axis=1)
    within_unit = ((sampled < 0) | (sampled > 1)).mean(axis=1) <= 0.005
    if within_unit.mean() >= (_MOST if sampled.shape[1] >= 10 else 1):  # a few log values can lie in 0..1 by chance
        return "beta"
    if np.mean(highest > LARGEST_LOG) <= 1 - _MOST:
        return "log"
    if np.mean((lowest >= 0) & ~(sampled % 1 > 0).any(axis=1)) >= _MOST:
        return "counts"
    # Background subtraction leaves intensities below zero, but far less so than centring does.
    is_centred = np.mean(sampled < 0) > 0.4 and np.median(highest) < -3 * np.median(lowest)
    return "log" if is_centred else "linear"
