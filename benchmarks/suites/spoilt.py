"""Spoilt training samples

Target: one spoilt training sample in 50 costs no more than 0.02 in balanced accuracy on the accuracy set, and is
named. The limits of the checks were chosen with these cohorts in view, on other random draws than these.
"""

from dataclasses import replace

import numpy as np

import fewmark
from benchmarks.cohorts import ACCURACY_SET, real_cohort
from benchmarks.harness import table
from fewmark.data.cohort import Cohort

SPOILERS = {
    "another scale": lambda row, scale, rng: (
        {"log": 2**row, "beta": 100 * row}[scale] if scale != "linear" else np.log2(row.clip(1))
    ),
    "scrambled": lambda row, scale, rng: rng.permutation(row),
    "constant": lambda row, scale, rng: 0 * row,
    "mostly missing": lambda row, scale, rng: np.where(rng.random(len(row)) < 0.8, np.nan, row),
}
SEEDS = (11, 12)


def spoil(cohort, rng):
    """One sample in 50 is spoilt, and the kinds take turns."""
    values = cohort.matrix.copy("F")
    rows = rng.choice(len(values), max(1, round(len(values) / 50)), replace=False)
    spoilers, first = list(SPOILERS.values()), rng.integers(len(SPOILERS))
    for turn, row in enumerate(rows, first):
        values[row] = spoilers[turn % len(spoilers)](values[row], cohort.scale, rng)
    spoilt = Cohort.of(values, cohort.features, cohort.samples, label="label")
    return spoilt, set(cohort.samples.index[rows])


def study(cohort, seed):
    results = fewmark.discover(replace(cohort, samples=cohort.samples[["label"]]), seed=seed, jobs=1)
    facts = results.summary["audits"]["spoilt"]
    score = results.summary["held_out"]["balanced_accuracy"]["value"]
    return score, facts.get("balanced_accuracy_of_the_others", score), set(facts["samples"])


def row_of(name):
    cohort = real_cohort(name)[0]
    scores, planted, found, wrong = [], 0, 0, 0
    for seed in SEEDS if cohort.shape[0] > 500 else (*SEEDS, 13, 14):
        spoilt, ids = spoil(cohort, np.random.default_rng(seed))
        (clean, _, alarms), (score, others, named) = study(cohort, seed), study(spoilt, seed)
        scores.append((clean, score, others))
        planted, found, wrong = planted + len(ids), found + len(ids & named), wrong + len(named - ids) + len(alarms)
    clean, score, others = np.mean(scores, axis=0)
    return {
        "Cohort": f"`{name}`",
        "Clean": clean,
        "Spoilt": score,
        "Cost": clean - score,
        "On the sound samples": others,
        "Named": f"{found} of {planted}",
        "Sound samples named": wrong,
    }


def run():
    rows = [row_of(name) for name in ACCURACY_SET]
    cost = np.mean([row["Cost"] for row in rows])
    yield (
        f"The real cohorts are spoilt by simulation, in these ways in turn: {', '.join(SPOILERS)}. The scores are "
        "the headline of `discover` with its defaults, averaged over four seeds, or two for the two largest cohorts. "
        "A spoilt sample stays in the headline, where it is usually wrong, so it costs up to 0.02 by itself."
    )
    yield table(rows)
    yield f"The mean cost is {cost:.3f}: the target is {'met' if cost <= 0.02 else 'missed'}."
