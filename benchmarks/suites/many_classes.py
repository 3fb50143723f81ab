"""Many classes.

The whole default `discover`, report included, on simulated cohorts of 2,500 samples × 10,000 probes. CPU seconds on one
thread, after a small run that loads the kernels. The targets for 184 classes are 60 s, and 2.5 times what 46 take.
"""

from tempfile import TemporaryDirectory

import fewmark
from benchmarks.harness import table, timed


def discover(cohort):
    with TemporaryDirectory() as out:
        return fewmark.discover(cohort, out=out, jobs=1).summary


def row(n_classes):
    cohort = fewmark.simulate(2_500, 10_000, n_classes, seed=19)
    timing = timed(lambda: discover(cohort))
    return {
        "Classes": n_classes,
        "CPU s": timing.cpu,
        "Markers": timing.result["panel"]["size"],
        "Balanced accuracy": timing.result["held_out"]["balanced_accuracy"]["value"],
    }


def run():
    discover(fewmark.simulate(60, 500, 3))
    few, many = row(46), row(184)
    yield table([few, many])
    yield f"184 classes take {many['CPU s'] / few['CPU s']:.1f} times as long as 46."
