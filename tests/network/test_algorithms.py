"""The network arithmetic, against dense algebra, scikit-learn and plain loops."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

from fewmark.kernels.network import shared_neighbours
from fewmark.network import machines
from fewmark.network.candidates import support_table
from fewmark.network.evaluation import balanced, matched_auc, precision_at, realistic, strata_of
from fewmark.network.evidence import ridge_on_rows
from fewmark.network.held_out import Splits, held_out_scores
from fewmark.network.methods import METHODS
from fewmark.network.stack import NetworkStack, log_odds
from fewmark.runtime.runner import open_runner
from tests.network.simulated import module_genes, network_of, simulated_edges

seeds = st.integers(0, 1000)


@pytest.fixture(scope="module")
def network():
    return network_of(simulated_edges(200, 1200, 4))


@pytest.fixture(scope="module")
def known(network):
    return np.isin(network.genes, module_genes(200, 4)[:35])


def dense_walks(network):
    """Column j is the walk from gene j."""
    adjacency = network.merged.adjacency.toarray().astype(float)
    walks = start = np.eye(len(network))
    for _ in range(12):
        walks = 0.5 * (adjacency / adjacency.sum(axis=0)) @ walks + 0.5 * start
    return walks


@given(seeds, st.integers(5, 200), st.integers(1, 20))
def test_kernels_match_dense_products(seed, n_edges, width):
    graph = network_of(simulated_edges(30, n_edges, 2, seed=seed)).merged
    matrix = graph.adjacency
    linked = (matrix.toarray() > 0).astype(int)
    np.testing.assert_array_equal(shared_neighbours(matrix.indptr, matrix.indices), (linked @ linked)[linked > 0])
    values = np.random.default_rng(seed).normal(size=(len(linked), width))
    np.testing.assert_allclose(graph.sum_around(values), matrix.toarray() @ values, atol=1e-4)


def test_influence_is_the_standardised_log_of_each_walk(network):
    expected = np.log1p(len(network) * dense_walks(network))
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(machines.influence(network, 2).T, StandardScaler().fit_transform(expected), atol=1e-4)


def test_a_large_network_gets_fewer_walks(network, monkeypatch):
    whole = machines.influence(network)
    monkeypatch.setattr(machines, "_MAX_VALUES", 70 * len(network))
    origins = machines.walk_origins(network)
    assert len(origins) == 70
    np.testing.assert_allclose(machines.influence(network), whole[origins], atol=1e-5)


def test_support_splits_the_walk_among_the_known_genes(network, known):
    gene = np.flatnonzero(~known)[3]
    sent = pd.Series(dense_walks(network)[gene, known], network.genes[known])
    expected, table = (sent / sent.sum()).nlargest(5), support_table(network, known, np.array([gene]))
    assert list(table["known_gene"]) == list(expected.index)
    np.testing.assert_allclose(table["share"], expected, rtol=1e-4)
    linked = network.genes[network.merged.adjacency.toarray()[gene] > 0]
    assert list(table["neighbour"]) == list(expected.index.isin(linked))


def test_ridge_on_rows_solves_the_weighted_regression(network):
    rng, graph = np.random.default_rng(0), network.merged
    visible = rng.random((len(network), 3)) < 0.7
    variances = (visible * rng.uniform(0.05, 0.25, visible.shape)).astype(np.float32)
    residuals, damping = visible * rng.normal(size=visible.shape), graph.degree**-0.5
    rows = damping * graph.adjacency.toarray().astype(float)
    rows /= np.sqrt((rows**2).sum(axis=1).mean())
    for column, fitted in enumerate(ridge_on_rows(graph, damping, residuals, variances).T):
        curvature = rows.T @ (variances[:, [column]] * rows) + np.eye(len(rows))
        np.testing.assert_allclose(fitted, rows @ np.linalg.solve(curvature, rows.T @ residuals[:, column]), atol=1e-3)


def test_log_odds_match_scikit_learn():
    rng, genes = np.random.default_rng(0), np.arange(0, 300, 2)
    X = rng.normal(5, 3, (300, 6))
    y = X[genes, 0] + rng.normal(size=150) > 8
    scaled = StandardScaler().fit(X[genes]).transform(X)
    expected = LogisticRegression(C=0.1, tol=1e-9).fit(scaled[genes], y).decision_function(scaled)
    np.testing.assert_allclose(log_odds(X, genes, y, 10.0), expected, atol=0.02)
    pinned = log_odds(X, genes, y, 1e9, prior=np.eye(6)[2])
    assert np.ptp(pinned - scaled[:, 2]) < 1e-4


@pytest.mark.parametrize("name", METHODS)
def test_a_held_out_label_cannot_reach_its_own_score(name, network, known, monkeypatch):
    """With the folds fixed, turn over every label of one fold: its scores stay, and the other fold's move."""
    monkeypatch.setattr(machines, "MEMBERS", 4)
    monkeypatch.setattr(METHODS[name], "curve_sizes", (4,) if METHODS[name].curve_sizes else ())
    splits = Splits.draw(known, 2, 1, seed=0)
    held = splits.folds[0] == 0
    with open_runner(1) as runner:
        before, after = (
            held_out_scores(METHODS[name], network, Splits(labels, splits.folds, 0), runner, "")[0, 0]
            for labels in (known, known ^ held)
        )
    np.testing.assert_array_equal(before[held], after[held])
    assert (before[~held] != after[~held]).any() == (name != "degree")


def test_a_training_gene_is_not_its_own_seed(network):
    """Were it, its evidence would give its random label away, and the stack would learn to trust that."""
    y = np.random.default_rng(0).random(len(network)) < 0.3
    evidence = NetworkStack(network, 0).evidence(np.arange(len(network)), y)
    assert max(roc_auc_score(y, column) for column in evidence.T) < 0.62


def test_the_stack_is_a_scikit_learn_estimator_of_gene_indices(network, known):
    genes = np.arange(len(network))[:, None]
    assert cross_val_score(NetworkStack(network, 0), genes, known, cv=2, scoring="roc_auc").mean() > 0.6


def test_a_network_travels_without_what_was_derived_from_it(network):
    size = len(pickle.dumps(network))
    network.derived(machines.influence)
    assert len(pickle.dumps(network)) < size + 10_000
    assert pickle.loads(pickle.dumps(network)).key == network.key


def test_measures_match_scikit_learn(known):
    splits = Splits.draw(known, 5, 2, seed=0)
    scores = np.random.default_rng(0).normal(known, size=splits.folds.shape).round(1)
    for (repeat, _, held), row in zip(splits, realistic(scores, splits).itertuples(), strict=True):
        y, score = known[held | ~known], scores[repeat, held | ~known]
        expected = roc_auc_score(y, score), average_precision_score(y, score), y.mean()
        assert (row.auroc, row.aupr, row.aupr_chance) == pytest.approx(expected)
    assert balanced(np.zeros_like(scores), splits).mean().tolist() == [0.5, 0.5]
    assert balanced(scores, splits)["balanced_auc"].mean() == pytest.approx(0.76, abs=0.07)


def test_tied_genes_share_the_last_places():
    positive, score = np.array([1, 0, 1, 0, 0, 0], bool), np.array([3.0, 2, 2, 2, 2, 1])
    assert precision_at(positive, score, 3) == pytest.approx((1 + 2 / 4) / 3)
    assert precision_at(positive, score, 100) == pytest.approx(2 / 6)


@pytest.mark.parametrize("levels", [2, 3, 10_000])
def test_matching_removes_a_confounder_and_keeps_real_signal(levels):
    rng = np.random.default_rng(0)
    studied = rng.integers(levels, size=6000) / (levels - 1)
    known = rng.random(6000) < 0.01 + 0.4 * studied**2
    splits, strata = Splits.draw(known, 5, 1, 0), strata_of(studied, known)
    assert roc_auc_score(known, studied) > 0.7
    assert matched_auc(studied[None], splits, strata).mean() == pytest.approx(0.5, abs=0.04)
    assert matched_auc(rng.normal(known)[None], splits, strata).mean() == pytest.approx(0.76, abs=0.03)
