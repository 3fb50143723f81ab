"""Data for tests."""

from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from fewmark.data.cohort import Cohort
from fewmark.model.format.schema import from_record, to_record
from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.runtime.archive import read_archive, write_archive
from fewmark.runtime.runner import open_runner
from fewmark.study.design.design import lay_out
from fewmark.study.design.settings import Settings
from fewmark.study.search.candidates import methods_of
from fewmark.study.search.study import Study

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(relative):
    """A path among the third-party data beside the checkout; skips the test where they are absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs third-party data: ../shared/{relative}")
    return path


def reference_set(name):
    """Samples × features, and the sheet, of a reference tool's input."""
    matrix = pd.read_csv(shared(f"reference/{name}/matrix.tsv.gz"), sep="\t", index_col=0).T
    sheet = pd.read_csv(shared(f"reference/{name}/samples.tsv"), sep="\t", index_col=0)
    return matrix, sheet.loc[matrix.index]


def planted(sizes=(20, 20, 20), n_features=30, shift=3.0, seed=0):
    """Simulated Gaussian noise in which features 2k and 2k + 1 mark class k, and the class names."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(codes), n_features))
    X[np.arange(len(codes)), 2 * codes] += shift
    X[np.arange(len(codes)), 2 * codes + 1] -= shift
    return X.astype(np.float32), np.array([f"class{code:02d}" for code in codes], object)


def cohort_of(X, y, scale=None, **columns):
    """A cohort with samples s000... and features f0..., whose sheet has `label` and any further columns."""
    samples = pd.DataFrame({"label": y, **columns}, index=[f"s{row:03d}" for row in range(len(X))]).astype(str)
    return Cohort.of(X, pd.Index([f"f{column}" for column in range(X.shape[1])]), samples, scale=scale, label="label")


@contextmanager
def study_of(cohort, *recipes, **settings):
    """A design, and a study of it that has run nothing yet."""
    design = lay_out(cohort, Settings(**settings), [name for recipe in recipes for name in recipe.sheet_columns])
    with open_runner(1) as runner:
        yield design, Study(runner, design.data, design.y, methods_of(recipes, design.data), design.call_rules)


def through_a_model_file(part, path):
    """A part of a model, written as a model file holds it and read again."""
    write_archive(path, {"part": to_record(part)})
    return from_record(read_archive(path)["part"])


def quickened(step, **wanted):
    """The step with fewer trees, rounds and bags, where it has such parameters."""
    wanted = {"n_estimators": 20, "n_projections": 30, "n_epochs": 50, "n_models": 3, **wanted}
    return step.set_params(**{key: value for key, value in wanted.items() if key in step.get_params()})


def light_recipe(name):
    """A built-in recipe with lighter steps; of a large grid, a diagonal that still has every step."""
    recipe = Recipe.load(name)

    def lighter(entries):
        return tuple(
            NamedStep.of(entry.name, quickened(clone(entry.step), max_genes=3, max_iter=12)) for entry in entries
        )

    rankers = recipe.rankers if len(recipe.rankers) <= 3 else recipe.rankers[::4]
    return replace(
        recipe, prepare=lighter(recipe.prepare), rankers=lighter(rankers), classifiers=lighter(recipe.classifiers)
    )
