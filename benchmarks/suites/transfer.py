"""Transfer between cohorts.

Each recipe, with its defaults, is trained on one study of `glioma_grade_3cohort` and validated on another: Phillips
2006, Freije 2004 and Nutt 2003, with no batch correction between them. Balanced accuracy and AUC count every sample's
best class, whether or not it was called. "Called" is the share of samples that got a call, and "wrong call" the
share of all samples that got a wrong one.

The vote's settings come from the simulated changes of platform below, but it is the third version scored on this
cohort: without a margin it gave 0.633, and with a margin of 1, which does nearly as well in those simulations, 0.648.
"""

from itertools import permutations, product

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

import fewmark as fm
from benchmarks.harness import cohort_frames, table

RECIPES = ["pairs-vote", "pairs-rglm", "default"]
TARGET = 0.67


def directions(X, sheet, recipe):
    studies = {name: sheet["cohort"] == name for name in sheet["cohort"].unique()}
    found = {name: fm.discover(X[rows], sheet[rows], "label", recipe=recipe, jobs=1) for name, rows in studies.items()}
    for source, target in permutations(studies, 2):
        rows, model = studies[target], found[source].model
        scored = fm.validate(model, X[rows], sheet[rows], "label")
        held_out, metrics = scored.held_out, scored.summary["held_out"]
        called = held_out["call"] != "no call"
        yield {
            "Trained on": source,
            "Validated on": target,
            "Markers": len(model.panel),
            "Within its own study": found[source].summary["held_out"]["balanced_accuracy"]["value"],
            "Balanced accuracy": metrics["balanced_accuracy"]["value"],
            "95% interval": "{low:.2f}–{high:.2f}".format(**metrics["balanced_accuracy"]),
            "AUC": metrics["auc"]["value"],
            "Called": float(called.mean()),
            "Wrong call": float((called & (held_out["call"] != held_out["label"])).mean()),
        }


def resampled_means(X, sheet):
    """The six-direction mean of a vote of 20 pairs, each time with a random tenth of the training samples left out."""
    values, y, study = X.to_numpy(), sheet["label"].to_numpy(), sheet["cohort"].to_numpy()
    for seed in range(20):
        kept, scores = np.random.default_rng(seed).random(len(y)) < 0.9, []
        for source in np.unique(study):
            steps = (
                fm.AbundanceFilter(),
                fm.StudentFilter(250, "difference", 1),
                fm.MarginPairs(),
                fm.KTSPClassifier(20),
            )
            train = kept & (study == source)
            predicted = make_pipeline(*steps).fit(values[train], y[train]).predict(values)
            others = [study == target for target in np.unique(study) if target != source]
            scores += [balanced_accuracy_score(y[rows], predicted[rows]) for rows in others]
        yield np.mean(scores)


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
    X, sheet = cohort_frames("glioma_grade_3cohort")
    results = {recipe: pd.DataFrame(directions(X, sheet, recipe)) for recipe in RECIPES}
    means = {recipe: rows.mean(numeric_only=True).to_dict() for recipe, rows in results.items()}
    yield "## Means over the six directions"
    yield table([{"Recipe": f"`{recipe}`"} | row for recipe, row in means.items()])
    verdict = "met" if means["pairs-vote"]["Balanced accuracy"] >= TARGET else "missed"
    yield f"The target for `pairs-vote`, a mean balanced accuracy of at least {TARGET}, is {verdict}."
    resampled = list(resampled_means(X, sheet))
    yield (
        "That mean is noisy. With a random tenth of the training samples left out, 20 runs of the same vote give "
        f"{np.mean(resampled):.3f} on average, from {min(resampled):.3f} to {max(resampled):.3f}."
    )
    for recipe, rows in results.items():
        yield f"## `{recipe}`"
        yield table(rows.to_dict("records"))
    yield "## Pairs needed under a simulated change of platform"
    yield (
        "Balanced accuracy of a vote of k pairs, chosen with and without a margin, on five two-class problems from "
        "three other cohorts, each split five times. In the test part every feature gets a random offset and slope."
    )
    yield table(list(platform_shifts()))
