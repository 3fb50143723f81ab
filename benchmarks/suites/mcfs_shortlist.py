"""MCFS on a shortlist.

The recipe `mcfs-ifs` ranks at most 40,000 probes, about a tenth of a 450k array. Here a reduced simulated cohort is
ranked whole and from a tenth of its probes. Recall is the share of the planted markers among as many leading probes.
Accuracy is balanced, of a forest on the leading 10 and 50, on the held-out quarter. Planted markers differ in their
means, so this says nothing of markers that matter only together, which a shortlist can lose.
"""

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks.harness import table, timed
from benchmarks.splits import split
from fewmark import MCFS, ForestClassifier
from fewmark.data.simulation import simulate_cohort

SHAPE, SEEDS = (347, 10_000, 7), (101, 102)


def accuracy(columns, data):
    forest = ForestClassifier(random_state=0).fit(data.X[:, columns], data.y)
    return balanced_accuracy_score(data.y_new, forest.predict(data.X_new[:, columns]))


def rows(seed):
    cohort, planted = simulate_cohort(*SHAPE, seed=seed)
    data = split("simulated", cohort.values, cohort.samples["label"])
    markers = cohort.features.get_indexer(planted["feature"].unique())
    for most in (SHAPE[1], SHAPE[1] // 10):
        ranker = MCFS(n_permutations=0, max_candidates=most, random_state=0)
        fit = timed(lambda ranker=ranker: ranker.fit(data.X, data.y))
        yield {
            "Input": f"{data.name}, seed {seed}",
            "Probes ranked": f"{most:,}",
            "CPU s": fit.cpu,
            "Planted": len(markers),
            "Recall": np.isin(ranker.order_[: len(markers)], markers).mean(),
            "Accuracy": ", ".join(f"{accuracy(ranker.order_[:size], data):.3f}" for size in (10, 50)),
        }


def run():
    MCFS(n_projections=1, n_permutations=0).fit(np.eye(8), np.arange(8) % 2)  # compiles the kernels
    yield table([row for seed in SEEDS for row in rows(seed)])
