"""Wrappers and clustering.

CPU seconds on one thread, with kernels already compiled. The real data are MFH against MFS in `sarcoma_nakayama`:
26 of the 36 samples, logged, on the 1,000 genes of best signal-to-noise ratio. The target is twice the fastest peer.
"""

import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import fewmark
from benchmarks.harness import Unavailable, cohort_frames, table, timed, timed_once
from benchmarks.splits import peak_megabytes
from fewmark.data.view import View
from fewmark.steps.explain.linkage import centroid_linkage, sample_gram
from tests.steps.wrappers import plain
from tests.support import planted

#: Each wrapper's plain version, and the nearest scikit-learn classifier.
PEERS = {
    fewmark.KNNWrapper: (plain.knn, KNeighborsClassifier(3)),
    fewmark.RegressionWrapper: (plain.regression, RidgeClassifier(1e-9)),
    fewmark.WeightedVotingWrapper: (plain.voting, None),
    fewmark.SVMWrapper: (plain.svm, SVC(kernel="linear", C=0.5)),
    fewmark.FNNSweepWrapper: (plain.fnn, None),
    fewmark.BFCSClassifier: (plain.bfcs, None),
}
SHAPES = [(60, 1000, 2), (600, 1000, 2), (60, 10_000, 2), (60, 1000, 20), (600, 1000, 7)]


def sarcomas():
    matrix, sheet = cohort_frames("sarcoma_nakayama")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(sheet["label"].isin(["MFH", "MFS"])))[:26]
    X, y = np.log2(matrix.to_numpy()[rows].clip(1)), np.where(sheet["label"].iloc[rows] == "MFS", 1.0, -1.0)
    return fewmark.SignalToNoiseFilter(1000).fit_transform(X, y), y


def search_row(wrapper, X, y):
    (refit, classifier), Z = PEERS[wrapper], plain.standardised(X)
    model = wrapper(n_models=1, max_genes=4, **({"n_epochs": 0} if wrapper is fewmark.FNNSweepWrapper else {}))
    ours = timed_once(lambda: model.fit(X, y)).cpu
    loop = timed(lambda: plain.increasing(refit, Z, y, n_models=1, size=4))
    peers = [loop.cpu]
    if classifier is not None:
        selector = SequentialFeatureSelector(classifier, n_features_to_select=4, cv=[(np.arange(len(y)),) * 2])
        peers.append(timed(lambda: selector.fit(Z, y)).cpu)
    same = model.stage_columns()[-1][model.at_stage(-1).member_columns()[0]].tolist() == loop.result[0]
    return {
        "Wrapper": wrapper.__name__,
        "fewmark": ours,
        "Refit loop": loop.cpu,
        "SequentialFeatureSelector": peers[1] if len(peers) > 1 else "",
        "Ratio to the faster": min(peers) / ours,
        "Target": "met" if min(peers) >= 2 * ours else "missed",
        "Same genes as the loop": "yes" if same else "no",
    }


def growth_row(wrapper):
    row = {"Wrapper": wrapper.__name__}
    for n, p, classes in SHAPES:
        X, labels = planted([n // classes + (k < n % classes) for k in range(classes)], p, shift=1.5)
        row[f"{n} × {p:,}, {classes}"] = timed(lambda X=X, labels=labels: wrapper().fit(X, labels)).cpu
    row["MB"] = peak_megabytes(lambda: wrapper(n_models=1).fit(X, labels == labels[0]))
    return row


def linkage_row(n, p, treecluster):
    X = np.asfortranarray(planted([n // 4] * 4, p)[0])
    ours = timed(lambda: centroid_linkage(sample_gram(View.of(X, scale="log"), pearson=False)))
    row = {"Simulated samples × genes": f"{n:,} × {p:,}", "fewmark": ours.cpu}
    if treecluster is None:
        return row | dict.fromkeys(["Biopython", "Ratio", "Largest gap in heights"], "")
    peer = timed(lambda: treecluster(X - X.mean(axis=0, dtype=float), method="c", dist="u"))
    gap = np.abs(ours.result[:, 2] - [peer.result[merge].distance for merge in range(n - 1)]).max()
    return row | {"Biopython": peer.cpu, "Ratio": peer.cpu / ours.cpu, "Largest gap in heights": float(gap)}


def run():
    try:
        from Bio.Cluster import treecluster
    except ImportError as error:
        raise Unavailable("needs `pip install biopython`") from error
    X, y = sarcomas()
    yield "## The search: one model of four genes, on the real data"
    yield (
        "The refit loop is the same search with every candidate fitted from nothing. scikit-learn's selector also "
        "scores on the training rows here, but breaks ties otherwise. FNN-SWEEP is timed without back-propagation."
    )
    yield table([search_row(wrapper, X, y) for wrapper in PEERS])
    yield "## Whole fits: ten models of up to ten genes, on simulated samples × genes, classes"
    yield "MB is the peak allocation while a model grows on 600 × 1,000."
    yield table([growth_row(wrapper) for wrapper in PEERS])
    yield "## Centroid linkage"
    yield "Biopython wraps the C Clustering Library, which Cluster 3.0 is built on. It is not run at the largest size."
    yield table(
        [linkage_row(*shape) for shape in [(36, 12_000, treecluster), (400, 12_000, treecluster), (2500, 40_000, None)]]
    )
