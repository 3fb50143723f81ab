"""One matrix and sheet give one result however they are saved, and an error however they are damaged."""

import csv
import gzip
import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewmark.api.inspect import inspect
from fewmark.data.io.read_cohort import read_cohort
from fewmark.data.io.text import numbers, tables
from fewmark.errors import FewmarkError

forms = st.fixed_dictionaries(
    {
        "separator": st.sampled_from("\t,;"),
        "decimal": st.sampled_from(".,"),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
        "quoted": st.booleans(),
        "spaces": st.booleans(),
        "empty_rows": st.booleans(),
        "trailing": st.integers(0, 2),
        "title": st.sampled_from(["", "Cohort A", "# exported today"]),
        "gzipped": st.booleans(),
    }
)
PLAIN = {"separator": "\t", "decimal": ".", "ending": "\n", "encoding": "utf-8", "title": "", "trailing": 0}
PLAIN |= dict.fromkeys(["quoted", "spaces", "empty_rows", "gzipped"], False)
# Tiny blocks and a low width send a small table down the paths that large and wide ones take.
paths = st.tuples(st.sampled_from([64, 1 << 20]), st.sampled_from([2, 5_000]))


def rendered(rows, form):
    def cell(value):
        text = value if isinstance(value, str) else "NA" if np.isnan(value) else f"{value:.4f}"
        text = text if isinstance(value, str) else text.replace(".", form["decimal"])
        return f" {text} " if form["spaces"] else text

    rows = [[cell(value) for value in row] + [""] * form["trailing"] for row in rows]
    if form["empty_rows"]:
        rows = [*rows[:2], [], *rows[2:], [""] * len(rows[0])]
    text = io.StringIO()
    text.write(form["title"] and form["title"] + form["ending"] * 2)
    quoting = csv.QUOTE_ALL if form["quoted"] else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=form["separator"], lineterminator=form["ending"], quoting=quoting).writerows(rows)
    data = text.getvalue().encode(form["encoding"])
    return gzip.compress(data) if form["gzipped"] else data


def made_up(seed, word="S"):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(4, 9), rng.integers(3, 9))).round(4)
    values[rng.random(values.shape) < 0.1] = np.nan
    samples, features = [f"{word}-{n}" for n in range(len(values))], [f"g{word}{n}" for n in range(values.shape[1])]
    return pd.DataFrame(values, samples, features), [f"{word}, type {n % 2}" for n in range(len(values))]


def rows_of(frame):
    return [["id", *frame.columns], *([name, *row] for name, row in zip(frame.index, frame.to_numpy(), strict=True))]


def read(folder, matrix, sheet, path):
    (folder / "m").write_bytes(matrix)
    (folder / "s").write_bytes(sheet)
    with patch.object(tables, "BLOCK_BYTES", path[0]), patch.object(numbers, "_WIDE", path[1]):
        return read_cohort(folder / "m", folder / "s", "label")


def sheet_rows(frame, labels):
    return [["sample", "label"], *reversed(list(zip(frame.index, labels, strict=True)))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("forms")


@settings(max_examples=120)
@given(
    st.integers(0, 999), st.sampled_from(["S", "Ödém", "样本", "Образец", "عينة", "a b"]), forms, st.booleans(), paths
)
def test_every_form_gives_the_same_cohort(folder, seed, word, form, in_rows, path):
    frame, labels = made_up(seed, "Ödém" if form["encoding"] == "latin-1" else word)
    matrix = rendered(rows_of(frame if in_rows else frame.T), form)
    cohort = read(folder, matrix, rendered(sheet_rows(frame, labels), form), path)
    assert (list(cohort.samples.index), list(cohort.features)) == (list(frame.index), list(frame.columns))
    np.testing.assert_array_equal(cohort.values, frame.to_numpy(np.float32))
    assert list(cohort.labels) == labels
    assert cohort.matrix.flags.f_contiguous


@settings(max_examples=60)
@given(st.integers(0, 999), st.sampled_from(["short", "long", "oops", "inf", "-Inf", "1e60"]), st.data(), paths)
def test_a_damaged_row_is_named_by_its_line(folder, seed, fault, data, path):
    frame, labels = made_up(seed)
    rows = rows_of(frame.fillna(0.5).T if data.draw(st.booleans()) else frame.fillna(0.5))
    line = data.draw(st.integers(2, len(rows)))
    row, column = rows[line - 1], data.draw(st.integers(1, len(rows[0]) - 1))
    row[column : column + 1] = {"short": [], "long": [0.25, 0.75]}.get(fault, [fault])
    with pytest.raises(FewmarkError, match=f"^Line {line} of m "):
        read(folder, rendered(rows, PLAIN), rendered(sheet_rows(frame, labels), PLAIN), path)


@given(st.integers(0, 999), st.floats(0.05, 0.99))
def test_a_cut_off_download_is_refused(folder, seed, share):
    frame, labels = made_up(seed)
    matrix = rendered(rows_of(frame.T), PLAIN | {"gzipped": True})
    with pytest.raises(FewmarkError, match="cut off"):
        read(folder, matrix[: int(len(matrix) * share)], rendered(sheet_rows(frame, labels), PLAIN), (64, 5_000))


def test_a_download_cut_off_far_from_its_start_is_refused(save):
    text = "id\ta\tb\n" + "".join(f"g{n}\t0.123456789\t0.987654321\n" for n in range(160_000))
    with pytest.raises(FewmarkError, match="cut off"):
        read_cohort(save(gzip.compress(text.encode(), 1)[:-20]))


PIECES = [
    *'\t\t\t,,;\n\n\n\r "#![]\0',
    "1",
    "0.5",
    "NA",
    "é",
    "a",
    "b",
    "id",
    "label",
    "gene",
    "ID_REF",
    "x REF",
    "#1.3\n",
]
PIECES += ["!series_matrix_table_begin\n", "!series_matrix_table_end\n", "[Data]\n", "#1.2\n1\t1\n", "1 1 1\n#"]


@settings(max_examples=250)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.integers(0, 60), st.booleans())
def test_no_text_gives_a_traceback(folder, junk, place, alone):
    whole = "" if alone else "id\ta\tb\nx\t1\t2\ny\t0.5\tNA\nz\t3\t4\n"
    (path := folder / "junk").write_text(whole[:place] + junk + whole[place:], encoding="utf-8")
    (matrix := folder / "good").write_text("id\ta\tb\nx\t1\t2\n")
    for attempt in (inspect, read_cohort, lambda sheet: read_cohort(matrix, sheet, "label")):
        try:
            assert attempt(path) is not None
        except FewmarkError as error:
            assert "junk" in str(error) or "good" in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\n\n", "holds no table"),
        ("id\ta\tb\n", "header and no rows"),
        ("id\ta\ta\ng1\t1\t2\n", "more than one column.*: a"),
        ("g1\t0.5\t0.7\ng2\t0.1\t0.2\n", "where a header is expected"),
        ("a\tb\t\ng1\t0.5\t0.7\ng2\t0.1\t0.2\n", "Line 2.*3 cells"),
        ("id\ta\tb\ng1\t1,234\t12\ng2\t5,678\t9,001\n", "'1,234' on line 2.*ambiguous"),
        ("id;a;b\ng1;1.234;12\ng2;567;9.001\n", "'1.234' on line 2.*ambiguous"),
        ("id;a;b\ng1;0,5;0,25\ng2;1.234;0,75\n", "Line 3.*thousands separator"),
        ('id,a,b\n"g1,1,2\ng2,3,4\ng3,5,6\n', "Line 2.*quote"),
        ("gene\ta\tc\ng1\t1\t2\t3\ng2\t4\t5\t6\n", "Line 2.*4 cells"),
        ("sample,label\na,x\nb,y\n", "not a matrix"),
        ("\0\1\2binary", "not a text table"),
        ("PK\x03\x04 not a workbook", "zip archive or a damaged workbook"),
        ("PAR1\x15 not parquet", "damaged"),
    ],
)
def test_refusals_name_the_cause(save, text, cause):
    with pytest.raises(FewmarkError, match=cause):
        read_cohort(save(text))


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b"\n"g1" 1.5 2\n"g2" 3 4\n',
        "a  b\ng1  1.5   2\ng2  3   4\n",
        '"gene" "a" "b"\n"1" "g1" 1.5 2\n"2" "g2" 3 4\n',
        "#id\ta\tb\ng1\t1.5\t2\ng2\t3\t4\n",
        ",Unnamed: 0,gene,a,b\n0,1,g1,1.5,2\n1,2,g2,3,4\n",
        ",,,\n,gene,a,b\n,g1,1.5,2\n,g2,3,4\n",
        "a,b,gene\n1.5,2,g1\n3,4,g2\n",
        "sep=;\nid;a;b\ng1;1,5;2\ng2;3;4\nTotal;4,5;6\n",
        "Geneid\tChr\tStart\tLength\ta\tb\ng1\t1\t10\t5\t1.5\t2\ng2\tX\t20\t5\t3\t4\n__no_feature\t\t\t\t9\t9",
        'id, a, b\n "g1", "1.5", 2\n "g2", 3, 4\n',
    ],
)
def test_other_ways_to_write_a_table(save, text):
    assert read_cohort(save(text)).to_frame().to_dict("index") == {"a": {"g1": 1.5, "g2": 3}, "b": {"g1": 2, "g2": 4}}
