"""Small made-up files in each layout of a matrix."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fewmark.data.io.knowledge import read_annotation
from fewmark.data.io.read_cohort import read_cohort
from fewmark.errors import FewmarkError

VALUES = pd.DataFrame([[0.25, 0.5], [0.75, np.nan]], ["GSM1", "GSM2"], ["p1", "p2"], dtype="float32")
BODY = "p1\t0.25\t0.75\np2\t0.5\tnull\n"
SERIES = (
    '!Series_supplementary_file\t"ftp://example.org/betas.txt.gz"\n!Sample_title\t"x, sample 2"\t"y, sample 1"\n'
    '!Sample_geo_accession\t"GSM1"\t"GSM2"\n!Sample_characteristics_ch1\t"age: 4"\t"label: B"\n'
    '!Sample_characteristics_ch1\t"label: A"\t""\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n'
    "{}!series_matrix_table_end\n"
)
SUBSET = "^SUBSET = s\n!subset_description = {}\n!subset_sample_id = {}\n!subset_type = label\n"
LABELLED = {
    "series": SERIES.format(BODY),
    "soft": SUBSET.format("B", "GSM2") + SUBSET.format("A", "GSM1") + "!dataset_table_begin\n"
    "ID_REF\tIDENTIFIER\tGSM1\tGSM2\np1\t7\t0.25\t0.75\np2\t8\t0.5\tnull\n!dataset_table_end\n",
    "gct": "#1.3\n2\t2\t1\t1\nid\tn\tGSM1\tGSM2\nlabel\t\tA\tB\np1\t7\t0.25\t0.75\np2\t8\t0.5\tNA\n",
    "label row": "id\tGSM1\tGSM2\nlabel\tA\tB\n" + BODY,
    "label column": "id,p1,label,age,p2\nGSM1,0.25,A,60,0.5\nGSM2,0.75,B,70,\n",
    "label first": "label,sample,p1,p2\nA,GSM1,0.25,0.5\nB,GSM2,0.75,\n",
}
BARE = {
    "gct": "#1.2\t\t\n2\t2\t\nName\tDescription\tGSM1\tGSM2\np1\t7\t0.25\t0.75\np2\t8\t0.5\t\n",
    "interleaved": "ID_REF\tGSM1\tDetection Pval\tGSM2\tDetection Pval\np1\t.25\t<1E-16\t.75\t0.2\np2\t.5\t0\tNA\tNA\n",
    "block": "ID_REF,GSM1,GSM2,GSM2_pval,GSM1_pval\np1,.25,.75,0.2,0\np2,.5,NA,NA,0\n",
    "genome studio": "[Header]\nProject\tx\n[Sample Methylation Profile]\nIndex\tTargetID\tGSM1.AVG_Beta\t"
    "GSM1.Detection Pval\tGSM2.AVG_Beta\tGSM2.Detection Pval\tMAPINFO\n1\tp1\t.25\t0\t.75\t.2\t9\n"
    "2\tp2\t.5\t0\t\t0\t9\n"
    "[Control Probe Profile]\nTargetID\tSignal\nNEGATIVE\t5\n",
    "cbio": "Hugo_Symbol\tEntrez_Gene_Id\tGSM1\tGSM2\np1\t7\t.25\t.75\n\t9\t1\t1\np2\t8\t.5\tNA\n",
    "two rows": "Hybridization REF\tGSM1\tGSM1\tGSM2\tGSM2\n"
    "Composite Element REF\tCount\tBeta_Value\tCount\tBeta_Value\n"
    "p1\t7\t.25\t7\t.75\np2\t8\t.5\t8\tNA\n",
}


def assert_values(cohort, expected=VALUES):
    pd.testing.assert_frame_equal(
        cohort.to_frame(), expected, check_names=False, check_index_type=False, check_column_type=False
    )
    assert cohort.matrix.flags.f_contiguous


@pytest.mark.parametrize("layout", LABELLED)
def test_layouts_that_hold_their_labels(save, layout):
    cohort = read_cohort(save(LABELLED[layout]), label="Label")
    assert_values(cohort)
    assert list(cohort.labels) == ["A", "B"]


@pytest.mark.parametrize("layout", BARE)
def test_layouts_with_other_columns(save, layout):
    assert_values(read_cohort(save(BARE[layout])))


@pytest.mark.parametrize("layout", ["interleaved", "block", "genome studio"])
def test_detection_p_values_mask_if_asked(save, layout):
    assert_values(read_cohort(save(BARE[layout]), max_detection_p=0.05), VALUES.mask(VALUES == 0.75))


def test_samples_named_after_methylation_are_not_signals(save):
    assert read_cohort(save("id,MGMT_methylated_1,MGMT_unmethylated_1\np1,0.9,0.1\n")).shape == (2, 1)


def test_a_last_line_without_an_ending_is_pointed_out(save):
    assert "not cut off" in " ".join(read_cohort(save("id,a\np1,0.2")).notes)


def test_another_quantity_can_be_named(save):
    assert read_cohort(save(BARE["two rows"]), quantity="count").values.tolist() == [[7, 8], [7, 8]]


def test_a_supplement_joins_its_series_by_the_title(save):
    matrix = save("ID_REF\tSAMPLE 1\tDetection Pval\tSAMPLE 2\tDetection Pval\np1\t.1\t0\t.2\t0\n")
    assert list(read_cohort(matrix, save(SERIES.format(""), "series"), "label").labels) == ["B", "A"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (SERIES.format(""), {}, r"no rows.*betas\.txt\.gz"),
        (SERIES.format(BODY).rpartition("!")[0], {}, "cut off.*line 9"),
        (BARE["gct"].rpartition("p2")[0], {}, "declares 2 rows, but 1 row"),
        (BARE["gct"].replace("2\t2", "2\t3"), {}, "declares the sizes"),
        ("ID\ta Methylated\ta Unmethylated\ta Pval\np1\t900\t20\t0\n", {}, "signal intensities"),
        ("ID\tlogFC\tadj.P.Val\ta\np1\t1\t0.1\t3\n", {}, "test statistics"),
        ("a.AVG_Beta\tb.AVG_Beta\n0.5\t0.25\n", {}, "no column of feature ids"),
        ("gene,a\n1-Mar,1\n1-Mar,2\n", {}, "dates.*1-Mar"),
        (BARE["cbio"], {"max_detection_p": 0.05}, "detection p-values"),
        (BARE["cbio"], {"scale": "betas"}, "Did you mean 'beta'"),
        (BARE["cbio"], {"features": ["q1"]}, "None of the listed features"),
        (BARE["two rows"], {"quantity": "Beta_Valeu"}, "Did you mean 'Beta_Value'"),
    ],
)
def test_refusals(save, text, options, cause):
    with pytest.raises(FewmarkError, match=cause):
        read_cohort(save(text), **options)


@pytest.mark.parametrize("in_rows", [True, False])
@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("container", ["frame", "parquet", "xlsx"])
def test_typed_containers_either_way_round(tmp_path, container, indexed, in_rows):
    stored = VALUES if in_rows else VALUES.T
    matrix = stored = stored if indexed else stored.rename_axis("name").reset_index()
    if container == "parquet":
        stored.to_parquet(matrix := tmp_path / "m", row_group_size=1)
    elif container == "xlsx":
        stored.to_excel(matrix := tmp_path / "m.xlsx", index=indexed)
    cohort = read_cohort(matrix, pd.Series(["B", "A"], ["GSM2", "GSM1"], name="label"), "label")
    assert_values(cohort)
    assert list(cohort.labels) == ["A", "B"]


def test_a_frame_with_default_ids_and_a_numeric_label():
    frame = pd.DataFrame({0: [1.5, 2, 3], 1: pd.array([4, None, 6], "Int64"), "y": [0.0, 1.0, np.nan]})
    cohort = read_cohort(frame, label="y")
    assert (list(cohort.features), list(cohort.labels)) == (["0", "1"], ["0", "1"])
    np.testing.assert_array_equal(cohort.values, [[1.5, 4], [2, np.nan]])


def test_a_frame_is_neither_changed_nor_shared():
    frame = pd.DataFrame(np.asfortranarray([[1, 3], [5, 7]], np.float32), ["a", "b"], ["g", "g"])
    assert read_cohort(frame).values.tolist() == [[2], [6]]
    assert frame.to_numpy().tolist() == [[1, 3], [5, 7]]


@pytest.mark.parametrize("fault", [np.inf, 1e300, "oops"])
def test_a_bad_value_in_a_frame_is_named(fault):
    with pytest.raises(FewmarkError, match="Row 'c', column 'g'"):
        read_cohort(pd.DataFrame({"g": [1.0, 2.0, fault]}, list("abc")))


@pytest.mark.parametrize("sparse", [False, True])
def test_anndata(tmp_path, sparse):
    anndata, scipy_sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    values = scipy_sparse.csr_matrix(VALUES) if sparse else VALUES.to_numpy()
    obs = pd.DataFrame({"label": ["A", "B"]}, VALUES.index)
    anndata.AnnData(values, obs, pd.DataFrame(index=VALUES.columns)).write_h5ad(tmp_path / "m.h5ad")
    cohort = read_cohort(tmp_path / "m.h5ad", label="label")
    assert_values(cohort)
    assert list(cohort.labels) == ["A", "B"]


@pytest.mark.parametrize("in_rows", [True, False])
def test_a_gene_that_the_label_is_named_after_stays(save, in_rows):
    matrix = save((VALUES if in_rows else VALUES.T).to_csv())
    assert_values(read_cohort(matrix, pd.DataFrame({"P1": ["high", "low"]}, VALUES.index), "P1"))


def test_a_label_never_stays_among_the_features(save):
    sheet = pd.DataFrame({"relapse": [0, 1]}, VALUES.index)
    assert_values(read_cohort(save(f"id\tGSM1\tGSM2\n{BODY}Relapse\t0\t1\n"), sheet, "relapse"))
    assert_values(read_cohort(VALUES.assign(run=[1, 2]), sheet, "relapse", sheet_columns=["run"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id\tnew\nG-1\t0.5\n", {"new": 0.5}),
        ("feature\tsample\nG-1\t0.5\n", {"sample": 0.5}),
        ("id\tG-1\nnew\t0.5\n", {"new": 0.5}),
        ('"new"\n"G-1" 0.5\n', {"new": 0.5}),
        ("id,truth,G.1\nnew,A,0.5\n", {"new": 0.5}),
        ("G-1,G-2\n0.5,1\n0.25,2\n", {"1": 0.5, "2": 0.25}),
        ("id,a,b\ntruth,A,B\nG-1,0.5,0.25\n", {"a": 0.5, "b": 0.25}),
        ("id\tnew\n" + "".join(f"x{n}\t1\n" for n in range(900)) + "g-1\t0.5\n", {"new": 0.5}),
    ],
    ids=range(8),
)
def test_a_models_features_decide_the_way_round(save, text, expected):
    assert read_cohort(save(text), known_features=["G-1", "G-2"]).to_frame()["G-1"].to_dict() == expected


METHYLATION = (
    "id,a,b\ncg00000001_TC11,.2,NA\ncg00000001_TC12,.4,.5\ncg00000002_BC21,.1,.1\nrs123_TC11,.5,.5\nctl_7,0,0\n"
)


def test_epic_v2_probes_become_450k_probes(save):
    matrix, annotation = save(METHYLATION), read_annotation(save("probe,chr\ncg00000002_BC21,chrX\n", "probes"))
    cohort = read_cohort(matrix, annotation=annotation)
    assert cohort.to_frame().to_dict("list") == {"cg00000001": pytest.approx([0.3, 0.5])}
    assert any("Dropped 2 control" in note for note in cohort.notes)
    assert read_cohort(matrix, annotation=annotation, keep_sex_probes=True, keep_control_probes=True).shape == (2, 4)
    assert "rs123" in read_cohort(matrix, known_features=["rs123"]).features
    assert list(read_cohort(matrix, features="cg00000002,cg00000009").features) == ["cg00000002"]


def test_no_mirna_is_given_an_arm_and_no_other_suffix_is_cut(save):
    cohort = read_cohort(save("id,a\nhsa-mir-21,1\nABC_TC1,2\nrs1,3\n"), known_features=["hsa-miR-21-5p"])
    assert list(cohort.features) == ["hsa-mir-21", "ABC_TC1", "rs1"]


def test_several_matrices_stack_on_shared_features(save):
    parts = [save("id,GSM1\np1,.25\np2,.5\np3,.1\n", "450k"), save("id,p2,p1\nGSM2,NA,.75\n", "epic")]
    cohort = read_cohort(parts)
    assert_values(cohort)
    assert list(cohort.column("matrix")) == ["450k", "epic"]
    refused = [("p1\nGSM1,.1", "more than one of"), ("q\nGSM3,.1", "share no"), ("p1\nGSM3,900", "scales")]
    for other, cause in refused:
        with pytest.raises(FewmarkError, match=cause):
            read_cohort([parts[0], save(f"id,{other}\n")])


def test_reading_needs_no_slow_import():
    check = "import sys, fewmark.data.io.read_cohort; sys.exit(bool({'numba', 'scipy', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
