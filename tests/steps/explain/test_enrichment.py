import numpy as np
import pytest

from fewmark.steps.explain.enrichment import Enrichment
from tests.steps.explain.fits import final_fit, knowledge
from tests.support import planted

X, Y = planted((50, 50), n_features=200, shift=0)
X[:, 1:6] = X[:, :1] + X[:, 1:6] / 5
SETS = {"planted": [f"G{i}" for i in range(6)], "other": [f"G{i}" for i in range(50, 90)]}
LINKS = [(f"f{i}", f"G{min(i, 150)}") for i in range(190)]


def test_the_wider_list_finds_what_the_panel_cannot():
    found = Enrichment().explain(final_fit(X, Y, [0, 100, 195], knowledge=knowledge(LINKS, SETS)))
    table, facts = found.tables["enrichment"], found.facts["enrichment"]
    passed = table[table["fdr"] < 0.05]
    assert passed[["list", "set", "overlap", "description"]].to_numpy().tolist() == [
        ["panel with substitutes", "planted", 6, "about planted"]
    ]
    assert facts["corrected"]
    assert facts["background"] == {"n_features": 200, "n_genes": 151}
    assert [facts["lists"]["panel"][key] for key in ("n_features", "n_genes", "n_unmapped")] == [3, 2, 2]
    assert found.tables["unmapped"].to_numpy().tolist()[:2] == [
        ["panel", "f100", "in no gene set"],
        ["panel", "f195", "no gene"],
    ]


@pytest.mark.parametrize(("panel", "lists"), [([0], ["panel", "relevant features"]), ([], ["relevant features"])])
def test_relevant_features_are_the_wider_list(panel, lists):
    fit = final_fit(X, Y, panel, relevant=np.arange(50, 70), knowledge=knowledge(LINKS, SETS))
    found = Enrichment(correct=False).explain(fit)
    assert list(found.facts["enrichment"]["lists"]) == lists
    assert not found.facts["enrichment"]["corrected"]
    assert found.tables["enrichment"].query("fdr < 0.05")["set"].tolist() == ["other"]


def test_without_annotation_features_are_symbols():
    found = Enrichment().explain(
        final_fit(X, Y, range(6), [f"g{i}" for i in range(200)], knowledge=knowledge(sets=SETS))
    )
    assert found.tables["enrichment"].loc[0, ["set", "overlap"]].tolist() == ["planted", 6]
    assert not found.facts["enrichment"]["corrected"]


@pytest.mark.parametrize(
    ("panel", "links", "reason"),
    [
        ([0], None, "give their genes with --annotation"),
        ([0], [("cg01", "G0")], "has a gene in the annotation (cg01)"),
        ([0], [("f0", "7157")], "No gene of the annotation (7157) is in any gene set (G0, G1"),
        ([], LINKS, "No marker"),
    ],
)
def test_nothing_to_test_is_said_and_is_no_error(panel, links, reason):
    found = Enrichment().explain(final_fit(X, Y, panel, knowledge=knowledge(links, SETS)))
    assert not found.tables
    assert reason in found.facts["enrichment"]["notes"][0]


def test_no_gene_sets_no_section():
    assert not Enrichment().explain(final_fit(X, Y, [0])).facts
