import io
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.image import imread

from tests.report.cases import CASES, CLASSES, label_faults

LABELS = """() => [...document.querySelectorAll("figure")].map(figure => {
  const box = element => { const r = element.getBoundingClientRect(); return [r.left, r.top, r.right, r.bottom]; };
  const labels = [...figure.querySelectorAll("text")].map(text => [text.textContent, ...box(text)]);
  return [figure.id, labels, box(figure.querySelector("svg"))];
})"""
SPILL = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
SMALLEST_TYPE = """Math.min(...[...document.querySelectorAll("svg text")].map(
  text => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
        program = next(filter(None, found), playwright.chromium.executable_path)
        if not Path(program).exists():
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        launched = playwright.chromium.launch(executable_path=program)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, results):
    """Opens a case's report, or a folder's; afterwards, checks that it raised no error and asked for nothing else."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda message: trouble.append(message.text))  # a blocked request is reported here
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))

    def opened(case):
        page.goto(((case if isinstance(case, Path) else results(case).folder) / "report.html").as_uri())
        page.get_by_label("Find in every table").wait_for()
        return page

    yield opened
    page.close()
    assert trouble == []


def column(table, heading):
    place = table.locator("th").all_text_contents().index(heading) + 1
    return table.locator(f"tbody td:nth-child({place})").all_text_contents()


def downloaded(page, button):
    """The name and the bytes of the file that a button saves."""
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_reports_fit_a_laptop_and_a_phone(visit):
    for case in CASES:
        page = visit(case)
        faults = {name: label_faults(labels, frame) for name, labels, frame in page.evaluate(LABELS)}
        assert {name: found for name, found in faults.items() if found} == {}, case
        for width in (375, 800, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(SPILL) == 0, (case, width)
            assert page.evaluate(SMALLEST_TYPE) >= 7.5, (case, width)


def test_any_sample_of_a_large_report_is_found(visit, large):
    folder, held_out = large
    assert (folder / "report.html").stat().st_size < 5e6
    page, last = visit(folder), held_out["sample"].iloc[-1]
    page.get_by_label("Find in every table").fill(last.lower())
    page.get_by_role("link", name="Held-out predictions (1 row)").click()
    table = page.locator(".table:focus")
    assert column(table, "Sample") == [last]
    table = page.locator(f"#{table.get_attribute('id')}")
    table.get_by_role("searchbox").fill("")
    table.locator("th", has_text="Confidence").click()
    assert column(table, "Confidence")[0] == "0.111"
    table.locator("button", has_text="Filter by column").click()
    label = held_out["label"].iloc[0]
    table.get_by_label("Filter by Label").fill(f"={label}")
    table.get_by_label("Filter by Confidence").fill("<0.6")
    wanted = held_out[(held_out["label"] == label) & (held_out["confidence"].round(3) < 0.6)]
    assert sorted(column(table, "Sample")) == sorted(wanted["sample"]) != []


def test_tables_and_figures_download(visit, results):
    page = visit("everything")
    table = page.locator(".table", has_text="Scores by class").first
    name, data = downloaded(page, table.get_by_text("Download TSV"))
    saved, classes = pd.read_csv(io.BytesIO(data), sep="\t"), results("everything").classes
    assert name == "scores-by-class.tsv"
    assert saved["Class"].tolist() == [f"'{name}" if name[0] == "=" else name for name in classes["class"]]
    assert saved["Sensitivity"].tolist() == pytest.approx(classes["sensitivity"].tolist(), abs=5e-4)
    figure = page.locator("#figure-heat_map")
    name, data = downloaded(page, figure.get_by_text("Download SVG"))
    assert name == "heat_map.svg"
    assert CLASSES[2] in [text.text for text in ElementTree.fromstring(data).iterfind(".//{*}text")]
    picture = imread(io.BytesIO(downloaded(page, figure.get_by_text("Download PNG"))[1]))
    assert picture.shape[1] > 1000
    assert (picture[..., 0] - picture[..., 2]).max() > 0.3  # the map's own orange


def test_a_contents_link_moves_the_focus_and_back_returns(visit):
    page = visit("enrichment")
    for title in ("Gene sets", "Methods"):
        page.locator("nav").get_by_text(title).press("Enter")
    page.wait_for_function("() => document.activeElement.id === 'methods'")
    page.evaluate("history.back()")
    page.wait_for_function("() => location.hash === '#gene-sets'")


def test_printing_leaves_nothing_behind_a_scroll_bar(visit):
    page = visit("everything")
    page.set_viewport_size({"width": 690, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    hidden = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1).length"
    assert page.locator("[open] .scroll, .drawing").evaluate_all(hidden) == 0


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext, from Poppler")
def test_a_printed_table_has_its_headings_on_every_page(visit, tmp_path):
    visit("network").pdf(path=tmp_path / "report.pdf", format="A4")
    command = ["pdftotext", "-layout", tmp_path / "report.pdf", "-"]
    pages = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\f")
    with_candidates = [page for page in pages if re.search(r"^ *\d+ +\S+ +[01]\.\d{3} ", page, re.MULTILINE)]
    assert len(with_candidates) > 1
    assert all(re.search("Rank +Gene +Score", page) for page in with_candidates)


def test_links_work_inside_a_notebooks_frame(visit, results):
    page = visit("enrichment")
    page.set_content(results("enrichment")._repr_html_())
    frame = page.frames[1]
    frame.locator("nav").get_by_text("Methods").click()
    frame.wait_for_function("() => document.activeElement.id === 'methods'")
