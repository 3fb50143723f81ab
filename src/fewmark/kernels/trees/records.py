"""What the engine's kernels pass to one another."""

from typing import NamedTuple

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.trees.counts import BATCH, MOST_IN_ROW
from fewmark.kernels.trees.vectors import WIDTH

MAX_BINS = 256
CACHE_LINE = 64
LEAF = -1

#: A growing tree's node. Its rows are `rows[start:end]`, and its children are `child` and `child + 1`. Those
#: rows on the left reach up to bin `low`, and those on the right begin at bin `high`.
NODE = np.dtype(
    [(name, np.int32) for name in ("feature", "child", "start", "end", "depth", "low", "high")]
    + [(name, np.float32) for name in ("weight", "gain", "ratio", "errors")]
)


def aligned(n_rows: int, n_columns: int, dtype: type) -> Array:
    """An unfilled array that starts on a cache line."""
    size = n_rows * n_columns * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(n_rows, n_columns)


#: Row `MAX_BINS + bin - first` is 1 in the lanes whose threshold, `first + lane`, sends that bin to the left.
GOES_LEFT = aligned(2 * MAX_BINS, WIDTH, np.float32)
GOES_LEFT[:] = np.arange(-MAX_BINS, MAX_BINS)[:, None] <= np.arange(WIDTH)
#: Row w is all of `GOES_LEFT` times w. The rows are padded, or they would compete for the same places in the cache.
STEPS = aligned(MOST_IN_ROW + 1, GOES_LEFT.size + WIDTH * WIDTH, np.uint8)
STEPS[:, : GOES_LEFT.size] = np.outer(np.arange(len(STEPS)), GOES_LEFT)


class Binned(NamedTuple):
    """A quantised training set."""

    bins: Array  # features × rows, padded to whole cache lines
    n_gaps: Indices  # each feature's distinct values, less one
    labels: Indices
    n_classes: int
    n_bins: int
    goes_left: Floats = GOES_LEFT
    steps: Array = STEPS


class Growth(NamedTuple):
    """How a tree is grown. Weights are in units of the lightest class's rows."""

    gain_ratio: bool
    max_features: int
    max_depth: int
    min_leaf: float
    shuffle: bool  # whether features are tried in random order; if not, the widest gap breaks ties of Gini


class Scratch(NamedTuple):
    """One thread's working memory."""

    state: Array  # the random generator
    pool: Indices  # the features on offer, and BATCH spare places
    rows: Indices  # the tree's rows, grouped by class within each node
    spare_rows: Indices
    weights: Floats  # by row
    nodes: Array
    node_weights: Floats  # by position in the node being split
    class_ends: Indices
    class_totals: Floats
    offsets: Indices  # these four if the weights are whole: by position, where the row of STEPS for its weight begins
    class_counts: Indices
    run_ends: Indices  # of runs of classes whose squared counts add up within two bytes
    counts: Array  # thresholds in sets of WIDTH × classes × a batch of features
    lines: Indices  # where the node's rows lie in a feature, in cache lines
    scores: Floats  # these three by position in the pool
    cuts: Indices
    left_weights: Floats

    @classmethod
    def sized(cls, data: Binned, n_offered: int) -> "Scratch":
        n_rows, n_slots = len(data.labels), n_offered + BATCH
        return cls(
            state=np.zeros(1, np.uint64),
            pool=np.zeros(n_slots, np.uint32),
            rows=np.empty(n_rows, np.uint32),
            spare_rows=np.empty(n_rows, np.uint32),
            weights=np.ones(n_rows, np.float32),
            nodes=np.empty(2 * n_rows, NODE),
            node_weights=np.empty(n_rows, np.float32),
            class_ends=np.empty(data.n_classes, np.uint32),
            class_totals=np.empty(data.n_classes, np.float32),
            offsets=np.empty(n_rows, np.uint32),
            class_counts=np.empty(data.n_classes, np.uint16),
            run_ends=np.empty(data.n_classes, np.uint32),
            counts=aligned(data.n_bins // WIDTH, data.n_classes * BATCH * WIDTH, np.uint8),
            lines=np.empty(n_rows, np.uint32),
            scores=np.empty(n_slots, np.float32),
            cuts=np.empty(n_slots, np.int32),
            left_weights=np.empty(n_slots, np.float32),
        )


class Trees(NamedTuple):
    """Grown trees, end to end, in the data's units.

    A row goes from a node to `child` if its value of `feature` is at most `threshold`, else to `child + 1`.
    A leaf has `feature` = −k, and holds the k entries of `classes` and `weights` that begin at `child`.
    """

    roots: Indices
    feature: Indices
    threshold: Floats
    child: Indices
    classes: Indices
    weights: Floats
