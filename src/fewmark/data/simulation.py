"""Simulated cohorts that look like methylation arrays, with known markers.

Probes come in islands that share a baseline and part of their noise, and all load on a few factors that have nothing
to do with class. At a marker island, some classes flip between the unmethylated and the methylated state. A sample
is its tumour diluted by normal tissue, lacks some of its class's markers, and may lie part of the way towards
another class of its family, so no panel is perfect.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.storage.writer import (
    MatrixWriter,
    check_room,
)
from fewmark.errors import FewmarkError

SOURCE = "the simulated cohort"
SMALLEST_CLASS = 3
MOST_SAMPLES, MOST_FEATURES, MOST_CLASSES = 100_000, 5_000_000, 1_000
_USUAL_SMALLEST_CLASS = 7
_ISLAND = 4  # probes
_FACTORS = 8
_BATCHES = 4
_BLOCK_VALUES = 1 << 17
_PENETRANCE = 0.9  # the share of its class's marker islands that a tumour shows


@dataclass(frozen=True)
class _Tumours:
    """What is drawn once for each sample. `blend` is how far it lies towards the class `neighbour`."""

    code: Indices
    neighbour: Indices
    blend: Floats
    purity: Floats
    factors: Floats


def check_request(n_samples: int, n_features: int, n_classes: int, seed: int) -> None:
    """Refuse a cohort that cannot exist or would fit neither in memory nor on the disk."""
    if seed < 0:
        raise FewmarkError(f"The seed must be 0 or more, not {seed}.")
    limits = {
        "classes": (n_classes, 2, MOST_CLASSES),
        "features": (n_features, 1, MOST_FEATURES),
        "samples": (n_samples, 1, MOST_SAMPLES),
    }
    for name, (count, least, most) in limits.items():
        if not isinstance(count, int | np.integer) or not least <= count <= most:
            raise FewmarkError(f"Cannot simulate {count} {name}. Ask for a whole number from {least} to {most:,}.")
    if n_samples < SMALLEST_CLASS * n_classes:
        raise FewmarkError(
            f"Cannot simulate {n_classes} classes with {n_samples} samples: each class needs {SMALLEST_CLASS}. "
            f"Ask for at least {SMALLEST_CLASS * n_classes} samples, or fewer classes."
        )
    check_room(SOURCE, (int(n_samples), int(n_features)))


def _draw_tumours(rng: np.random.Generator, n_samples: int, family: Indices) -> _Tumours:
    n_classes = len(family)
    smallest = int(np.clip(n_samples // n_classes - 1, SMALLEST_CLASS, _USUAL_SMALLEST_CLASS))
    # The wider spread of many classes would leave one of two or three classes nearly empty.
    shares = rng.permutation(np.geomspace(1, min(n_classes, 40), n_classes))
    sizes = smallest + rng.multinomial(n_samples - smallest * n_classes, shares / shares.sum())
    code = rng.permutation(np.repeat(np.arange(n_classes), sizes))
    first, members = family.searchsorted(family[code]), np.bincount(family)[family[code]]
    neighbour = first + (code - first + rng.integers(1, np.maximum(members, 2))) % members
    return _Tumours(
        code,
        neighbour,
        blend=rng.beta(0.7, 3.5, n_samples).astype(np.float32),
        purity=(0.25 + 0.75 * rng.beta(4, 2, n_samples)).round(3).astype(np.float32),
        factors=rng.standard_normal((_FACTORS, n_samples), np.float32),
    )


def _draw_markers(rng: np.random.Generator, n_islands: int, family: Indices) -> tuple[Indices, Array]:
    """The marker islands, and for each the classes that differ from normal tissue there."""
    n_classes, n_families = len(family), int(family[-1]) + 1
    targets = np.eye(n_classes, dtype=bool)
    if 1 < n_families < n_classes:
        targets = np.vstack([targets, family == np.arange(n_families)[:, None]])
    count = max(round(0.02 * n_islands), min(3 * len(targets), -(-n_islands // 2)))
    marked = targets[np.arange(count) % len(targets)]
    # Unrelated tumours often share a change, which is what lets a panel be smaller than the number of classes.
    unrelated = (marked.astype(np.float32) @ (family[:, None] == family)) == 0
    shared = rng.random(marked.shape) < rng.uniform(0, 0.15, (count, 1))
    widened = marked | (unrelated & shared)
    marked = np.where(widened.all(axis=1, keepdims=True), marked, widened)
    islands = rng.choice(n_islands, count, replace=False)
    return np.sort(islands), marked[islands.argsort()]


def _to_beta(logits: Floats) -> Floats:
    """The logistic function, in place."""
    np.exp(np.negative(logits, out=logits), out=logits)
    logits += 1
    return np.reciprocal(logits, out=logits)


def _draw_betas(
    rng: np.random.Generator, tumours: _Tumours, baseline: Floats, markers: Indices, marked: Array, shift: Floats
) -> Floats:
    """Probes × samples for a run of islands, of which those at `markers` carry a `shift` in the `marked` classes."""
    n_islands, n_samples = len(baseline), len(tumours.code)
    noise = rng.uniform(0.2, 0.5, (n_islands, 1, 1)).astype(np.float32)
    loadings = rng.standard_normal((n_islands, _FACTORS), np.float32) * np.float32(0.08)
    logits = rng.standard_normal((n_islands, _ISLAND, n_samples), np.float32)
    logits += rng.standard_normal((n_islands, 1, n_samples), np.float32)
    logits *= noise
    logits += np.einsum("if,fs->is", loadings, tumours.factors)[:, None]
    logits += baseline[:, :, None]
    state = marked[:, tumours.code] * (1 - tumours.blend) + marked[:, tumours.neighbour] * tumours.blend
    state *= rng.random(state.shape, np.float32) < _PENETRANCE
    changed = _to_beta(logits[markers] + shift[:, :, None])
    betas = _to_beta(logits)
    betas[markers] += (state * tumours.purity)[:, None] * (changed - betas[markers])
    return betas.reshape(-1, n_samples).round(4)


def _names(prefix: str, count: int, digits: int) -> Array:
    digits = max(digits, len(str(count)))
    return np.array([f"{prefix}{number:0{digits}d}" for number in range(1, count + 1)], object)


def _sheet(rng: np.random.Generator, tumours: _Tumours, classes: Array, family: Indices) -> pd.DataFrame:
    n_samples = len(tumours.code)
    batch = np.empty(n_samples, np.intp)
    batch[np.lexsort((rng.random(n_samples), tumours.code))] = np.arange(n_samples) % _BATCHES
    columns = {
        "label": classes[tumours.code],
        "family": _names("family", int(family[-1]) + 1, 2)[family[tumours.code]],
        "batch": _names("batch", _BATCHES, 1)[batch],
        "purity": [f"{purity:.3f}" for purity in tumours.purity],
    }
    return pd.DataFrame(columns, pd.Index(_names("S", n_samples, 4), name="sample"))


def _planted(features: pd.Index, classes: Array, markers: Indices, marked: Array, shift: Floats) -> pd.DataFrame:
    probes = (markers[:, None] * _ISLAND + np.arange(_ISLAND)).ravel()
    columns = {
        "classes": np.repeat([",".join(classes[row]) for row in marked], _ISLAND),
        "island": np.repeat(markers + 1, _ISLAND),
        "logit_shift": shift.ravel().astype(float).round(3),
    }
    real = probes < len(features)
    planted = pd.DataFrame(columns)[real].reset_index(drop=True)
    planted.insert(0, "feature", features[probes[real]])
    return planted


def simulate_cohort(
    n_samples: int, n_features: int, n_classes: int, *, seed: int = 0, missing: float = 0.0
) -> tuple[Cohort, pd.DataFrame]:
    """A simulated cohort of beta values, and its planted markers.

    The sheet has `label`, `family`, `purity`, and a `batch` that is balanced within each class and changes no value.
    About 2% of the probes are markers; a narrow matrix has more, up to half, so that every class has some.
    `missing` is the share of values left blank at random.

    The table has a row for each marker: `feature`, the `classes` that differ from normal tissue there, its `island`
    of correlated probes, and its `logit_shift` in a pure tumour.
    """
    check_request(n_samples, n_features, n_classes, seed)
    if not 0 <= missing < 1:
        raise FewmarkError(f"The share of missing values must be at least 0 and below 1, not {missing}.")
    rng, gaps = np.random.default_rng(seed).spawn(2)
    family = np.arange(n_classes) * max(2, round(n_classes / 3)) // n_classes
    tumours = _draw_tumours(rng, n_samples, family)
    n_islands = -(-n_features // _ISLAND)
    markers, marked = _draw_markers(rng, n_islands, family)
    level = rng.choice([-2.6, 0.0, 2.2], n_islands, p=[0.42, 0.12, 0.46])
    level[markers] = rng.choice([-2.2, 2.0], len(markers))
    baseline = (level[:, None] + rng.normal(0, 0.45, (n_islands, _ISLAND))).astype(np.float32)
    strength = rng.uniform(1.5, 3.5, (len(markers), 1)) * rng.uniform(0.7, 1.1, (len(markers), _ISLAND))
    shift = (-np.sign(level[markers, None]) * strength).astype(np.float32)

    writer = MatrixWriter(SOURCE, (n_samples, n_features))
    step = max(1, _BLOCK_VALUES // (_ISLAND * n_samples))
    for start in range(0, n_islands, step):
        here = slice(*markers.searchsorted([start, start + step]))
        betas = _draw_betas(
            rng, tumours, baseline[start : start + step], markers[here] - start, marked[here], shift[here]
        )
        if missing:
            betas[gaps.random(betas.shape, np.float32) < missing] = np.nan
        first = start * _ISLAND
        writer.put(slice(None), slice(first, first + len(betas)), betas[: n_features - first].T)

    features, classes = pd.Index(_names("cg", n_features, 8), name="feature"), _names("class", n_classes, 2)
    sheet = _sheet(rng, tumours, classes, family)
    cohort = Cohort.of(writer.matrix, features, sheet, scale="beta", label="label", source=SOURCE)
    return cohort, _planted(features, classes, markers, marked, shift)
