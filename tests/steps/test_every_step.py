"""What every registered step must do. A step gets these tests by being in the registry."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from fewmark.data.view import View
from fewmark.runtime.cache import TaskStore
from fewmark.steps.base import Sampler
from fewmark.steps.classifier import Classifier, StagedClassifier
from fewmark.steps.frozen.predictors import frozen_form
from fewmark.steps.registry import BUILT_IN, step_class
from tests.support import planted, quickened, through_a_model_file

ESTIMATORS = [name for name, path in BUILT_IN.items() if not path.startswith("explain.")]
every_step = pytest.mark.parametrize("name", ESTIMATORS)


def make(name, **wanted):
    return quickened(step_class(name)(), n_permutations=3, random_state=0, **wanted)


def answer(step, X, y):
    if isinstance(step, Sampler):
        return step.fit_resample(X, y)[0]
    return step.predict_proba(X) if isinstance(step, Classifier) else step.transform(X)


def learned(step, X, y):
    return np.r_[answer(step.fit(X, y), X, y).ravel(), getattr(step, "scores_", [])]


@every_step
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(name):
    results = check_estimator(make(name), on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


@every_step
def test_a_seed_gives_one_result_at_any_thread_count(name):
    X, y = planted((25, 15, 10), shift=1.5)
    np.testing.assert_array_equal(learned(make(name, n_jobs=1), X, y), learned(make(name, n_jobs=2), X, y))


@every_step
def test_a_view_of_training_rows_hides_the_others(name):
    X, y = planted()
    rows = np.arange(0, 60, 2)
    poisoned = np.full_like(X, 1e9)
    poisoned[rows] = X[rows]
    on_view = make(name).fit(View.of(poisoned, rows, "log"), y[rows])
    on_copy = make(name).fit(X[rows], y[rows])
    np.testing.assert_allclose(answer(on_view, X, y), answer(on_copy, X, y), atol=1e-5)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "smote"])
def test_same_answer_alone_or_in_a_batch(name):
    X, y = planted(shift=1.5)
    step = make(name).fit(X, y)
    new = planted(seed=1)[0][:8]
    if step.accepts_missing:
        new[::2, 3] = np.nan
    alone = np.vstack([answer(step, row[None], None) for row in new])
    np.testing.assert_allclose(alone, answer(step, new, None), atol=1e-9)


@every_step
def test_saved_step_gives_the_same_answer(name, tmp_path):
    X, y = planted(shift=1.5)
    step = make(name).fit(X, y)
    store = TaskStore(tmp_path)
    store.put("step", step)
    kept = store.get("step")["value"] if step.can_be_stored else through_a_model_file(step, tmp_path / "step")
    np.testing.assert_array_equal(answer(kept, X, y), answer(step, X, y))
    if isinstance(step, Classifier):
        is_staged = isinstance(step, StagedClassifier)
        classifier, values = (step.at_stage(0), X[:, step.stage_columns()[0]]) if is_staged else (step, X)
        loaded = through_a_model_file(frozen_form(classifier), tmp_path / "model")
        np.testing.assert_array_equal(loaded.predict_proba(values), classifier.predict_proba(values))


@every_step
@pytest.mark.parametrize("case", ["class of one", "two of one", "constant columns", "all constant", "one column"])
def test_thin_data(name, case):
    X, y = planted({"class of one": (12, 9, 1), "two of one": (1, 1)}.get(case, (10, 10)), n_features=8)
    X[:, {"constant columns": slice(1, 5), "all constant": slice(None)}.get(case, slice(0))] = 0.5
    X = X[:, :1] if case == "one column" else X
    step = make(name).fit(X, y)
    result = answer(step, X, y)
    assert np.isfinite(result).all()
    if isinstance(step, Classifier):
        np.testing.assert_allclose(result.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("name", BUILT_IN)
def test_step_describes_itself(name):
    step = step_class(name)()
    assert type(step).__doc__
    assert step.method.format(**step.get_params())
