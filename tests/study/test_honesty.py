"""Nothing learned from data sees a held-out row: for every recipe, for every step, and not for a leaky step."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.data.io.read_cohort import read_cohort
from fewmark.metrics.metrics import METRICS
from fewmark.recipes.files import built_in_recipes
from fewmark.recipes.recipe import Recipe
from fewmark.steps.base import Selector, best_first
from fewmark.steps.classifier import Classifier
from fewmark.steps.explain.base import Explainer
from fewmark.steps.moments import f_statistic
from fewmark.steps.registry import BUILT_IN, step_class
from fewmark.study.search.held_out import held_out
from tests.support import cohort_of, light_recipe, planted, quickened, study_of

DEMO = fewmark.__path__[0] + "/demo_data"


class Leaky(Selector):
    """Ranks on the whole cohort, which it reaches behind the study's back."""

    cohort = None

    def _rank(self, X, y):
        scores = f_statistic(Leaky.cohort.values, np.unique(Leaky.cohort.labels, return_inverse=True)[1])
        return scores, best_first(scores)


LEAKY = Recipe.of(rankers=[Leaky()], classifiers=["logistic"], sizes={"min": 15, "max": 15})


def predictions(cohort, recipe, folds=slice(None), **settings):
    Leaky.cohort = cohort
    with study_of(cohort, recipe, **settings) as (design, study):
        return held_out(design, study.run(design.splits()[0][folds]))


def is_isolated(recipe, scramble, n_folds=4, counts=False):
    """With the folds fixed, scramble one fold but for one sample: is that sample's prediction the same?"""
    X, y = planted((24, 24), n_features=24, shift=1.5)
    X = np.round(np.exp(X / 2 + 4)) if counts else X
    folds, rng = np.arange(len(y)) % n_folds, np.random.default_rng(1)
    X[rng.integers(1, len(y), 6), rng.integers(4, 24, 6)] = np.nan
    other_X, other_y, fold = X.copy(), y.copy(), np.flatnonzero(folds == 0)
    if "labels" in scramble:
        other_y[fold] = np.where(y[fold] == "class00", "class01", "class00")
    if "values" in scramble:
        other_X[fold[1:]] = 3 * rng.permuted(X[fold[1:]], axis=1)
    sheet = pd.DataFrame({"site": rng.integers(3, size=len(y)), "age": rng.integers(30, 70, len(y)), "fold": folds})
    other_sheet = sheet.copy()
    if "sheet" in scramble:
        other_sheet.loc[fold[1:], ["site", "age"]] += [1, 100]
    cohorts = cohort_of(X, y, **sheet.to_dict("list")), cohort_of(other_X, other_y, **other_sheet.to_dict("list"))
    tables = (predictions(cohort, recipe, slice(1), fold_column="fold").table for cohort in cohorts)
    before, after = (table.drop(columns="label").iloc[0] for table in tables)
    assert before["sample"] == "s000"
    return before.equals(after)


@pytest.mark.parametrize("name", built_in_recipes())
def test_every_recipe_is_isolated(name):
    assert is_isolated(light_recipe(name), ["labels", "values", "sheet"], counts=True)


@pytest.mark.parametrize("scramble", ["labels", "values"])
@pytest.mark.parametrize("n_folds", [3, 5, 8])
def test_the_default_is_isolated_and_a_leaky_step_is_not(scramble, n_folds):
    assert is_isolated(Recipe.load("default"), [scramble], n_folds)
    assert not is_isolated(LEAKY, [scramble], n_folds)


class LeakySheet(Selector):
    """Ranks by the whole cohort's sheet, held-out rows included."""

    def _rank(self, X, y):
        scores = np.roll(np.arange(X.shape[1], dtype=float), Leaky.cohort.column("age").astype(int).max())
        return scores, best_first(scores)


def test_a_step_that_reads_held_out_rows_of_the_sheet_is_caught():
    recipe = Recipe.of(rankers=[LeakySheet()], classifiers=["logistic"], sizes={"max": 3})
    assert is_isolated(recipe, ["labels", "values"])
    assert not is_isolated(recipe, ["sheet"])


@pytest.mark.parametrize("name", [name for name in BUILT_IN if not issubclass(step_class(name), Explainer)])
def test_every_step_is_isolated(name):
    step = quickened(step_class(name)(), n_permutations=0, max_genes=2, max_iter=12)
    role = "classifiers" if isinstance(step, Classifier) else "rankers" if isinstance(step, Selector) else "prepare"
    lists = {"rankers": ["student"], "classifiers": ["logistic"], role: [step]}
    assert is_isolated(Recipe.of(**lists, sizes={"max": 6, "step": 3}), ["labels", "values", "sheet"])


def shuffled_scores(recipe, n_shuffles, n_features):
    """Held-out MCC and call rate on Khan's real cohort with shuffled labels."""
    khan = read_cohort(f"{DEMO}/matrix.tsv.gz", f"{DEMO}/samples.tsv", "label")
    khan = khan.subset(np.isin(khan.labels, ["EWS", "RMS"]), np.arange(n_features))
    rows = []
    for seed in range(n_shuffles):
        labels = np.random.default_rng(seed).permutation(khan.labels)
        held = predictions(replace(khan, samples=khan.samples.assign(label=labels)), recipe, folds=slice(None))
        rows.append((METRICS["mcc"](held.y, held.probabilities), (held.table["call"] != "no call").mean()))
    return pd.DataFrame(rows, columns=["mcc", "call_rate"])


def is_at_chance(scores):
    return scores["mcc"].mean() < max(0.05, 3 * scores["mcc"].sem())


def test_shuffled_labels_score_nothing_and_get_few_calls():
    scores = shuffled_scores(Recipe.load("default").with_sizes(None, 15), 20, 1000)
    assert is_at_chance(scores)
    assert scores["call_rate"].mean() < 0.02


def test_a_leaky_step_scores_on_shuffled_labels():
    assert not is_at_chance(shuffled_scores(LEAKY, 6, 1000))


@pytest.mark.parametrize("name", ["boruta-ifs", "mcfs-ifs", "pairs-rglm", "pairs-vote", "part-bfcs"])
def test_published_recipes_score_nothing_on_shuffled_labels(name):
    # Selection on all samples scores about 0.5 here.
    assert shuffled_scores(light_recipe(name).with_sizes(None, 10), 4, 200)["mcc"].mean() < 0.2


def test_smote_before_the_folds_is_inflated_beside_the_honest_score():
    X, y = planted((48, 8, 8, 8), n_features=100, shift=0)
    recipe = replace(light_recipe("mcfs-ifs"), samplers=Recipe.load("boruta-ifs").samplers)
    results = fewmark.discover(cohort_of(X, y), recipe=recipe, panel_size=20, published_protocol=True)
    table = results.published_protocol
    assert table[table["protocol"].str.contains("SMOTE")]["mcc"].max() > 0.7
    assert table["honest_mcc"].max() < 0.3
    assert results.summary["held_out"]["mcc"]["value"] < 0.3


def test_test_rows_shape_nothing():
    X, y = planted(shift=1.5)
    split = np.where(np.arange(60) < 15, "test", "train")
    other_X, other_y = X.copy(), y.copy()
    other_X[:15], other_y[:15] = planted(seed=5)[0][:15] * 2, y[:15][::-1]
    first, second = (
        fewmark.discover(cohort_of(*data, split=split), test="split=test") for data in ((X, y), (other_X, other_y))
    )
    assert first.held_out["sample"].tolist() == [f"s{row:03d}" for row in range(15)]
    pd.testing.assert_frame_equal(first.panel, second.panel)
    pd.testing.assert_frame_equal(first.curve, second.curve)
    new = cohort_of(*planted(seed=9))
    pd.testing.assert_frame_equal(first.model.predict(new), second.model.predict(new))
