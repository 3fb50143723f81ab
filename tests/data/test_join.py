"""Sheets are joined by id, and labels are tidied, never silently."""

import pandas as pd
import pytest

from fewmark.data.io.read_cohort import read_cohort
from fewmark.errors import FewmarkError


@pytest.fixture
def joined(save):
    def read(ids, sheet, label="label", **options):
        matrix = "\t".join(["gene", *ids]) + "\n" + "".join(f"g{n}" + "\t0.5" * len(ids) + "\n" for n in range(3))
        return read_cohort(save(matrix), save(sheet, "sheet.csv"), label, **options)

    return read


@pytest.mark.parametrize(
    ("ids", "sheet", "said"),
    [
        (["a", "b"], "label,patient,code\nB,p,b\nA,p,a\n", "by code"),
        (["a", "b"], "#Sample\tLabel\n#STRING\tSTRING\nSAMPLE_ID\tlabel\nb\tB\na\tA\n", "by SAMPLE_ID"),
        (["X1_a", "b.c"], "id,label\nb-c,B\n1_a,A\n", "R's renaming"),
        (["a1", "b1"], "id,label\nB1,B\nA1,A\n", "letter case"),
        (["001", "002"], "id,label\n2,B\n1,A\n", "leading zeros"),
        (["1", "2"], '"",id,label\n1,2,B\n2,1,A\n', "by id"),
        (["X1", "X2"], '"",id,label\n1,2,B\n2,1,A\n', "by id"),
        (["TCGA.AA.0001.01A.11D", "TCGA.AA.0002.01A.11D"], "id,label\nTCGA-AA-0002,B\nTCGA-AA-0001,A\n", "TCGA"),
        (
            ["20_R1", "21_R1"],
            "[Header]\nx,y\n[Data]\nSample_Name,label,Sentrix_ID,Sentrix_Position\ns,B,21,R1\nt,A,20,R1\n",
            "Sentrix",
        ),
        (
            ["a", "b"],
            "Source Name\tAssay Name\tlabel\tComment[dye]\nu\tb\tB\tCy3\nv\ta\tA\tCy3\nv\ta\tA\tCy5\n",
            "Merged",
        ),
        (["a", "b"], "2 2 1\n# A B\n0 1\n", "in order"),
        (["a", "b", "c"], "id,label\nb,B\na,A\nd,A\n", "1 sample not in sheet.csv: c"),
        (["a", "b", "c", "d"], "id,label\nb,B\na,A\nc,[Not Available]\nd,\n", "2 samples without a label"),
        (["a", "b"], 'id,label,note\nb,B,"two\nlines"\na,A,\n', "by id"),
    ],
)
def test_joins_say_what_they_did(joined, ids, sheet, said):
    cohort = joined(ids, sheet)
    assert cohort.samples["label"].to_dict() == dict(zip(ids, "AB", strict=False))
    assert said in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("ids", "sheet", "cause"),
    [
        (["a", "b"], "id,label\nx,A\ny,B\n", r"No sample.*\(a, b\).*x, y"),
        (["a", "b"], "id,label\na,A\na,B\nb,B\n", "more than one row for a"),
        (["a", "b"], "id,label\na,A\nb\n", "Line 3"),
        (["a", "b"], "id,label\na,LGG, MYB\nb,LGG, PXA\n", "Line 2.*separator without quotes"),
        (["a", "b"], "id,label\n", "no samples"),
        (["a", "b"], "id,lable\na,A\nb,B\n", "Did you mean 'lable'"),
        (["a", "b"], "id,label\na,NA\nb,\n", "No sample.*has a label"),
        (["a", "b"], "old,new,label\na,b,A\nb,a,B\n", "old, new.*--id-column"),
        (["a.1"], "id,label\na-1,A\na 1,B\n", "one to one"),
        (["TCGA-AA-0001-01", "TCGA-AA-0001-02"], "id,label\nTCGA-AA-0001,A\n", "one to one"),
        (["200000000001_R1"], "Sample_Name,label,Sentrix_ID,Sentrix_Position\ns,A,2.00E+11,R1\n", "rounded"),
        (["a"], "Source Name\tlabel\tComment[dye]\na\tA\tCy3\na\tB\tCy5\n", "disagree on 'label'"),
        (["a", "b", "c"], "2 2 1\n# A B\nA B\n", "2 labels and no ids"),
        (["g0", "g1", "g2"], "id,label\ng0,A\ng1,B\ng2,A\n", "--samples-in-rows"),
    ],
)
def test_refusals(joined, ids, sheet, cause):
    with pytest.raises(FewmarkError, match=cause):
        joined(ids, sheet)


def test_the_id_column_can_be_named(joined):
    assert list(joined(["a", "b"], "old,new,label\na,b,A\nb,a,B\n", id_column="New").labels) == ["B", "A"]


def test_labels_are_merged_only_over_case_and_spaces(joined):
    labels = ["Stage I", "stage  i", "Stage I", "ER+", "ER-", "+", "-", "none", "Unknown", "n/a"]
    cohort = joined([f"s{n}" for n in range(10)], "id,label\n" + "".join(f"s{n},{x}\n" for n, x in enumerate(labels)))
    assert list(cohort.labels) == ["Stage I"] * 3 + labels[3:8]
    assert "'stage  i' as 'Stage I'" in " ".join(cohort.notes)


def test_other_columns_stay_text(joined):
    assert joined(["a", "b"], "id,label,plate\na,1,007\nb,2,NA\n").samples["plate"].tolist() == ["007", None]


def test_barcodes_give_a_column_of_patients(joined):
    ids = ["TCGA-AA-0001-01", "TCGA-AA-0001-11"]
    assert list(joined(ids, f"id,label\n{ids[0]},T\n{ids[1]},N\n").column("patient")) == ["TCGA-AA-0001"] * 2


def test_a_frames_own_ids_beat_its_row_numbers():
    matrix = pd.DataFrame({"g": [0.1, 0.2, 0.3]}, [0, 1, 2])
    sheet = pd.DataFrame({"sample": [2, 0, 1], "label": ["C", "A", "B"]})
    assert list(read_cohort(matrix, sheet, "label").labels) == ["A", "B", "C"]
    assert list(read_cohort(matrix, sheet[["label"]], "label").labels) == ["C", "A", "B"]


def test_row_numbers_do_not_stand_in_for_ids_that_fail_to_match():
    sheet = pd.DataFrame({"sample": ["P1", "P2", "P3"], "label": ["A", "B", "C"]})
    with pytest.raises(FewmarkError, match="No sample"):
        read_cohort(pd.DataFrame({"g": [0.1, 0.2, 0.3]}, ["1", "2", "3"]), sheet, "label")


def test_a_sample_of_text_is_not_taken_for_annotation(save):
    with pytest.raises(FewmarkError, match=r"sample b.*'failed'"):
        read_cohort(save("id,a,b,c\ng1,1,failed,2\ng2,3,failed,4\n"), save("id,label\na,A\nb,B\nc,A\n", "s"), "label")


def test_a_wrong_sheet_is_refused_before_the_values_are_read(save):
    with pytest.raises(FewmarkError, match="No sample"):
        read_cohort(save("id,a,b\ncg00000001,1,2\ncg00000002,1,inf\n"), save("id,label\nx,A\n", "s"), "label")
