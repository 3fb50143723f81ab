"""Calls on real cohorts.

The default recipe with default settings, naming only the label and the patient column where there is one.
Every figure is held out.
"""

import numpy as np

import fewmark
from benchmarks.cohorts import ACCURACY_SET, OTHERS, real_cohort, shuffled
from benchmarks.harness import table, timed
from fewmark.study.metrics import calibration_error

SHUFFLES = 20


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


def _cohorts():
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


def _shuffles():
    rows = []
    for name in ("sarcoma_khan", "sarcoma_nielsen", "serum_mirna_ovarian"):
        cohort = real_cohort(name)[0]
        summaries = [fewmark.discover(shuffled(cohort, seed)).summary for seed in range(SHUFFLES)]
        mcc = np.array([summary["held_out"]["mcc"]["value"] for summary in summaries])
        rate = np.mean([summary["calls"]["call_rate"]["value"] for summary in summaries])
        error = mcc.std(ddof=1) / SHUFFLES**0.5
        rows.append(
            {
                "Cohort": f"`{name}`",
                "Mean MCC": f"{mcc.mean():.3f}",
                "Standard error": f"{error:.3f}",
                "Call rate": f"{rate:.1%}",
            }
        )
    yield f"## Shuffled labels, {SHUFFLES} times"
    yield "The targets are a mean MCC below 0.05 or three standard errors, and a call rate under 2%."
    yield table(rows)


def run():
    yield from _cohorts()
    yield from _shuffles()
