"""The wrappers against plain versions that refit every candidate, and what their stages promise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit

from fewmark import (
    BFCSClassifier,
    FewmarkError,
    FNNSweepWrapper,
    KNNWrapper,
    RegressionWrapper,
    SVMWrapper,
    WeightedVotingWrapper,
)
from fewmark.kernels.fuzzy import backpropagate
from fewmark.steps.wrappers import pim, svm
from tests.steps.wrappers import plain
from tests.support import planted

PLAIN = {
    KNNWrapper: plain.knn,
    RegressionWrapper: plain.regression,
    WeightedVotingWrapper: plain.voting,
    SVMWrapper: plain.svm,
    FNNSweepWrapper: plain.fnn,
    BFCSClassifier: plain.bfcs,
}
every_wrapper = pytest.mark.parametrize("wrapper", PLAIN)


def make(wrapper, **settings):
    return wrapper(**settings, **({"n_epochs": 0} if wrapper is FNNSweepWrapper else {}))


def chosen(model, stage=-1):
    return model.stage_columns()[stage][model.at_stage(stage).genes_].tolist()


@pytest.fixture
def exact_svm(monkeypatch):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-7)


@every_wrapper
@pytest.mark.parametrize("sizes", [(15, 11), (9, 20), (12, 10, 9)])
def test_genes_and_predictions_are_those_of_refitting(wrapper, sizes, exact_svm):
    X, labels = planted(sizes, n_features=14, shift=1.0, seed=len(sizes))
    new = planted(sizes, n_features=14, shift=1.0, seed=9)[0]
    model = make(wrapper, n_models=2, max_genes=4).fit(X, labels)
    Z, Z_new = plain.standardised(X), plain.standardised(X, new)
    tasks = [np.where(labels == name, 1.0, -1.0) for name in model.classes_[1 if len(sizes) == 2 else 0 :]]
    paths = [plain.increasing(PLAIN[wrapper], Z, y, n_models=2, size=4) for y in tasks]
    assert chosen(model) == paths

    for stage, columns in enumerate(model.stage_columns()):
        cut = np.array(paths)[..., : stage + 1]
        scores = np.array(
            [[PLAIN[wrapper](Z[:, g], y)[2](Z_new[:, g]) for g in genes] for genes, y in zip(cut, tasks, strict=True)]
        )
        scores = np.r_[-scores, scores] if len(sizes) == 2 else scores
        part, mean = model.at_stage(stage), scores.mean(axis=1).T
        odds = 1 + 1e-9 * np.bincount(np.unique(labels, return_inverse=True)[1]) / len(X) + mean
        odds = odds if wrapper in (KNNWrapper, BFCSClassifier) else np.exp(mean)
        np.testing.assert_allclose(part.predict_proba(new[:, columns]), odds / odds.sum(axis=1)[:, None], atol=1e-4)
        larger_first = scores - 1e-8 * np.argsort(np.argsort(sizes)[::-1])[:, None, None]
        np.testing.assert_array_equal(part.predict_members(new[:, columns]), model.classes_[larger_first.argmax(0)])


@given(seed=st.integers(0, 10**6), n=st.integers(4, 24), levels=st.integers(2, 6))
def test_knn_search_is_exact_among_tied_distances(seed, n, levels):
    rng = np.random.default_rng(seed)
    Z, y = rng.integers(levels, size=(n, 7)).astype(float), rng.permutation(np.resize([1.0, -1.0, -1.0], n))
    paths = KNNWrapper(n_models=2, max_genes=4)._paths(np.ascontiguousarray(Z.T), y)
    assert [genes for genes, _ in paths] == plain.increasing(plain.knn, Z, y, n_models=2, size=4)


@every_wrapper
def test_stages_hold_their_own_genes_most_used_first(wrapper):
    X, labels = planted((25, 16), n_features=40, shift=1.0)
    X[:, 5] = 1
    model = make(wrapper, max_genes=4).fit(X, labels)
    assert len(model.stage_columns()) == 4
    for stage, columns in enumerate(model.stage_columns()):
        part = model.at_stage(stage)
        members = part.member_columns()
        uses = np.bincount(np.concatenate(members))
        assert [len(genes) for genes in members] == [part.genes_per_model] * 10 == [stage + 1] * 10
        assert len(uses) == len(set(columns)) == part.n_features_in_
        assert uses.min() > 0 and (np.diff(uses) <= 0).all() and 5 not in columns
        assert part.keeps_samples == model.keeps_samples == (wrapper is KNNWrapper)
        assert part.keeps_samples == any(len(X) in np.shape(value) for value in part.to_arrays().values())
        assert part.has_reliability_index == (wrapper is BFCSClassifier)
    names = [f"g{column}" for column in range(40)]
    listed = model.tables(X, labels, names)["combination_models"]
    assert listed["genes"].tolist() == [", ".join(names[gene] for gene in genes) for genes in chosen(model)[0]]
    assert set(listed["class"]) == {"class01"}


@every_wrapper
def test_units_of_a_gene_do_not_matter(wrapper):
    X, labels = planted((14, 12), n_features=20, shift=1.0)
    factors = 2.0 ** np.arange(-10, 10, dtype=np.float32)
    first, second = (make(wrapper, n_models=3, max_genes=3).fit(each, labels) for each in (X, X * factors))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X * factors), atol=1e-9)


@pytest.mark.parametrize("sizes", [(5, 7), (7, 5)])
def test_a_score_of_zero_goes_to_the_larger_class(sizes):
    labels = np.repeat(["a", "b"], sizes)
    X = np.where(labels == "a", -1.0, 1.0)[:, None]
    part = WeightedVotingWrapper().fit(X, labels).at_stage(0)
    assert {*part.predict([[0.0]]), *part.predict_members([[0.0]]).ravel()} == {"ab"[np.argmax(sizes)]}


def test_regression_stops_at_collinear_genes_and_at_n_minus_two():
    X, labels = planted((3, 3), n_features=12, shift=1.0)
    assert len(RegressionWrapper().fit(X, labels).stage_columns()) == 4
    X, labels = planted((10, 10), n_features=4)
    X[:, 2], X[:, 3] = X[:, 0] + X[:, 1], 3 * X[:, 0]
    assert len(RegressionWrapper().fit(X, labels).stage_columns()) == 2


def test_boosting_stops_at_chance_and_short_members_are_padded():
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b"], 10)
    marker = (labels == "b") ^ (np.arange(20) % 5 == 0)
    X = np.c_[marker, marker, marker + rng.normal(size=20)]
    model = BFCSClassifier(n_models=3).fit(X[:, :2], labels)
    assert len(model.stage_columns()) == 1  # after a round, a copy of its gene is right half of the time
    assert len(BFCSClassifier(n_models=3).fit(X, labels).stage_columns()) > 1
    genes, weights = pim._stacked([([4], [np.ones(3)]), ([1, 2], [np.ones(3), np.full(6, 2.0)])], 2, 1)
    assert genes.tolist() == [[[4, -1], [1, 2]]]
    assert weights.tolist() == [[[1, 1, 1, 0, 0, 0], [2] * 6]]


def test_a_shortlist_holds_the_genes_that_matter():
    X, labels = planted((20, 20), n_features=300, shift=2.0)
    assert {genes[0] for genes in chosen(SVMWrapper(4, 2, shortlist=4).fit(X, labels))[0]} == {0, 1, 2, 3}
    assert len(SVMWrapper(10, 1, shortlist=1).fit(X, labels).stage_columns()[0]) == 10


@pytest.mark.parametrize("k", [1, 2, 4])
def test_backpropagation_follows_the_numerical_gradient(k):
    X, labels = planted((12, 9), n_features=4, shift=1.0)
    Z, y = plain.standardised(X)[:, :k], np.where(labels == "class01", 1.0, -1.0)
    start = np.r_[np.zeros(k), np.full(k, 2.0), plain.sweep_outputs(Z, y)]

    def loss(weights):
        return np.mean((plain.activations(Z, weights[:k], weights[k : 2 * k]) @ weights[2 * k :] - y) ** 2) / 2

    weights = start
    for _ in range(25):
        weights = weights - 0.01 * approx_fprime(weights, loss)
    assert loss(weights) < loss(start)
    np.testing.assert_allclose(backpropagate(np.ascontiguousarray(Z.T), y, start, 25, 0.01), weights, atol=1e-6)
    assert loss(backpropagate(np.ascontiguousarray(Z.T), y, start, 200, 50.0)) <= loss(start)


def test_fnn_predicts_with_its_trained_weights():
    X, labels = planted((12, 9), n_features=8, shift=1.0)
    model = FNNSweepWrapper(n_models=1, n_epochs=300).fit(X, labels)
    Z, (centres, slopes, outputs) = plain.standardised(X), np.split(model.at_stage(-1).weights_[0, 0], [4, 8])
    assert len(model.stage_columns()) == 4 and np.abs(centres).max() > 0.01
    scores = plain.activations(Z[:, chosen(model)[0][0]], centres, slopes) @ outputs
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(2 * scores), atol=1e-8)


@pytest.mark.parametrize("settings", [{"max_genes": 31}, {"n_models": 0}, {"shortlist": "all"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(FewmarkError, match=next(iter(settings))):
        SVMWrapper(**settings).check_settings()


def test_too_large_an_input_is_sent_to_a_filter(monkeypatch):
    monkeypatch.setattr(pim, "MAX_VALUES", 100)
    with pytest.raises(FewmarkError, match="Put a filter"):
        KNNWrapper().fit(*planted())
