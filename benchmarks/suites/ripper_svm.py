"""RIPPER, the linear SVM and SMOTE.

CPU seconds on one thread, the best of a few runs. A classifier's time is one fit and the prediction of a held-out
quarter, through the public class. Weka is timed inside a warm Java machine, without its start or its reading.
"""

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE as PeerSMOTE
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from benchmarks.harness import shared, table, timed
from benchmarks.splits import growth, real, simulated, split, verdict
from benchmarks.weka import weka_predictions
from fewmark.data.view import View
from fewmark.steps.classifiers.ripper import RipperClassifier
from fewmark.steps.classifiers.svm import LinearSVMClassifier
from fewmark.steps.prepare.smote import SMOTE
from tests.support import reference_set

REFERENCES = ["wine", "breast_cancer", "khan"]


def reference(name):
    shared(f"reference/{name}")
    matrix, sheet = reference_set(name)
    return matrix.to_numpy(np.float32), sheet["class"].to_numpy()


def predictions(model, data):
    return timed(lambda: model.fit(data.X, data.y).predict(data.X_new), 5)


def ripper_speed(data):
    ours = predictions(RipperClassifier(random_state=0), data)
    peer = weka_predictions("rules.JRip", data.X, data.y, data.X_new)
    return {
        "Input": data.name,
        "fewmark": ours.cpu,
        "JRip": peer.cpu,
        "Ratio (target 3)": verdict(peer.cpu / ours.cpu, 3),
        "Accuracy, one split": np.mean(ours.result == data.y_new),
        "JRip's": np.mean(peer.result == data.y_new),
    }


def ripper_accuracy(name):
    (X, y), weka = reference(name), pd.read_csv(shared(f"reference/{name}/jrip_cv.tsv"), sep="\t")
    runs = [(RipperClassifier(random_state=k), StratifiedKFold(10, shuffle=True, random_state=k)) for k in range(10)]
    ours = np.mean([cross_val_predict(model, X, y, cv=folds) == y for model, folds in runs])
    floor = weka["accuracy"].mean() - 2 * weka["accuracy"].std()
    return {
        "Input": f"`{name}`",
        "Accuracy": ours,
        "JRip's": weka["accuracy"].mean(),
        "Target": f"{floor:.3f} ({'met' if ours >= floor else 'missed'})",
        "Rules": np.mean([len(model.fit(X, y).rules()) for model, _ in runs]),
        "JRip's rules": weka["rules_on_all_samples"].mean(),
    }


def svc_on_gram(X, y, X_new):
    scaler = MinMaxScaler()
    scaled = scaler.fit_transform(X)
    return SVC(kernel="precomputed").fit(scaled @ scaled.T, y).predict(scaler.transform(X_new) @ scaled.T)


def svm_speed(data):
    ours, peer = predictions(LinearSVMClassifier(), data), timed(lambda: svc_on_gram(data.X, data.y, data.X_new), 5)
    weka = weka_predictions("functions.SMO", data.X, data.y, data.X_new) if data.y.max() < 10 else None
    return {
        "Input": data.name,
        "fewmark": ours.cpu,
        "SVC": peer.cpu,
        "Ratio (target 2)": verdict(peer.cpu / ours.cpu, 2),
        "Same class as SVC": np.mean(ours.result == peer.result),
        "SMO": weka.cpu if weka else "not run",
        "Same class as SMO": np.mean(ours.result == weka.result) if weka else "",
    }


def svm_curve(data):
    X, y, X_new = data.X, data.y, data.X_new
    widths = np.unique(np.geomspace(1, X.shape[1], 25).round().astype(int)).tolist()

    def along_the_curve():
        models = LinearSVMClassifier().fit_widths(View.of(X, scale="log"), y, widths)
        return [model.predict_proba(X_new[:, : model.n_features_in_]) for model in models]

    ours = timed(along_the_curve, 2).cpu
    peer = timed(lambda: [svc_on_gram(X[:, :width], y, X_new[:, :width]) for width in widths], 2).cpu
    return {
        "Input": data.name,
        "Sizes": len(widths),
        "fewmark": ours,
        "SVC": peer,
        "Ratio (target 2)": verdict(peer / ours, 2),
    }


def smote_speed(data):
    samplers = [kind(k_neighbors=4, random_state=0) for kind in (SMOTE, PeerSMOTE)]
    ours, peer = (timed(lambda sampler=sampler: sampler.fit_resample(data.X, data.y), 5).cpu for sampler in samplers)
    return {"Input": data.name, "fewmark": ours, "imbalanced-learn": peer, "Ratio (target 2)": verdict(peer / ours, 2)}


def run():
    references = [split(f"`{name}`", *reference(name)) for name in REFERENCES]
    glioma, pancancer, many = real("glioma_meth_tcga"), real("pancancer_mirna_tcga", 100), simulated(1_200, 2_000, 59)
    yield "## RIPPER beside Weka's JRip"
    yield table([ripper_speed(data) for data in [*references, glioma, pancancer]])
    yield "Ten runs of 10-fold cross-validation. The target is JRip's mean less two of its standard deviations."
    yield table([ripper_accuracy(name) for name in REFERENCES])
    yield "## The linear SVM beside scikit-learn's SVC on a float32 Gram matrix, and Weka's SMO"
    yield "Matrix products take most of the time on wide input, and fewmark's are in float64."
    yield table([svm_speed(data) for data in [*references, simulated(30, 22_000, 2), glioma, many]])
    yield "A whole size curve, against a separate SVC for each size:"
    yield table([svm_curve(data) for data in (glioma, many)])
    yield "## SMOTE"
    yield table([smote_speed(data) for data in (real("glioma_meth_tcga", 20), glioma, pancancer, many)])
    yield "## Growth of a fit's time and memory"
    yield growth(
        {
            "RIPPER": RipperClassifier(random_state=0).fit,
            "SVM": LinearSVMClassifier().fit,
            "SMOTE": SMOTE(random_state=0).fit_resample,
        }
    )
