"""What a ranking is worth. `scores` is repeats × genes throughout, each from a fit that did not see that gene's label.

Unlabelled genes stand in for negatives. Some are disease genes not yet known, so precision is a lower bound.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.auc import binary_auc, count_below
from fewmark.metrics.metrics import average_precision
from fewmark.network.held_out import Splits
from fewmark.runtime.keys import derived_seed

TOP = 100
MATCH_BINS = 20
BALANCED_DRAWS = 5


def realistic(scores: Floats, splits: Splits) -> pd.DataFrame:
    """For each repeat and fold: its known genes against all unlabelled genes."""
    rows = []
    for repeat, _, held in splits:
        judged = held | ~splits.known
        positive, score = splits.known[judged], scores[repeat, judged]
        rows.append(
            {
                "auroc": binary_auc(positive, score),
                "aupr": average_precision(positive, score),
                "aupr_chance": positive.mean(),
                f"precision_at_{TOP}": precision_at(positive, score, TOP),
            }
        )
    return pd.DataFrame(rows)


def balanced(scores: Floats, splits: Splits) -> pd.DataFrame:
    """For each repeat and fold, as in the paper: its known genes against as many of its unlabelled genes."""
    rows = []
    for repeat, fold, held in splits:
        rng = np.random.default_rng(derived_seed(splits.seed, "negatives", repeat, fold))
        kinds = [scores[repeat, held & splits.known], scores[repeat, held & ~splits.known]]
        size = min(map(len, kinds))
        positive = np.arange(2 * size) < size
        draws = [
            np.concatenate([rng.choice(kind, size, replace=False) for kind in kinds]) for _ in range(BALANCED_DRAWS)
        ]
        rows.append(
            np.mean([[binary_auc(positive, draw), average_precision(positive, draw)] for draw in draws], axis=0)
        )
    return pd.DataFrame(rows, columns=["balanced_auc", "balanced_aupr"])


def precision_at(positive: Array, score: Floats, count: int) -> float:
    """The share of positives among the best `count`. Those tied at the cut share the places that are left."""
    count = min(count, len(score))
    cut = np.partition(score, -count)[-count]
    above = score > cut
    return float((positive[above].sum() + positive[score == cut].mean() * (count - above.sum())) / count)


def strata_of(values: Floats, known: Array) -> Indices:
    """Up to twenty bins that hold about equal numbers of known genes; −1 where a value is missing.

    A gene joins the known gene of nearest value: a cut on a known gene's value would put that gene at the top of
    its bin. Genes outside the known ones' range get a further bin, and so match none.
    """
    present = np.isfinite(values)
    levels, counts = np.unique(values[present & known], return_counts=True)
    if not len(levels):
        return np.full(len(values), -1)
    bins = ((counts.cumsum() - counts / 2) * MATCH_BINS / counts.sum()).astype(int)
    strata = bins[(levels[:-1] / 2 + levels[1:] / 2).searchsorted(values)]
    return np.select([~present, (values < levels[0]) | (values > levels[-1])], [-1, MATCH_BINS], strata)


def matched_auc(scores: Floats, splits: Splits, strata: Indices) -> Floats:
    """For each repeat and fold: the chance that one of its known genes outscores an unlabelled gene of its stratum."""
    beaten = np.full(scores.shape, np.nan)
    for stratum in np.unique(strata[splits.known & (strata >= 0)]):
        cases, controls = splits.known & (strata == stratum), ~splits.known & (strata == stratum)
        for repeat, score in enumerate(scores if controls.any() else ()):
            beaten[repeat, cases] = count_below(np.sort(score[controls]), score[cases]) / controls.sum()
    shares = [beaten[repeat, held & np.isfinite(beaten[repeat])] for repeat, _, held in splits]
    return np.array([share.mean() if share.size else np.nan for share in shares])


def by_fold(scores: Floats, splits: Splits, strata: Mapping[str, Indices]) -> pd.DataFrame:
    """Every measure for each `repeat` and `fold`, counted from 1."""
    places = pd.DataFrame([(repeat + 1, fold + 1) for repeat, fold, _ in splits], columns=["repeat", "fold"])
    matched = pd.DataFrame({matched_name(name): matched_auc(scores, splits, bins) for name, bins in strata.items()})
    return pd.concat([places, realistic(scores, splits), matched, balanced(scores, splits)], axis=1)


def matched_name(covariate: str) -> str:
    return f"{covariate}_matched_auc"


def interval(values: pd.Series, n_folds: int, lowest: float = 0.0) -> dict[str, float]:
    """The mean over folds and its 95% t interval. Repeats reuse the same genes, so they do not narrow it."""
    value, reach = values.mean(), stdtrit(n_folds - 1, 0.975) * values.std() / np.sqrt(n_folds)
    low, high = np.clip([value - reach, value + reach], lowest, 1)
    return {"value": float(value), "low": float(low), "high": float(high)}
