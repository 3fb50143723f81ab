"""Commands, start-up and growth.

Whole commands on simulated cohorts, start-up and report included. No peer does the whole of any of them; the steps
inside are compared with their peers on the other pages. `--help`, the warm demo and one sample's `predict` are
the median of a few runs.
"""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import fewmark
from benchmarks.harness import FEWMARK, table, timed, timed_command
from fewmark.api.demo import DATA

SHAPES = {
    "base": (300, 20_000, 5),
    "10 × samples": (3000, 20_000, 5),
    "10 × features": (300, 200_000, 5),
    "10 × classes": (300, 20_000, 50),
}


def _row(name, timing, **more):
    return {"Command": name, "Clock s": timing.wall, "CPU s": timing.cpu, "Peak MB": timing.peak_bytes / 1e6, **more}


def _median(timings):
    ordered = sorted(timings, key=lambda timing: timing.wall)
    return ordered[len(ordered) // 2]


def _start_up(folder):
    def command(*arguments, **options):
        return timed_command([*FEWMARK, *arguments], cwd=folder, **options)

    cold = {"env": os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "fonts")}}
    yield _row("`--help`", _median(command("--help") for _ in range(5)), Target="0.3 s")
    yield _row("`demo`, first run, compiling", command("demo", "--out", "first", **cold), Target="30 s")
    warm = _median(command("demo", "--out", out, **cold) for out in ("second", "third", "fourth"))
    yield _row("`demo`, warm", warm, Target="2.5 s")
    pd.read_csv(DATA / "matrix.tsv.gz", sep="\t", usecols=[0, 1]).to_csv(folder / "one.tsv", sep="\t", index=False)
    one = _median(command("predict", "second", "one.tsv", "--out", f"{number}.tsv") for number in range(5))
    yield _row("`predict`, one sample", one, Target="0.6 s")
    panel = fewmark.load(folder / "second").panel
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(len(panel), 10_000)), panel).add_prefix("s")
    many.round(4).to_csv(folder / "many.tsv", sep="\t")
    yield _row(
        "`predict`, 10,000 samples", command("predict", "second", "many.tsv", "--out", "calls.tsv"), Target="2 s"
    )
    yield _row("`simulate`, 600 × 5,000", command("simulate", "--samples", "600", "--out", "sim"), Target="")
    cohort = "sim/matrix.tsv.gz", "--samples", "sim/samples.tsv", "--label", "label"
    for name, arguments in {
        "inspect": cohort,
        "discover": (*cohort, "--where", "batch=batch1,batch2", "--out", "found"),
        "validate": ("found", *cohort, "--out", "checked"),
        "compare": (*cohort, "--recipe", "default", "--recipe", "pairs-vote", "--out", "compared"),
        "report": ("found",),
    }.items():
        yield _row(f"`{name}`, on that", command(name, *arguments), Target="")


def _growth(folder):
    for number, (name, shape) in enumerate(SHAPES.items()):
        data = folder / str(number)
        fewmark.simulate(*shape, data, seed=7, format="parquet")
        options = "--samples", data / "samples.tsv", "--label", "label", "--out", data / "out"
        timing = timed_command([*FEWMARK, "discover", data / "matrix.parquet", *options])
        yield _row(f"{name}: {shape[0]:,} × {shape[1]:,}, {shape[2]} classes", timing)


def _estimators():
    """The usual way to a tuned panel in scikit-learn: an F-test and logistic regression, with a search over sizes."""
    logistic = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    sizes = {"selectkbest__k": [1, 2, 3, 5, 8, 12, 20, 30, 50]}
    search = GridSearchCV(make_pipeline(SelectKBest(), logistic), sizes, scoring="accuracy")
    pairs = {
        "PanelClassifier": (fewmark.PanelClassifier(max_panel_size=50), search, None),
        "LogisticClassifier": (fewmark.LogisticClassifier(), logistic, 100),
        "BlendClassifier": (fewmark.BlendClassifier(), logistic, 100),
    }
    for shape in ((200, 2000, 4), (1600, 20_000, 20)):
        cohort = fewmark.simulate(*shape, seed=7)
        X, y = cohort.values, cohort.labels
        order = fewmark.JointPanel(100).fit(X[::2], y[::2]).order_
        for name, (ours, peer, width) in pairs.items():
            values = X if width is None else X[:, order]
            train, new = values[::2].copy(), values[1::2]
            fits = [timed(partial(model.fit, train, y[::2]), 5 if width else 1) for model in (ours, peer)]
            yield {
                "Estimator": f"`{name}`",
                "Training set": f"{len(train):,} × {train.shape[1]:,}, {shape[2]} classes",
                "CPU s": fits[0].cpu,
                "scikit-learn": fits[1].cpu,
                "Ratio": fits[1].cpu / fits[0].cpu,
                "Accuracy, ours and theirs": ", ".join(
                    f"{np.mean(fit.result.predict(new) == y[1::2]):.3f}" for fit in fits
                ),
            }


def run():
    with TemporaryDirectory() as folder:
        yield table(list(_start_up(Path(folder))))
        yield "## Growth of `discover`"
        yield table(list(_growth(Path(folder))))
    yield "## The default's estimators"
    yield (
        "`PanelClassifier` beside a grid search over nine sizes of an F-test with logistic regression; the others "
        "beside `LogisticRegression`. One thread. The target is a ratio of 2."
    )
    with threadpool_limits(1):
        yield table(list(_estimators()))
