"""LASSO and LightGBM rankings.

CPU seconds of one fit on one thread, on three quarters of the samples. Accuracy is balanced, on the other quarter,
of a shrinkage discriminant on the ranking's first 10, 20 and 40 features. One split makes it rough.
"""

import warnings

import lightgbm
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import scale

from benchmarks.harness import cohort_frames, table, timed, timed_once
from benchmarks.splits import growth, real, simulated, split, verdict
from fewmark.steps.rankers.lasso import LassoRanker
from fewmark.steps.rankers.lightgbm import LightGBMRanker

COHORTS = "sarcoma_khan", "gbm_idhwt_meth_tcga", "glioma_meth_tcga", "pancancer_mirna_tcga"
SIZES, ROUNDS, FOLDS = (10, 20, 40), (2, 5, 10, 20, 50, 100), 2
AS_GOOD = 0.005


def accuracy(columns, data):
    priors = np.full(data.y.max() + 1, 1 / (data.y.max() + 1))
    model = LinearDiscriminantAnalysis("lsqr", shrinkage=0.05, priors=priors).fit(data.X[:, columns], data.y)
    return balanced_accuracy_score(data.y_new, model.predict(data.X_new[:, columns]))


def accuracies(order, data):
    return ", ".join(f"{accuracy(order[:size], data):.2f}" for size in SIZES)


def mean_accuracy(order, data):
    return np.mean([accuracy(order[:size], data) for size in SIZES])


def peer_entry(X, y):
    """The same scores from scikit-learn's `lasso_path`, at its default tolerance."""
    Z, targets = np.asfortranarray(scale(X.astype(float))), scale(np.eye(y.max() + 1)[y]).T
    alphas = (np.abs(targets @ Z).max() / len(y) * np.geomspace(1, 0.01, 100))[1:]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return sum(((lasso_path(Z, target, alphas=alphas)[1] != 0) * alphas).max(axis=1) for target in targets)


def lasso(data):
    ours, peer = timed_once(lambda: LassoRanker().fit(data.X, data.y)), timed(lambda: peer_entry(data.X, data.y))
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


def at_its_defaults(data):
    """Yield LightGBM's CPU time so far, and the accuracy of its ranking, after each number of `ROUNDS`."""
    settings = {"objective": "multiclass", "num_class": data.y.max() + 1, "num_threads": 1, "verbosity": -1}
    start = timed(lambda: lightgbm.Booster(settings, lightgbm.Dataset(data.X, data.y)))
    booster, seconds = start.result, start.cpu
    for done in range(1, ROUNDS[-1] + 1):
        seconds += timed(booster.update).cpu
        if done in ROUNDS:
            order = np.lexsort((-booster.feature_importance("gain"), -booster.feature_importance("split")))
            yield seconds, mean_accuracy(order, data)


def at_our_defaults(data):
    fit = timed(lambda: LightGBMRanker(random_state=0).fit(data.X, data.y))
    return fit.cpu, mean_accuracy(fit.result.order_, data)


def at_equal_quality(name):
    matrix, sheet = cohort_frames(name)
    folds = [split(f"`{name}`", matrix, sheet["label"], fold) for fold in range(FOLDS)]
    our_seconds, ours = np.mean([at_our_defaults(data) for data in folds], axis=0)
    for stage in zip(ROUNDS, *map(at_its_defaults, folds), strict=True):
        rounds, (seconds, theirs) = stage[0], np.mean(stage[1:], axis=0)
        if theirs >= ours - AS_GOOD:
            break
    return {
        "Input": folds[0].name,
        "fewmark's defaults": our_seconds,
        "LightGBM's defaults": seconds,
        "Its rounds": rounds,
        "Ratio (target 2)": verdict(seconds / our_seconds, 2),
        "Accuracy, in that order": f"{ours:.3f}, {theirs:.3f}",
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
    yield "## LASSO beside scikit-learn"
    yield table([lasso(real(name)) for name in COHORTS])
    yield "## LightGBM at equal quality"
    yield (
        "The ranker calls LightGBM, so at equal settings the two take the same time; only its defaults are lighter. "
        f"LightGBM at its own defaults is stopped at the first of {', '.join(map(str, ROUNDS))} rounds where its "
        f"ranking is within {AS_GOOD} of fewmark's. Accuracy is the mean over the three sizes and {FOLDS} splits. "
        "The stop is chosen on the held-out samples, which favours LightGBM."
    )
    LightGBMRanker(n_estimators=1).fit(*simulated(60, 20, 3)[1:3])  # loads the kernels
    yield table([at_equal_quality(name) for name in COHORTS])
    data = simulated(1_200, 9_000, 59)
    yield f"## At the size of Ren 2022 after Boruta: {data.name}"
    yield table([large("LASSO", LassoRanker(), 60, data), large("LightGBM", LightGBMRanker(random_state=0), 180, data)])
    yield "## Growth of time and memory"
    yield "LightGBM's memory is allocated outside Python, and is not traced."
    yield growth({"LASSO": LassoRanker().fit, "LightGBM": LightGBMRanker(random_state=0).fit}, untraced=["LightGBM"])
