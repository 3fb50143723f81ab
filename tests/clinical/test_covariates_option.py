"""--covariates: columns of the sheet in the model, and what the markers add to them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import fewmark
from fewmark.data.view import FeatureInfo, View
from fewmark.recipes.additions import with_covariates
from fewmark.steps.prepare.covariates import adjusted_for_covariates, learn_covariate
from tests.study.test_honesty import is_isolated
from tests.support import cohort_of


def aged(seed, shift, n=240):
    """Cases are older, f0 to f4 follow age closely, and f5 is `shift` higher in cases of any age."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    age, X = rng.normal(size=n) + 1.6 * y, rng.normal(size=(n, 40))
    X[:, :5] += 3 * age[:, None]
    X[:, 5] += shift * y
    years = np.where(np.arange(n) % 19 == 3, "NA", (50 + 8 * age).round().astype(str))
    site = rng.choice(["Lung", "lung ", "Bone", "skin", ""], n, p=[0.3, 0.2, 0.42, 0.03, 0.05])
    return cohort_of(X, np.where(y, "case", "control"), age=years, site=site)


def with_cells(cohort, **columns):
    return replace(cohort, samples=cohort.samples.assign(**columns))


@pytest.fixture(scope="module")
def results():
    return fewmark.discover(aged(0, 1.4), covariates="AGE, site", max_panel_size=3, jobs=1)


def test_markers_are_chosen_for_what_they_add(results):
    added = results.summary["added_value"]
    assert results.model.panel[0] == "f5"
    assert results.model.model.feature_names[:4] == ["AGE", "site = bone", "site = skin", "f5"]
    assert added["over_covariates"]["auc"]["low"] > 0
    assert added["auc"]["both"] == results.summary["held_out"]["auc"]["value"]
    assert results.added_value["model"].tolist()[:3] == ["covariates alone", "panel alone", "both"]
    assert results.plot("added_value").axes


def test_markers_that_only_follow_a_covariate_add_nothing(tmp_path):
    results = fewmark.discover(aged(1, 0), out=tmp_path / "out", covariates=["age"], max_panel_size=3, jobs=1)
    added = results.summary["added_value"]
    assert added["auc"]["panel alone"] > 0.8
    assert added["over_covariates"]["auc"]["low"] < 0 < added["over_covariates"]["auc"]["high"]
    new = aged(2, 0)
    assert results.model.panel == []
    assert (fewmark.predict(tmp_path / "out", new)["predicted"] == new.labels).mean() > 0.7
    with pytest.raises(fewmark.FewmarkError, match="nothing to adapt"):
        fewmark.adapt(results.model, new)


def test_the_adjustment_is_an_analysis_of_covariance():
    rng, y = np.random.default_rng(0), np.arange(2000) % 3
    covariates = rng.normal(size=(2000, 2)) * [10, 1] + y[:, None] * [5, -1]
    markers = covariates @ rng.normal(size=(2, 4)) + rng.normal(size=(2000, 4)) + y[:, None]

    def describe(columns):
        return FeatureInfo(columns, columns, np.where(columns < 4, columns, -1)[:, None])

    view = replace(View.of(markers, scale="log").beside(covariates), describer=describe)
    slopes = LinearRegression().fit(np.c_[covariates, y == 1, y == 2], markers).coef_[:, :2]
    expected = np.c_[markers - (covariates - covariates.mean(axis=0)) @ slopes.T, covariates]
    np.testing.assert_allclose(np.asarray(adjusted_for_covariates(view, y)), expected, atol=0.08)


def test_covariates_are_isolated():
    recipe = with_covariates(fewmark.Recipe.load("default").with_sizes(None, 4), ["age", "site"])
    assert is_isolated(recipe, ["labels", "values", "sheet"])


def test_a_saved_model_reads_a_sheet_with_gaps_and_rare_categories(results, tmp_path):
    results.model.save(tmp_path / "model")
    model, new = fewmark.load(tmp_path / "model"), aged(3, 1.4)
    table = model.predict(new)
    assert (table["predicted"] == new.labels).mean() > 0.8
    for row in (0, 3):  # the second has no age
        alone = model.predict(new.subset(np.array([row])))
        pd.testing.assert_frame_equal(alone, table.iloc[[row]].reset_index(drop=True))
    assert model.predict(with_cells(new, age=""))["confidence"].mean() < table["confidence"].mean() - 0.01
    assert (model.predict(with_cells(new, site="skin"))["distance"] > 1).mean() < 0.15
    with pytest.raises(fewmark.FewmarkError, match="--samples"):
        model.predict(new.to_frame())


@pytest.mark.parametrize("cells", [{"age": "720"}, {"age": "old"}, {"age": "-9"}, {"site": "L"}])
def test_a_cell_unlike_training_is_refused(results, cells):
    with pytest.raises(fewmark.FewmarkError, match=f"'{next(iter(cells.values()))}' for s000"):
        results.model.predict(with_cells(aged(3, 1), **cells))


def test_a_long_tail_is_logged():
    tail = np.exp(np.random.default_rng(0).normal(3, 1.5, 100))
    assert learn_covariate("ca125", pd.Series(tail).astype(str)).feature_names == ["log2(ca125 + 1)"]
    assert learn_covariate("age", pd.Series(np.log(tail)).astype(str)).feature_names == ["age"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ({}, {"covariates": "agee"}, "Did you mean 'age'"),
        ({}, {"covariates": "age,Age"}, "twice"),
        ({}, {"covariates": "label"}, "holds the classes"),
        ({}, {"covariates": "age", "recipe": "pairs-vote"}, "chooses its own features"),
        ({"age": [">89", *map(str, range(239))]}, {"covariates": "age"}, "'>89' for s000"),
        ({"site": "lung"}, {"covariates": "site"}, "does not vary"),
        ({"site": [f"x{row % 30}" for row in range(240)]}, {"covariates": "site"}, "30 categories"),
    ],
)
def test_unusable_covariates_are_refused(cells, options, message):
    with pytest.raises(fewmark.FewmarkError, match=message):
        fewmark.discover(with_cells(aged(0, 1), **cells), **options)
