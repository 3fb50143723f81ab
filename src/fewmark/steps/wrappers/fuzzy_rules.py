"""What the two fuzzy classifiers share: the membership function, and the words and counts of a rule."""

from typing import Any

import numpy as np
from scipy.special import expit

from fewmark.arrays import Array, Floats

#: The slope of a membership function on a standardised gene, before any back-propagation.
SLOPE = 2.0


def membership(z: Floats) -> Floats:
    """How far standardised values count as high, from 0 to 1."""
    return expit(SLOPE * z)


def condition(name: str, is_high: bool, boundary: float) -> str:
    return f"{name} is high (> {boundary:.6g})" if is_high else f"{name} is low (<= {boundary:.6g})"


def evidence(covered: Array, positive: str, negative: str, for_positive: bool) -> dict[str, Any]:
    """A rule's `class`, `support`, `precision` and class `counts`, from the labels of the samples that it covers."""
    classes, counts = np.unique(covered, return_counts=True)
    return {
        "class": positive if for_positive else negative,
        "support": len(covered),
        "precision": np.mean((covered == positive) == for_positive) if len(covered) else np.nan,
        "counts": ", ".join(f"{name}: {count}" for name, count in zip(classes, counts, strict=True)) or "unsupported",
    }
