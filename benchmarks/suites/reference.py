"""Reference markers in place of a library size.

Two models are trained on the same whole count profiles with the default recipe, one of them with `--reference auto`.
The whole-profile model is then given new samples' whole profiles, and the other only its panel and reference markers.
Both get the new samples at the training depth and at other depths. The scores are balanced accuracies of `predicted`,
and the target is a loss of at most 0.02.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.clinical import finished_study
from benchmarks.cohorts import real_cohort
from benchmarks.harness import table
from fewmark.data.cohort import Cohort
from fewmark.model.calls import NO_CALL

DEPTHS = (1.0, 0.2, 10.0)
LARGEST_PANEL = 50


def simulated_counts(seed, n_samples=500, n_features=2000, n_classes=4):
    """Overdispersed counts with uneven depths and five shared factors. Each class shifts 15 features."""
    rng, y = np.random.default_rng(seed), np.arange(n_samples) % n_classes
    shifts = np.zeros((n_classes, n_features))
    for row in shifts:
        row[rng.choice(n_features, 15, replace=False)] = rng.normal(0, 1, 15)
    noise = rng.normal(size=(n_samples, n_features)) * rng.uniform(0.3, 1.2, n_features)
    factors = rng.normal(size=(n_samples, 5)) @ rng.normal(0, 0.15, (5, n_features))
    logs = rng.normal(6, 2.5, n_features) + shifts[y] + noise + factors + rng.normal(0, 0.7, (n_samples, 1))
    sheet = pd.DataFrame({"label": y.astype(str)}).rename(index="s{}".format)
    features = pd.Index([f"f{column}" for column in range(n_features)])
    return Cohort.of(rng.poisson(np.exp2(logs)), features, sheet, scale="counts", label="label")


def as_counts(cohort, seed):
    """Counts drawn from log2 reads per million, at about a million reads for each sample."""
    rng = np.random.default_rng(seed)
    depths = np.exp2(rng.normal(0, 0.7, (cohort.shape[0], 1)))
    counts = rng.poisson(depths * np.maximum(np.exp2(np.nan_to_num(cohort.values)) - 1, 0))
    return Cohort.of(counts, cohort.features, cohort.samples, scale="counts", label="label")


def at_depth(counts, depth, rng):
    """Reads are thinned for a lower depth. A higher one can only be drawn around the counts that there are."""
    whole = counts.to_numpy().astype(np.int64)
    drawn = rng.binomial(whole, depth) if depth <= 1 else rng.poisson(whole * depth)
    return pd.DataFrame(drawn, counts.index, counts.columns)


def predictions(cohort, training, new, group=None):
    models = {}
    for name, reference in (("whole profile", None), ("reference", "auto")):
        options = {"reference": reference, "group": group, "max_panel_size": LARGEST_PANEL}
        with finished_study(cohort.subset(training), **options) as result:
            models[name] = result.final.model
    tables, new = [], cohort.subset(new)
    for depth in DEPTHS:
        counts = at_depth(new.to_frame(), depth, np.random.default_rng(0))
        for name, model in models.items():
            found = model.predict(counts[list(model.model.inputs)])
            tables.append(found[["predicted", "call"]].assign(label=new.labels, model=name, depth=depth))
    return pd.concat(tables)


def rows_of(name, parts):
    for depth, found in pd.concat(parts).groupby("depth", sort=False):
        by_model = dict(list(found.groupby("model")))
        whole, panel = (by_model[key] for key in ("whole profile", "reference"))
        scores = [balanced_accuracy_score(part["label"], part["predicted"]) for part in (whole, panel)]
        yield {
            "Cohort": name,
            "Depth": f"× {depth:g}",
            "Whole profile": scores[0],
            "Panel and references": scores[1],
            "Difference": f"{scores[1] - scores[0]:+.3f}",
            "Call rates": " and ".join(f"{(part['call'] != NO_CALL).mean():.0%}" for part in (whole, panel)),
        }


def run():
    parts = [predictions(simulated_counts(seed), np.arange(160), np.arange(160, 500)) for seed in range(10, 18)]
    rows = list(rows_of("Simulated", parts))
    cohort, group = real_cohort("sarcoma_mirna_msk")
    parts = []
    for seed in range(10, 14):
        folds = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
        splits = folds.split(cohort.rows, cohort.labels, cohort.column(group))
        parts += [predictions(cohort, *split, group) for split in splits]
    rows += rows_of("`sarcoma_mirna_msk`", parts)
    cohort = as_counts(real_cohort("pancancer_mirna_tcga")[0], 0)
    cohort = replace(cohort, samples=cohort.samples[["label"]])
    halves = [np.flatnonzero(cohort.samples.groupby("label").cumcount() % 2 == half) for half in (0, 1)]
    rows += rows_of("`pancancer_mirna_tcga`", [predictions(cohort, *halves), predictions(cohort, *halves[::-1])])
    yield table(rows)
    yield (
        f"Panels have up to {LARGEST_PANEL} markers. The simulated row pools eight cohorts of four classes, each with "
        "160 training and 340 new samples. `sarcoma_mirna_msk` has real counts, and is scored by four repeats of five "
        "folds of patients. `pancancer_mirna_tcga` has real profiles from which counts were drawn, and each half is "
        "scored by a model of the other."
    )
