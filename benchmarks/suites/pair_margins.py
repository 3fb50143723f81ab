"""Pairs needed under a simulated change of platform.

Balanced accuracy of a vote of k pairs, chosen with and without a margin, on five two-class problems from three
cohorts, each split five times. In the test part every feature gets a random offset and slope.

The settings of `pairs-vote` come from this table, with the studies of `glioma_grade_3cohort` also in view.
"""

from itertools import product

import numpy as np
import pandas as pd

import fewmark as fm
from benchmarks.harness import cohort_frames, table


def problems():
    """Two-class problems from other cohorts, as log2 values and a mask."""
    X, sheet = cohort_frames("pancancer_mirna_tcga")
    for classes in [("LUAD", "LUSC"), ("HNSC", "BLCA")]:
        rows = sheet["label"].isin(classes)
        yield X[rows].to_numpy(), (sheet["label"][rows] == classes[0]).to_numpy()
    for name, label in [("blood_mirna_keller", "disease"), ("sarcoma_nakayama", "MFH"), ("sarcoma_nakayama", "MLS")]:
        X, sheet = cohort_frames(name)
        yield np.log2(X.clip(lower=0).to_numpy() + 1), (sheet["label"] == label).to_numpy()


def shifted_scores(values, y, seed):
    rng = np.random.default_rng(seed)
    train = rng.random(len(y)) < 0.55
    for step in (fm.AbundanceFilter(), fm.StudentFilter(250, "difference", 1)):
        values = step.fit(values[train], y[train]).transform(values)
    mean, truth = values[train].mean(axis=0), y[~train]
    offsets, slopes = rng.normal(size=(2, 20, 1, len(mean)))
    for margin, count in product((0, 1, 2, 4), (1, 5, 20, 30)):
        pairs = fm.MarginPairs(count, margin).fit(values[train], y[train])
        vote = fm.KTSPClassifier(count).fit(pairs.transform(values[train]), y[train])
        for size in (0, 1, 2):
            new = mean + size * offsets + (values[~train] - mean) * np.exp(size * slopes / 4)
            predicted = vote.predict(pairs.transform(np.vstack(new))).reshape(-1, len(truth))
            yield size, margin, count, (predicted[:, truth].mean() + 1 - predicted[:, ~truth].mean()) / 2


def platform_shifts():
    scores = [row for problem in problems() for seed in range(5) for row in shifted_scores(*problem, seed)]
    means = pd.DataFrame(scores).groupby([0, 1, 2])[3].mean().unstack()
    for (size, margin), row in means.iterrows():
        yield {"SD of the offsets, log2": size, "margin": margin} | {f"k = {k}": score for k, score in row.items()}


def run():
    yield table(list(platform_shifts()))
