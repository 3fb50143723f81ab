import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve
from sklearn.utils.class_weight import compute_sample_weight

from fewmark.kernels.auc import binary_auc
from fewmark.metrics import metrics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def predictions(seed, n_classes, absent=0, n=80):
    """Uneven classes, the last `absent` without samples, and probabilities with many ties."""
    rng = np.random.default_rng(seed)
    present = n_classes - absent
    y = np.r_[np.arange(present), rng.choice(present, n - present, p=rng.dirichlet(np.ones(present)))]
    votes = rng.integers(1, 5, (n, n_classes)) + 2 * np.eye(n_classes)[y] * rng.integers(0, 2, (n, 1))
    return y, votes / votes.sum(axis=1, keepdims=True)


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(0, 2))
def test_every_metric_agrees_with_scikit_learn(seed, present, absent):
    y, probabilities = predictions(seed, present + absent, absent)
    predicted, weights = probabilities.argmax(axis=1), compute_sample_weight("balanced", y)
    every = {"labels": range(present + absent), "sample_weight": weights}
    expected = {
        "balanced_accuracy": reference.balanced_accuracy_score(y, predicted),
        "accuracy": reference.accuracy_score(y, predicted),
        "macro_f1": reference.f1_score(y, predicted, labels=range(present), average="macro"),
        "weighted_f1": reference.f1_score(y, predicted, average="weighted"),
        "mcc": reference.matthews_corrcoef(y, predicted),
        "auc": np.mean([reference.roc_auc_score(y == code, probabilities[:, code]) for code in range(present)]),
        "log_loss": reference.log_loss(y, probabilities, **every),
        "brier": np.average(((probabilities - np.eye(present + absent)[y]) ** 2).sum(axis=1), weights=weights),
    }
    assert metrics.score_all(y, probabilities) == pytest.approx(expected)


def test_a_certain_mistake_has_a_finite_log_loss_and_one_answer_for_all_has_no_correlation():
    scores = metrics.score_all(np.array([0, 0, 1]), np.array([[1.0, 0.0]] * 3))
    assert scores["log_loss"] == pytest.approx(-np.log(metrics.SMALLEST_PROBABILITY) / 2)
    assert (scores["mcc"], scores["auc"], scores["brier"]) == (0, 0.5, 1)


def test_one_class_has_no_auc():
    scores = metrics.score_all(np.array([1, 1]), np.array([[0.2, 0.8], [0.6, 0.4]]))
    assert np.isnan(scores["auc"])
    assert scores["balanced_accuracy"] == 0.5


def test_narrow_codes_do_not_overflow_the_confusion_matrix():
    y, probabilities = predictions(0, 40, n=300)
    predicted = probabilities.argmax(axis=1)
    counts = metrics.confusion(y.astype(np.int8), predicted.astype(np.int8), 40)
    np.testing.assert_array_equal(counts, reference.confusion_matrix(y, predicted))


def test_class_table_agrees_with_scikit_learn():
    y, probabilities = predictions(1, 4, absent=1)
    table = metrics.class_table(y, probabilities, list("abcd")).set_index("class")
    for code, name in enumerate("abc"):
        ppv, sensitivity, f1, n = reference.precision_recall_fscore_support(y == code, probabilities.argmax(1) == code)
        auc = reference.roc_auc_score(y == code, probabilities[:, code])
        assert list(table.loc[name]) == pytest.approx([n[1], *sensitivity[::-1], *ppv[::-1], f1[1], auc])
    assert table.loc["d", "n"] == 0
    assert table.loc["d", ["sensitivity", "auc"]].isna().all()


@given(st.integers(0, 10**6))
def test_curves_agree_with_scikit_learn(seed):
    y, probabilities = predictions(seed, 2)
    positive, score = y == 1, probabilities[:, 1]
    assert metrics.average_precision(positive, score) == pytest.approx(reference.average_precision_score(y, score))
    rates = reference.roc_curve(y, score, drop_intermediate=False)[:2]
    np.testing.assert_allclose(metrics.roc_points(positive, score).to_numpy().T[1:], rates)
    precision, recall, thresholds = reference.precision_recall_curve(y, score)
    expected = np.column_stack([thresholds, recall[:-1], precision[:-1]])[::-1]
    np.testing.assert_allclose(metrics.precision_recall_points(positive, score), expected)


def test_long_curves_are_thinned_but_keep_their_ends_and_area():
    rng = np.random.default_rng(0)
    positive = rng.random(5000) < 0.02
    score = rng.normal(size=5000) + 2 * positive
    roc, precision_recall = metrics.roc_points(positive, score), metrics.precision_recall_points(positive, score)
    assert 50 < len(roc) <= 100 and 50 < len(precision_recall) <= 100
    assert roc.iloc[[0, -1], 1:].to_numpy().tolist() == [[0, 0], [1, 1]]
    assert precision_recall["recall"].iloc[-1] == 1
    area = np.trapezoid(roc["true_positive_rate"], roc["false_positive_rate"])
    assert area == pytest.approx(binary_auc(positive, score), abs=0.002)


def test_reliability_of_even_classes_agrees_with_scikit_learn():
    y, probabilities = np.arange(300) % 3, np.random.default_rng(0).dirichlet(np.ones(3), 300)
    expected = calibration_curve(probabilities.argmax(axis=1) == y, probabilities.max(axis=1), n_bins=10)
    np.testing.assert_allclose(metrics.reliability_table(y, probabilities)[["accuracy", "confidence"]].T, expected)


def test_calibration_error_weighs_classes_equally():
    y = np.array([0] * 9 + [1])
    probabilities = np.array([[1.0, 0.0]] * 9 + [[0.75, 0.25]])
    assert metrics.calibration_error(y, probabilities) == pytest.approx(0.75 / 2)
    assert metrics.reliability_table(y, probabilities)[["n", "high"]].to_numpy().tolist() == [[1, 0.8], [9, 1.0]]
