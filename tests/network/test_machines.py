"""The extreme learning machine and the random-subspace ensemble as ordinary classifiers."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from fewmark import ELMClassifier, FewmarkError, RandomSubspaceClassifier
from fewmark.steps.classifiers.members import MEMBERS
from fewmark.steps.classifiers.subspace import _edge_over_chance
from tests.support import planted, through_a_model_file

every_member = pytest.mark.parametrize("member", MEMBERS)


def coded(sizes, **options):
    X, y = planted(sizes, **options)
    return X.astype(float), np.unique(y, return_inverse=True)[1]


@pytest.mark.parametrize("n_hidden", [10, 200])
@pytest.mark.parametrize("sizes", [(30, 10), (30, 15, 5)])
def test_elm_is_a_balanced_ridge_classifier_on_its_hidden_layer(sizes, n_hidden):
    X, y = planted(sizes)
    elm = ELMClassifier(n_hidden, alpha=0.5, random_state=0).fit(X, y)
    hidden = expit(X @ elm.weights_ + elm.biases_)
    ridge = RidgeClassifier(0.5, class_weight="balanced").fit(hidden, y)
    outputs = hidden @ elm.coef_ + elm.intercept_
    np.testing.assert_allclose(outputs.squeeze(), ridge.decision_function(hidden), atol=1e-8)
    assert list(elm.predict(X)) == list(ridge.predict(hidden))


@pytest.mark.parametrize("step", [ELMClassifier(50), RandomSubspaceClassifier(n_estimators=5)])
def test_units_of_the_features_do_not_matter(step):
    X, y = planted()
    moved = X * np.geomspace(0.01, 100, X.shape[1]) + 3
    step.set_params(random_state=0)
    np.testing.assert_allclose(step.fit(X, y).predict_proba(X), step.fit(moved, y).predict_proba(moved), atol=1e-3)


def test_svm_member_matches_libsvm():
    X, y = coded((30, 30, 30), shift=1.5)
    member = MEMBERS["svm"](50, 0.5, 30)
    expected = [SVC(C=2, gamma="auto").fit(X, y == k).decision_function(X + 0.1) for k in range(3)]
    np.testing.assert_allclose(member.outputs(member.fit(X, y, None), X + 0.1).T, expected, atol=5e-3)


def test_ann_member_reaches_scikit_learn_s_optimum():
    X, y = coded((60, 60), n_features=4, shift=1)
    member = MEMBERS["ann"](5, 1.0, 500)
    outputs = member.outputs(member.fit(X, y, np.random.default_rng(0)), X)[:, 0]
    peer = MLPClassifier((5,), "logistic", solver="lbfgs", alpha=1.0, tol=1e-7, max_iter=2000, random_state=0).fit(X, y)
    np.testing.assert_allclose((outputs + 1) / 2, peer.predict_proba(X)[:, 1], atol=0.02)


def test_a_weight_is_the_auc_above_chance():
    rng = np.random.default_rng(0)
    positive = rng.random((80, 3)) < [0.3, 0.5, 0]
    outputs = rng.normal(positive).round(1)
    assert _edge_over_chance(positive, outputs) == pytest.approx(roc_auc_score(positive[:, :2], outputs[:, :2]) - 0.5)
    assert _edge_over_chance(positive, -outputs) == 0


@every_member
def test_ensemble_learns_uneven_classes_and_survives_saving(member, tmp_path):
    X, y = planted((60, 20, 8), n_features=16)
    ensemble = RandomSubspaceClassifier(member, 25, random_state=0).fit(X, y)
    new, labels = planted(n_features=16, seed=1)
    assert ensemble.score(new, labels) > 0.9
    assert {len(set(state["columns"])) for state in ensemble.members_} == {4}
    assert ensemble.keeps_samples == (member == "svm")
    loaded = through_a_model_file(ensemble, tmp_path / "step")
    np.testing.assert_array_equal(loaded.predict_proba(new), ensemble.predict_proba(new))


@every_member
def test_ensemble_takes_a_class_of_one_and_constant_features(member):
    X, y = planted((6, 1), n_features=4)
    probabilities = RandomSubspaceClassifier(member, 3, random_state=0).fit(X * 0, y).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_members_that_saw_a_marker_weigh_more_and_the_mean_is_weighted():
    X, y = coded((150, 150), n_features=16)
    ensemble = RandomSubspaceClassifier(n_estimators=20, max_features=2, standardize=False, random_state=0).fit(X, y)
    informed = np.array([state["columns"].min() < 4 for state in ensemble.members_])
    assert ensemble.weights_[informed].min() > 0.4 > 0.15 > ensemble.weights_[~informed].max()
    outputs = [MEMBERS["elm"](50, 1, 1).outputs(state, X[:, state["columns"]]) for state in ensemble.members_]
    expected = np.average(outputs, axis=0, weights=ensemble.weights_)[:, 0]
    np.testing.assert_allclose(logit(ensemble.predict_proba(X)[:, 1]) / 4, expected, atol=1e-9)


def test_each_stage_is_the_smaller_ensemble():
    X, y = planted(shift=1)
    stages = list(RandomSubspaceClassifier(n_estimators=8, random_state=0).fit(X, y).staged_predict_proba(X))
    smaller = RandomSubspaceClassifier(n_estimators=3, random_state=0).fit(X, y)
    np.testing.assert_array_equal(stages[2], smaller.predict_proba(X))


@pytest.mark.parametrize("setting", [{"member": "tree"}, {"max_samples": 2}, {"max_features": 0.5}, {"alpha": 0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(FewmarkError, match=next(iter(setting))):
        RandomSubspaceClassifier(**setting).check_settings()
