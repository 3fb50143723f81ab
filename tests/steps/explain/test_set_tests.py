import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, hypergeom, nchypergeom_wallenius

from fewmark.steps.explain import set_tests
from fewmark.steps.explain.set_tests import Background
from tests.support import shared


def simulated_array(seed, n_genes=60, n_sets=12):
    """Probes, their links to genes (some to none, some to two), and sets whose genes have like numbers of probes."""
    rng = np.random.default_rng(seed)
    owners = np.repeat(np.arange(n_genes), np.sort(rng.geometric(0.2, n_genes)))
    links = [(f"cg{probe}", f"G{gene}") for probe, gene in enumerate(owners)]
    links += [(f"cg{probe}", f"G{rng.integers(n_genes)}") for probe in rng.choice(len(owners), n_genes // 4)]
    width = n_genes // 4
    starts = rng.integers(n_genes - width + 1, size=n_sets)
    sets = {f"set{i}": [f"G{start + g}" for g in rng.permutation(width)[:60]] for i, start in enumerate(starts)}
    probes = np.array([f"cg{probe}" for probe in range(len(owners) + 10)], object)
    return probes, pd.DataFrame(links, columns=["feature", "gene"]).drop_duplicates(), sets


def slow_corrected(links, sets, ids):
    """missMethyl's steps, one at a time."""
    share = 1 / links.groupby("feature")["gene"].transform("size")
    size = share.groupby(links["gene"]).sum().round(9).sort_values()
    hits = (share * links["feature"].isin(ids)).groupby(links["gene"]).sum().clip(upper=1)[size.index]
    flags, half = (hits > 0).groupby(size).transform("mean").to_numpy(), len(size) // 4
    offsets = np.abs(np.subtract.outer(np.arange(len(size)), np.arange(len(size))))
    weights = (1 - (offsets / half * (2 * half + 1) / (2 * half + 2)) ** 3) ** 3 * (offsets <= half)
    smooth = pd.Series(weights @ flags / weights.sum(axis=1), size.index).groupby(size).transform("mean")
    for genes in sets.values():
        odds, overlap = smooth[genes].mean() / smooth.drop(genes).mean(), int(hits[genes].sum() + 1e-9)
        yield nchypergeom_wallenius.sf(overlap - 1, len(size), len(genes), (hits > 0).sum(), odds) if overlap else 1


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(8, 60))
def test_both_tests_match_their_slow_versions(seed, count):
    probes, links, sets = simulated_array(seed)
    ids = np.random.default_rng(seed).choice(probes, count)
    background = Background.of(probes, sets, links)
    corrected, plain = (background.test(ids, correct).set_index("set").loc[list(sets)] for correct in (True, False))
    np.testing.assert_allclose(corrected["p"], list(slow_corrected(links, sets, ids)), rtol=1e-5, atol=1e-7)
    found = [set(links["gene"][links["feature"].isin(ids)]) & set(genes) for genes in [*sets.values(), links["gene"]]]
    n_chosen = len(found.pop())
    p = [hypergeom.sf(len(genes) - 1, 60, 15, n_chosen) for genes in found]
    np.testing.assert_allclose(plain[["p", "fdr"]].T, [p, false_discovery_control(p)], rtol=1e-9)
    assert list(plain["genes"]) == [";".join(sorted(genes)) for genes in found]
    shuffled = Background.of(probes[::-1], sets, links[::-1]).test(ids).set_index("set").loc[list(sets)]
    np.testing.assert_allclose(shuffled["p"], corrected["p"], rtol=1e-9)


def test_false_discovery_rates_match_p_adjust():
    reference = pd.read_csv(shared("reference/enrichment/phyper_padjust.tsv"), sep="\t")
    background = Background.of(["A"], {f"{row}": ["A"] for row in reference.index})
    table = background.table(np.array([True]), np.ones(13, int), np.ones(13), reference["p"].to_numpy())
    np.testing.assert_allclose(table["fdr"], reference["BH"][table["set"].astype(int)], rtol=1e-12)


def test_random_probes_fool_only_the_plain_test_and_a_planted_set_is_found():
    probes, links, sets = simulated_array(0, n_genes=2000, n_sets=100)
    background, rng = Background.of(probes, sets, links), np.random.default_rng(0)
    draws = [rng.choice(probes, 400, replace=False) for _ in range(30)]
    fooled = {c: np.mean([background.test(ids, c)["fdr"].min() < 0.05 for ids in draws]) for c in (True, False)}
    assert fooled[True] <= 0.2
    assert fooled[False] >= 0.9
    planted = links[links["gene"].isin(sets["set3"][:40])].groupby("gene")["feature"].first()
    best = background.test([*draws[0], *planted]).iloc[0]
    assert best["set"] == "set3"
    assert best["fdr"] < 1e-6


def test_one_probe_in_a_cluster_of_genes_counts_once():
    cluster = [f"PCDHG{i}" for i in range(10)]
    links = pd.DataFrame(
        {"feature": ["cg"] * 10 + list(map(str, range(90))), "gene": cluster + list(map(str, range(90)))}
    )
    background = Background.of(links["feature"], {"adhesion": cluster}, links)
    assert background.test(["cg"], correct=False)["overlap"][0] == 10
    assert background.test(["cg"])["overlap"][0] == 1


def test_sets_are_cut_to_the_background_whatever_their_letter_case():
    sets = {"mixed": ["TP53", "tp53", "c1ORF1", "ABSENT"], "missed": ["MYC"], "foreign": ["ABSENT"], "empty": []}
    table = Background.of(["Tp53", "C1orf1", "MYC", "KRAS"], sets).test(["Tp53", "C1orf1", "Tp53"])
    assert table[["set", "overlap", "set_size", "genes"]].to_numpy().tolist() == [
        ["mixed", 2, 2, "C1orf1;Tp53"],
        ["missed", 0, 1, ""],
    ]
    np.testing.assert_allclose(table[["expected", "p", "fdr"]], [[1, 1 / 6, 1 / 3], [0.5, 1, 1]])


def test_overlapping_sets_share_the_name_of_the_best(monkeypatch):
    sets = {"child": "ABCD", "parent": "ABCDEWX", "other": "DEFY", "unhit": "Z"}
    background = Background.of("ABCDEFGHIJKLMNOPQRSTUVWXYZ", {name: list(genes) for name, genes in sets.items()})
    table = background.test("ABCDEF")
    assert table["group"].tolist() == ["child", "child", "other", ""]
    assert set_tests.significant(table) == {"n_significant": 3, "n_groups": 2}
    monkeypatch.setattr(set_tests, "_MOST_GROUPED", 2)
    assert background.test("ABCDEF")["group"].tolist() == ["child", "child", "", ""]


@pytest.mark.parametrize("correct", [True, False])
@pytest.mark.parametrize("ids", [[], ["none"], ["p1", "p2", "p3"]])
def test_a_list_of_no_genes_or_all_genes_is_never_enriched(ids, correct):
    links = pd.DataFrame({"feature": ["p1", "p2", "p3"], "gene": ["A", "A", "B"]})
    background = Background.of(["p1", "p2", "p3", "none"], {"all": ["A", "B"], "one": ["A"]}, links)
    assert background.test(ids, correct)["p"].tolist() == [1, 1]
