"""Annotation, gene sets, id lists and networks, on made-up files."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewmark.data.io.knowledge import read_annotation, read_gene_sets, read_ids, read_targets
from fewmark.data.io.knowledge.network import read_edges, read_known_genes, read_table
from fewmark.errors import FewmarkError

DISEASES = "geneSymbol\tdiseaseId\tdiseaseName\nA\tumls:C1\tSarcoma\nB\tumls:C2\tEwing sarcoma\nC\tumls:C3\tAsthma\n"


def test_a_manifest_gives_each_gene_its_regions(save):
    annotation = read_annotation(
        save(
            "Illumina, Inc.,,\n[Heading],,\n[Assay],,\nIlmnID,CHR,UCSC_RefGene_Name,UCSC_RefGene_Group\n"
            "cg1_TC11,chrX,A;B;A,Body;Body;TSS200\ncg1_TC12,chrX,A,5'UTR\ncg2,1,,\n[Controls],,\n27,STAINING,Red\n"
        )
    )
    assert annotation.genes.values.tolist() == [["cg1", "A", "Body;TSS200;5'UTR"], ["cg1", "B", "Body"]]
    assert annotation.chromosome.to_dict() == {"cg1": "X", "cg2": "1"}


@pytest.mark.parametrize(
    "text",
    [
        "^PLATFORM = x\n!platform_table_begin\nID\tUniGene symbol\tGene Symbol\np1\tZ\tA /// B\np2\tZ\t---\np3\n"
        "!platform_table_end\n",
        "p1\tA\np1\tB\np1\tA\n",
        "spot,target\np1,A;B\n",
    ],
)
def test_other_annotation_layouts(save, text):
    assert read_annotation(save(text)).genes[["feature", "gene"]].values.tolist() == [["p1", "A"], ["p1", "B"]]


def test_gaf_is_propagated_over_is_a_and_part_of_only(save):
    terms = {
        1: "alt_id: GO:9\nis_a: GO:2 ! two\nrelationship: regulates GO:4",
        2: "relationship: part_of GO:3\nintersection_of: part_of GO:4",
        3: "is_a: GO:1",
        4: "",
        5: "is_obsolete: true",
    }
    obo = save(
        "format-version: 1.2\n" + "".join(f"[Term]\nid: GO:{n}\nname: t{n}\n{t}\n" for n, t in terms.items()), "o"
    )
    rows = [("A", "enables", 9), ("A", "enables", 1), ("B", "NOT|enables", 4), ("C", "enables", 5)]
    gaf = save("!gaf-version: 2.2\n" + "".join(f"db\t1\t{g}\t{q}\tGO:{t}\tref\tIEA\t\tF\n" for g, q, t in rows), "g")
    found = read_gene_sets([gaf, obo])
    assert {name: list(genes) for name, genes in found.sets.items()} == {"t1": ["A"], "t2": ["A"], "t3": ["A"]}
    assert (found.descriptions["t2"], found.origins["t2"]) == ("GO:2", "g")
    with pytest.raises(FewmarkError, match="holds no genes"):
        read_gene_sets(obo)


def test_sets_of_one_name_stay_apart(save):
    found = read_gene_sets([save("my set\t\tA\tB\tA\t\n", "one"), save("my set\t\tC\n", "two")])
    assert {name: list(genes) for name, genes in found.sets.items()} == {"my set": ["A", "B"], "my set (two)": ["C"]}


def test_targets_are_of_one_species_and_functional(save):
    rows = ["m1,Mus musculus,a,Functional MTI"] * 3 + ["h1,Homo sapiens,A,Functional MTI"] * 2
    rows += ["h1,Homo sapiens,B,Non-Functional MTI", "h1,Homo sapiens,C,Functional MTI (Weak)"]
    pairs, _ = read_targets(save("\n".join(["miRNA,Species (miRNA),Target Gene,Support Type", *rows])))
    assert pairs.values.tolist() == [["h1", "A"]]
    assert len(read_targets(save("hsa-miR-1\tA\nhsa-miR-2\tB\n"))[0]) == 2


@pytest.mark.parametrize(
    "text",
    [
        "A\nB 2\n",
        "# mine\nA\n\nB 2\nA",
        "A, B 2",
        "gene\nA\nB 2\n",
        "rank\tfeature\n1\tA\n2\tB 2\n",
        '"","x"\n"1","A"\n"2","B 2"\n',
    ],
)
def test_saved_ids(save, text):
    assert read_ids(save(text)) == read_ids(str(save(text))) == ["A", "B 2"]


def test_a_saved_id_may_hold_spaces(save):
    assert read_ids(save("SAMPLE 1\nSAMPLE 2\n")) == ["SAMPLE 1", "SAMPLE 2"]


def test_typed_ids():
    assert read_ids("A, NKX2.2,,A,hsa-miR-1/2") == ["A", "NKX2.2", "hsa-miR-1/2"]
    assert read_ids(np.array([7157, 1956])) == ["7157", "1956"]
    assert len(read_ids(",".join(f"cg{n}" for n in range(2_000)))) == 2_000


@pytest.mark.parametrize("name", ["pannel.txt", "lists/genes.csv", "./genes", "/no/such/list"])
def test_a_mistyped_file_is_not_an_id(name):
    with pytest.raises(FewmarkError, match="There is no file"):
        read_ids(name)


def listed(edges):
    return dict(zip(zip(edges.nodes[edges.first], edges.nodes[edges.second], strict=True), edges.weight, strict=True))


@given(st.lists(st.tuples(st.sampled_from("ABCDE"), st.sampled_from("ABCDE"), st.integers(1, 9))))
def test_edges_agree_with_a_plain_loop(rows):
    rows, expected = [("Y", "X", 1), *rows], {}
    for first, second, weight in rows:
        if first != second:
            key = tuple(sorted((first, second)))
            expected[key] = max(weight, expected.get(key, 0))
    edges = read_edges(pd.DataFrame(rows))
    assert listed(edges) == expected
    assert edges.first.dtype == edges.second.dtype == np.int32


BIOGRID = "#ID\t" + "\t".join(f"{name} Interactor {end}" for name in ("Official Symbol", "Organism ID") for end in "AB")
BIOGRID += "\tExperimental System Type\n1\t1\t2\t9606\t9606\tphysical\n2\t3\t2\t9606\t9606\tgenetic\n"
BIOGRID += "3\t-\t2\t9606\t9606\tgenetic\n4\t8\t2\t10090\t9606\tphysical\n"


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("1\t2\t1.5\n3\t2\t4\n", [1.5, 4]),
        ("#Gene1\tGene2\tLLS\n1\t2\t1.5\n3\t2\t4\n", [1.5, 4]),
        ("#left\tright\n1\t2\n3\t2\n", [1, 1]),
        ("from;to;weight\n1;2;1,5\n3;2;4\n", [1.5, 4]),
        ("protein1 protein2 fusion combined_score\n1 2 0 900\n2 1 0 900\n2 3 0 150\n", [900, 150]),
        ("1,2\n3,2\n4,4\n", [1, 1]),
        ("source,target\n1,2\n3,2\n", [1, 1]),
        ("1\t2\tbinds\n3\t2\tbinds\n", [1, 1]),
        ("gene1\tgene2\tkind\n1\t2\tbinds\n3\t2\tbinds\n", [1, 1]),
        (BIOGRID, [1, 1]),
    ],
)
def test_network_layouts(save, text, weights):
    assert listed(read_edges(save(text))) == dict(zip([("1", "2"), ("2", "3")], weights, strict=True))


def test_known_genes(save):
    path = save(DISEASES)
    assert [read_known_genes(path, name)[0] for name in ("sarcoma", "C2", "sarc")] == [["A"], ["B"], ["A", "B"]]
    assert read_known_genes(save("A\nB\n"))[0] == ["A", "B"]


def test_a_table_stays_text(save):
    assert read_table(save("gene,n\nA,007\nB,NA\n")).to_dict("list") == {"gene": ["A", "B"], "n": ["007", None]}


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_edges, "A\tB\t1\nB\tC\t-0.5\n", "B and C.*'-0.5'"),
        (read_edges, "A\tB\t1\nB\tC\tinf\n", "B and C.*'inf'"),
        (read_edges, "A\tB\t1\nB\tC\n", "Line 2"),
        (read_edges, "A\tA\n", "no edge"),
        (read_edges, "A\nB\n", "one column"),
        (read_known_genes, DISEASES, "3 diseases.*--disease"),
        (lambda path: read_known_genes(path, "asthmaa"), DISEASES, "Did you mean 'Asthma'"),
        (read_annotation, "id,a,b\np,1,2\n", "no column of gene symbols"),
        (read_gene_sets, "id\ta\tb\ng\t0.5\t0.25\n", "not a file of gene sets"),
        (read_gene_sets, "A\nB\n", "no gene set"),
    ],
)
def test_refusals(save, read, text, cause):
    with pytest.raises(FewmarkError, match=cause):
        read(save(text))
