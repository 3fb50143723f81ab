"""Ids as pipelines, platforms and databases write them."""

import pandas as pd
import pytest

from fewmark import enrich, inspect, read_cohort
from fewmark.data.io.knowledge import read_annotation, read_gene_sets
from fewmark.data.io.knowledge.id_maps import read_id_map
from fewmark.data.io.knowledge.network import read_edges
from fewmark.errors import FewmarkError

IDS = ["S1", "S10", "S2_T"]


@pytest.mark.parametrize(
    "pattern",
    ["bam/{}.bam", "/data/{0}/{0}.sorted.bam", "{}Aligned.sortedByCoord.out.bam", "out/{}/hits.bam", "run7_{}_counts"],
)
def test_sample_ids_inside_paths(pattern):
    matrix = pd.DataFrame([[1, 2, 3]], ["ENSG01"], [pattern.format(name) for name in IDS])
    assert list(read_cohort(matrix, pd.DataFrame({"id": IDS, "y": list("ABC")})[::-1], "y").labels) == list("ABC")


def test_a_shared_word_is_not_cut_to_match_bare_numbers():
    matrix = pd.DataFrame([[1, 2]], ["ENSG01"], ["tumour_7", "tumour_8"])
    with pytest.raises(FewmarkError, match="No sample"):
        read_cohort(matrix, pd.DataFrame({"id": ["7", "8"], "y": ["A", "B"]}), "y")


def test_the_column_of_feature_ids(save):
    path = save("Gene Description,Accession,Entrez,S1\nunknown,Z1_at,11,5\nunknown,Z2_at,12,6\n")
    assert list(read_cohort(path).features) == ["Z1_at", "Z2_at"]
    assert list(read_cohort(path, feature_column="entrez").features) == ["11", "12"]
    with pytest.raises(FewmarkError, match="no column 'probe'"):
        read_cohort(path, feature_column="probe")


def test_row_numbers_that_pandas_stored_are_no_ids(tmp_path):
    frame = pd.DataFrame({"gene": list("ABCD"), "S1": 1.5, "S2": 2.5})
    frame.iloc[[0, 1, 3]].to_parquet(tmp_path / "m.parquet")
    assert read_cohort(tmp_path / "m.parquet").to_frame().loc["S2"].to_dict() == dict.fromkeys("ABD", 2.5)


def test_a_series_that_lists_thousands_of_samples_in_one_cell(save):
    text = f'!Series_sample_id\t"{"GSM1234567 " * 13_000}"\n!series_matrix_table_begin\nID_REF\tGSM1\np1\t2.5\n'
    assert read_cohort(save(text + "!series_matrix_table_end\n")).shape == (1, 1)


def test_worksheets_and_error_cells(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    pages = {
        "README": [["Column", "Meaning"], ["gene", "its symbol"]],
        "Patients": [["sample", "y"], ["S1", "A"], ["S2", "B"]],
        "Values": [["gene", "S1", "S2"], ["G1", 1.5, "#DIV/0!"], ["G2", 2.5, 3.5]],
    }
    for name, rows in pages.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    for matrix in (path, f"{path}#values"):
        cohort = read_cohort(matrix, f"{path}#Patients", "y")
        assert (cohort.shape, list(cohort.labels)) == ((2, 2), ["A", "B"])
        assert any("#DIV/0! in C2" in note for note in cohort.notes)


def test_genes_of_affymetrix_and_of_a_chosen_column(save):
    cell = "NM_1 // A // one, or two // 1p36 // 11 /// NM_2 // B // other // 1p36 // 12"
    assert list(read_annotation(save(f"ID\tgene_assignment\n1\t{cell}\n2\t---\n")).genes["gene"]) == ["A", "B"]
    path = save("IlmnID,UCSC_RefGene_Name,UCSC_RefGene_Group,GencodeV41_Name,GencodeV41_Group\ncg1,A,Body,B,TSS200\n")
    assert read_annotation(path, "GencodeV41_Name").genes.iloc[0].tolist() == ["cg1", "B", "TSS200"]
    assert "--gene-column names another, such as GencodeV41_Name" in inspect(path)["notes"][0]


def test_symbols_inside_ids_reach_weighted_gene_sets(save):
    sets = read_gene_sets(save("one\t\tA,1.0\tB,0.5\t\n"))
    table = enrich(["A|1", "B|2"], ["A|1", "B|2", "C|3", "?|4"], sets).enrichment
    assert table["overlap"].tolist() == [2]


def pairs(edges):
    return {
        f"{edges.nodes[a]}{edges.nodes[b]}": w for a, b, w in zip(edges.first, edges.second, edges.weight, strict=True)
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("net.sif", "A\tbinds\tB\tC\nD\nB\tblocks\tC\n"),
        ("net.txt", "A pp B Y2H\nA pp C MS\nB pd C MS\n"),
        ("net.txt", "A pp B\nA pp C\nB pd C\n"),
        ("net.txt", "gene1,gene2,pubmed_id\nA,B,7\nA,C,8\nB,C,9\n"),
        ("net.txt", "gene1,gene2,p_value\nA,B,0.01\nA,C,0.5\nB,C,0\n"),
        ("net.txt", "A,B,12345678\nA,C,2345678\nB,C,3456789\n"),
    ],
)
def test_neither_kinds_of_link_nor_stray_numbers_enter_a_network(save, name, text):
    assert pairs(read_edges(save(text, name))) == {"AB": 1, "AC": 1, "BC": 1}


def test_id_maps(save):
    string = save("#string_protein_id\tpreferred_name\tprotein_size\n9606.ENSP1\tA\t90\n9606.ENSP2\tB\t80\n", "info")
    ncbi = save("#tax_id\tGeneID\tSymbol\n9606\t7\tC\n", "gene_info")
    symbols, _ = read_id_map([string, ncbi, save("8,D\n9,E\n")])
    assert symbols == {"ENSP1": "A", "ENSP2": "B", "7": "C", "8": "D", "9": "E"}
    edges = read_edges(save("9606.ENSP1 9606.ENSP2 700\n7 X 150\n"), symbols=symbols)
    assert (pairs(edges), inspect(string)["kind"]) == ({"AB": 700, "CX": 150}, "id-map")
