"""Calls from simulated reads.

**The reads are simulated.** Each of five folds of a real array cohort is held out in turn. A held-out probe's depth is
drawn from a Poisson distribution, and each read is methylated with the array's beta value as its probability. Real
runs add errors of calling, uneven coverage and differences from arrays, so they will do worse. "Depth ignored" gives
the same values to the same model as if they were exact. The method was chosen with both cohorts in view, on other
folds and reads than these.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import fewmark
from benchmarks.harness import cohort_frames, table
from fewmark.data.origin import Origin

SEED = 17
DEPTHS = {"default": (1, 3, 10, 30), "shallow": (0.1, 0.3, 1, 10)}


def sequenced(betas, mean_depth, rng):
    depths = np.where(betas.isna(), 0, rng.poisson(mean_depth, betas.shape))
    methylated = rng.binomial(depths, betas.fillna(0).clip(0, 1))
    shares = np.divide(methylated, depths, out=np.full(betas.shape, np.nan), where=depths > 0)
    cohort = fewmark.Cohort.of(shares, betas.columns, pd.DataFrame(index=betas.index), scale="beta")
    return replace(cohort, origin=Origin("simulation", depth=pd.DataFrame(depths, betas.index, betas.columns)))


def fold_models(betas, sheet, recipe, seed):
    for _, held_out in StratifiedKFold(5, shuffle=True, random_state=seed).split(betas, sheet["label"]):
        part = np.where(np.isin(np.arange(len(betas)), held_out), "test", "training")
        cohort = fewmark.Cohort.of(betas, betas.columns, sheet[["label"]].assign(part=part), label="label")
        yield fewmark.discover(cohort, recipe=recipe, test="part=test", seed=seed, jobs=1).model, betas.iloc[held_out]


def figures(tables, labels):
    calls = pd.concat(tables).set_index("sample")
    truth, is_called = labels[calls.index], calls["call"] != "no call"
    is_listed = [label in names.split("; ") for label, names in zip(truth, calls["possible"], strict=True)]
    right = (calls["call"] == truth)[is_called].mean()
    return {
        "Called": f"{is_called.mean():.1%}",
        "Calls right": f"{right:.1%}" if is_called.any() else "no calls",
        "In `possible`, mean of classes": f"{pd.Series(is_listed).groupby(truth.to_numpy()).mean().mean():.1%}",
    }


def rows(models, labels, depths, seed):
    rng = np.random.default_rng(seed)
    blank = {"Depth ignored: called, right": ""}
    yield {"Mean depth": "the arrays", **figures([model.predict(betas) for model, betas in models], labels), **blank}
    for depth in depths:
        reads = [(model, sequenced(betas, depth, rng)) for model, betas in models]
        aware = figures([model.predict(cohort) for model, cohort in reads], labels)
        blind = [replace(model, model=replace(model.model, read_sketch=None)).predict(one) for model, one in reads]
        called, right, _ = figures(blind, labels).values()
        yield {"Mean depth": f"{depth:g}", **aware, "Depth ignored: called, right": f"{called}, {right}"}


def run():
    for name in ("glioma_meth_tcga", "gbm_idhwt_meth_tcga"):
        betas, sheet = cohort_frames(name)
        for recipe, depths in DEPTHS.items():
            models = list(fold_models(betas, sheet, recipe, SEED))
            sizes = [len(model.panel) for model, _ in models]
            yield f"`{name}`, recipe `{recipe}`, with {min(sizes):,} to {max(sizes):,} markers:"
            yield table(list(rows(models, sheet["label"], depths, SEED)))
    yield (
        "The targets, on `glioma_meth_tcga`: at least 90% of calls are right at every depth; at a depth of 30 the call "
        "rate is at least 85% of the arrays'; and the shallow recipe calls a quarter of the samples at a depth of 0.1."
    )
