"""Runs of the default recipe on the real cohorts, shared by the suites of one process."""

from functools import cache

import fewmark
from benchmarks.cohorts import real_cohort
from benchmarks.harness import timed
from benchmarks.rivals.predictions import folds_of

SEEDS = range(5)


def default_run(name, seed, tiny_classes=False):
    """A timed run with default settings. Without classes of under five samples, it is on the rivals' folds."""
    return _run(name, seed, tiny_classes and _has_tiny_classes(name))


@cache
def _has_tiny_classes(name):
    return real_cohort(name, smallest_class=1)[0].shape != real_cohort(name)[0].shape


@cache
def _run(name, seed, tiny_classes):
    cohort, group = real_cohort(name, smallest_class=1 if tiny_classes else 5)
    options = {"group": group, "seed": seed, "jobs": 1}
    if not tiny_classes:
        cohort.samples["fold"] = folds_of(name, seed).astype(str)
        options["fold_column"] = "fold"
    return timed(lambda: fewmark.discover(cohort, **options))
