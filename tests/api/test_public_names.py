"""Public names are documented, typed, and tell their options."""

import ast
import doctest
import inspect
import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegressionCV

import fewmark
from fewmark.api.reading import reading_options
from fewmark.cli.commands import discover as command
from tests.support import planted

PACKAGE = Path(fewmark.__file__).parent
NAMES = [name for name in fewmark.__all__ if name != "__version__"]


def test_a_type_checker_sees_every_public_name_and_no_other():
    typed = {}
    for line in ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8")).body:
        typed |= {alias.asname: line.module for alias in line.names}
    assert set(typed) == set(fewmark.__all__)
    assert all(getattr(fewmark, name).__module__ == typed[name] for name in typed if name in NAMES)


def documented_parameters(public):
    """The names that have a line `name : type` under "Parameters", with a description indented below it."""
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w+\n-{3,}$|\Z)", inspect.getdoc(public) or "", re.M | re.S)
    entries = re.findall(r"^(?:\*?([\w, ]+) : .+|\*\*(\w+))\n {4}\S", section[1] if section else "", re.M)
    return {name for names, keywords in entries for name in (names or keywords).split(", ")}


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("FewmarkError", "compare")])
def test_every_parameter_is_documented_and_no_other(name):
    public = getattr(fewmark, name)
    assert public.__doc__
    assert documented_parameters(public) == set(inspect.signature(public).parameters)


def test_every_public_method_documents_its_parameters():
    undocumented = set()
    for owner in filter(inspect.isclass, (getattr(fewmark, name) for name in NAMES)):
        for name, member in inspect.getmembers(owner):
            function = inspect.unwrap(getattr(member, "fget", member))
            is_ours = (getattr(function, "__module__", None) or "").startswith("fewmark")
            if name.startswith("_") or not inspect.isroutine(function) or not is_ours:
                continue
            # An override may leave its description to the method of the base class.
            versions = [getattr(base, name) for base in owner.__mro__ if name in vars(base)]
            parameters = set(inspect.signature(function).parameters) - {"self"}
            if not any(inspect.getdoc(one) and parameters <= documented_parameters(one) for one in versions):
                undocumented.add(function.__qualname__)
    assert undocumented == set()


@pytest.mark.parametrize("function", [fewmark.predict, fewmark.validate, fewmark.adapt])
def test_the_reading_options_are_named_and_reach_the_reader(function):
    set_by_the_model = {"sheet_columns", "known_features", "known_origin", "trained_on"}
    passed_by_name = {"matrix", "samples", "label", "scale"}
    of_reader = inspect.signature(fewmark.read_cohort).parameters
    options = set(of_reader) - set_by_the_model - passed_by_name
    parameters = inspect.signature(function).parameters
    assert all(parameters[name].default == of_reader[name].default for name in options)
    assert set(reading_options(dict.fromkeys(parameters, "given"))) == options
    assert reading_options({name: parameter.default for name, parameter in parameters.items()}) == {}


@pytest.mark.parametrize("name", [name for name in NAMES if ">>>" in (getattr(fewmark, name).__doc__ or "")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("fewmark"), "handlers", [])  # a command run by another test prints notes
    public = getattr(fewmark, name)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(public), {name: public}, name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example).failed == 0


@pytest.mark.parametrize("function", [fewmark.discover, fewmark.compare])
def test_every_option_of_the_command_is_in_the_signature(function):
    assert set(inspect.signature(command.discover).parameters) <= set(inspect.signature(function).parameters)


def test_an_array_takes_its_labels_by_position_even_from_a_shuffled_series():
    X, y = planted()
    labels = pd.Series(y, np.random.default_rng(0).permutation(60))
    assert fewmark.discover(X, labels, panel_size=6).summary["held_out"]["accuracy"]["value"] > 0.95
    with pytest.raises(fewmark.FewmarkError, match="by position"):
        fewmark.discover(pd.DataFrame(X), labels)


class Listed(fewmark.Selector):
    def __init__(self, prior=None):
        self.prior = prior


@pytest.mark.parametrize("holder", [pd.Series, pd.DataFrame, pd.Index, lambda values: values.astype(object), set])
def test_steps_that_differ_deep_in_a_long_parameter_share_no_work(holder):
    values = np.arange(5000.0)
    priors = [values, values.copy(), np.where(values == 2500, 2500.5, values)]
    keys = [fewmark.Recipe.of(rankers=[Listed(holder(prior))], classifiers=["svm"]).rankers[0].key for prior in priors]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_estimator_whose_scores_are_its_folds_ranks_by_its_coefficients():
    recipe = fewmark.Recipe.of(rankers=[LogisticRegressionCV(Cs=2, cv=2)], classifiers=["logistic"])
    panel = fewmark.PanelClassifier(4, recipe=recipe).fit(*planted((20, 20))).panel_
    assert set(panel) == {"x0", "x1", "x2", "x3"}
