"""The R script and the workbook give the answers of `predict`."""

import numpy as np
import pandas as pd
import pytest

import fewmark
from tests.exports import programs
from tests.exports.models import MAKERS, Case, made, simulated

needs_r = pytest.mark.skipif(not programs.RSCRIPT, reason="needs R: Debian's r-base-core")
needs_office = pytest.mark.skipif(not programs.OFFICE, reason="needs LibreOffice: Debian's libreoffice-calc-nogui")
NO_DIFFERENCE = {"call": 0, "predicted": 0, "possible": 0, "reason": 0}


def assert_agree(found, expected, name=""):
    gap, counts = programs.differences(found, expected)
    assert gap < 1e-4 and counts == NO_DIFFERENCE, name
    np.testing.assert_allclose(found["distance"], expected["distance"], rtol=1e-3, err_msg=name)


def exported(name, folder):
    case = made(name)
    fewmark.export(case.model, folder)
    return case


def both_ways(case, matrix, file, **environment):
    """The tables that the script and `predict` write for one file."""
    sheets = [] if case.sheet is None else [file.with_name("sheet.tsv")]
    matrix.T.to_csv(file, sep="\t")
    for sheet in sheets:
        case.sheet.iloc[::-1].rename(columns=str.upper).to_csv(sheet, sep="\t")
    fewmark.predict(case.model, file, file.with_suffix(".expected"), samples=case.sheet)
    found = programs.in_r(file.parent, file, *sheets, **environment)
    return found, programs.read_predictions(file.with_suffix(".expected"))


def panels(name):
    """For two models, some are multiplied by a factor that may pass for another base of logs."""
    case = made(name)
    factors = [1, 1, 1, np.log(2), 1, 1 / np.log(2), 1, 0.85] if name in ("default", "covariates") else [1]
    matrix = case.matrix.filter(case.model.model.inputs).mul(np.resize(factors, len(case.matrix)), axis=0)
    if name == "ct":
        matrix.iloc[0, 0] = 40
    return matrix


@needs_r
@pytest.mark.parametrize("name", MAKERS)
def test_the_script_agrees_on_panels(name, tmp_path):
    case = exported(name, tmp_path)
    found, expected = both_ways(case, panels(name), tmp_path / "panels.tsv", LC_ALL="C")
    assert_agree(found, expected)
    assert found["sample"].tolist() == expected["sample"].tolist()
    assert 0 < (expected["call"] != "no call").sum() < len(expected)
    if name == "default":
        causes = set(expected["reason"].str.split(":").str[0])
        assert causes == {"", "low confidence", "family only", "unlike every training class", "another scale"}


@needs_r
@pytest.mark.parametrize("name", ["default", "counts", "percent", "ct", "portable"])
def test_the_script_checks_whole_profiles_as_predict_does(name, tmp_path):
    case = exported(name, tmp_path)
    matrix = case.matrix.astype(float)
    matrix.iloc[0] = np.random.default_rng(0).permutation(matrix.iloc[0])
    matrix.iloc[1] = matrix.iloc[1].max() + matrix.iloc[1].min() - matrix.iloc[1]
    matrix.iloc[2] = matrix.iloc[2].median()
    matrix.iloc[3] = (matrix.iloc[3] + 4 * matrix.iloc[3].mean()) / 5
    matrix.iloc[4, -10:] = np.nan if name != "portable" else matrix.iloc[4, -10:]
    found, expected = both_ways(case, matrix, tmp_path / "whole.tsv")
    assert_agree(found[4:], expected[4:])
    assert found["call"].tolist() == expected["call"].tolist()
    assert (expected["checks"][:4] == "failed").any()
    assert found["reason"].str[:13][:4].tolist() == expected["reason"].str[:13][:4].tolist()


@needs_office
def test_the_workbook_agrees_and_declines_what_it_cannot_score(tmp_path):
    jobs = []
    for number, name in enumerate(MAKERS):
        case = exported(name, tmp_path / str(number))
        typed = programs.to_type(case.model, panels(name), case.sheet).astype(object)
        if name == "ct":
            typed.iloc[0, 0] = "Undetermined"  # in place of 40
        empty, mistyped = typed.iloc[:1].map(lambda _: np.nan), typed.iloc[:1].copy()
        mistyped[case.model.panel[0]] = "7..1"
        jobs.append((tmp_path / str(number), case.model.classes, pd.concat([empty, mistyped, typed])))
    for name, shown in zip(MAKERS, programs.in_libreoffice(jobs, tmp_path / "profile"), strict=True):
        case = made(name)
        assert_agree(shown[2:], case.model.predict(panels(name), samples=case.sheet), name)
        assert shown["call"][:2].tolist() == ["no call"] * 2, name
        assert shown["reason"][:2].str.startswith("incomplete panel").all(), name
        assert shown[:2].filter(like="p_").isna().all(axis=None) and not shown["possible"][:2].any(), name


@needs_r
def test_the_script_declines_gaps_other_scales_and_few_reads(tmp_path):
    case = exported("betas, specificity", tmp_path)
    matrix = panels("betas, specificity").head(5)
    matrix.iloc[0, 0], matrix.iloc[1], matrix.iloc[2], matrix.iloc[3] = np.nan, 100 * matrix.iloc[1], 0.4, [0, 1] * 3
    found, expected = both_ways(case, matrix, tmp_path / "faulty.tsv")
    causes = ["incomplete panel", "another scale", "constant profile", "values from a few reads"]
    assert found["reason"].str.split(":").str[0][:4].tolist() == causes
    assert found["call"].tolist() == ["no call"] * 4 + [expected["call"][4]]


@needs_r
def test_the_script_reads_files_as_users_save_them(tmp_path):
    case, one = exported("ct", tmp_path), panels("ct").head(1).astype(object)
    expected = case.model.predict(one.astype(float))
    one.iloc[0, 0] = "Undetermined"
    one.to_csv(tmp_path / "rows.csv.gz", lineterminator="\r\n", encoding="utf-8-sig")
    (tmp_path / "from-r.tsv").write_text("\n" + one.T.to_csv(sep="\t", index_label=False) + "\t\n\n")
    for name in ("rows.csv.gz", "from-r.tsv"):
        assert_agree(programs.in_r(tmp_path, tmp_path / name), expected)


@needs_r
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\ts1\nf0\t0,5\n", "'0,5' among its values"),
        ("id\ts1\nf0\t1\nf0\t2\n", "f0 more than once"),
        ("id\ts1\nother\t1\n", "None of the model's features"),
        ("id\ts1\nf0\t1\nf1\t1\t2\n", "equally long rows"),
    ],
)
def test_the_script_refuses_a_bad_file_and_replaces_none(text, message, tmp_path):
    exported("default", tmp_path)
    bad = tmp_path / "bad.tsv"
    bad.write_text(text)
    done = programs.rscript(tmp_path, bad, tmp_path / "out.tsv")
    assert done.returncode == 1 and message in done.stderr and "bad.tsv" in done.stderr
    assert not (tmp_path / "out.tsv").exists()
    if "0,5" in text:
        assert "already exists" in programs.rscript(tmp_path, bad, bad).stderr and bad.read_text() == text


@needs_r
def test_the_script_declines_a_reversed_panel_of_pairs(tmp_path):
    matrix, sheet = simulated(2, n_features=200)
    model = fewmark.discover(matrix, sheet, "label", recipe="pairs-vote", panel_size=30, folds=3, jobs=1).model
    fewmark.export(model, tmp_path)
    panel = matrix[model.panel].copy()
    panel.iloc[::2] = 38 - panel.iloc[::2]
    found, expected = both_ways(Case(model, panel), panel, tmp_path / "panels.tsv")
    assert_agree(found, expected)
    assert found["reason"].str.contains("the other way").tolist() == [True, False] * 24
