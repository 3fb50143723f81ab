"""The forest and the tree.

CPU seconds on one thread for one fit and the prediction of a held-out quarter, through the public class and with
quantising. Forests have 100 trees and try √features at a split. Every time is the better of two runs.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import cohort_frames, shared, table, timed
from benchmarks.intelex import intelex_forest
from benchmarks.splits import growth, real, simulated, split, verdict
from fewmark import ForestClassifier, TreeClassifier
from fewmark.model.format.schema import to_record
from fewmark.runtime.archive import write_archive

KINDS = {
    "fewmark": (ForestClassifier, TreeClassifier),
    "scikit-learn": (RandomForestClassifier, DecisionTreeClassifier),
}


def predictions(model, data):
    timing = timed(lambda: model.fit(data.X, data.y).predict(data.X_new), 2)
    return timing.cpu, accuracy_score(data.y_new, timing.result)


def forest_speed(data, target):
    ours, our_accuracy = predictions(ForestClassifier(random_state=0), data)
    plain, plain_accuracy = predictions(RandomForestClassifier(random_state=0), data)
    intel, intel_accuracy = predictions(intelex_forest(random_state=0), data)
    return {
        "Input": data.name,
        "fewmark": ours,
        "scikit-learn": plain,
        "intelex, 32 bins": intel,
        "Target": f"{target}, 4" if target else "2, 2",
        "× scikit-learn": verdict(plain / ours, target or 2),
        "× intelex": verdict(intel / ours, 4 if target else 2),
        "Accuracy, in that order": f"{our_accuracy:.3f}, {plain_accuracy:.3f}, {intel_accuracy:.3f}",
    }


def tree_speed(data):
    ours, our_accuracy = predictions(TreeClassifier(), data)
    peer, peer_accuracy = predictions(DecisionTreeClassifier(random_state=0), data)
    return {
        "Input": data.name,
        "fewmark": ours,
        "scikit-learn": peer,
        "Ratio (target 2)": verdict(peer / ours, 2),
        "Accuracy, in that order": f"{our_accuracy:.3f}, {peer_accuracy:.3f}",
    }


def cross_validated(name):
    matrix, sheet = cohort_frames(name)
    scores = {}
    for fold in range(4):
        data = split(name, matrix.fillna(0), sheet["label"], fold)
        with warnings.catch_warnings(action="ignore"):  # about constant features
            best = np.argsort(-np.nan_to_num(f_classif(data.X, data.y)[0]))[:10]
        for who, (forest, tree) in KINDS.items():
            single = tree(random_state=fold).fit(data.X, data.y).score(data.X_new, data.y_new)
            for seed in fold, fold + 4:
                whole = forest(random_state=seed).fit(data.X, data.y).predict(data.X_new)
                panel = forest(random_state=seed).fit(data.X[:, best], data.y).score(data.X_new[:, best], data.y_new)
                own = [accuracy_score(data.y_new, whole), balanced_accuracy_score(data.y_new, whole), panel, single]
                scores.setdefault(who, []).append(own)
    return np.array([np.mean(own, axis=0) for own in scores.values()])


def accuracy():
    names = sorted(path.name for path in shared("cohorts").iterdir() if path.is_dir())
    scores = {f"`{name}`": cross_validated(name) for name in names}
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    titles = ["Forest", "Forest, balanced accuracy", "Forest on 10 markers", "Tree"]
    yield "Each pair is fewmark, then scikit-learn: four folds, two forests each, on the values as they come."
    yield table(
        [
            {"Cohort": name, **{title: f"{a:.3f}, {b:.3f}" for title, (a, b) in zip(titles, pair.T, strict=True)}}
            for name, pair in scores.items()
        ]
    )
    gap = 100 * (scores["Mean"][0, 0] - scores["Mean"][1, 0])
    outcome = "met" if gap >= -1 else "missed"
    yield f"The forests' mean accuracy differs by {gap:+.2f} points (target: no more than 1 below; {outcome})."


def size_curve():
    data = simulated(6_000, 4_500, 59)
    rows = []
    for width in 1, 30, 300, 4_500:
        X = np.ascontiguousarray(data.X[:, :width])
        models = {"Forest": ForestClassifier(random_state=0), "Tree": TreeClassifier()}
        rows.append({"Columns": width, **{name: fit_seconds(model, X, data.y) for name, model in models.items()}})
    return table(rows)


def fit_seconds(model, X, y):
    return timed(lambda: model.fit(X, y)).cpu


def saved_megabytes(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forest")
        write_archive(path, {"step": to_record(ForestClassifier(random_state=0).fit(data.X, data.y))}, compress=True)
        return path.stat().st_size / 1e6


def run():
    many, glioma, pancancer = simulated(1_473, 2_000, 59), real("glioma_meth_tcga"), real("pancancer_mirna_tcga")
    small, wide = real("sarcoma_khan"), real("sarcoma_nakayama")
    yield "## Forest"
    yield table([forest_speed(*case) for case in [(many, 30), (glioma, 20), (pancancer, 20), (small, 0), (wide, 0)]])
    yield f"The first of these forests takes {saved_megabytes(many):.2f} MB in a compressed file."
    yield "## Tree"
    yield table([tree_speed(data) for data in (many, glioma, pancancer, small, wide)])
    yield "## Held-out accuracy"
    yield from accuracy()
    yield "## Points of a size curve"
    yield "One fit on 6,000 simulated rows of 59 classes, about what SMOTE makes of the cohort of Ren 2022."
    yield size_curve()
    yield "## Growth"
    yield growth({"Forest": ForestClassifier(random_state=0).fit, "Tree": TreeClassifier().fit})
