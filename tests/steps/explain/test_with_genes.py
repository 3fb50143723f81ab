from types import SimpleNamespace

import pandas as pd

from fewmark.steps.explain.base import Knowledge

LINKS = [
    ("cg2", "DAZ1", "Body;3UTR"),
    ("cg1", "TP53", "TSS200"),
    ("cg2", "DAZ4", ""),
    ("cg4", "A", ""),
    ("cg4", "B", ""),
]
KNOWLEDGE = Knowledge(SimpleNamespace(genes=pd.DataFrame(LINKS, columns=["feature", "gene", "region"])))


def test_genes_and_regions_follow_the_named_column():
    table = pd.DataFrame({"probe": ["cg2", "cg3", "cg1", "cg2", "cg4"], "r": range(5)}, index=[9, 7, 7, 1, 0])
    named = KNOWLEDGE.with_genes(table, "probe")
    assert list(named) == ["probe", "gene", "region", "r"]
    assert list(named["gene"]) == ["DAZ1;DAZ4", "", "TP53", "DAZ1;DAZ4", "A;B"]
    assert list(named["region"]) == ["Body,3UTR;", "", "TSS200", "Body,3UTR;", ""]
    assert list(table) == ["probe", "r"]
    assert KNOWLEDGE.with_genes(named, "probe").equals(named)


def test_nothing_to_name():
    table = pd.DataFrame({"feature": ["other"]})
    assert Knowledge().with_genes(table) is table
    assert KNOWLEDGE.with_genes(table).to_numpy().tolist() == [["other", "", ""]]
    assert list(KNOWLEDGE.with_genes(table[:0])) == ["feature", "gene", "region"]
