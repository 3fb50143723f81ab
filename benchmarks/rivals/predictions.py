"""Each rival's held-out classes for one cohort and seed, as {method: (predicted, number of features)}."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Memory
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.cohorts import default_folds, normalised_values, real_cohort
from benchmarks.harness import Unavailable
from benchmarks.rivals import glmnet

SIZES = (5, 10, 20, 40, 100)
kept = Memory(Path(__file__).parents[1] / ".cache", verbose=0).cache


@cache
def values_and_labels(name):
    """The normalised values of a cohort that has no missing ones, and its class codes."""
    cohort, _ = real_cohort(name)
    return normalised_values(cohort), np.unique(cohort.labels, return_inverse=True)[1]


@kept
def folds_of(name, seed):
    return default_folds(*real_cohort(name), seed)


def _penalties(X):
    """As in glmnet's default, the path of a wide matrix ends at about a hundredth of its start."""
    return glmnet.PENALTIES[:22] if X.shape[1] > len(X) else glmnet.PENALTIES


@kept
def elastic_net(name, seed):
    X, y = values_and_labels(name)
    predicted, sizes = glmnet.cross_validated(X, y, folds_of(name, seed), 0.1, _penalties(X))["min"]
    return {"elastic net": (predicted, np.mean(sizes))}


@kept
def tuned_lasso(name, seed):
    X, y = values_and_labels(name)
    predicted, sizes = glmnet.cross_validated(X, y, folds_of(name, seed), 1, _penalties(X))["1se"]
    return {"lasso": (predicted, np.mean(sizes))}


def _refitted(method, X, y, folds, panels):
    """Balanced logistic regression on the features that `panels(fold, size)` gives."""
    logistic = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    results = {}
    for size in SIZES:
        predicted = np.empty_like(y)
        for fold in np.unique(folds):
            panel, train = X[:, panels(fold, size)], folds != fold
            predicted[~train] = logistic.fit(panel[train], y[train]).predict(panel[~train])
        results[method, size] = predicted, size
    return results


@kept
def sized_lasso(name, seed):
    """The heaviest features of the first fit on the path that has enough of them."""
    (X, y), folds = values_and_labels(name), folds_of(name, seed)
    training_sets = [folds != fold for fold in np.unique(folds)]
    fits = glmnet.paths(X, y, training_sets, 1, np.geomspace(0.5, 0.002, 60), most_features=max(SIZES))

    def panel(fold, size):
        weights = fits[fold][1]
        counts = np.count_nonzero(weights, axis=1)
        chosen = weights[np.argmax(counts >= min(size, counts.max()))]
        return np.argsort(-chosen)[: min(size, np.count_nonzero(chosen))]

    return _refitted("lasso", X, y, folds, panel)


def _mrmr_order(X, y, count):
    """Ding and Peng's (2005) FCQ scheme: the F statistic over the mean absolute correlation with the chosen."""
    varying = np.flatnonzero(X.std(axis=0) > 0)
    standard = StandardScaler().fit_transform(X[:, varying])
    relevance, redundancy = f_classif(standard, y)[0], np.zeros(len(varying))
    order = [int(relevance.argmax())]
    while len(order) < min(count, len(varying)):
        redundancy += np.maximum(np.abs(standard[:, order[-1]] @ standard) / len(y), 0.001)
        merit = relevance / redundancy
        merit[order] = -np.inf
        order.append(int(merit.argmax()))
    return varying[order]


@kept
def mrmr(name, seed):
    (X, y), folds = values_and_labels(name), folds_of(name, seed)
    orders = [_mrmr_order(X[folds != fold], y[folds != fold], max(SIZES)) for fold in np.unique(folds)]
    return _refitted("mRMR", X, y, folds, lambda fold, size: orders[fold][:size])


@kept
def released(name, seed):
    source = os.environ.get("FEWMARK_RELEASED")
    if not source:
        raise Unavailable("needs FEWMARK_RELEASED, the src folder of a checkout of version 0.1.0")
    X, y = values_and_labels(name)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "task.npz"), X=X, y=y, folds=folds_of(name, seed), sizes=SIZES)
        script = Path(__file__).with_name("released.py")
        subprocess.run([sys.executable, script], cwd=folder, env=os.environ | {"PYTHONPATH": source}, check=True)
        result = dict(np.load(Path(folder, "result.npz")))
    fixed = {("0.1.0", size): (predicted, size) for size, predicted in zip(SIZES, result["fixed"], strict=True)}
    return {"0.1.0": (result["default"], int(result["size"])), **fixed}
