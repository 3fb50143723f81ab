"""Which cells are classes, which samples get them, and features that only repeat them."""

import numpy as np
import pandas as pd
import pytest

from fewmark import read_cohort
from fewmark.errors import FewmarkError


def matrix_of(ids, n_features=30):
    return pd.DataFrame(np.random.default_rng(0).normal(8, 1, (len(ids), n_features)), ids).add_prefix("g")


def labels_of(cells, **options):
    ids = [f"s{n}" for n in range(len(cells))]
    return list(read_cohort(matrix_of(ids), pd.DataFrame({"sample": ids, "y": cells}), "y", **options).labels)


@pytest.mark.parametrize("mark", ["'--", "[Discrepancy]", "[Pending]", "not reported", "#VALUE!", "_missing", "None"])
def test_a_mark_for_a_missing_label_is_no_class(mark):
    assert labels_of(["A", mark, "B"]) == ["A", "B"]


@pytest.mark.parametrize(
    "cells",
    [
        ["AA", "Aa", "aa"],
        ["A/A", "A/a", "a/a"],
        ["None", "Mild", "Severe"],
        ["1.1", "1.10", "2"],
        ["T", "NAT"],
        ["+", "-"],
    ],
)
def test_real_classes_stay_apart(cells):
    assert labels_of(cells) == cells


def test_spellings_of_one_class_are_merged():
    assert labels_of(["1.0", "1.0", "1", "2"]) == ["1", "1", "1", "2"]
    assert labels_of(["MM", "MM", "mm", "Tumour", "Tumour", "tumour"]) == ["MM"] * 3 + ["Tumour"] * 3


def test_a_class_named_like_a_missing_value_can_be_kept():
    assert labels_of(["NA", "EU", "None", ""], keep_labels=["NA", "None"]) == ["NA", "EU", "None"]


def test_a_patients_label_goes_to_the_tumour_only():
    ids = ["TCGA-ZZ-0001-01A", "TCGA-ZZ-0001-11A", "TCGA.ZZ.0002.10A", "TCGA-ZZ-0003-06A"]
    sheet = pd.DataFrame({"patient": [f"TCGA-ZZ-000{n}" for n in (1, 2, 3)], "y": list("ABC")})
    cohort = read_cohort(matrix_of(ids), sheet, "y")
    assert cohort.samples["y"].to_dict() == {ids[0]: "A", ids[3]: "C"}
    assert any("2 samples of normal tissue" in note for note in cohort.notes)
    with pytest.raises(FewmarkError, match="normal tissue"):
        read_cohort(matrix_of(ids[1:3]), sheet, "y")


def test_repeated_rows_are_merged_unless_their_labels_differ(save):
    sheet = "sample,y,therapy\na,X,drug\na,X,radiation\nb,Y,drug\n"
    cohort = read_cohort(matrix_of(["a", "b"]), save(sheet), "y")
    assert cohort.samples.to_dict("list") == {"y": ["X", "Y"], "therapy": [None, "drug"]}
    with pytest.raises(FewmarkError, match=r"disagree on 'y' \(Y, Z\)"):
        read_cohort(matrix_of(["a", "b"]), save(sheet + "b,Z,drug\n"), "y")


def test_several_sheets_add_samples_and_columns(save):
    texts = ["ID,Class\na,X\n", "sample,class\nb,Y\n", "name,plate\nb,2\na,1\n"]
    cohort = read_cohort(matrix_of(["a", "b"]), [save(text, f"{n}.csv") for n, text in enumerate(texts)], "class")
    assert (list(cohort.labels), list(cohort.column("plate"))) == (["X", "Y"], ["1", "2"])


def test_numbered_cls_labels_that_tools_read_differently_are_refused(save):
    with pytest.raises(FewmarkError, match="ambiguous"):
        read_cohort(matrix_of(list("abcd")), save("4 2 1\n# TUMOUR NORMAL\n1 1 0 0\n"), "label")


def test_a_recoded_label_is_no_feature_but_a_perfect_marker_is():
    codes = np.arange(36) % 3
    frame = matrix_of([f"s{n}" for n in range(36)], 60).assign(
        code=codes + 1,
        indicator=np.where(np.arange(36) == 4, np.nan, codes == 1),
        subtype_code=np.arange(36) % 6,
        halves=codes / 2,
        marker=lambda frame: frame["g0"] * (codes == 0),
        unrelated=np.arange(36) // 18,
        y=np.array(list("ABC"))[codes],
    )
    cohort = read_cohort(frame, label="y")
    assert list(cohort.features[60:]) == ["marker", "unrelated"]
    assert "code, indicator, subtype_code, halves" in cohort.notes[-1]


def test_among_genotypes_a_perfect_feature_stays():
    frame = (matrix_of([f"s{n}" for n in range(20)]) > 8).astype(int).assign(g0=np.arange(20) % 2, y=["A", "B"] * 10)
    assert read_cohort(frame, label="y").shape == (20, 30)
