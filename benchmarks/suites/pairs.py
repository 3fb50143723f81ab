"""Pair classifiers.

CPU seconds on one thread, with compiled kernels cached. Data are simulated unless named. randomGLM and switchBox
were not run: the peer for RGLM is R's `stepAIC`, timed on the forward selections that the bags need.
"""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd

import fewmark as fm
from benchmarks.harness import shared, table, timed, timed_once
from benchmarks.rscript import in_r
from fewmark.data.view import FeatureInfo, View
from fewmark.steps.pairs.bags import Bag, draw_rows


def simulated(n_samples=508, n_features=250, n_classes=2, shift=0.5, n_markers=30):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n_samples) % n_classes)
    X = rng.normal(size=(n_samples, n_features)) + rng.normal(size=n_features)
    X[:, :n_markers] += shift * (y[:, None] == np.arange(n_markers) % n_classes)
    return X.astype(np.float32), y


def screened(X, y, count=80):
    """The ranked pairs, as a study gives them to a classifier."""
    step = fm.PairFeatures().fit(X)
    pairs = step.apply(View.of(X))
    order = fm.PairScreen(count).fit(pairs, y).order_

    def describe(columns):
        return FeatureInfo(columns.astype(str), np.full(len(columns), "beta"), step.sources(columns))

    return replace(pairs, describer=describe).select(order)


def rglm_times():
    for title, shift, n_markers in [("weak, diffuse", 0.3, 250), ("moderate", 0.5, 30), ("strong", 2.0, 60)]:
        X, y = simulated(shift=shift, n_markers=n_markers)
        pairs = np.asarray(screened(X, y))
        run = timed(lambda pairs=pairs, y=y: fm.RGLMClassifier(random_state=0).fit(pairs, y), 2)
        yield {
            "Signal": title,
            "Pairs in a bag's model": float(run.result.times_selected_.sum() / 100),
            "CPU seconds": run.cpu,
            "Under 2": "met" if run.cpu < 2 else "missed",
        }


def beside_step_aic():
    X, y = simulated()
    pairs, signs, rng = np.asarray(screened(X, y)), 2.0 * y - 1, np.random.default_rng(0)
    for number in (1, 2):
        counts, features = draw_rows(rng, signs), rng.choice(80, 50, replace=False)
        rows = np.flatnonzero(counts)
        bag = Bag(np.ascontiguousarray(pairs.T), rows, counts[rows].astype(float), signs[rows])
        ours = timed_once(lambda bag=bag, features=features: bag.select(features, 50))
        work = (
            "{d <- data.frame(t(x)); scope <- reformulate(names(d)); first <- names(d)[which.max(abs(cor(d, y)))]; "
            'd$y <- y - 1; stepAIC(glm(reformulate(first, "y"), binomial, d), scope, direction = "forward", trace = 0)}'
        )
        terms = 'as.integer(sub("X", "", names(coef(r))[-1])) - 1'
        seconds, theirs = in_r(np.repeat(pairs[:, features], counts, axis=0), np.repeat(y, counts), "MASS", work, terms)
        yield {
            "Bag": number,
            "Pairs chosen": len(ours.result),
            "Same pairs in the same order": np.array_equal(ours.result, features[theirs.astype(int)]),
            "fewmark": ours.cpu,
            "stepAIC": float(seconds),
            "Times faster": float(seconds / ours.cpu),
        }


def agreement(name):
    folder = shared(f"reference/{name}")
    X = pd.read_csv(folder / "matrix.tsv.gz", sep="\t", index_col=0).T
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).loc[X.index]
    train, y = sheet["split"] != "test", sheet["class"]
    theirs = [json.loads((folder / f"randomglm_seed{seed}.json").read_text()) for seed in (1, 2)]
    counted = [pd.Series(run["times_selected"]).reindex(X.columns, fill_value=0) for run in theirs]
    ours = [fm.RGLMClassifier(random_state=seed).fit(X[train], y[train]) for seed in range(10)]
    runs = {
        "randomGLM, seed against seed": ([counted], [(run["oob_accuracy"], run["test_accuracy"]) for run in theirs]),
        "fewmark's 10 seeds against those two": (
            [(pd.Series(model.times_selected_[0], X.columns), other) for model in ours for other in counted],
            [(model.oob_score_, model.score(X[~train], y[~train])) for model in ours],
        ),
    }
    for title, (couples, accuracies) in runs.items():
        common = [len(a.nlargest(10).index.intersection(b.nlargest(10).index)) for a, b in couples]
        yield {
            "Data": name,
            "Runs": title,
            "Out-of-bag accuracy": spread([oob for oob, _ in accuracies]),
            "Test accuracy": spread([test for _, test in accuracies]),
            "Shared in the top 10": spread(common, 1),
            "Correlation of times selected": spread([a.corr(b) for a, b in couples]),
        }


def spread(values, digits=3):
    mean, low, high = (f"{value:.{digits}f}" for value in (np.mean(values), min(values), max(values)))
    return mean if low == high else f"{mean} ({low}–{high})"


def beside_rowttests():
    X, y = simulated()
    work = "{ij <- combn(nrow(x), 2); rowttests((x[ij[1, ], ] < x[ij[2, ], ]) * 1, factor(y))}"
    seconds, differences = in_r(X, y, "genefilter", work, "r$dm")
    ours = timed_once(lambda: fm.PairScreen().fit(fm.PairFeatures().fit(X).apply(View.of(X)), y))
    return (
        f"Forming and testing the 31,125 pairs of 508 × 250 takes {ours.cpu:.3g} s, against {seconds:.3g} s in R with "
        f"genefilter's `rowttests`: {seconds / ours.cpu:.1f} times faster. The differences in proportions agree to "
        f"{np.abs(ours.result.difference_ - differences).max():.0e}."
    )


def growth():
    shapes = {"200 × 100, 2 classes": (200, 100, 2), "10× samples": (2000, 100, 2), "10× features": (200, 1000, 2)}
    for title, shape in (shapes | {"10× classes": (200, 100, 20)}).items():
        X, y = simulated(*shape, shift=1.0, n_markers=40)
        tracemalloc.start()
        screen = timed(lambda X=X, y=y: screened(X, y, None))
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        pairs = screen.result
        top = np.asarray(pairs.select(np.arange(min(80, pairs.shape[1]))))
        yield {
            "Data": title,
            "pairs and pair-screen": screen.cpu,
            "Their peak MiB": round(peak),
            "All pairs as float32, MiB": round(shape[0] * shape[1] * (shape[1] - 1) * 2 / 2**20),
            "rglm on 80 pairs": timed(lambda top=top, y=y: fm.RGLMClassifier(random_state=0).fit(top, y)).cpu,
            "ktsp on screened pairs": timed(lambda pairs=pairs, y=y: fm.KTSPClassifier().fit(pairs, y)).cpu,
            "ktsp on values": timed(lambda X=X, y=y: fm.KTSPClassifier().fit(X, y)).cpu,
        }


def run():
    fm.KTSPClassifier().fit(*simulated(40, 30))
    yield "## RGLM: 100 bags on 508 × 80 pairs"
    yield "The time includes the refits and out-of-bag scores at every thinning threshold."
    yield table(list(rglm_times()))
    yield "One bag's forward selection among 50 candidates:"
    yield table(list(beside_step_aic()))
    yield "## Agreement with randomGLM 1.10-1"
    yield "Against its stored results on two real data sets; means, with ranges."
    yield table([*agreement("breast_cancer"), *agreement("khan2")])
    yield "## The pair screen"
    yield beside_rowttests()
    yield "## Growth"
    yield table(list(growth()))
