"""The extreme learning machine and the random-subspace ensemble on cohorts.

CPU seconds on one thread for one fit and the prediction of a held-out quarter, the best of two runs, and that
quarter's balanced accuracy. The single machine's peer is hpelm (`pip install hpelm`) with the same 500 sigmoid units
and penalty. An ensemble's peer is scikit-learn's `BaggingClassifier` with members of the same kind and size, drawn
from oversampled classes; it does not score its members out of bag, as fewmark does.
"""

import warnings
from functools import partial

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from scipy.special import expit
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC

from benchmarks.harness import Unavailable, cohort_frames, table, timed
from benchmarks.splits import peak_megabytes
from fewmark import ELMClassifier, RandomSubspaceClassifier
from fewmark.study.design.folds import stratified_folds
from tests.support import planted

PEER_MEMBERS = {
    "elm": make_pipeline(GaussianRandomProjection(50), FunctionTransformer(expit), RidgeClassifier()),
    "svm": SVC(gamma="auto"),
    "ann": MLPClassifier((50,), "logistic", solver="lbfgs", alpha=1.0, max_iter=30),
}


def split(X, labels):
    y = np.unique(labels, return_inverse=True)[1]
    held = stratified_folds(y, 4, 0) == 0
    return X[~held], y[~held], X[held], y[held]


def cohort(name):
    matrix, sheet = cohort_frames(name)
    return split(matrix.fillna(matrix.median()).to_numpy(), sheet["label"])


def ours(step, X, y, new):
    return step.fit(X, y).predict(new)


def by_hpelm(X, y, new):
    try:
        from hpelm import ELM
    except ImportError as error:
        raise Unavailable("needs hpelm: pip install hpelm") from error
    scaler, machine = StandardScaler().fit(X), ELM(X.shape[1], int(y.max()) + 1, norm=1.0)
    machine.add_neurons(500, "sigm")
    machine.train(scaler.transform(X), np.eye(y.max() + 1)[y], "c")
    return machine.predict(scaler.transform(new)).argmax(axis=1)


def by_bagging(member, X, y, new):
    scaler, classes = StandardScaler().fit(X), int(y.max()) + 1
    rows, width = classes * max(5, round(0.1 * len(y) / classes)), round(np.sqrt(X.shape[1]))
    bagging = BaggingClassifier(PEER_MEMBERS[member], 100, max_samples=rows, max_features=width, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        bagging.fit(*RandomOverSampler(random_state=0).fit_resample(scaler.transform(X), y))
        return bagging.predict(scaler.transform(new))


def contest(name, title, step, peer, X, y, new, truth):
    mine, theirs = timed(lambda: ours(step, X, y, new), 2), timed(lambda: peer(X, y, new), 2)
    ratio = theirs.cpu / mine.cpu
    return {
        "Method": name,
        "Input": f"`{title}` ({len(X):,} × {X.shape[1]:,}, {y.max() + 1} classes)",
        "fewmark": mine.cpu,
        "Peer": theirs.cpu,
        "Ratio (target 2)": f"{ratio:.1f} ({'met' if ratio >= 2 else 'missed'})",
        "Accuracy": balanced_accuracy_score(truth, mine.result),
        "Peer's": balanced_accuracy_score(truth, theirs.result),
    }


def growth(samples, features, classes):
    X, y, new, _ = split(*planted([samples // classes] * classes, features))
    row = {"Simulated input": f"{samples:,} × {features:,}, {classes} classes"}
    for name, step in {"ELM": ELMClassifier(), "ELM ensemble": RandomSubspaceClassifier()}.items():
        row[f"{name}, CPU s"] = timed(partial(ours, step, X, y, new)).cpu
        row[f"{name}, MB"] = peak_megabytes(partial(ours, step, X, y, new))
    return row


def run():
    cohorts = {name: cohort(name) for name in ("sarcoma_khan", "glioma_meth_tcga", "pancancer_mirna_tcga")}
    pairs = {"ELM": (ELMClassifier(random_state=0), by_hpelm)}
    for member in PEER_MEMBERS:
        pairs[f"100 × {member}"] = RandomSubspaceClassifier(member, random_state=0), partial(by_bagging, member)
    yield table([contest(name, title, *pair, *data) for name, pair in pairs.items() for title, data in cohorts.items()])
    yield "## Growth"
    yield table([growth(*shape) for shape in [(600, 1000, 3), (6000, 1000, 3), (600, 10_000, 3), (600, 1000, 30)]])
