"""Size curves, held-out folds and saved models give the same predictions, also where values are missing."""

import numpy as np
import pytest

import fewmark
import tests.own_steps  # noqa: F401  (registers "centre")
from fewmark.recipes.files import built_in_recipes
from fewmark.study.design.splits import Fold
from fewmark.study.search.tasks import score_sizes
from tests.support import cohort_of, light_recipe, planted, study_of

CENTRED = fewmark.Recipe.of(prepare=["impute-mean", "centre"], rankers=["joint-panel"], classifiers=["logistic"])


def gappy(counts):
    X, y = planted((24, 24), n_features=24, shift=2.5)
    X = np.round(np.exp(X / 2 + 4)) if counts else X
    return cohort_of(np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X), y)


@pytest.mark.parametrize("name", [*built_in_recipes(), "centred"])
def test_the_curve_at_the_chosen_size_is_the_saved_model(name, tmp_path):
    cohort = gappy(counts=name != "centred")
    with study_of(cohort, CENTRED if name == "centred" else light_recipe(name)) as (design, study):
        (fit,) = study.run(design.splits()[0][:1], every_candidate=True)
        split = fit.split.outer
        study.score_sizes([split])
        saw_a_gap = False
        for candidate, size in fit.sizes.items():
            method = candidate.method
            (further,) = study.map("", [study.task(score_sizes, split, method, np.r_[size])])
            curve = study.curve([Fold(split, split.held_out)], method)
            curve.extend([further])
            fit.models[candidate].save(tmp_path / "model")
            model = fewmark.load(tmp_path / "model")
            scores = model.scores_of(design.cohort.subset(split.held_out))
            np.testing.assert_allclose(curve.probabilities(size), scores.raw, atol=1e-5, err_msg=candidate.name)
            saw_a_gap |= np.isnan(scores.features).any()
    assert saw_a_gap


@pytest.mark.parametrize("recipe", ["default", CENTRED], ids=["default", "centred"])
def test_the_curve_ends_at_the_headline_when_the_size_is_fixed(recipe):
    results = fewmark.discover(gappy(counts=False), recipe=recipe, panel_size=5)
    headline = {name: score["value"] for name, score in results.summary["held_out"].items()}
    assert results.curve.iloc[-1][list(headline)].to_dict() == pytest.approx(headline)
    assert headline["balanced_accuracy"] > 0.75


def test_an_imputer_that_a_later_step_needs_fills_the_profile_but_no_marker():
    model = fewmark.discover(gappy(counts=False), recipe=CENTRED, panel_size=4).model
    inputs = np.ones((2, 24), np.float32)
    inputs[0, np.setdiff1d(np.arange(24), model.model.marker_columns)[0]] = np.nan
    inputs[1, model.model.marker_columns[2]] = np.nan
    assert np.argwhere(np.isnan(model.score(inputs).features)).tolist() == [[1, 2]]
