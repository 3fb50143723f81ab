"""Long tables, and Ct values in either shape."""

import numpy as np
import pandas as pd
import pytest

from fewmark import read_cohort
from fewmark.errors import FewmarkError

ABUNDANCES = {"A": {"s1": 15, "s2": 10}, "B": {"s1": 0, "s2": 7.5}}
INSTRUMENT = """* Block Type = 96-Well Block (0.2mL)
* Chemistry = TAQMAN

[Results]
Well,Sample Name,Target Name,Task,CT,Ct Mean,Ct SD
1,s1,A,UNKNOWN,24.5,25,0.7
2,s1,A,UNKNOWN,25.5,25,0.7
3,s1,B,UNKNOWN,Undetermined,,
4,s1,B,UNKNOWN,Undetermined,,
5,s2,A,UNKNOWN,30,30,
6,s2,A,UNKNOWN,Undetermined,30,
7,s2,B,UNKNOWN,32.5,32.5,
8,water,B,NTC,Undetermined,,
9,,,,,,
"""


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (INSTRUMENT, {}),
        ("sample;assay;Cq\ns1;A;25\ns1;B;No Ct\ns2;A;30\ns2;B;32,5\n", {}),
        ("gene,s1,s2\nA,25,30\nB,Undetermined,32.5\n", {}),
        ("sample,A,B\ns1,25,Undet.\ns2,30,32.5\n", {"samples_in_rows": True}),
        ("gene,s1,s2\nA,25,30\nB,999,32.5\n", {"scale": "ct"}),
        ("gene,s1,s2\nA,25,30\nB,0,32.5\n", {"scale": "ct"}),
    ],
)
def test_ct_values_become_log2_abundances(save, text, options):
    cohort = read_cohort(save(text), **options)
    assert (cohort.to_frame().to_dict(), cohort.scale, cohort.form) == (ABUNDANCES, "log", "ct")
    assert any("log2 abundances" in note for note in cohort.notes)


def test_ct_values_in_a_data_frame_leave_an_undetermined_label_alone():
    frame = pd.DataFrame({"A": [25, 30], "B": ["Undetermined", 32.5], "y": ["Undetermined", "X"]}, ["s1", "s2"])
    cohort = read_cohort(frame, label="y")
    assert (cohort.to_frame().to_dict(), list(cohort.labels)) == (ABUNDANCES, ["Undetermined", "X"])


def test_undetermined_among_other_values_is_refused(save):
    with pytest.raises(FewmarkError, match="say --scale ct"):
        read_cohort(save("gene,s1,s2\nA,0.25,0.5\nB,Undetermined,0.75\n"))


@pytest.mark.parametrize("order", [["sample"], ["gene"]])
def test_a_long_table_equals_the_wide_one(save, tmp_path, order):
    wide = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (6, 4)).round(2), list("abcdef")).add_prefix("G")
    long = wide.assign(y=list("XYXYXY")).reset_index(names="sample").melt(["sample", "y"], var_name="gene")
    long = long.sort_values(order, kind="stable")
    long.to_parquet(tmp_path / "long.parquet")
    for source in (long, save(long.to_csv(index=False)), tmp_path / "long.parquet"):
        cohort = read_cohort(source, label="y")
        np.testing.assert_allclose(cohort.to_frame().loc[wide.index, wide.columns], wide, rtol=1e-6)
        assert list(cohort.labels) == list("XYXYXY")


def test_quantities_in_a_long_table_are_not_averaged(save):
    with pytest.raises(FewmarkError, match="several quantities"):
        read_cohort(save("sample,gene,unit,value\ns1,A,TPM,2.5\ns1,A,count,40\ns1,B,TPM,1.5\ns1,B,count,9\n"))
