"""A sample's page, and the evidence that it shares with the table."""

import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewmark
from fewmark.exports.files import page_names
from fewmark.exports.identity import model_id
from tests.exports.models import made, simulated

FORMAT_1 = Path(__file__).parents[1] / "api/format-1"


def text_of(path):
    body = path.read_text("utf-8").split("<body>")[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, (matrix, sheet) = tmp_path_factory.mktemp("study"), simulated()
    genes = pd.DataFrame({"probe": matrix.columns, "gene": [f"G{n};G{n};H{n}" for n in range(matrix.shape[1])]})
    genes.to_csv(folder / "genes.tsv", sep="\t", index=False)
    options = {"annotation": folder / "genes.tsv", "family": "family", "panel_size": 6, "folds": 3, "jobs": 1}
    results = fewmark.discover(matrix, sheet, "label", **options)
    results.model.save(folder / "model.fewmark")
    return results, fewmark.load(folder), matrix, sheet


def test_the_model_carries_genes_and_ranges(study):
    results, model, matrix, sheet = study
    assert model.genes == {name: f"G{name[1:]}/H{name[1:]}" for name in model.panel}
    for code, name in enumerate(model.classes):
        ends = np.percentile(matrix.loc[sheet["label"] == name, model.panel], [5, 95], axis=0)
        np.testing.assert_allclose([model.background.lows[code], model.background.highs[code]], ends, atol=0.0051)
    assert model_id(model) == model_id(results.model) != model_id(made("adapted").model)


def test_evidence_gives_genes_and_directions(study):
    _, model, matrix, _ = study
    typical = pd.DataFrame([matrix.mean()] * 2)
    typical.iloc[0, :2], typical.iloc[1, 2:4] = [9, 5], [9, 5]  # features 2k and 2k + 1 are high and low in class k
    first, second = (set(text.split("; ")[:2]) for text in model.predict(typical)["evidence"])
    assert first == {"f0 (G0/H0) high", "f1 (G1/H1) low"} and second == {"f2 (G2/H2) high", "f3 (G3/H3) low"}


def test_the_evidence_of_a_pair_is_true_of_the_sample():
    vote = made("vote")
    for (_, values), text in zip(vote.matrix.iterrows(), vote.model.predict(vote.matrix)["evidence"], strict=True):
        for first, sign, second in (phrase.split() for phrase in text.split("; ") if phrase):
            assert (values[first] < values[second]) == (sign == "<")


def test_a_page_says_what_the_table_and_the_validation_say(study, tmp_path):
    results, model, _, _ = study
    new = made("default").matrix.copy()
    new.iloc[0] = 7.0
    table, held = fewmark.predict(model, new, pages=tmp_path), results.tables["held_out"]
    assert len(list(tmp_path.iterdir())) == len(new) and table["reason"].nunique() == 5
    for row in table.itertuples():
        text = text_of(tmp_path / f"{row.sample}.html")
        assert row.reason.split(":")[0].replace("family only", "Family") in text
        assert "For research, not for diagnosis" in text and model_id(model) in text
        if row.reason == "":
            labels = held["label"][held["call"] == row.call]
            assert f"Call: {row.call}" in text and f"in {(labels == row.call).sum()} of {len(labels)} cases" in text
            finding = row.evidence.split("; ")[0]
            assert f"{finding} 1st {new.loc[row.sample, finding.split()[0]]:.2f}" in text
            assert text.count(" possible ") - 1 == len(row.possible.split("; "))
    assert "%" not in text_of(tmp_path / f"{table['sample'][0]}.html")  # a failed sample is given no probabilities


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("adapted", "have not been measured on held-out samples"),
        ("vote", "share of a class's training samples"),
        ("covariates", "age "),
        ("counts", "log2("),
        ("betas, specificity", "For a specificity of 0.9"),
    ],
)
def test_each_kind_of_model_explains_itself(name, words, tmp_path):
    case = made(name)
    fewmark.predict(case.model, case.matrix, samples=case.sheet, pages=tmp_path)
    texts = [text_of(path) for path in tmp_path.iterdir()]
    assert any(words in text for text in texts) and not any(re.search(r"\bnan\b", text) for text in texts)


def test_a_model_of_format_1_says_what_it_lacks(tmp_path):
    model = fewmark.load(FORMAT_1 / "results")
    table = fewmark.predict(model, FORMAT_1 / "simulated_counts.tsv", pages=tmp_path, min_confidence=0)
    text = text_of(tmp_path / f"{table['sample'][table['reason'] == ''].iloc[0]}.html")
    assert "holds no ranges" in text and "no record of each class" in text


def test_names_stay_text_and_nothing_is_replaced(tmp_path):
    odd = made("odd names")
    matrix = odd.matrix.head(3).set_axis(["../<script>x</script>", "a", "A"])
    fewmark.predict(odd.model, matrix, pages=tmp_path / "pages")
    pages = {path: path.read_text("utf-8") for path in (tmp_path / "pages").iterdir()}
    assert len(pages) == 3 and not any("<script" in text or "<r>" in text for text in pages.values())
    with pytest.raises(fewmark.FewmarkError, match=r"already holds a\.html"):
        fewmark.predict(odd.model, matrix.set_axis(["new", "a", "b"]), tmp_path / "out.tsv", pages=tmp_path / "pages")
    assert {path: path.read_text("utf-8") for path in tmp_path.rglob("*.*")} == pages


@given(
    st.lists(
        st.text(max_size=8) | st.sampled_from(["a", "A", "a/", "NUL", "..", "é", "e\u0301", "", "語" * 300]), max_size=8
    )
)
def test_file_names_are_safe_and_distinct(samples):
    names = page_names(samples)
    assert len({name.casefold() for name in names}) == len(samples)
    assert all(re.fullmatch(r"[^\W_][\w.-]*\.html", name) and len(name.encode()) < 256 for name in names)
    assert "NUL.html" not in names


def test_plain_predict_loads_nothing_for_pages():
    code = "import sys, fewmark.api.predict; sys.exit(any('jinja2' in m or '.exports' in m for m in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_page_fits_one_sheet_for_2_classes_and_for_32(tmp_path):
    playwright, program = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if not (program and shutil.which("pdfinfo")):
        pytest.skip("needs Chromium and Poppler")
    matrix, sheet = simulated(32, size=4, shift=1.5, n_features=70)
    sheet["label"] += " WIDE NAME OF AN UNDIFFERENTIATED TUMOUR" * 5
    many = fewmark.discover(matrix.add_suffix("-LONG-ID" * 12), sheet, "label", panel_size=30, folds=2, jobs=1).model
    many = replace(many, calibration=replace(many.calibration, threshold=0.0))  # every class is possible
    many = replace(many, validation={"adaptation": {"n_samples": 20}, "original": many.validation} | many.validation)
    longest = matrix.add_suffix("-LONG-ID" * 12).head(1).set_axis(["W" * 200])[many.panel[:-1]]
    fewmark.predict(many, longest, pages=tmp_path, min_confidence=0, priors={many.classes[0]: 0.01})
    fewmark.predict(made("betas, specificity").model, made("betas, specificity").matrix.head(1), pages=tmp_path)
    assert any("26 more are possible" in text_of(path) for path in tmp_path.iterdir())
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page(offline=True)
        for path in list(tmp_path.iterdir()):
            page.goto(path.as_uri())
            page.pdf(path=path.with_suffix(".pdf"), prefer_css_page_size=True)
            about = subprocess.run(["pdfinfo", path.with_suffix(".pdf")], capture_output=True, text=True).stdout
            assert re.search(r"Pages: +1\n", about) and "(A4)" in about
