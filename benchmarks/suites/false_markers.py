"""The estimated share of false markers.

All cohorts here are simulated, so the true markers are known. Each line is the mean of five cohorts, each put through
`discover` with default settings. A cell has the estimated share of false markers, and then the true one. The error is
the absolute difference between them, averaged over the cohorts and sizes.

The Gaussian cohorts have 2,000 features in blocks of ten. Some also have five factors on which all features load.
The methylation cohorts are those of `fewmark simulate`, whose markers come in correlated islands.
"""

from functools import partial

import numpy as np
import pandas as pd

import fewmark
from benchmarks.harness import table
from fewmark.data.simulation import simulate_cohort

SIZES = np.array([5, 10, 20, 50, 100])
SEEDS = range(1000, 1005)


def gaussian(class_sizes, n_markers, shift, correlation, loading, seed):
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(class_sizes)), class_sizes)
    X = np.sqrt(1 - correlation) * rng.normal(size=(len(y), 2000))
    X += np.sqrt(correlation) * np.repeat(rng.normal(size=(len(y), 200)), 10, axis=1)
    X += loading * rng.normal(size=(len(y), 5)) @ rng.normal(size=(5, 2000)) / np.sqrt(5)
    markers = rng.choice(2000, n_markers, replace=False)
    X[:, markers] += shift * (y[:, None] == np.arange(n_markers) % len(class_sizes))
    frame = pd.DataFrame(X).add_prefix("g")
    return (frame, [f"class{code}" for code in y]), frame.columns[markers]


def methylation(n_samples, n_features, n_classes, seed):
    cohort, markers = simulate_cohort(n_samples, n_features, n_classes, seed=seed)
    return (cohort,), markers["feature"]


NOISE = "Pure noise, 50 + 50 samples, blocks and factors"
CASES = {
    "20 markers, 60 + 60 samples, r = 0.6 in blocks": partial(gaussian, (60, 60), 20, 1.0, 0.6, 0),
    "15 markers, 120 + 25 samples, blocks and factors": partial(gaussian, (120, 25), 15, 1.3, 0.4, 0.5),
    "100 weak markers, 50 + 50 samples, blocks": partial(gaussian, (50, 50), 100, 0.5, 0.5, 0),
    "30 markers, 3 × 130 samples, blocks and factors": partial(gaussian, (130, 130, 130), 30, 0.8, 0.6, 0.5),
    "Methylation, 150 × 2,000, 3 classes": partial(methylation, 150, 2000, 3),
    NOISE: partial(gaussian, (50, 50), 0, 0, 0.5, 0.5),
}


def _shares(simulate, seed):
    inputs, markers = simulate(seed)
    results = fewmark.discover(*inputs, jobs=1)
    is_false = ~np.isin(results.all_models()["ladder/100-markers.fewmark"].panel, markers)
    estimated = results.false_markers["estimated_false_share"].to_numpy()
    return estimated[SIZES - 1], is_false.cumsum()[SIZES - 1] / SIZES, results.summary["false_markers"]["like_noise"]


def run():
    rows, errors = [], []
    for name, simulate in CASES.items():
        estimated, true, like_noise = map(np.array, zip(*(_shares(simulate, seed) for seed in SEEDS), strict=True))
        errors.append(np.abs(estimated - true).mean())
        cells = zip(SIZES, estimated.mean(axis=0), true.mean(axis=0), strict=True)
        rows.append(
            {"Simulation": name, **{f"{size} markers": f"{ours:.2f}, {truth:.2f}" for size, ours, truth in cells}}
            | {"Error": f"{errors[-1]:.3f}", "Said to be like noise": f"{like_noise.sum()} of {len(SEEDS)}"}
        )
    yield table(rows)
    yield f"The mean error is {np.mean(errors):.3f}, and {max(errors):.3f} on the worst line (target: 0.1)."
