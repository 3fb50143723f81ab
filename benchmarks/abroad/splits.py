"""The splits of three real families of studies, which every route and rival shares."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.harness import cohort_frames

FAMILIES = ("glioma_grade_3cohort", "bladder_stage_5study", "gbm_subtype_4study")
ONE, OTHERS = "One study → each other", "All others → one"
SKEW = 0.9


@dataclass(frozen=True)
class Source:
    """The studies that one model is trained on, and those that it is then taken to."""

    family: str
    design: str
    studies: tuple[str, ...]
    targets: tuple[str, ...]


@cache
def frames(family):
    return cohort_frames(family)


def part(family, *studies):
    """The matrix and the sheet of some of a family's studies."""
    matrix, sheet = frames(family)
    rows = sheet["cohort"].isin(studies)
    return matrix[rows], sheet[rows]


def sources():
    for family in FAMILIES:
        names = sorted(frames(family)[1]["cohort"].unique())
        for name in names:
            rest = tuple(other for other in names if other != name)
            yield Source(family, ONE, (name,), rest)
            yield Source(family, OTHERS, rest, (name,))


def skewed_batches(labels: pd.Series, seed=0):
    """For each class, the rows of a batch with all of its samples and one other sample for every nine of them."""
    rng = np.random.default_rng(seed)
    for name in sorted(labels.unique()):
        own, others = np.flatnonzero(labels == name), np.flatnonzero(labels != name)
        n_others = max(1, round(len(own) * (1 - SKEW) / SKEW))
        yield name, np.sort(np.r_[own, rng.choice(others, n_others, replace=False)])


def labelled_rows(labels: pd.Series, per_class, seed):
    """Rows with a few samples of each class. At least two samples of each class are left to score."""
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(labels == name) for name in sorted(labels.unique())]
    return np.sort(np.concatenate([rng.choice(rows, min(per_class, len(rows) - 2), replace=False) for rows in members]))
