"""Centroid linkage against a version that keeps the mean vectors, and the expansion's tables."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import is_valid_linkage

from fewmark import Expansion, RegressionWrapper
from fewmark.data.view import View
from fewmark.steps.explain import linkage
from fewmark.steps.explain.base import FinalFit, FittedCandidate, Knowledge
from tests.support import planted


def plain_linkage(X, pearson):
    X = X - X.mean(axis=0)
    X = X - X.mean(axis=1, keepdims=True) if pearson else X
    clusters, merges = {sample: [sample] for sample in range(len(X))}, []
    while len(clusters) > 1:
        units = {name: (mean := X[rows].mean(axis=0)) / np.linalg.norm(mean) for name, rows in clusters.items()}
        height, left, right = min((1 - units[a] @ units[b], a, b) for a, b in combinations(clusters, 2))
        clusters[len(X) + len(merges)] = members = clusters.pop(left) + clusters.pop(right)
        merges.append((left, right, height, len(members)))
    return np.array(merges)


@given(seed=st.integers(0, 10**6), n=st.integers(2, 25), p=st.integers(5, 40), pearson=st.booleans())
def test_linkage_is_that_of_mean_vectors(seed, n, p, pearson):
    rng = np.random.default_rng(seed)
    X = (8 + rng.normal(size=(n, p)) * rng.uniform(0.2, 3, size=(n, 1))).astype(np.float32)
    merges = linkage.centroid_linkage(linkage.sample_gram(View.of(X), pearson))
    np.testing.assert_allclose(merges, plain_linkage(X.astype(float), pearson), atol=1e-4)


def test_blocks_add_up_to_the_gram_matrix(monkeypatch):
    monkeypatch.setattr(linkage, "_BLOCK", 7)
    X = planted()[0]
    gram = linkage.sample_gram(View.of(X), pearson=True)
    np.testing.assert_allclose(gram / (X.shape[1] - 1), np.cov(X - X.mean(axis=0)), atol=1e-5)


@pytest.mark.parametrize("pearson", [False, True])
@pytest.mark.parametrize("X", [np.ones((6, 3)), np.arange(7.0)[:, None], np.repeat(np.eye(3), 2, axis=0)])
def test_constant_and_identical_samples_still_give_a_tree(X, pearson):
    merges = linkage.centroid_linkage(linkage.sample_gram(View.of(X), pearson))
    assert is_valid_linkage(merges) and merges[-1, 3] == len(X)


def test_a_cut_undoes_the_last_merges_even_where_heights_fall():
    merges = np.array([[1, 3, 0.5, 2], [0, 5, 0.9, 3], [2, 4, 0.4, 2], [6, 7, 0.3, 5]])
    assert [linkage.cut(merges, k).tolist() for k in (1, 2, 3)] == [[1] * 5, [1, 1, 2, 1, 2], [1, 1, 2, 1, 3]]


def final_fit(stage):
    X, labels = planted((14, 12), n_features=60)
    wrapper = RegressionWrapper(max_genes=3).fit(X, labels)
    panel, names = wrapper.stage_columns()[stage], pd.Index([f"g{column}" for column in range(60)])
    part, inputs = wrapper.at_stage(stage), (X[:, panel], list(names[panel]), panel[:, None])
    chosen = FittedCandidate("c", "none", "pim-regression", "best", panel, part, *inputs, pd.DataFrame())
    sheet = pd.DataFrame({"label": labels}, [f"s{row}" for row in range(26)])
    screened = np.union1d(np.arange(40), panel)
    return FinalFit(View.of(X), names, sheet, "label", labels, screened, None, chosen, [chosen], Knowledge())


def test_tables_of_frequent_genes_partners_and_clusters():
    fit = final_fit(stage=2)
    tables = Expansion(n_partners=3).explain(fit).tables
    members = [fit.features[fit.chosen.markers[columns]] for columns in fit.chosen.model.member_columns()]
    uses = pd.Series(np.concatenate(members)).value_counts()
    assert dict(tables["frequent_genes"].to_numpy()) == dict(uses[uses >= 2]) != dict(uses)

    r = pd.DataFrame(np.asarray(fit.X), columns=fit.features).iloc[:, fit.screened].corr()
    for seed, partners in tables["partners"].groupby("seed"):
        best = r[seed].drop(seed).nlargest(3)
        assert partners["feature"].tolist() == best.index.tolist()
        np.testing.assert_allclose(partners["r"], best, atol=1e-5)

    counts = tables["cluster_counts"].set_index(["gene_set", "cluster", "class"])["n"]
    assert sorted(counts["chosen"]) == [0, 0, 12, 14]
    expanded = fit.features.get_indexer(np.union1d(tables["partners"]["seed"], tables["partners"]["feature"]))
    merges = tables["cluster_merges"].set_index("gene_set").loc["expanded"]
    np.testing.assert_allclose(merges, plain_linkage(fit.X.take(expanded).astype(float), False), atol=1e-4)
    assert tables["cluster_members"]["sample"].tolist() == 3 * list(fit.samples.index)


def test_the_panel_stands_in_where_no_gene_is_shared():
    first, third = final_fit(stage=0), final_fit(stage=2)
    for fit in first, replace(third, chosen=replace(third.chosen, model=object())):
        explanation = Expansion().explain(fit)
        assert explanation.tables["frequent_genes"]["feature"].tolist() == fit.chosen.feature_names
        assert explanation.facts["expansion"]["frequent_genes_from"] == "the panel"
    assert not Expansion().explain(replace(first, chosen=replace(first.chosen, markers=np.empty(0, int)))).tables
