"""Each route to another laboratory, taken through fewmark's public functions."""

import logging
from functools import cache

import numpy as np
import pandas as pd

import fewmark as fm
from benchmarks.abroad.splits import OTHERS, Source, labelled_rows, part, skewed_batches

DRAWS_OF_LABELS = 5
WHOLE = "whole"
logging.getLogger("fewmark").setLevel(logging.ERROR)


@cache
def trained(source: Source, recipe="default", size=None, by_study=True):
    """A model of the source's studies. Several studies are named with `--study`, unless that is turned off."""
    matrix, sheet = part(source.family, *source.studies)
    study = "cohort" if by_study and source.design == OTHERS else None
    sheet = sheet[["label", "cohort"] if study else ["label"]]
    recipe = without_centring() if recipe == "uncentred" else recipe
    return fm.discover(matrix, sheet, "label", recipe=recipe, panel_size=size, study=study, jobs=1).model


def without_centring():
    """`pairs-vote` without its step `centre-samples`."""
    recipe = fm.Recipe.load("pairs-vote")
    steps = tuple(entry for entry in recipe.prepare if entry.name != "centre-samples")
    return fm.Recipe(**vars(recipe) | {"prepare": steps})


def balanced_accuracy(labels, predicted):
    return float((pd.Series(np.asarray(predicted) == np.asarray(labels)).groupby(np.asarray(labels)).mean()).mean())


def as_cohort(matrix, sheet):
    return fm.Cohort.of(matrix.to_numpy().copy("F"), matrix.columns, sheet[["label"]], scale="log", label="label")


def scores(model, cohort):
    """Balanced accuracy over all samples, and the shares of them with a call and with a right one."""
    table = model.predict(cohort)
    at_home = model.validation.get("original", model.validation)
    return {
        "score": balanced_accuracy(cohort.labels, table["predicted"]),
        "called": float((table["call"] != "no call").mean()),
        "right": float((table["call"] == cohort.labels).mean()),
        "called at home": at_home["calls"]["call_rate"]["value"],
    }


def target_cohort(source, target, features=None):
    matrix, sheet = part(source.family, target)
    return as_cohort(matrix if features is None else matrix[features], sheet)


def as_it_is(source, model, features=None):
    """The model's scores on each target, one sample at a time."""
    for target in source.targets:
        yield {"target": target} | scores(model, target_cohort(source, target, features))


def without_labels(source, model, features=None, skewed=False):
    """The scores on each whole target, after adapting on all of it or on each skewed batch. NaN is a refusal."""
    for target in source.targets:
        cohort = target_cohort(source, target, features)
        batches = skewed_batches(pd.Series(cohort.labels)) if skewed else [(WHOLE, np.arange(cohort.shape[0]))]
        for name, rows in batches:
            about = {"target": target, "batch": name, "samples": len(rows)}
            try:
                yield about | scores(fm.adapt(model, cohort.subset(rows)), cohort)
            except fm.FewmarkError:
                yield about | {"score": np.nan}


def with_labels(source, model, features=None):
    """The scores on each target's remaining samples, after adapting on five of each class."""
    for target in source.targets:
        cohort = target_cohort(source, target, features)
        for seed in range(DRAWS_OF_LABELS):
            known = np.isin(np.arange(cohort.shape[0]), labelled_rows(pd.Series(cohort.labels), 5, 100 + seed))
            try:
                local = fm.adapt(model, cohort.subset(known), label="label")
            except fm.FewmarkError:
                yield {"target": target, "score": np.nan}
            else:
                yield {"target": target} | scores(local, cohort.subset(~known))
