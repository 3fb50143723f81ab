"""What the forest, the tree and Boruta share: their settings, and growing trees on threads."""

from collections.abc import Mapping
from math import isqrt
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.errors import FewmarkError, some
from fewmark.kernels.trees.growth import grow_forest
from fewmark.kernels.trees.records import Binned, Growth, Scratch, Trees
from fewmark.runtime.threads import thread_count, thread_map
from fewmark.steps.settings import require_choice, require_number
from fewmark.steps.trees.quantise import BIN_COUNTS, Quantised

MAX_TREES = 1_000_000
UNLIMITED = 2**31 - 1
_BATCH_ROWS = 1 << 20  # trees × rows in one call, which bounds its buffers
_FEATURE_RULES = {
    None: lambda p: p,
    "sqrt": isqrt,
    "log2": lambda p: p.bit_length() - 1,
    "weka": lambda p: p.bit_length(),
}

ClassWeight = str | Mapping[Any, float] | None
MaxFeatures = str | float | None


def check_growth(step: Any) -> None:
    require_choice(step, "criterion", "gini", "gain_ratio")
    require_choice(step, "max_bins", *BIN_COUNTS)
    require_number(step, "max_depth", 1, whole=True, also=[None])
    require_number(step, "min_samples_leaf", 1, whole=True)
    if isinstance(step.max_features, float | np.floating):
        require_number(step, "max_features", 1e-9, 1)
    else:
        require_number(step, "max_features", 1, whole=True, also=_FEATURE_RULES)
    if not isinstance(step.class_weight, Mapping):
        require_choice(step, "class_weight", None, "balanced")
        return
    wrong = [w for w in step.class_weight.values() if not (isinstance(w, Real) and 1e-4 <= float(w) <= 1e4)]
    if wrong:
        raise FewmarkError(
            f"{type(step).__name__}: class_weight must hold numbers from 0.0001 to 10000, not {some(wrong)}."
        )


def features_per_split(max_features: Any, n_features: int) -> int:
    if max_features in _FEATURE_RULES:
        wanted = _FEATURE_RULES[max_features](n_features)
    else:
        wanted = max_features if isinstance(max_features, Integral) else max_features * n_features
    return int(min(max(1, wanted), n_features))


def growth_of(step: Any, n_features: int) -> Growth:
    return Growth(
        gain_ratio=step.criterion == "gain_ratio",
        max_features=features_per_split(step.max_features, n_features),
        max_depth=int(min(step.max_depth or UNLIMITED, UNLIMITED)),
        min_leaf=float(step.min_samples_leaf),
        shuffle=True,
    )


def class_weights(step: Any, y: Indices) -> Floats:
    """A weight for each of the step's `classes_`, the lightest being 1."""
    if step.class_weight == "balanced":
        weights = 1 / np.bincount(y)
    else:
        given = step.class_weight or {}
        weights = np.array([given.get(label, 1) for label in step.classes_.tolist()], float)
        unknown = given.keys() - set(step.classes_.tolist())
        # A fold may lack a class, so a stray name is an error only if it leaves some class without a weight.
        if unknown and len(given) - len(unknown) < len(weights):
            raise FewmarkError(
                f"{type(step).__name__}: class_weight names {some(sorted(unknown, key=str))}, but the classes are "
                f"{some(step.classes_)}. Use their names, or 'balanced'."
            )
    return (weights / weights.min()).astype(np.float32)


def draw_seeds(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(2**64, size=count, dtype=np.uint64)


def room_for_trees(data: Binned, n_trees: int) -> tuple[Trees, Floats]:
    """Unfilled trees of the greatest possible size, and a gain for each node."""
    n_entries = n_trees * len(data.labels)
    trees = Trees(
        roots=np.zeros(n_trees, np.int32),
        feature=np.empty(2 * n_entries, np.int32),
        threshold=np.empty(2 * n_entries, np.float32),
        child=np.empty(2 * n_entries, np.int32),
        classes=np.empty(n_entries, np.int32),
        weights=np.empty(n_entries, np.float32),
    )
    return trees, np.empty(2 * n_entries, np.float32)


def trimmed(trees: Trees, n_nodes: int, n_entries: int) -> Trees:
    sizes = (len(trees.roots), n_nodes, n_nodes, n_nodes, n_entries, n_entries)
    return Trees._make(part[:size].copy() for part, size in zip(trees, sizes, strict=True))


def _joined(batches: list[Trees]) -> Trees:
    n_nodes = n_entries = 0
    for batch in batches:
        batch.roots[:] += n_nodes
        batch.child[:] += np.where(batch.feature < 0, np.int32(n_entries), np.int32(n_nodes))
        n_nodes, n_entries = n_nodes + len(batch.feature), n_entries + len(batch.classes)
    return Trees(*(np.concatenate(parts) for parts in zip(*batches, strict=True)))


def grow_trees(
    training: Quantised,
    features: Indices,
    growth: Growth,
    weights: Floats,
    *,
    n_trees: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    bootstrap: bool = True,
) -> tuple[Trees, Floats]:
    """Trees on these features, and each node's share of its tree's gain.

    A bootstrap draws rows in proportion to their class's weight. Without one, the weights enter the impurity.
    """
    data, offered, seeds = training.data, features.astype(np.uint32), draw_seeds(rng, n_trees)
    n_rows, mass = len(data.labels), np.bincount(data.labels) * weights.astype(float)
    by_class = rng.multinomial(n_rows, mass / mass.sum(), n_trees) if bootstrap else np.tile(weights, (n_trees, 1))

    def grow_batch(own: Indices) -> tuple[Trees, Floats]:
        trees, gains = room_for_trees(data, len(own))
        work, shares = Scratch.sized(data, len(offered)), by_class[own].astype(np.float32)
        sizes = grow_forest(data, growth, work, offered, shares, bootstrap, seeds[own], training.edges, trees, gains)
        return trimmed(trees, *sizes), gains[: sizes[0]].copy()

    threads = thread_count(n_jobs)
    n_batches = max(1 if threads == 1 else 8 * threads, n_trees * n_rows // _BATCH_ROWS)
    batches = thread_map(grow_batch, np.array_split(np.arange(n_trees), min(n_batches, n_trees)), n_jobs)
    if len(batches) == 1:
        return batches[0]
    return _joined([trees for trees, _ in batches]), np.concatenate([gains for _, gains in batches])


def importances(trees: Trees, gains: Floats, n_features: int) -> Floats:
    """Mean decrease in impurity, summing to one, or all zero if no split lowered it."""
    totals = np.bincount(np.maximum(trees.feature, 0), gains, n_features)
    return totals / (totals.sum() or 1)
