"""Shuffled labels.

The whole of `discover`, with each recipe's default settings, on real cohorts whose labels were shuffled 20 times. The
targets are a mean held-out MCC below the larger of 0.05 and three standard errors, and a call rate under 2%.
"""

import numpy as np

import fewmark
from benchmarks.cohorts import real_cohort, shuffled
from benchmarks.harness import table

SHUFFLES = 20


def _row(recipe, name, cohort):
    summaries = [fewmark.discover(shuffled(cohort, seed), recipe=recipe).summary for seed in range(SHUFFLES)]
    mcc = np.array([summary["held_out"]["mcc"]["value"] for summary in summaries])
    rate = np.mean([summary["calls"]["call_rate"]["value"] for summary in summaries])
    error = mcc.std(ddof=1) / SHUFFLES**0.5
    return {
        "Recipe": f"`{recipe}`",
        "Cohort": name,
        "Mean MCC": f"{mcc.mean():.3f}",
        "Standard error": f"{error:.3f}",
        "Call rate": f"{rate:.1%}",
        "Targets": "met" if mcc.mean() < max(0.05, 3 * error) and rate < 0.02 else "missed",
    }


def run():
    names = "sarcoma_khan", "sarcoma_nielsen", "serum_mirna_ovarian"
    rows = [_row("default", f"`{name}`", real_cohort(name)[0]) for name in names]
    khan = real_cohort("sarcoma_khan")[0]
    small = khan.subset(np.isin(khan.labels, ["EWS", "RMS"]), slice(300))
    recipes = "boruta-ifs", "mcfs-ifs", "pairs-rglm", "pairs-vote", "part-bfcs"
    yield table(rows + [_row(recipe, "`sarcoma_khan`: two classes, 300 genes", small) for recipe in recipes])
