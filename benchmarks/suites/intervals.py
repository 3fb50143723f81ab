"""Coverage of the 95% intervals

Simulated Gaussian classes are spaced so that the true balanced accuracy is near 0.7, 0.9 or 0.99. Each of 500
cohorts gets stratified 5-fold cross-validation of a nearest-centroid classifier with equal priors. The truth is the
score of that cohort's final model on 6,000 fresh samples. The target is coverage of at least 88%.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.harness import table, timed
from fewmark.metrics.metrics import METRICS, score_all
from fewmark.study.design.folds import stratified_folds
from fewmark.study.intervals import paired_difference, score_intervals

SIMULATIONS, FRESH, TARGET = 500, 6_000, 0.88


@dataclass(frozen=True)
class Setting:
    name: str
    sizes: tuple[int, ...]
    n_features: int = 10
    n_selected: int | None = None  # chosen inside the folds; only the first five features then carry signal
    repeats: int = 1
    test_set: bool = False  # score the final model on a second cohort, without cross-validation


SETTINGS = [
    Setting("60 in 2 even classes", (30, 30)),
    Setting("600 in 2 even classes", (300, 300)),
    Setting("60 in classes of 54 and 6", (54, 6)),
    Setting("600 in classes of 570 and 30", (570, 30)),
    Setting("60 in 10 classes of 3 to 14", (3, 3, 3, 4, 4, 5, 6, 8, 10, 14)),
    Setting("600 in 59 classes of 3 to 49", (*np.geomspace(3, 23.4, 58).astype(int).tolist(), 49), n_features=20),
    Setting("60 in 2 classes, 5 of 200 features selected", (30, 30), n_features=200, n_selected=5),
    Setting("the same, 5 repeats", (30, 30), n_features=200, n_selected=5, repeats=5),
    Setting("a test set of 60 in 3 classes", (40, 14, 6), test_set=True),
]


def fit(X, y, n_selected=None):
    """A function from samples to probabilities."""
    members = np.eye(y.max() + 1)[y]
    means = members.T @ X / members.sum(axis=0)[:, None]
    kept = np.argsort(-means.var(axis=0))[:n_selected]
    means = means[:, kept]

    def predict(new):
        logits = new[:, kept] @ means.T - (means**2).sum(axis=1) / 2
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    return predict


def cross_validate(X, y, seed, n_selected=None):
    folds, probabilities = stratified_folds(y, 5, seed), np.empty((len(y), y.max() + 1))
    for fold in range(5):
        held = folds == fold
        probabilities[held] = fit(X[~held], y[~held], n_selected)(X[held])
    return probabilities


class Population:
    """Classes spaced by bisection until the final models' mean balanced accuracy is `score`."""

    def __init__(self, setting, score):
        self.rng, n_classes = np.random.default_rng(0), len(setting.sizes)
        self.y = np.repeat(np.arange(n_classes), setting.sizes)
        self.fresh_y = np.tile(self.y, FRESH // len(self.y))
        noise = self.rng.normal(size=(len(self.fresh_y), setting.n_features))
        directions = self.rng.normal(size=(n_classes, setting.n_features))
        directions[:, setting.n_selected or setting.n_features :] = 0
        low, high = 0.0, 4.0
        for _ in range(9):
            spacing = (low + high) / 2
            self.centres = spacing * directions
            self.fresh = noise + self.centres[self.fresh_y]
            models = (fit(self.draw(), self.y, setting.n_selected) for _ in range(12))
            reached = np.mean([METRICS["balanced_accuracy"](self.fresh_y, model(self.fresh)) for model in models])
            low, high = (spacing, high) if reached < score else (low, spacing)

    def draw(self):
        return self.centres[self.y] + self.rng.normal(size=(len(self.y), self.centres.shape[1]))


def simulate(setting, score, simulations=SIMULATIONS):
    """A row for each simulation and metric, with `truth`, `value`, `low` and `high`."""
    population, rows = Population(setting, score), []
    y, units = np.tile(population.y, setting.repeats), np.tile(np.arange(len(population.y)), setting.repeats)
    for _ in range(simulations):
        X = population.draw()
        final = fit(X, population.y, setting.n_selected)
        seeds = population.rng.integers(2**32, size=setting.repeats)
        if setting.test_set:
            held_out = final(population.draw())
        else:
            held_out = np.vstack([cross_validate(X, population.y, seed, setting.n_selected) for seed in seeds])
        intervals = score_intervals(y, held_out, units=units, cross_validated=not setting.test_set)
        truths = score_all(population.fresh_y, final(population.fresh))
        rows += [{"metric": metric, "truth": truth, **intervals[metric]} for metric, truth in truths.items()]
    return pd.DataFrame(rows)


def covered(results):
    return results["truth"].between(results["low"], results["high"])


def paired_coverage(setting, score):
    """Of the gain in balanced accuracy from using every feature instead of the best half."""
    population, rows, metric = Population(setting, score), [], "balanced_accuracy"
    y, sizes = population.y, (None, setting.n_features // 2)
    for seed in range(SIMULATIONS):
        X = population.draw()
        a, b = (METRICS[metric](population.fresh_y, fit(X, y, size)(population.fresh)) for size in sizes)
        rows.append({"truth": a - b, **paired_difference(y, *(cross_validate(X, y, seed, n) for n in sizes), metric)})
    return covered(pd.DataFrame(rows)).mean()


def timing(n_samples, n_classes):
    rng = np.random.default_rng(0)
    y, probabilities = np.arange(n_samples) % n_classes, rng.dirichlet(np.ones(n_classes), n_samples)
    return {
        "Samples × classes": f"{n_samples:,} × {n_classes}",
        "All metrics, ms": 1000 * timed(lambda: score_all(y, probabilities), 5).cpu,
        "With intervals, ms": 1000 * timed(lambda: score_intervals(y, probabilities), 5).cpu,
        "scikit-learn's metrics alone, ms": 1000 * timed(lambda: scikit_learn_scores(y, probabilities), 5).cpu,
    }


def scikit_learn_scores(y, probabilities):
    from sklearn import metrics

    predicted = probabilities.argmax(axis=1)
    score = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return [
        *(
            f(y, predicted)
            for f in (metrics.balanced_accuracy_score, metrics.accuracy_score, metrics.matthews_corrcoef)
        ),
        *(metrics.f1_score(y, predicted, average=average) for average in ("macro", "weighted")),
        metrics.roc_auc_score(y, score, multi_class="ovr"),
        metrics.log_loss(y, probabilities),
    ]


def run():
    rows, lowest = [], 1.0
    for setting in SETTINGS:
        for score in (0.7, 0.9, 0.99):
            results = simulate(setting, score)
            coverage = covered(results).groupby(results["metric"], sort=False).mean()
            headline = results[results["metric"] == "balanced_accuracy"]
            width = (headline["high"] - headline["low"]).mean()
            shares = {metric: f"{share:.1%}" for metric, share in coverage.items()}
            rows.append({"Cohort": setting.name, "True score": headline["truth"].mean(), "Width": width, **shares})
            lowest = min(lowest, coverage.min())
    yield "## Coverage\n\nThe true score and the mean width are those of balanced accuracy."
    yield table(rows)
    yield f"The lowest coverage is {lowest:.1%}: the target is {'met' if lowest >= TARGET else 'missed'}."
    yield "## Paired differences\n\nCoverage of the gain in balanced accuracy from all ten features over the best five."
    yield table(
        [
            {"Cohort": setting.name, **{f"Near {s}": f"{paired_coverage(setting, s):.1%}" for s in (0.7, 0.9, 0.99)}}
            for setting in SETTINGS[:5]
        ]
    )
    yield "## CPU time"
    yield table([timing(60, 2), timing(1_473, 59), timing(14_730, 59), timing(1_473, 590)])
