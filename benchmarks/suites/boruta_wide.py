"""Boruta on wide input.

Whole runs on one thread, on simulated beta values with the samples and classes of Ren 2022 and a quarter of its probes.
Markers of small classes are those that mark 15 samples or fewer.
"""

import numpy as np

from benchmarks.harness import table, timed
from benchmarks.splits import peak_megabytes
from fewmark import Boruta
from fewmark.data.simulation import simulate_cohort

SHAPE, FULL_WIDTH = (1_473, 100_000, 59), 408_765
SETTINGS = {"Defaults": {}, "1,000 trees": {"n_estimators": 1000}, "Depth 5": {"max_depth": 5}}


def whole_run(name, cohort, planted):
    labels = cohort.samples["label"]
    sizes, markers = labels.value_counts(), cohort.features.get_indexer(planted["feature"])
    of_small = np.array([sizes[classes.split(",")].sum() <= 15 for classes in planted["classes"]])
    timing = timed(lambda: Boruta(random_state=0, **SETTINGS[name]).fit(cohort.values, labels))
    found = timing.result.support_[markers]
    return {
        "Settings": name,
        "CPU seconds": timing.cpu,
        f"Recall of {len(markers):,} markers": found.mean(),
        f"Of the {of_small.sum()} of small classes": found[of_small].mean(),
        "False markers": timing.result.support_.sum() - found.sum(),
    }


def run():
    cohort, planted = simulate_cohort(*SHAPE)
    rows = [whole_run(name, cohort, planted) for name in SETTINGS]
    yield f"Input: {SHAPE[0]:,} × {SHAPE[1]:,}, {SHAPE[2]} classes."
    yield table(rows)
    peak = peak_megabytes(lambda: Boruta(max_iter=2).fit(cohort.values, cohort.samples["label"]))
    factor = FULL_WIDTH / SHAPE[1]
    yield (
        f"A round allocates at most {peak:,.0f} MB beyond the matrix. The features tried at a split grow with the "
        f"square root of the width, and memory with the width, so at {FULL_WIDTH:,} probes the defaults would take "
        f"about {rows[0]['CPU seconds'] * factor**0.5:.0f} s and at most {peak * factor / 1000:.1f} GB (extrapolated)."
    )
