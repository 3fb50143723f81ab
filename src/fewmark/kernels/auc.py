"""The area under the ROC curve."""

import numpy as np

from fewmark.arrays import Array, Floats


def count_below(ordered: Floats, scores: Floats) -> Floats:
    """How many of the sorted values lie below each score, with a tie counted as half."""
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2


def binary_auc(positive: Array, score: Floats) -> float:
    """The chance that a positive sample outscores a negative one; NaN if either kind is absent."""
    positive, score = np.asarray(positive, bool), np.asarray(score)
    cases, controls = score[positive], np.sort(score[~positive])
    pairs = cases.size * controls.size
    return float(count_below(controls, cases).sum() / pairs) if pairs else np.nan
