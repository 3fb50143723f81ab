"""Filters.

CPU seconds on one thread, on simulated Gaussian data, with compiled kernels cached. R's times leave out starting R
and reading the matrix. The peers need `Rscript` with samr, genefilter and pamr; if pamr is in another installation,
name that one's `Rscript` in `PAMR_RSCRIPT`.
"""

import tracemalloc

import numpy as np
from scipy import stats
from sklearn.feature_selection import f_classif
from sklearn.impute import KNNImputer as PeerImputer
from sklearn.neighbors import NearestCentroid

import fewmark as fm
from benchmarks.harness import table, timed, timed_once
from benchmarks.rscript import in_r
from fewmark.data.view import View

FILTERS = {
    "student": fm.StudentFilter,
    "welch": fm.WelchFilter,
    "mann-whitney": fm.MannWhitneyFilter,
    "signal-to-noise": fm.SignalToNoiseFilter,
    "sam": fm.SAMFilter,
    "centroid-filter": fm.CentroidFilter,
    "part": fm.PARTFilter,
    "abundance": fm.AbundanceFilter,
    "random": fm.RandomFilter,
    "none": fm.NoFilter,
}


def simulated(n_samples, n_features, n_classes, seed=0):
    """Each column is contiguous, as in a cohort. The first 400 features are raised in one class each."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_samples) % n_classes)
    X = rng.standard_normal((n_features, n_samples), np.float32)
    X[:400] += y == np.arange(400)[:, None] % n_classes
    X += 8
    return X.T, y


def in_python(work):
    timing = timed_once(work)
    return timing.cpu, timing.result


def centroid_path(X, y):
    """What pamr.train computes by default: the training errors at 30 thresholds."""
    model = fm.ShrunkenCentroidsClassifier().fit(View.of(X, scale="log"), y)
    errors = []
    for threshold in np.linspace(0, model.scores_.max(), 30)[:-1]:
        panel = View.of(X, scale="log").select(model.surviving(threshold))
        errors.append(np.count_nonzero(model.at_threshold(threshold).predict(panel) != y))
    return np.array(errors, float)


def jobs(X, y):
    """Each job's name, our work, its peer's name and the peer's run."""
    two, groups = y.max() == 1, [X[y == code] for code in range(y.max() + 1)]
    kind = "Two class unpaired" if two else "Multiclass"
    sam = "samr:::ttest.func" if two else "samr:::multiclass.func"

    def scores(name, attribute="statistic_", **settings):
        return lambda: getattr(FILTERS[name](**settings).fit(X, y), attribute)

    def r(*arguments):
        return lambda: in_r(X, y, *arguments)

    test = "rowttests" if two else "rowFtests"
    yield "student", scores("student"), f"genefilter {test}", r("genefilter", f"{test}(x, factor(y))", "r$statistic")
    yield "student", scores("student", "pvalues_"), "scikit-learn", lambda: in_python(lambda: f_classif(X, y)[1])
    if two:
        welch = "apply(x, 1, function(v) t.test(v[y == 1], v[y == 2])$statistic)"
        wilcoxon = "apply(x, 1, function(v) wilcox.test(v[y == 1], v[y == 2], exact = FALSE, correct = FALSE)$p.value)"
        s2n = "(rowMeans(x[, y == 1]) - rowMeans(x[, y == 2])) / (rowSds(x[, y == 1]) + rowSds(x[, y == 2]))"
        yield "welch", scores("welch"), "R t.test", r("stats", welch, "r")
        yield "welch", scores("welch"), "SciPy", lambda: in_python(lambda: stats.ttest_ind(*groups, equal_var=False)[0])
        yield "mann-whitney", scores("mann-whitney", "pvalues_"), "R wilcox.test", r("stats", wilcoxon, "r")
        yield "signal-to-noise", scores("signal-to-noise"), "genefilter rowSds", r("genefilter", s2n, "r")
    yield (
        "mann-whitney",
        scores("mann-whitney", "pvalues_"),
        "SciPy",
        lambda: in_python(lambda: stats.kruskal(*groups)[1]),
    )
    ranking = f"{{f <- {sam}(x, y); {sam}(x, y, s0 = samr:::est.s0(f$tt, f$sd)$s0.hat)}}"
    yield "sam", scores("sam"), "samr, its statistic and s0 alone", r("samr", ranking, "r$tt")
    permuting = f'samr.compute.delta.table(s <- samr(data, resp.type = "{kind}", nperms = 10))'
    yield "sam, 10 permutations", scores("sam", n_permutations=10), "samr", r("samr", permuting, "s$tt")
    largest = "apply(abs(t(t((r$centroids - r$centroid.overall) / r$sd) / c(r$se.scale))), 1, max)"
    one = "pamr.train(data, threshold = 0)"
    yield "centroid-filter", scores("centroid-filter", "scores_"), "pamr, one threshold", r("pamr", one, largest)
    yield (
        "centroids, 30 thresholds",
        lambda: centroid_path(X, y),
        "pamr",
        r("pamr", "pamr.train(data)", "r$errors[-30]"),
    )


def beside_peers(n_classes):
    X, y = simulated(600, 20_000, n_classes)
    for name, work, peer, run_peer in jobs(X, y):
        ours, (seconds, theirs) = timed_once(work), run_peer()
        if name.startswith("sam") and n_classes > 10:
            theirs = theirs * np.median(ours.result / theirs)
        yield {
            "Job": name,
            "Classes": n_classes,
            "fewmark": ours.cpu,
            "Peer": peer,
            "Peer's time": float(seconds),
            "Times faster": float(seconds / ours.cpu),
            "Twice as fast": "met" if seconds >= 2 * ours.cpu else "missed",
            "Largest difference": f"{np.nanmax(np.abs(ours.result - theirs)):.0e}",
        }


def alone_as_classifier():
    X, y = simulated(600, 20_000, 20)
    ours = timed_once(lambda: fm.ShrunkenCentroidsClassifier(1.0).fit(X, y).predict(X))
    theirs = timed_once(lambda: NearestCentroid(shrink_threshold=1.0, priors="empirical").fit(X, y).predict(X))
    return (
        f"One fit and prediction of `centroids` with 20 classes takes {ours.cpu:.3g} s, against {theirs.cpu:.3g} s "
        f"for scikit-learn's `NearestCentroid` ({theirs.cpu / ours.cpu:.1f} times)."
    )


def growth():
    shapes = {"300 × 10,000, 5 classes": (300, 10_000, 5), "10× samples": (3000, 10_000, 5)}
    shapes |= {"10× features": (300, 100_000, 5), "10× classes": (300, 10_000, 50), "60 × 2,000, 2": (60, 2000, 2)}
    data = {title: simulated(*shape) for title, shape in shapes.items()}
    for name, kind in FILTERS.items():
        yield {"Filter": name} | {title: timed(lambda k=kind, d=d: k().fit(*d)).cpu for title, d in data.items()}


def full_size():
    X, y = simulated(1473, 408_765, 59)
    view = View.of(X, scale="log")
    steps = FILTERS | {"centroids": fm.ShrunkenCentroidsClassifier, "impute-knn, nothing missing": fm.KNNImputer}
    for name, kind in steps.items():
        tracemalloc.start()
        seconds = timed(lambda kind=kind: kind().fit(view, y)).cpu
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        yield {
            "Step": name,
            "CPU seconds": seconds,
            "Under 20": "met" if seconds < 20 else "missed",
            "MiB": round(peak),
        }


def imputation():
    for shape in [(500, 400), (300, 5000)]:
        rng = np.random.default_rng(0)
        X = (rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + rng.normal(size=shape)).astype("f")
        gappy = np.where(rng.random(shape) < 0.02, np.nan, X)
        ours = timed_once(lambda gappy=gappy: fm.KNNImputer().fit_transform(gappy))
        theirs = timed(lambda gappy=gappy: PeerImputer(n_neighbors=10).fit_transform(gappy))
        errors = [float(np.sqrt(np.mean((run.result - X)[np.isnan(gappy)] ** 2))) for run in (ours, theirs)]
        yield {
            "Shape": "{:,} × {:,}".format(*shape),
            "fewmark": ours.cpu,
            "scikit-learn": theirs.cpu,
            "Times faster": theirs.cpu / ours.cpu,
            "RMS error": errors[0],
            "scikit-learn's": errors[1],
        }


def part_recovery():
    y = np.repeat([0, 1], [15, 11])
    for title, shift, spread in [("Shifted 1.5 SD", 1.5, 1), ("Shifted 1 SD, SD 0.3", 1, 0.3), ("SD 0.3", 0, 0.3)]:
        found = {"part": [], "signal-to-noise": []}
        for seed in range(10):
            X = np.random.default_rng(seed).normal(size=(26, 12_241))
            for code in (0, 1):
                own = np.ix_(y == code, np.arange(code, 100, 2))
                X[own] = X[own] * spread + shift
            for name, shares in found.items():
                shares.append(FILTERS[name]().fit(X, y).get_support()[:100].mean())
        yield {"Planted in one class": title} | {name: f"{np.mean(shares):.0%}" for name, shares in found.items()}


def run():
    for kind in FILTERS.values():
        kind().fit(*simulated(20, 600, 2))
    yield "## Beside the peers, 600 × 20,000"
    yield (
        "The last column compares the two programs' statistics, p-values or error counts: SAM's with 20 classes up to "
        "the common factor that fewmark leaves out. scikit-learn and SciPy compute in float32 here, and now and then "
        "return NaN, which is skipped. PART has no peer."
    )
    yield table([*beside_peers(2), *beside_peers(20)])
    yield alone_as_classifier()
    yield "## 1,473 × 408,765, 59 classes"
    yield "Memory is the peak beyond the matrix itself."
    yield table(list(full_size()))
    yield "## Growth"
    yield table(list(growth()))
    yield "## kNN imputation, 2% missing"
    yield table(list(imputation()))
    yield "## What PART finds"
    yield "The share of 100 planted features in the top 1,000 of 12,241 (chance: 8%); 15 + 11 samples, 10 runs."
    yield table(list(part_recovery()))
