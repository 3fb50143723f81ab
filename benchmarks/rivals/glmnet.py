"""R's glmnet as a rival: the grouped multinomial lasso and elastic net, both class-weighted."""

import shutil
import subprocess
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.harness import Unavailable

SCRIPT = Path(__file__).with_name("glmnet_paths.R")
#: Values of alpha × lambda. They are fixed, so that no held-out sample has a say in them.
PENALTIES = np.geomspace(0.5, 0.0005, 28)
THRESHOLD = 1e-5


def paths(X, y, training_sets, alpha, penalties=PENALTIES, most_features=None):
    """For each mask of training rows: the other rows' probabilities, and each feature's weight, at each penalty."""
    if not shutil.which("Rscript"):
        raise Unavailable("needs Rscript with the R package glmnet")
    inputs = {"x": X, "y": y, "lambda": penalties / alpha, "training": training_sets}
    arguments = [X.shape[1], alpha, THRESHOLD, most_features or X.shape[1] + 1]
    with tempfile.TemporaryDirectory() as folder:
        for name, values in inputs.items():
            np.asarray(values, float).tofile(Path(folder, name))
        done = subprocess.run(["Rscript", SCRIPT, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(f"needs the R package glmnet: {done.stderr.strip()[-200:]}")
        return [
            (
                np.fromfile(Path(folder, f"probabilities{number}")).reshape(len(penalties), -1, y.max() + 1),
                np.fromfile(Path(folder, f"weights{number}")).reshape(len(penalties), -1),
            )
            for number in range(1, len(training_sets) + 1)
        ]


def cross_validated(X, y, folds, alpha, penalties=PENALTIES):
    """Held-out classes and each fold's number of features, at `lambda.min` and at `lambda.1se`.

    This is `cv.glmnet` with the other four folds as `foldid`. Two outer folds then share each inner fit.
    """
    names = np.unique(folds).tolist()
    left_out = [(fold,) for fold in names] + list(combinations(names, 2))
    fits = paths(X, y, [~np.isin(folds, out) for out in left_out], alpha, penalties)
    fit_without = dict(zip(map(frozenset, left_out), fits, strict=True))
    weights = 1 / np.bincount(y)[y]

    def deviance(outer, inner):
        scored = folds[np.isin(folds, [outer, inner])] == inner
        probabilities = fit_without[frozenset([outer, inner])][0][:, scored]
        own = probabilities[:, np.arange(scored.sum()), y[folds == inner]]
        return np.average(-2 * np.log(np.clip(own, 1e-5, 1)), axis=1, weights=weights[folds == inner])

    results = {rule: (np.empty_like(y), []) for rule in ("min", "1se")}
    for outer in names:
        deviances = np.array([deviance(outer, inner) for inner in names if inner != outer])
        mean, error = deviances.mean(axis=0), deviances.std(axis=0) / np.sqrt(len(deviances) - 1)
        best = mean.argmin()
        probabilities, feature_weights = fit_without[frozenset([outer])]
        for rule, place in (("min", best), ("1se", np.argmax(mean <= mean[best] + error[best]))):
            predicted, sizes = results[rule]
            predicted[folds == outer] = probabilities[place].argmax(axis=1)
            sizes.append(np.count_nonzero(feature_weights[place]))
    return results
