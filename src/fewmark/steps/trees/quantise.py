"""A training set as the engine reads it."""

from typing import NamedTuple

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.trees.bins import assign_bins, place_edges
from fewmark.kernels.trees.records import CACHE_LINE, Binned, aligned
from fewmark.runtime.threads import thread_map

BIN_COUNTS = (32, 64, 128, 256)


class Quantised(NamedTuple):
    data: Binned
    edges: Floats  # features × bins; no rows if they were not asked for
    order: Indices  # the input row behind each row of the bins


def quantise(
    X: View, y: Indices, n_bins: int, n_jobs: int | None, *, keep_edges: bool = True, n_spare: int = 0
) -> Quantised:
    """One byte for each value, with the rows sorted by class, and room for `n_spare` more features.

    Edges are evenly spaced on a scale that is half value and half rank, with the ranks stretched toward both
    ends by the arcsine law. The value half finds gaps between groups, the stretched ranks keep a small class
    in a tail apart, and a cap on each gap's share keeps outliers from using up the bins. Labels play no part.
    """
    n_rows, n_features = X.shape
    order = np.argsort(y, kind="stable").astype(np.uint32)
    ranks = np.arccos(1 - 2 * np.arange(n_rows) / n_rows) / np.pi
    bins = aligned(n_features + n_spare, n_rows + -n_rows % CACHE_LINE, np.uint8)
    n_gaps = np.zeros(len(bins), np.int32)
    edges = np.empty((n_features if keep_edges else 0, n_bins), np.float32)

    def quantise_block(span: slice) -> None:
        values = np.ascontiguousarray(X.block(span).T)
        own_edges = edges[span] if keep_edges else np.empty((len(values), n_bins), np.float32)
        place_edges(np.sort(values), ranks, own_edges, n_gaps[span])
        assign_bins(values, own_edges, order, bins[span])

    thread_map(quantise_block, X.spans(), n_jobs)
    return Quantised(Binned(bins, n_gaps, y[order].astype(np.uint32), int(y.max()) + 1, n_bins), edges, order)
