"""`prioritize`, as users call it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from fewmark import FewmarkError, Results
from fewmark.api import prioritize as api
from fewmark.cli import app
from fewmark.network import machines
from fewmark.report.page import render
from fewmark.report.wording import percent
from tests.network.simulated import gene_name, module_genes, simulated_edges
from tests.support import shared

EDGES, MODULE = simulated_edges(), module_genes()
KNOWN, HIDDEN = MODULE[:35], MODULE[35:]
GENES = [gene_name(gene) for gene in range(400)]
prioritize = partial(api.prioritize, repeats=1, jobs=1)


def edges_of(*rows):
    return pd.concat([EDGES, pd.DataFrame(rows, columns=EDGES.columns)], ignore_index=True)


def said(results, words):
    return any(words in sentence for sentence in results.summary["warnings"] + results.summary["notes"])


@pytest.fixture(scope="module")
def results():
    return prioritize(EDGES, KNOWN)


def test_the_rest_of_the_module_comes_first(results):
    genes = results.genes
    candidates = genes[~genes["known"]]
    assert sorted(genes["gene"]) == GENES and set(genes.loc[genes["known"], "gene"]) == set(KNOWN)
    assert genes["score"].is_monotonic_decreasing and list(candidates["rank"]) == list(range(1, 366))
    assert roc_auc_score(candidates["gene"].isin(HIDDEN), candidates["score"]) > 0.9
    assert set(candidates["support"].iloc[0].split(", ")) <= set(KNOWN)
    assert results.summary["warnings"] == []


def test_the_summary_is_what_the_gene_table_gives(results):
    genes, auroc = results.genes, results.summary["held_out"]["auroc"]
    assert auroc["low"] < auroc["value"] == pytest.approx(roc_auc_score(genes["known"], genes["score"]))
    assert list(results.comparison["method"]) == ["stack", "walk", "degree"]
    gene = genes.iloc[0]
    around = {
        *EDGES.loc[EDGES["gene_a"] == gene["gene"], "gene_b"],
        *EDGES.loc[EDGES["gene_b"] == gene["gene"], "gene_a"],
    }
    assert (gene["neighbours"], gene["known_neighbours"]) == (len(around), len(around & set(KNOWN)))
    for curve in results.precision_recall.groupby("method"):
        assert curve[1]["precision"].iloc[-1] == pytest.approx(results.summary["aupr_chance"])


def test_order_units_repeated_edges_self_loops_and_threads_change_nothing(results):
    messy = edges_of(*EDGES[["gene_b", "gene_a", "weight"]].head(50).to_numpy(), (KNOWN[0], KNOWN[0], 9.0))
    messy = messy.sample(frac=1, random_state=0).assign(weight=lambda edges: edges["weight"] * 1024)
    pd.testing.assert_frame_equal(prioritize(messy, KNOWN[::-1] * 2, jobs=2).genes, results.genes)


def test_a_cluster_gives_the_same_ranking(results):
    distributed = pytest.importorskip("distributed")
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=2, **local) as client:
        pd.testing.assert_frame_equal(prioritize(EDGES, KNOWN, scheduler=client).genes, results.genes)


def test_numeric_ids_match_whatever_their_type():
    edges = EDGES.assign(**{end: EDGES[end].str[1:].astype(int) for end in ("gene_a", "gene_b")})
    counts = pd.DataFrame({"entrez": np.arange(400.0), "studies": np.arange(400) % 7})
    results = prioritize(edges, np.arange(0.0, 280, 8), method="walk", covariates=counts)
    assert results.summary["n_known"] == 35 and results.summary["matched_on"] == ["degree", "studies"]


def test_random_lists_score_at_chance_and_are_flagged():
    rng = np.random.default_rng(0)
    runs = [prioritize(EDGES, rng.choice(GENES, 100, replace=False)) for _ in range(8)]
    assert np.mean([run.summary["held_out"]["auroc"]["value"] for run in runs]) == pytest.approx(0.5, abs=0.05)
    assert sum(said(run, "not clearly better than chance") for run in runs) >= 6


def test_a_list_of_hubs_is_put_down_to_degree():
    counts = pd.concat([EDGES["gene_a"], EDGES["gene_b"]]).value_counts()
    hubs = np.random.default_rng(0).choice(counts.index, 60, replace=False, p=counts**2 / (counts**2).sum())
    results = prioritize(EDGES, hubs, method="degree")
    assert said(results, "goes with degree")


def test_a_network_cut_by_the_known_genes_is_flagged(results):
    cut = EDGES[EDGES["gene_a"].isin(KNOWN) | EDGES["gene_b"].isin(KNOWN)]
    assert said(prioritize(cut, KNOWN, method="walk"), "built around them")


def test_missing_genes_are_counted_and_listed():
    results = prioritize(EDGES, [*KNOWN[:6], "NOWHERE", "g00001", "NA"], method="walk")
    assert results.missing.to_numpy().tolist() == [["NOWHERE", ""], ["g00001", "G00001"], ["NA", ""]]
    assert (results.summary["n_known"], results.summary["n_missing"]) == (6, 3)
    assert said(results, "lacks 3 of the 9") and said(results, "another case") and said(results, "Only 6")


def test_separate_components_are_ranked_but_unsupported():
    results = prioritize(edges_of(("X", "Y", 1.0), ("P", "Q", 1.0)), [*KNOWN, "P"])
    genes = results.genes.set_index("gene")
    assert sorted(genes.index[~genes["reachable"]]) == ["P", "X", "Y"]
    assert genes.loc["X", "support"] == "" and genes["score"].between(0, 1).all()
    assert said(results, "3 genes lie in parts")


def test_a_second_network_adds_its_genes_and_its_signal():
    noise = simulated_edges(420, within=0, seed=1)[["gene_a", "gene_b"]]
    results = prioritize([noise, EDGES], KNOWN)
    assert len(results.genes) == 420 and results.summary["n_networks"] == 2
    assert results.summary["held_out"]["auroc"]["value"] > 0.85


@pytest.mark.parametrize("shape", ["ring", "star", "complete", "pairs", "wild weights"])
def test_degenerate_networks_give_finite_scores(shape):
    first, second = np.triu_indices(24, 1)
    kept = {"ring": np.isin(second - first, [1, 23]), "star": first == 0, "pairs": second == first + 12}
    kept = kept.get(shape, first >= 0)
    edges = pd.DataFrame({"source": first[kept], "target": second[kept]})
    if shape == "wild weights":
        edges["weight"] = np.geomspace(1e-35, 1e35, len(edges))
    results = prioritize(edges, [0, 1], folds=2, compare=["elm"])
    assert results.genes["score"].between(0, 1).all() and results.comparison["auroc"].notna().all()


def test_covariates_are_controls_and_never_features(results):
    rng = np.random.default_rng(0)
    studies = np.isin(GENES, KNOWN) * 2.0 + rng.normal(size=400)
    table = pd.DataFrame({"about": GENES[::-1], "studies": studies, "arm": rng.choice(["p", "q"], 400)}, index=GENES)
    controlled = prioritize(EDGES, KNOWN, covariates=table.iloc[3:])
    pd.testing.assert_frame_equal(controlled.genes, results.genes)
    assert controlled.summary["matched_on"] == ["degree", "studies", "arm"]
    alone = controlled.comparison.set_index("method").loc["studies"]
    assert alone["auroc"] > 0.85 > 0.7 > alone["studies_matched_auc"]
    assert said(controlled, "Did not match on 'about'") and said(controlled, "without a value (3)")


def test_a_method_of_the_paper_brings_its_tables(monkeypatch):
    monkeypatch.setattr(machines, "MEMBERS", 10)
    for method, sizes in [(machines.EnsembleRanker, (1, 10)), (machines.RELM, (1, 10, 20))]:
        monkeypatch.setattr(method, "curve_sizes", sizes)
    results = prioritize(EDGES, KNOWN, method="relm", folds=3)
    published, curve = results.published.set_index("method"), results.ensemble_curve.set_index(["method", "members"])
    assert list(published.index) == ["relm", "elm", "rsvm", "rann"] and published["balanced_auc"].min() > 0.7
    assert curve.loc[("relm", 10), "balanced_auc"] == pytest.approx(published.loc["relm", "balanced_auc"])
    assert curve.loc[("relm", 20), "balanced_auc"] > curve.loc[("relm", 1), "balanced_auc"]
    roc, precision = (
        results.tables[name].query("method == 'relm' and members == 10")
        for name in ("ensemble_roc", "ensemble_precision_recall")
    )
    area = trapezoid(roc["true_positive_rate"], roc["false_positive_rate"])
    assert area == pytest.approx(results.comparison.set_index("method")["auroc"]["relm"], abs=0.01)
    assert precision["precision"].iloc[-1] == pytest.approx(0.5)  # every gene is called, and the kinds weigh alike


COUNTS = pd.DataFrame({"gene": GENES, "studies": range(400)})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"known": ["7157", "4609"]}, "0 of the 2 genes.*look like G00000.*same kind of id"),
        ({"known": [gene.lower() for gene in KNOWN]}, "upper and lower case"),
        ({"known": KNOWN[:3]}, "5 folds need at least 5.*--folds 3"),
        ({"known": []}, "longer list"),
        ({"known": GENES[2:]}, "too few to rank"),
        ({"edges": edges_of(("A", "B", -1.0))}, "between A and B"),
        ({"edges": []}, "from 1 to 20 networks"),
        ({"edges": [EDGES, pd.DataFrame({"source": ["x"], "target": ["y"]})]}, "shares no gene"),
        ({"method": "rel"}, "Did you mean 'relm'"),
        ({"compare": "forest"}, "no method called 'forest'"),
        ({"folds": 1}, "--folds"),
        ({"repeats": 0}, "--repeats"),
        ({"match": "studies"}, "--covariates"),
        ({"covariates": COUNTS, "match": "study"}, "Did you mean 'studies'"),
        ({"covariates": COUNTS[["studies"]]}, "No column"),
        ({"covariates": COUNTS[["gene"]]}, "0 columns"),
        ({"covariates": pd.concat([COUNTS, COUNTS.assign(studies=-1)], ignore_index=True)}, "different values"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(change, words, tmp_path):
    with pytest.raises(FewmarkError, match=words):
        prioritize(**{"edges": EDGES, "known": KNOWN, "out": tmp_path / "out"} | change)
    assert not (tmp_path / "out").exists()


def test_command_line_with_a_disgenet_table(results, tmp_path):
    EDGES.to_csv(tmp_path / "edges.tsv", sep="\t", index=False)
    rows = [(gene, "C1", "Made-up sarcoma") for gene in KNOWN] + [(gene, "C2", "Other") for gene in GENES[:20]]
    table = pd.DataFrame(rows, columns=["geneSymbol", "diseaseId", "diseaseName"])
    table.to_csv(tmp_path / "known.tsv", sep="\t", index=False)
    files = [tmp_path / "edges.tsv", "--known", tmp_path / "known.tsv", "--out", tmp_path / "out"]
    done = CliRunner().invoke(app, ["prioritize", *map(str, files), "--disease", "made-up sarcoma", "--repeats", "1"])
    assert done.exit_code == 0, done.exception
    assert list(Results.read(tmp_path / "out").genes["gene"]) == list(results.genes["gene"])
    assert results.support["gene"][0] in done.stdout and (tmp_path / "out" / "report.html").exists()
    with pytest.raises(FewmarkError, match="other data, settings"):
        prioritize(EDGES, KNOWN[1:], tmp_path / "out")


def test_osteosarcoma_on_humannet():
    results = prioritize(shared("network/edges.tsv.gz"), shared("network/known/osteosarcoma.txt"))
    stack, walk, degree = results.comparison[["auroc", "aupr"]].to_numpy()
    assert results.summary["n_known"] == 1801
    assert stack[0] > 0.78 and stack[1] > 0.13
    # From an independent implementation.
    np.testing.assert_allclose([walk, degree], [[0.77, 0.113], [0.70, 0.061]], atol=0.006)


def test_the_scores_parts_tell_nearness_from_being_well_connected(results):
    genes = results.genes[~results.genes["known"]]
    in_module = genes["gene"].isin(HIDDEN)
    assert (
        roc_auc_score(in_module, genes["nearness_score"])
        > 0.9
        > 0.7
        > roc_auc_score(in_module, genes["structure_score"])
    )
    hubs = results.genes.nlargest(60, "neighbours")["gene"][::2]
    genes = prioritize(EDGES, hubs).genes
    assert genes["structure_score"].corr(genes["neighbours"], method="spearman") > 0.7


def test_the_first_screen_names_the_disease_and_warns_of_well_studied_genes():
    found = prioritize(EDGES, KNOWN, method="walk", disease="made-up sarcoma")
    first_screen, rest = render(found).split("</header>")
    assert "<h1>Candidate genes for made-up sarcoma</h1>" in first_screen
    assert "Well-studied genes" in first_screen
    leading = found.support[found.support["rank"] <= 12]
    typical = leading.groupby("gene")["share"].apply(lambda shares: shares.nlargest(3).sum()).median()
    assert f"send a typical candidate {percent(typical)} of" in rest
