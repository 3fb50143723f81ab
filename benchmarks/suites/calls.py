"""Calls and lists of possible classes on real cohorts.

The default recipe with default settings, naming only the label and the patient column where there is one. Every figure
is held out, and is the mean of seeds 0 to 4. Coverage is the share of a class's samples whose list holds it, averaged
over the classes; an empty list is a miss. `sarcoma_nakayama` has all its ten classes here, four of them tiny.
"""

import numpy as np
import pandas as pd

from benchmarks.cohorts import ACCURACY_SET, OTHERS
from benchmarks.default_runs import SEEDS, default_run
from benchmarks.harness import table
from fewmark.metrics.metrics import calibration_error


def _excess_calibration_error(results):
    """The calibration error, and that of outcomes drawn from the model's own probabilities."""
    probabilities = results.held_out.filter(regex="^p_").to_numpy()
    y = np.unique(results.held_out["label"], return_inverse=True)[1]
    sizes, rng, cumulative = np.bincount(y), np.random.default_rng(0), probabilities.cumsum(axis=1)
    # The probabilities assume equal priors, so samples enter with their class's weight before an outcome is drawn.
    weights, confidence = 1 / (sizes[y] * len(sizes)), probabilities.max(axis=1)
    bins = np.minimum(confidence * 10, 9).astype(int)
    drawn = ((rng.random((len(y), 1)) > cumulative).sum(axis=1) == probabilities.argmax(axis=1) for _ in range(200))
    own = np.mean([np.abs(np.bincount(bins, weights * (right - confidence))).sum() for right in drawn])
    return calibration_error(y, probabilities), own


def _figures(timing):
    summary, (error, own) = timing.result.summary, _excess_calibration_error(timing.result)
    calls = summary["calls"]
    return summary["possible"] | {
        "samples": calls["n_predictions"],
        "markers": summary["panel"]["size"],
        "score": summary["held_out"]["balanced_accuracy"]["value"],
        "all_features": summary["baselines"]["all_features"]["balanced_accuracy"],
        "calls": calls["n_calls"],
        "right": calls["n_calls"] * (calls["accuracy_among_calls"]["value"] or 0),
        "error": error,
        "excess": error - own,
        "cpu": timing.cpu,
    }


def _call_row(name, mean):
    return {
        "Cohort": f"`{name}`",
        "Samples": int(mean["samples"]),
        "Markers": round(mean["markers"]),
        "Balanced accuracy": f"{mean['score']:.3f}",
        "All features": f"{mean['all_features']:.3f}",
        "Call rate": f"{mean['calls'] / mean['samples']:.0%}",
        "Calls right": f"{mean['right'] / mean['calls']:.1%} of {mean['calls']:.0f}" if mean["calls"] else "no calls",
        "Calibration error": f"{mean['error']:.3f}",
        "Above its own": f"{mean['excess']:+.3f}",
        "CPU s": mean["cpu"],
    }


def _list_row(name, seeds):
    mean = seeds.mean()
    return {
        "Cohort": f"`{name}`",
        "Coverage": f"{mean['coverage']:.1%}",
        "On the worst seed": f"{seeds['coverage'].min():.1%}",
        "Mean length": f"{mean['mean_length']:.2f}",
        "One class": f"{mean['one_class']:.0%}",
        "Empty": f"{mean['empty']:.0%}",
    }


def run():
    figures = {
        name: pd.DataFrame(_figures(default_run(name, seed, tiny_classes=True)) for seed in SEEDS)
        for name in ACCURACY_SET + OTHERS
    }
    means = pd.DataFrame({name: seeds.mean() for name, seeds in figures.items()}).T
    total, rates = means.sum(), means["calls"] / means["samples"]
    yield "## Calls"
    yield table([_call_row(name, mean) for name, mean in means.iterrows()])
    yield (
        f"Over all cohorts {total['right'] / total['calls']:.1%} of calls are right (target: 90%). The call rate is "
        f"{total['calls'] / total['samples']:.0%} of all samples, and {rates.median():.0%} on the median cohort. "
        "The calibration error is class-weighted, in ten bins; the target is at most 0.03 above that of outcomes drawn "
        "from the model's own probabilities, on the cohorts of over 400 samples."
    )
    large = means[means["samples"] > 100]
    yield "## Possible classes"
    yield table([_list_row(name, seeds) for name, seeds in figures.items()])
    yield (
        f"On the cohorts of over 100 samples the lowest coverage is {large['coverage'].min():.1%} "
        "(target: 88%). The target for the mean length on `glioma_meth_tcga` is 1.25 or less."
    )
