"""A small simulated model of each kind that can be exported, with new samples that lead to every kind of answer."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

import fewmark
from fewmark.model.signature import Signature
from tests.support import planted

ODD_CLASSES = ['=1+1 "a"; b', "<r>é\\'</r>", 'x"); quit(status = 3) #']
ODD_FEATURES = ["=A1", "<script>alert(1)</script>", "β-1 `x`", "NA_", '"q", r', "*"]
N_NEW = 40


@dataclass
class Case:
    model: Signature
    matrix: pd.DataFrame
    sheet: pd.DataFrame | None = None


def simulated(n_classes=3, seed=0, size=24, shift=2.0, n_features=60):
    """Log values around a level for each feature, and a sheet with the class, a family and two covariates."""
    X, y = planted((size,) * n_classes, n_features, shift, seed)
    rng, codes = np.random.default_rng(seed), np.array([int(name[5:]) for name in y])
    levels = np.random.default_rng(99).uniform(3, 11, n_features)
    levels[:8] = 7
    ids = pd.Index([f"s{seed}-{row}" for row in range(len(y))], name="sample")
    sheet = {
        "label": y,
        "family": np.where(codes < 2, "first two", "last"),
        "age": np.round(50 + 8 * codes + rng.normal(0, 8, len(y))),
        "stage": rng.choice(["I", "II*", "III"], len(y)),
    }
    return pd.DataFrame(X / 2 + levels, ids, [f"f{n}" for n in range(n_features)]), pd.DataFrame(sheet, ids)


def as_counts(matrix):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.poisson(2**matrix * rng.uniform(1, 4, (len(matrix), 1))), matrix.index, matrix.columns)


def as_betas(matrix):
    return 1 / (1 + 2 ** (7 - matrix))


def recipe_with(classifier):
    return fewmark.Recipe.of(prepare=["log"], rankers=["student"], classifiers=[classifier], explain=[])


def case(change=lambda matrix: matrix, n_classes=3, recipe="default", reading=None, **settings):
    """Train on changed values. The new samples are less distinct, and the last two are like no class."""
    matrix, sheet = simulated(n_classes)
    cohort = fewmark.read_cohort(change(matrix), sheet, "label", **reading or {})

    results = fewmark.discover(cohort, recipe=recipe, jobs=1, folds=3, **{"panel_size": 6} | settings)
    new, new_sheet = (table.head(N_NEW) for table in simulated(n_classes, seed=1, shift=1.4))
    new.iloc[-2:, :8] += np.random.default_rng(2).normal(0, 2, (2, 8))
    return Case(results.model, change(new), new_sheet if results.model.model.sheet_columns else None)


def odd_names():
    def renamed(matrix):
        return matrix.set_axis([*ODD_FEATURES, *matrix.columns[len(ODD_FEATURES) :]], axis=1)

    made = case(renamed, family="family")
    rules = replace(made.model.rules, classes=np.array(ODD_CLASSES, object))
    return Case(replace(made.model, rules=rules), made.matrix.rename({"s1-0": "=cmd|x", "s1-1": "Müller, A"}))


def undetected():
    whole = case(lambda matrix: matrix.mask((matrix < 6.5) & (np.arange(matrix.shape[1]) < 8)))
    panel = whole.model.model
    is_complete = panel.is_measured(whole.matrix[panel.inputs].to_numpy()).all(axis=1)
    assert whole.matrix[panel.inputs][is_complete].isna().any(axis=None)
    return Case(whole.model, whole.matrix[is_complete])


def adapted(lacking=0):
    model = made("default").model

    def on_site(matrix):
        return (2 ** (0.8 * matrix + 3))[model.panel[: len(model.panel) - lacking]]

    matrix, sheet = simulated(seed=3, size=8)
    return Case(fewmark.adapt(model, on_site(matrix), samples=sheet, label="label"), on_site(made("default").matrix))


def portable():
    whole = case(recipe="portable")
    references = np.setdiff1d(whole.model.model.inputs, whole.model.panel)
    matrix = (2**whole.matrix).round(-1)  # with ties
    matrix.loc[matrix.index[::3], references[:5]] = np.nan
    return Case(whole.model, matrix)


def without_a_threshold():
    """Like a logistic model of format 1."""
    whole = case(lambda matrix: 2**matrix, recipe=recipe_with("logistic"))
    return Case(replace(whole.model, calibration=replace(whole.model.calibration, threshold=None)), whole.matrix)


MAKERS = {
    "default": lambda: case(family="family"),
    "odd names": odd_names,
    "betas, specificity": lambda: case(as_betas, 2, specificity=0.9),
    "percent": lambda: case(lambda matrix: 100 * as_betas(matrix), reading={"scale": "percent"}),
    "ct": lambda: case(lambda matrix: 36 - matrix, reading={"scale": "ct"}, reference="auto"),
    "counts": lambda: case(as_counts),
    "reference": lambda: case(as_counts, reference="auto"),
    "undetected": undetected,
    "covariates": lambda: case(covariates="age,stage"),
    "logistic": without_a_threshold,
    "portable": portable,
    "adapted": adapted,
    "adapted without a marker": lambda: adapted(1),
    "vote": lambda: case(recipe="pairs-vote", panel_size=12),
    "vote of two": lambda: case(n_classes=2, recipe=recipe_with("ktsp")),
    "rglm votes": lambda: case(recipe=recipe_with({"step": "rglm", "vote": True, "n_estimators": 10})),
    "rglm": lambda: case(n_classes=2, recipe="pairs-rglm"),
}


@cache
def made(name):
    return MAKERS[name]()
