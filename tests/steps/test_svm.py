import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.linear.smo import solve_dual
from fewmark.steps.classifiers import svm
from fewmark.steps.classifiers.svm import LinearSVMClassifier
from tests.support import planted, reference_set, shared


@given(seed=st.integers(0, 10_000), cost=st.sampled_from([0.01, 1.0, 30.0]), warm=st.booleans())
def test_dual_solver_equals_libsvm_from_any_start_and_with_rows_left_out(seed, cost, warm):
    rng = np.random.default_rng(seed)
    signs = np.resize([1.0, -1.0, 1.0], 25)
    X = rng.normal(size=(25, 4)) + signs[:, None] / 2
    gram, kept = X @ X.T, np.r_[True, True, rng.random(23) < 0.8]
    coefficients = rng.normal(size=25) * warm
    bias = solve_dual(gram, signs, cost * kept, 1e-8, coefficients)
    expected = SVC(kernel="linear", C=cost, tol=1e-8).fit(X[kept], signs[kept]).decision_function(X)
    np.testing.assert_allclose(gram @ coefficients + bias, expected, atol=2e-3)  # libsvm caches in float32
    assert not coefficients[~kept].any()


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_dual_solver_given_one_class_predicts_it(sign):
    assert solve_dual(np.eye(3), np.full(3, sign), np.ones(3), 1e-3, np.zeros(3)) == sign


@pytest.mark.parametrize(("sizes", "n_features"), [((30, 12), 5), ((9, 8), 400), ((20, 3, 15, 1, 9, 12), 12)])
def test_margins_and_votes_equal_scaled_svc(sizes, n_features):
    X, y = planted(sizes, n_features, shift=1)
    new = planted((100,) * len(sizes), n_features, shift=0.5, seed=1)[0] * 1.5  # beyond the training range
    X, new = X * 40 + 7, new * 40 + 7
    scaler = MinMaxScaler().fit(X.astype(float))
    peer = SVC(kernel="linear", tol=1e-8, decision_function_shape="ovo").fit(scaler.transform(X.astype(float)), y)
    ours = LinearSVMClassifier(tol=1e-8).fit(X, y)
    expected = peer.decision_function(scaler.transform(new)).reshape(len(new), -1) * (1 if len(sizes) == 2 else -1)
    np.testing.assert_allclose(new @ ours.coef_.T + ours.intercept_, expected, atol=1e-3)
    np.testing.assert_array_equal(ours.predict(new), peer.predict(scaler.transform(new)))


def test_a_tie_of_votes_goes_to_the_first_class_whatever_the_margins():
    cycle = np.array([[-0.1], [5.0], [-0.2]])  # 0 beats 1, 2 beats 0 by far, 1 beats 2
    assert svm._probabilities(cycle, 3, 2.0).astype(np.float32).argmax() == 0
    assert svm._probabilities(np.zeros((3, 1)), 3, 2.0).argmax() == 0


def test_probability_rises_with_the_margin():
    X = np.array([[0], [1], [4], [5], [8], [9]], np.float32)
    model = LinearSVMClassifier(C=100).fit(X, [0, 0, 1, 1, 2, 2])
    assert (np.diff(model.predict_proba(np.linspace(4.5, 10, 50)[:, None])[:, 2]) > 0).all()


def test_curve_equals_separate_fits():
    X, y = planted((20, 9, 14, 2), 40, shift=1)
    X[:, 3] = 1
    codes, new = np.unique(y, return_inverse=True)[1] * 2, planted(n_features=40, seed=1)[0]
    widths, model = [1, 2, 7, 7, 40], LinearSVMClassifier(tol=1e-9)
    for width, fit in zip(widths, model.fit_widths(View.of(X), codes, widths), strict=True):
        separate = LinearSVMClassifier(tol=1e-9).fit(X[:, :width], codes).predict_proba(new[:, :width])
        np.testing.assert_allclose(fit.predict_proba(new[:, :width]), separate, atol=1e-6)


def test_a_column_constant_in_training_is_ignored():
    X, y = planted(shift=1)
    X[:, 9] = 2
    assert not LinearSVMClassifier().fit(X, y).coef_[:, 9].any()


@pytest.mark.parametrize(("limit", "way_out"), [("MAX_ROWS", "SMOTE"), ("MAX_WEIGHTS", "smaller panel")])
def test_input_past_a_limit_is_refused(monkeypatch, limit, way_out):
    monkeypatch.setattr(svm, limit, 50)
    with pytest.raises(FewmarkError, match=way_out):
        LinearSVMClassifier().fit(*planted())


@pytest.mark.parametrize("name", ["khan", "wine", "breast_cancer"])
def test_cross_validated_accuracy_is_that_of_weka(name):
    matrix, sheet = reference_set(name)
    weka = pd.read_csv(shared(f"reference/{name}/smo_cv.tsv"), sep="\t")["accuracy"]
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    predicted = cross_val_predict(LinearSVMClassifier(), matrix.to_numpy(), sheet["class"], cv=folds)
    assert (predicted == sheet["class"]).mean() == pytest.approx(weka.mean(), abs=0.011)
