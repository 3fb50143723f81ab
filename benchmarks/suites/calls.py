"""Calls on real cohorts.

The default recipe with default settings, naming only the label and the patient column where there is one.
Every figure is held out.
"""

import numpy as np

import fewmark
from benchmarks.cohorts import ACCURACY_SET, OTHERS, real_cohort
from benchmarks.harness import table, timed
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


def run():
    rows, calls, right = [], 0, 0
    for name in ACCURACY_SET + OTHERS:
        cohort, group = real_cohort(name, smallest_class=1)
        run = timed(lambda: fewmark.discover(cohort, group=group))  # noqa: B023
        summary, (error, own) = run.result.summary, _excess_calibration_error(run.result)
        score, facts = summary["held_out"]["balanced_accuracy"], summary["calls"]
        accuracy = facts["accuracy_among_calls"]["value"]
        calls, right = calls + facts["n_calls"], right + facts["n_calls"] * (accuracy or 0)
        rows.append(
            {
                "Cohort": f"`{name}`",
                "Samples": cohort.shape[0],
                "Markers": summary["panel"]["size"],
                "Balanced accuracy": f"{score['value']:.3f} ({score['low']:.2f} to {score['high']:.2f})",
                "All features": f"{summary['baselines']['all_features']['balanced_accuracy']:.3f}",
                "Call rate": f"{facts['call_rate']['value']:.0%}",
                "Calls right": f"{accuracy:.1%} of {facts['n_calls']}" if facts["n_calls"] else "no calls",
                "Calibration error": f"{error:.3f}",
                "Above its own": f"{error - own:+.3f}",
                "CPU s": run.cpu,
            }
        )
    yield table(rows)
    yield (
        f"Over all cohorts {right / calls:.1%} of calls are right (target: 90%), at a call rate of "
        f"{calls / sum(row['Samples'] for row in rows):.0%}. The calibration error is class-weighted, in ten bins; "
        "the target is at most 0.03 above that of outcomes drawn from the model's own probabilities, on the cohorts "
        "of over 400 samples."
    )
