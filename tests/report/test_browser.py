import shutil
from pathlib import Path

import pytest

from tests.report.cases import CASES, label_faults

LABELS = """() => [...document.querySelectorAll("figure")].map(figure => {
  const box = element => { const r = element.getBoundingClientRect(); return [r.left, r.top, r.right, r.bottom]; };
  const labels = [...figure.querySelectorAll("text")].map(text => [text.textContent, ...box(text)]);
  return [figure.id, labels, box(figure.querySelector("svg"))];
})"""
SPILL = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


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
    """Opens a case's report offline; afterwards, checks that it raised no error and asked for nothing else."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda message: trouble.append(message.text))  # a blocked request is reported here
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.endswith("/report.html") or trouble.append(request.url))

    def opened(case):
        page.goto((results(case).folder / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert trouble == []


def test_reports_fit_a_laptop_and_a_phone(visit):
    for case in CASES:
        page = visit(case)
        faults = {name: label_faults(labels, frame) for name, labels, frame in page.evaluate(LABELS)}
        assert {name: found for name, found in faults.items() if found} == {}, case
        for width in (375, 800, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(SPILL) == 0, (case, width)


def test_a_table_sorts_and_filters(visit):
    table = visit("many_classes").locator(".table", has_text="The panel").filter(has_text="panel.tsv").first

    def column(place):
        return table.locator(f"tbody tr:visible td:nth-child({place})").all_text_contents()

    features = column(2)
    table.get_by_role("button", name="Rank").dblclick()
    assert column(1) == [str(rank) for rank in range(40, 0, -1)]
    table.get_by_role("searchbox").fill("F1")
    assert column(2) == [name for name in reversed(features) if "f1" in name] != []


def test_printing_leaves_nothing_behind_a_scroll_bar(visit):
    page = visit("everything")
    page.set_viewport_size({"width": 690, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    hidden = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1).length"
    assert page.locator("[open] .scroll, .drawing").evaluate_all(hidden) == 0
