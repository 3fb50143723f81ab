"""Declining unknown tumours.

Each of the 32 classes of `pancancer_mirna_tcga` is left out in turn. The default recipe is trained on four fifths of
the other classes' samples, with its limits set on inner folds of those, and then sees the remaining fifth (known
classes) and the class left out (unknown). Shares are means over the 32 turns.
"""

import numpy as np
import pandas as pd

import fewmark
from benchmarks.cohorts import real_cohort
from benchmarks.harness import table
from fewmark.study.design.folds import stratified_folds

CONFIDENCES = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def turns(cohort):
    X, labels = cohort.to_frame(), cohort.labels
    folds = stratified_folds(np.unique(labels, return_inverse=True)[1], 5, 0)
    for turn, name in enumerate(np.unique(labels)):
        unknown, held = labels == name, folds == turn % 5
        model = fewmark.PanelClassifier(n_jobs=-1).fit(X[~unknown & ~held], labels[~unknown & ~held]).signature_
        known = model.predict(X[~unknown & held]).assign(label=labels[~unknown & held])
        fewer = np.random.default_rng(turn).permutation(model.panel)[round(len(model.panel) / 5) :]
        partial = model.predict(X.loc[~unknown & held, fewer]).assign(label=known["label"])
        yield name, known, model.predict(X[unknown]), partial


def called(calls, confidence=0.9, use_distance=True):
    return (calls["confidence"] >= confidence) & ((calls["distance"] <= 1) | (not use_distance))


def _accuracy(tables, confidence=0.9):
    calls = pd.concat(tables, ignore_index=True)
    return (calls["predicted"] == calls["label"])[called(calls, confidence)].mean()


def run():
    names, known, unknown, partial = zip(*turns(real_cohort("pancancer_mirna_tcga")[0]), strict=True)

    def share(tables, *rule):
        return np.mean([called(calls, *rule).mean() for calls in tables])

    yield (
        f"At the default confidence of 0.9, {1 - share(unknown):.1%} of unknown samples are declined (target: 85%) and "
        f"{share(known):.1%} of known ones get a call (target: 70%). With a random fifth of the panel missing, "
        f"{share(partial):.1%} get a call, and {_accuracy(partial):.1%} of those calls are right (target: 90%)."
    )
    yield f"The first target is {'met' if share(unknown) <= 0.15 else 'missed'}."
    yield "## The trade-off"
    _draw(
        [(share(known, level), 1 - share(unknown, level), level) for level in np.r_[CONFIDENCES, 0.3, 0.6, 0.85, 0.98]]
    )
    yield "![Unknown samples declined against known samples called](../images/declining.svg)"
    yield table(
        [
            {
                "`--min-confidence`": level,
                "Known: called": f"{share(known, level):.1%}",
                "Known: calls right": f"{_accuracy(known, level):.1%}",
                "Unknown: declined": f"{1 - share(unknown, level):.1%}",
                "Unknown: declined by confidence alone": f"{1 - share(unknown, level, False):.1%}",
            }
            for level in CONFIDENCES
        ]
    )
    worst = sorted(zip(names, unknown, strict=True), key=lambda pair: -called(pair[1]).mean())[:5]
    yield "## The classes least often declined"
    yield table(
        [
            {
                "Left out": name,
                "Declined": f"{1 - called(calls).mean():.0%}",
                "Mostly taken for": calls["predicted"].mode()[0],
            }
            for name, calls in worst
        ]
    )


def _draw(points):
    from matplotlib.figure import Figure

    from benchmarks.harness import DOCS

    points = sorted(points, key=lambda point: point[2])
    figure = Figure((5, 3.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Known samples called", "ylabel": "Unknown samples declined"})
    axes.plot(*list(zip(*points, strict=True))[:2], color="#0072B2", marker="o", markersize=3)
    for x, y, level in points:
        if level in CONFIDENCES:
            axes.annotate(f"{level:g}", (x, y), (4, 3), textcoords="offset points", fontsize=8)
    axes.set_title("By the confidence that a call needs", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "declining.svg", metadata={"Date": None})
