"""Could a technical batch, and not the tumour, be what the panel tells apart?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from fewmark.arrays import Array, Floats, Indices
from fewmark.errors import some
from fewmark.kernels.arithmetic import cross_counts, ratio
from fewmark.metrics.metrics import METRICS

BLANK = "(blank)"
_SHUFFLES = 999
_LEVEL = 0.01
_MARKER_LEVEL = 0.001  # lower, because the F test of ranks is too bold far out in its tail
# Large cohorts make any imbalance significant, so a warning also needs an effect of some size.
_NOTABLE_V = 0.3
_NOTABLE_GAIN = 0.1  # of the way from chance to a perfect score
_NOTABLE_SHARE = 0.1  # of a marker's variance within classes


def phi_squared(y: Indices, batch: Indices) -> float:
    """χ²/n of the table of classes by batches."""
    class_sizes, batch_sizes = np.bincount(y), np.bincount(batch)
    cells = y * len(batch_sizes) + batch
    return float((np.bincount(cells)[cells] / (class_sizes[y] * batch_sizes[batch])).sum()) - 1


def association(y: Indices, batch: Indices, shuffles: int = _SHUFFLES) -> tuple[float, float]:
    """Bias-corrected Cramér's V, and the p-value of χ² by shuffling, which stays valid for sparse tables.

    Of φ² = χ²/n, chance gives (r − 1)(c − 1)/(n − 1) for r classes and c batches. That is taken off, and r and c
    shrink to r − (r − 1)²/(n − 1) and likewise.
    """
    n, class_sizes, batch_sizes = len(y), np.bincount(y), np.bincount(batch)

    observed, rng = phi_squared(y, batch), np.random.default_rng(0)
    as_large = sum(phi_squared(y, rng.permutation(batch)) >= observed - 1e-9 for _ in range(shuffles))
    freedom = np.array([np.count_nonzero(class_sizes), len(batch_sizes)]) - 1
    excess, room = observed - freedom.prod() / (n - 1), (freedom - freedom**2 / (n - 1)).min()
    v = np.sqrt(np.clip(excess / room, 0, 1)) if room > 0 else 0.0
    return float(v), (1 + as_large) / (1 + shuffles)


def score_from_batch(y: Indices, batch: Indices, folds: Indices, shape: tuple[int, int]) -> float:
    """Held-out balanced accuracy of naming the class that has the largest share of its samples in the batch."""
    shares = np.empty((len(y), shape[0]))
    for fold in np.unique(folds):
        held = folds == fold
        counts = cross_counts(y[~held], batch[~held], shape)
        shares[held] = ratio(counts, counts.sum(axis=1, keepdims=True)).T[batch[held]]
    return METRICS["balanced_accuracy"](y, shares)


def is_notable(v: float, score: float, chance: float) -> bool:
    """Whether Cramér's V, or the score from the batch alone, is large enough for a warning."""
    return v >= _NOTABLE_V or score - chance >= _NOTABLE_GAIN * (1 - chance)


def _scatter(values: Floats, groups: Indices) -> tuple[float, int]:
    """The sum of squares about the groups' means, and its degrees of freedom."""
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return float(((values - (np.bincount(member, values) / sizes)[member]) ** 2).sum()), len(values) - len(sizes)


def _batch_effect(ranks: Floats, y: Indices, cells: Indices) -> tuple[float, float]:
    """Analysis of variance of batch nested in class: the adjusted share of variance within classes, and p."""
    measured = ~np.isnan(ranks)
    ranks = ranks[measured]
    (total, total_df), (left, left_df) = _scatter(ranks, y[measured]), _scatter(ranks, cells[measured])
    if left_df == 0 or total_df == left_df or total < 1e-12:
        return np.nan, np.nan
    f = max(total - left, 0) / (total_df - left_df) / (left / left_df) if left else np.inf
    return max(0.0, 1 - (left / left_df) / (total / total_df)), float(fdtrc(total_df - left_df, left_df, f))


def _marker_table(values: Floats, ids: Sequence[str] | Array, y: Indices, cells: Indices) -> pd.DataFrame:
    # A marker varies far more in its own class than in others. On raw values that alone would look like batch.
    ranks = pd.DataFrame(np.asarray(values, float)).groupby(y).rank(pct=True)
    effects = [_batch_effect(marker, y, cells) for marker in ranks.to_numpy().T]
    table = pd.DataFrame(effects, columns=["batch_share", "p"], dtype=float)
    table.insert(0, "feature", list(ids))
    table["p_adjusted"] = np.minimum(table["p"] * table["p"].count(), 1)  # Bonferroni
    table["follows_batch"] = (table["p_adjusted"] <= _MARKER_LEVEL) & (table["batch_share"] >= _NOTABLE_SHARE)
    return table.sort_values("batch_share", ascending=False, kind="stable", ignore_index=True)


def _warnings(facts: dict[str, Any], markers: pd.DataFrame) -> list[str]:
    warnings = []
    if facts["confounded"]:
        warnings.append(
            f"Class and batch are confounded (Cramér's V {facts['cramers_v']:.2f}): the batch alone gives a balanced "
            f"accuracy of {facts['batch_only_balanced_accuracy']:.2f}, where guessing gives {facts['chance']:.2f}. "
            "Part of the score may come from the batch, and would not hold in another laboratory."
        )
    if count := facts["n_batch_markers"]:
        warnings.append(
            f"Within classes, {count} of the panel's {len(markers)} markers {'differs' if count == 1 else 'differ'} "
            f"between batches: {some(markers['feature'][markers['follows_batch']])}. "
            "Check them on another batch, or keep them out with --exclude."
        )
    return warnings


def batch_audit(
    y: Indices,
    classes: Sequence[str] | Array,
    batch: Array | pd.Series,
    folds: Indices,
    panel_values: Floats,
    panel_ids: Sequence[str] | Array,
    patients: Indices | None = None,
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], list[str]]:
    """Facts for the summary, the tables `class_by_batch` and `batch_markers`, and warnings.

    `y`, `batch` (names; blanks form one batch), `folds` and the rows of `panel_values` (NaN allowed) hold one entry
    for each sample, and so does `patients` if some repeat.
    """
    y = np.asarray(y, np.intp)
    codes, names = pd.factorize(np.where(pd.isna(batch), BLANK, np.asarray(batch, object)).astype(str), sort=True)
    shape = (len(classes), len(names))
    # A patient's repeats in one class and batch are one piece of evidence, or the p-values would be too small.
    cells = pd.DataFrame({"patient": np.arange(len(y)) if patients is None else patients, "y": y, "batch": codes})
    once = ~cells.duplicated().to_numpy()
    v, p = association(y[once], codes[once])
    score, chance = score_from_batch(y, codes, np.asarray(folds), shape), 1 / len(np.unique(y))
    score = max(score, chance)  # in exactly balanced batches, what a fold holds out is what its training rows lack
    markers = _marker_table(panel_values[once], panel_ids, y[once], (y * len(names) + codes)[once])
    facts = {
        "n_batches": len(names),
        "cramers_v": v,
        "p": p,
        "batch_only_balanced_accuracy": score,
        "chance": chance,
        "confounded": p <= _LEVEL and is_notable(v, score, chance),
        "n_batch_markers": int(markers["follows_batch"].sum()),
    }
    counts = pd.DataFrame(cross_counts(y, codes, shape), columns=names.tolist()).rename(
        columns={"class": "class (batch)"}
    )
    counts.insert(0, "class", list(classes))
    return facts, {"class_by_batch": counts, "batch_markers": markers}, _warnings(facts, markers)
