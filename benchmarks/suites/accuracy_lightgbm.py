"""Small panels against LightGBM.

Mean held-out balanced accuracy over five repeats of 5-fold cross-validation, with all selection inside the folds
and the same folds for every method. The rivals follow Ren 2022: LightGBM's split counts rank the 500 features that a
scikit-learn forest finds most important, and the top ones go to SMOTE with a 100-tree forest, or to balanced logistic
regression. All methods get the same normalised values. Classes of under five samples are left out.
The rivals take about 20 CPU minutes, so their scores are kept in `benchmarks/.cache`; delete it to run them again.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

import fewmark
from benchmarks.cohorts import ACCURACY_SET, OTHERS, real_cohort
from benchmarks.harness import table
from fewmark.metrics.metrics import METRICS
from fewmark.steps.prepare.normalised import normalising_steps
from fewmark.study.design.folds import stratified_folds

SIZES = (5, 10, 20, 40)
REPEATS = 5
OURS, FOREST, LOGISTIC = "fewmark", "LightGBM, SMOTE + forest", "LightGBM, logistic"
kept = Memory(Path(__file__).parents[1] / ".cache", verbose=0).cache


def splits(cohort, group):
    """Each repeat's folds, as normalised training and held-out values with their labels."""
    y = np.unique(cohort.labels, return_inverse=True)[1]
    groups = pd.factorize(cohort.column(group))[0] if group else None
    for repeat in range(REPEATS):
        folds = stratified_folds(y, 5, repeat, groups)
        for fold in range(5):
            train, new = cohort.view(np.flatnonzero(folds != fold)), cohort.view(np.flatnonzero(folds == fold))
            for step in normalising_steps():
                train, new = step.fit(train).apply(train), step.apply(new)
            yield repeat, np.asarray(train), y[folds != fold], np.asarray(new), y[folds == fold]


def ours(X, y, new):
    recipe = fewmark.Recipe.load("default")
    ranker = recipe.rankers[0].with_settings(n_features_to_select=max(SIZES)).fresh(0, 1).fit(X, y)
    ranked = replace(fewmark.View.of(X).select(ranker.order_), class_averages=ranker.class_averages())
    fits = zip(SIZES, recipe.classifiers[0].fresh(0, 1).fit_widths(ranked, y, SIZES), strict=True)
    return {(OURS, size): fitted.predict(new[:, ranker.order_[:size]]) for size, fitted in fits}


@kept
def rivals(X, y, new):
    from imblearn.over_sampling import SMOTE
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    forest = RandomForestClassifier(100, random_state=0)
    top = np.argsort(-forest.fit(X, y).feature_importances_)[:500]
    booster = LGBMClassifier(min_child_samples=min(20, len(y) // 10), n_jobs=1, verbose=-1, random_state=0)
    order = top[np.argsort(-booster.fit(X[:, top], y).feature_importances_, kind="stable")]
    smote = SMOTE(k_neighbors=min(5, np.bincount(y).min() - 1), random_state=0)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    predictions = {}
    for size in SIZES:
        panel, new_panel = X[:, order[:size]], new[:, order[:size]]
        predictions[FOREST, size] = forest.fit(*smote.fit_resample(panel, y)).predict(new_panel)
        predictions[LOGISTIC, size] = logistic.fit(panel, y).predict(new_panel)
    return predictions


def scores(cohort, group, method):
    """Balanced accuracy of each repeat's pooled predictions, averaged, by (method, size)."""
    folds = [(repeat, truth, method(X, y, new)) for repeat, X, y, new, truth in splits(cohort, group)]
    one_hot = np.eye(len(set(cohort.labels)))

    def pooled(key, repeat):
        truth, predicted = zip(*((truth, found[key]) for at, truth, found in folds if at == repeat), strict=True)
        return METRICS["balanced_accuracy"](np.concatenate(truth), one_hot[np.concatenate(predicted)])

    return {key: np.mean([pooled(key, repeat) for repeat in range(REPEATS)]) for key in folds[0][2]}


def _rows(results, **leading):
    methods = dict.fromkeys(method for method, _ in results.index)
    return [
        {**leading, "Method": method, **{f"{size} markers": f"{results[method, size]:.3f}" for size in SIZES}}
        for method in methods
    ]


def run():
    cohorts = {name: real_cohort(name) for name in ACCURACY_SET + OTHERS}
    results = pd.DataFrame({name: scores(*pair, ours) | scores(*pair, rivals) for name, pair in cohorts.items()})
    mean = results[list(ACCURACY_SET)].mean(axis=1)
    yield "## Mean of six cohorts\n\n" + ", ".join(f"`{name}`" for name in ACCURACY_SET) + "."
    yield table(_rows(mean))
    yield "The targets: beat both rivals at each size, and come within 0.01 of the forest with twice the markers."
    yield table(
        [
            {
                "Markers": size,
                "Lead over both rivals": f"{mean[OURS, size] - max(mean[FOREST, size], mean[LOGISTIC, size]):+.3f}",
                "Lead over the forest with twice as many": f"{mean[OURS, size] - mean[FOREST, 2 * size]:+.3f}",
            }
            for size in SIZES[:-1]
        ]
    )
    yield "## Mean of the other five cohorts"
    yield table(_rows(results[list(OTHERS)].mean(axis=1)))
    yield "## Each cohort"
    yield table([row for name in results for row in _rows(results[name], Cohort=f"`{name}`")])
