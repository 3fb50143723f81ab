"""The pair recipes from matrix to saved model, on simulated data."""

import numpy as np
import pandas as pd
import pytest

import fewmark
from tests.support import planted

RECIPES = ["pairs-vote", "pairs-rglm"]


def frames(X, y):
    matrix = pd.DataFrame(X).add_prefix("mir").rename(index="s{}".format)
    return matrix, pd.DataFrame({"label": y}, matrix.index)


def counts(seed, sizes=(25, 25)):
    X, y = planted(sizes, 24, shift=2.0, seed=seed)
    depth = np.random.default_rng(seed).uniform(0.3, 3, (len(X), 1))
    return frames(np.round(2 ** (X + 9) * depth), y)


@pytest.mark.parametrize("recipe", RECIPES)
def test_saved_model_reads_only_the_order_of_its_markers(recipe, tmp_path):
    matrix, sheet = counts(0)
    matrix = matrix.mask(np.random.default_rng(0).random(matrix.shape) < 0.02)
    found = fewmark.discover(matrix, sheet, "label", recipe=recipe, folds=4, jobs=1)
    assert found.rules["rule"].str.fullmatch(r"mir\d+ < mir\d+").all()
    assert (found.rules["class"] != found.rules["otherwise"]).all()
    found.model.save(tmp_path / "model.fewmark")
    model, (new, truth) = fewmark.load(tmp_path / "model.fewmark"), counts(1)
    plain = model.predict(new)
    assert np.mean(plain["predicted"].to_numpy() == truth["label"].to_numpy()) > 0.75
    powers = np.random.default_rng(1).uniform(0.5, 2, (len(new), 1))
    for changed in (new**powers, np.log(new) - 20, new.rank(axis=1, pct=True)):
        from_panel = model.predict(changed[list(found.panel["feature"])], scale="log")  # some would pass for Ct values
        pd.testing.assert_frame_equal(from_panel.drop(columns="checks"), plain.drop(columns="checks"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_noise_scores_at_chance(recipe):
    found = fewmark.discover(*frames(*planted((30, 30), 400, shift=0)), "label", recipe=recipe, folds=4, jobs=1)
    assert found.summary["held_out"]["balanced_accuracy"]["value"] < 0.68


def test_vote_uses_each_marker_once_and_tells_three_classes_apart():
    found = fewmark.discover(*counts(0, (20, 20, 20)), "label", recipe="pairs-vote", folds=4, jobs=1)
    assert found.summary["held_out"]["balanced_accuracy"]["value"] > 0.7
    for _, rules in found.rules.groupby(["candidate", "class"]):
        assert rules["rule"].str.findall(r"mir\d+").explode().is_unique
