"""Quantities and coordinates never become samples, in a sample's own file or in a wide table."""

import numpy as np
import pandas as pd
import pytest

from fewmark import inspect, read_cohort
from fewmark.errors import FewmarkError

GDC = "# gene-model: made up\ngene_id gene_name gene_type unstranded stranded_first tpm_unstranded\nN_unmapped   9 9 \n"
#: The file's name, its header, and a row in which {gene} and {count} are filled in.
LAYOUTS = [
    ("S1.rna_seq.augmented_star_gene_counts.tsv", GDC, "{gene} G{count} protein_coding {count} 1 2.5"),
    ("S1/quant.sf", "Name Length EffectiveLength TPM NumReads\n", "{gene} 900 750.5 2.5 {count}"),
    ("S1/abundance.tsv", "target_id length eff_length est_counts tpm\n", "{gene} 900 750.5 {count} 2.5"),
    (
        "S1.genes.results",
        "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n",
        "{gene} T1,T2 900 750.5 {count} 2.5 3.5",
    ),
    ("S1.htseq.counts", "", "{gene} {count}"),
    ("S1.txt", "", "{gene} symbol {count}"),
    ("S1_ReadsPerGene.out.tab", "N_unmapped 9 9 9\n", "{gene} {count} 1 2"),
    (
        "S1.mirbase21.mirnas.quantification.txt",
        "miRNA_ID read_count reads_per_million_miRNA_mapped cross-mapped\n",
        "{gene} {count} 2.5 N",
    ),
]
COUNTS = {"ENSG01": 24, "ENSG02": 0, "ENSG03": 404}


def write(folder, name, header, row, extra=0):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [row.format(gene=gene, count=count + extra) + "\n" for gene, count in COUNTS.items()]
    path.write_text("".join([header, *rows]).replace(" ", "\t"))
    return path


@pytest.mark.parametrize(("name", "header", "row"), LAYOUTS, ids=[layout[0] for layout in LAYOUTS])
def test_a_file_is_one_sample_alone_in_a_list_or_in_a_folder(tmp_path, name, header, row):
    paths = [write(tmp_path, name.replace("S1", f"S{n}"), header, row, extra=n - 1) for n in (1, 2, 3)]
    (tmp_path / "MANIFEST.txt").write_text("id\tfilename\tstate\nu1\tS1\treleased\n")
    expected = pd.DataFrame([COUNTS] * 3, ["S1", "S2", "S3"]).add([0, 1, 2], axis=0)
    for source, n_samples in ((paths[0], 1), (paths, 3), (tmp_path, 3)):
        cohort = read_cohort(source)
        assert cohort.scale == "counts"
        assert cohort.to_frame().to_dict() == expected[:n_samples].to_dict()
    facts = inspect(paths[0])
    assert (facts["n_samples"], facts["n_features"], facts["next"].split()[1]) == (1, 3, "predict")


def test_a_gdc_download_joins_its_sheet_by_file_name(tmp_path):
    names = [LAYOUTS[0][0].replace("S1", uuid) for uuid in ("3f-a1", "77-b2")]
    for number, name in enumerate(names):
        write(tmp_path / "download" / f"folder{number}", name, *LAYOUTS[0][1:])
    sheet = pd.DataFrame({"File Name": names, "Sample ID": ["TCGA-ZZ-0001-01A", "TCGA-ZZ-0002-01A"], "y": ["A", "B"]})
    cohort = read_cohort(tmp_path / "download", sheet, "y", quantity="tpm_unstranded", feature_column="gene_name")
    assert (list(cohort.labels), list(cohort.features)) == (["A", "B"], ["G24", "G0", "G404"])
    assert (cohort.values == 2.5).all()


def test_a_models_features_choose_the_column_of_ids(tmp_path):
    assert read_cohort(write(tmp_path, *LAYOUTS[0]), known_features=["G404"]).to_frame()["G404"].item() == 404


def test_files_that_do_not_belong_together_are_refused(tmp_path):
    salmon, htseq = write(tmp_path, *LAYOUTS[1]), write(tmp_path, "S2.txt", *LAYOUTS[4][1:])
    with pytest.raises(FewmarkError, match="files of one kind"):
        read_cohort([salmon, htseq])
    (tmp_path / "S2").mkdir()
    (tmp_path / "S2" / "quant.sf").touch()
    htseq.unlink()
    with pytest.raises(FewmarkError, match=r"S2: quant\.sf is empty"):
        read_cohort(tmp_path)


def test_a_feature_that_one_file_lacks_is_missing_there_only(save):
    cohort = read_cohort([save("A\t1\nB\t2\nC\t3\n", "S1.txt"), save("C\t6\nA\t4\n", "S2.txt")])
    np.testing.assert_array_equal(cohort.values, [[1, 2, 3], [4, np.nan, 6]])


def wide(columns):
    values = {name: [10 * position + 1, 10 * position + 2] for position, name in enumerate(columns.split(","))}
    return pd.DataFrame(values, pd.Index(["ENSG01", "ENSG02"], name="gene"))


@pytest.mark.parametrize(
    ("columns", "quantity", "first_values"),
    [
        ("S1_TPM,S1_count,S2_TPM,S2_count", None, [11, 31]),
        ("S1_TPM,S1_count,S2_TPM,S2_count", "tpm", [1, 21]),
        ("cov.S1,FPKM.S1,cov.S2,FPKM.S2", None, [11, 31]),
        ("Intensity S1,Intensity S2,LFQ intensity S1,LFQ intensity S2", None, [21, 31]),
        ("read_count,total,S1,S2,S1(norm),S2(norm)", None, [21, 31]),
        ("S1.odd,S1.cov,S2.odd,S2.cov", "odd", [1, 21]),
        ("chromStart,txEnd,S1,S2,mean,SD", None, [21, 31]),
        ("transcript_length,percentage_gc_content,S1,S2", None, [21, 31]),
        ("S1TPM,S1Counts,S2TPM,S2Counts", None, [11, 31]),
    ],
)
def test_a_wide_table_gives_one_column_for_each_sample(save, columns, quantity, first_values):
    for source in (wide(columns), save(wide(columns).to_csv())):
        cohort = read_cohort(source, quantity=quantity)
        assert cohort.to_frame()["ENSG01"].to_dict() == dict(zip(["S1", "S2"], first_values, strict=True))


@pytest.mark.parametrize("columns", ["P1,P1_norm,P2,P2_norm", "P1_CT,P1_TR,P2_CT,P2_TR", "S1_TPM,S2_TPM"])
def test_samples_with_names_like_quantities_stay(columns):
    assert list(read_cohort(wide(columns)).samples.index) == columns.split(",")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wide("TPM,odd,other").to_csv(), "does not know"),
        (wide("coverage,depth").to_csv(), "does not know"),
        (wide("n_umis,mean_mapq,frac_dup").to_csv(), "does not know"),
        (wide("coverage1,numCs1,numTs1,coverage2,numCs2,numTs2").to_csv(), "does not know"),
        ("ENSG01,1,2,3\nENSG02,4,5,6\n", "header is expected"),
        ("chr,start,end,S1,S2\nchr1,10,11,0.5,0.25\nchr1,20,21,0.5,0.75\n", "no column of feature ids"),
    ],
)
def test_an_unknown_layout_is_refused(save, text, cause):
    with pytest.raises(FewmarkError, match=cause):
        read_cohort(save(text))


def test_a_model_gets_the_quantity_that_it_was_trained_on(tmp_path):
    path = write(tmp_path, *LAYOUTS[0])
    assert read_cohort(path, trained_on="TPM").quantity == "tpm_unstranded"
    assert read_cohort(path, trained_on="counts").quantity == "unstranded"
    with pytest.raises(FewmarkError, match="not trained on counts"):
        read_cohort(path, trained_on="linear")


@pytest.mark.parametrize("title", ["Counts{0}\n", "Counts of run 4\n\n", "Run 4{0}\nExported today{0}\n{0}\n"])
@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("row", ["ENSG{0:011d}{1}{0}\n", "cg{0:08d}{1}0.{0}\n"])
def test_a_title_above_a_file_without_a_header_changes_nothing(tmp_path, title, separator, row):
    frames = []
    for start in ("", title.format(separator)):
        (tmp_path / "P1.txt").write_text(start + "".join(row.format(number, separator) for number in range(1, 40)))
        frames.append(read_cohort(tmp_path / "P1.txt", cache=False).to_frame())
    assert frames[0].shape == (1, 39)
    assert frames[1].equals(frames[0])


def test_homers_number_of_copies_is_not_a_sample(tmp_path):
    rows = "".join(f"NM_{number:06d}\t{900 + number}\t1\t{number}\t{2 * number}\n" for number in range(30))
    (tmp_path / "counts.tsv").write_text(f"Transcript\tLength\tCopies\tA\tB\n{rows}")
    assert list(read_cohort(tmp_path / "counts.tsv", cache=False).samples.index) == ["A", "B"]
