"""Accuracy of the default recipe.

Held-out balanced accuracy on all ten single-study cohorts, as the mean of five repeats of 5-fold cross-validation
(seeds 0 to 4). Every method gets the same folds and the same normalised values, and does all its selection inside the
folds. Classes of under five samples are left out. The default's settings were chosen with these cohorts in view
([how](../methods/default.md#how-far-to-trust-the-benchmarks)), so its figures may be slightly optimistic for a new one.

- **Elastic net** and **lasso** are R's glmnet, grouped multinomial and class-weighted. The elastic net has alpha 0.1
  and `lambda.min`, and the lasso `lambda.1se`. Lambda is tuned by deviance on the other four folds, over 22 to 28
  values, with a convergence threshold of 1e-5.
- At a fixed size, the **lasso** gives the heaviest features of the first fit on its path that has enough, and **mRMR**
  ranks by the F statistic over the mean correlation with the features already chosen. Both are followed by
  class-balanced logistic regression.
- **0.1.0** is the default of the first release. Set `FEWMARK_RELEASED` to the `src` folder of a checkout of it.

The rivals take about 20 CPU minutes, so their predictions are kept in `benchmarks/.cache`.
"""

import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from benchmarks.cohorts import SINGLE_STUDY
from benchmarks.default_runs import SEEDS, default_run
from benchmarks.harness import table
from benchmarks.rivals import predictions
from benchmarks.rivals.predictions import SIZES

OURS, RELEASED, NET = "fewmark", "0.1.0", "elastic net"
RIVALS = (
    predictions.released,
    predictions.elastic_net,
    predictions.tuned_lasso,
    predictions.sized_lasso,
    predictions.mrmr,
)
OWN_CHOICE = 0


def _scores(name, seed):
    """A record for each method and size. The size OWN_CHOICE stands for the one that the method chose."""
    results, y = default_run(name, seed).result, predictions.values_and_labels(name)[1]
    summary, curve = results.summary, results.curve.set_index("size")["balanced_accuracy"]
    yield OURS, OWN_CHOICE, summary["held_out"]["balanced_accuracy"]["value"], summary["panel"]["size"]
    for size in SIZES:
        yield OURS, size, curve[curve.index <= size].iloc[-1], size
    for rival in RIVALS:
        for key, (predicted, n_features) in rival(name, seed).items():
            method, size = (key, OWN_CHOICE) if isinstance(key, str) else key
            yield method, size, balanced_accuracy_score(y, predicted), n_features


def _default_settings(scores):
    means = scores.groupby(["cohort", "method"], sort=False)[["score", "features"]].mean().unstack(sort=False)
    means.index = [f"`{name}`" for name in means.index]
    means.loc["**Mean**"] = mean = means.mean()
    methods = scores["method"].unique()
    yield "## With default settings\n\nThe number of features is in brackets."
    yield table(
        [
            {"Cohort": name, **{key: f"{row['score', key]:.3f} ({row['features', key]:,.0f})" for key in methods}}
            for name, row in means.iterrows()
        ]
    )
    yield (
        f"fewmark is {mean['score', OURS] - mean['score', NET]:+.3f} from the elastic net (target: −0.01 or better), "
        f"with {mean['features', OURS] / mean['features', NET]:.0%} as many features (target: at most 25%). It is "
        f"{mean['score', OURS] - mean['score', RELEASED]:+.3f} from 0.1.0 (target: +0.015)."
    )


def _fixed_sizes(scores):
    means = scores.pivot_table("score", ["cohort", "method"], "size", sort=False)
    mean = means.groupby("method", sort=False).mean()

    def cells(row, form=".3f"):
        return {f"{size} markers": format(row[size], form) for size in SIZES}

    yield "## At fixed sizes\n\nThe mean of the ten cohorts. A cohort with fewer features uses them all."
    gain = {"Method": "fewmark less 0.1.0", **cells(mean.loc[OURS] - mean.loc[RELEASED], "+.3f")}
    yield table([*({"Method": method, **cells(row)} for method, row in mean.iterrows()), gain])
    yield "The targets against 0.1.0 are no loss up to 20 markers, and a gain of 0.01 at 40 and 100. By cohort:"
    yield table([{"Cohort": f"`{name}`", "Method": method, **cells(row)} for (name, method), row in means.iterrows()])


def _steadiness(scores):
    sizes = scores.groupby(["method", "cohort"])["features"].agg(["min", "max"]).astype(int)
    ratios, rows = sizes["max"] / sizes["min"], []
    for name in SINGLE_STUDY:
        folds = [size for seed in SEEDS for size in default_run(name, seed).result.summary["panel"]["fold_sizes"]]
        ours, released = ("{min} to {max}".format(**sizes.loc[method, name]) for method in (OURS, RELEASED))
        middle = "{:.0f} to {:.0f}".format(*pd.Series(folds).quantile([0.1, 0.9]))
        rows.append({"Cohort": f"`{name}`", "Saved size": ours, "Middle 80% of the folds": middle, RELEASED: released})
    yield "## The size over five seeds"
    yield table(rows)
    yield (
        f"The largest saved size is {ratios[OURS].median():.2f} times the smallest on the median cohort (target: 1.3), "
        f"and {ratios[OURS].max():.2f} times on the worst (target: 2). For 0.1.0 these are "
        f"{ratios[RELEASED].median():.2f} and {ratios[RELEASED].max():.2f}."
    )


def run():
    records = [(name, *record) for name in SINGLE_STUDY for seed in SEEDS for record in _scores(name, seed)]
    scores = pd.DataFrame(records, columns=["cohort", "method", "size", "score", "features"])
    chosen = scores["size"] == OWN_CHOICE
    yield from _default_settings(scores[chosen])
    yield from _fixed_sizes(scores[~chosen])
    yield from _steadiness(scores[chosen])
