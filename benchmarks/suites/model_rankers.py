"""LASSO and LightGBM rankings.

CPU seconds of one fit on one thread, on three quarters of the samples. Accuracy is balanced, on the other quarter,
of a shrinkage discriminant on the ranking's first 10, 20 and 40 features. One split makes it rough.
"""

import warnings

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import scale

from benchmarks.harness import table, timed
from benchmarks.splits import growth, real, simulated, verdict
from fewmark.steps.rankers.lasso import LassoRanker
from fewmark.steps.rankers.lightgbm import LightGBMRanker

PUBLISHED = {"min_child_samples": 20, "min_split_gain": 0, "max_bin": 255, "colsample_bytree": 1}


def accuracies(order, data):
    def accuracy(columns):
        priors = np.full(data.y.max() + 1, 1 / (data.y.max() + 1))
        model = LinearDiscriminantAnalysis("lsqr", shrinkage=0.05, priors=priors).fit(data.X[:, columns], data.y)
        return balanced_accuracy_score(data.y_new, model.predict(data.X_new[:, columns]))

    return ", ".join(f"{accuracy(order[:size]):.2f}" for size in (10, 20, 40))


def peer_entry(X, y):
    """The same scores from scikit-learn's `lasso_path`, at its default tolerance."""
    Z, targets = np.asfortranarray(scale(X.astype(float))), scale(np.eye(y.max() + 1)[y]).T
    alphas = (np.abs(targets @ Z).max() / len(y) * np.geomspace(1, 0.01, 100))[1:]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return sum(((lasso_path(Z, target, alphas=alphas)[1] != 0) * alphas).max(axis=1) for target in targets)


def lasso(data):
    ours, peer = timed(lambda: LassoRanker().fit(data.X, data.y), 2), timed(lambda: peer_entry(data.X, data.y))
    return {
        "Input": data.name,
        "fewmark": ours.cpu,
        "`lasso_path`": peer.cpu,
        "Ratio (target 2)": verdict(peer.cpu / ours.cpu, 2),
        "Top 100 shared": len(np.intersect1d(ours.result.order_[:100], np.argsort(-peer.result)[:100])),
        "Accuracy": accuracies(ours.result.order_, data),
        'With `combine="max"`': accuracies(LassoRanker(combine="max").fit(data.X, data.y).order_, data),
        "Literal reading's": accuracies(LassoRanker(literal=True).fit(data.X, data.y).order_, data),
    }


def lightgbm(data):
    ours = timed(lambda: LightGBMRanker(random_state=0).fit(data.X, data.y), 2)
    peer = timed(lambda: LightGBMRanker(**PUBLISHED).fit(data.X, data.y))
    return {
        "Input": data.name,
        "fewmark's defaults": ours.cpu,
        "LightGBM's defaults": peer.cpu,
        "Ratio (target 2)": verdict(peer.cpu / ours.cpu, 2),
        "Accuracy": accuracies(ours.result.order_, data),
        "At LightGBM's": accuracies(peer.result.order_, data),
    }


def large(name, ranker, target, data):
    seconds = timed(lambda: ranker.fit(data.X, data.y)).cpu
    return {
        "Ranker": name,
        "Seconds": seconds,
        "Target": f"{target} ({'met' if seconds <= target else 'missed'})",
        "Its own estimate": ranker.expected_seconds(*data.X.shape, data.y.max() + 1),
        "Entered": f"{ranker.details()['entered'].sum():,}",
        "Accuracy": accuracies(ranker.order_, data),
    }


def run():
    cohorts = [
        real(name) for name in ("sarcoma_khan", "gbm_idhwt_meth_tcga", "glioma_meth_tcga", "pancancer_mirna_tcga")
    ]
    yield "## LASSO beside scikit-learn"
    yield table([lasso(data) for data in cohorts])
    yield "## LightGBM at fewmark's defaults and at its own"
    yield table([lightgbm(data) for data in cohorts])
    data = simulated(1_200, 9_000, 59)
    yield f"## At the size of Ren 2022 after Boruta: {data.name}"
    yield table([large("LASSO", LassoRanker(), 60, data), large("LightGBM", LightGBMRanker(random_state=0), 180, data)])
    yield "## Growth of time and memory"
    yield "LightGBM's memory is allocated outside Python, and is not traced."
    yield growth({"LASSO": LassoRanker().fit, "LightGBM": LightGBMRanker(random_state=0).fit}, untraced=["LightGBM"])
