"""The columns that follow a few given ones most closely."""

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View

SUBSTITUTES_EACH, LEAST_CORRELATION, MOST_SEARCHED = 5, 0.6, 300


def best_correlated(
    X: View, seeds: Indices, count: int, signed: bool = True, *, excluded: Indices | None = None
) -> tuple[Indices, Floats]:
    """Each seed column's best Pearson partners and their r, both seeds × `count`, best first.

    Partners are ranked by r, or by |r| if not `signed`; r keeps its sign either way. A seed is never its own
    partner, nor is an `excluded` column, so there are fewer than `count` where X has too few columns.
    A constant column has r = 0. X has no missing values, and is read once.
    """
    seeds = np.asarray(seeds, np.intp)
    barred = np.isin(np.arange(X.shape[1]), [] if excluded is None else excluded)
    on_offer = np.count_nonzero(~barred) - (0 if barred[seeds].all() else 1)
    shape = len(seeds), min(count, int(on_offer))
    partners, best = np.zeros(shape, np.intp), np.full(shape, np.nan, np.float32)
    if not best.size:
        return partners, best
    queries, scales = _centred(X.take(seeds))
    queries *= scales
    floor = np.full(len(seeds), -np.inf, np.float32)
    for span, block in X.blocks():
        block, scales = _centred(block)
        r = queries.T @ block
        r *= scales
        inside = np.flatnonzero((seeds >= span.start) & (seeds < span.stop))
        r[inside, seeds[inside] - span.start] = np.nan
        r[:, barred[span]] = np.nan
        # After the first blocks, few seeds meet anything better than what they hold.
        rows = np.flatnonzero(((r if signed else np.abs(r)) > floor[:, None]).any(axis=1))
        pooled = np.hstack([best[rows], r[rows]])
        merit = np.nan_to_num(pooled if signed else np.abs(pooled), nan=-np.inf)
        order = np.argsort(-merit, axis=1, kind="stable")[:, : shape[1]]
        held = np.take_along_axis(partners[rows], np.minimum(order, shape[1] - 1), axis=1)
        partners[rows] = np.where(order < shape[1], held, order - shape[1] + span.start)
        best[rows] = np.take_along_axis(pooled, order, axis=1)
        floor[rows] = np.take_along_axis(merit, order[:, -1:], axis=1)[:, 0]
    return partners, best.clip(-1, 1)


def find_substitutes(X: View, features: pd.Index, markers: Indices) -> pd.DataFrame:
    """For each leading marker, its few best partners outside the panel by |r|: `feature`, `substitute`, `r`."""
    searched = np.asarray(markers[:MOST_SEARCHED], np.intp)
    partners, r = best_correlated(X, searched, SUBSTITUTES_EACH, signed=False, excluded=markers)
    row, place = np.nonzero(np.abs(r) >= LEAST_CORRELATION)
    names = {"feature": features[searched[row]], "substitute": features[partners[row, place]]}
    return pd.DataFrame(names | {"r": r[row, place].astype(float)})


def _centred(block: Floats) -> tuple[Floats, Floats]:
    """The block centred in place, and the factors that give its columns unit length."""
    block -= block[0].copy()  # makes a constant column exactly zero, which its rounded mean would not
    block -= np.full(len(block), 1 / len(block), np.float32) @ block
    lengths = np.sqrt(np.vecdot(block.T, block.T))
    return block, np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
