"""Drawing the report.

CPU seconds to draw a saved run's page with every figure as SVG and PDF. "Library" is the drawing alone, as at the end
of a run; "command" is `fewmark report`, with Python's start and imports. The cohorts other than the demo's are
simulated. The report never reads the matrix, nor the rankings of more than 30,000 features, so the number of features
matters little. No other tool draws this report, so there is no peer. "Finding" is the clock time in Chromium from
typing the last sample's id into the box that searches every table, to seeing its row.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import fewmark
from benchmarks.harness import FEWMARK, table, timed, timed_command

MOST_MEGABYTES = 5
FIND = """async (sample) => {
  const start = performance.now(), box = document.querySelector(".finder input");
  box.value = sample;
  box.dispatchEvent(new Event("input"));
  [...document.querySelectorAll(".finder a")].find((link) => link.text.includes("Held-out predictions")).click();
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return (performance.now() - start) / 1000;
}"""


def simulated(samples, classes):
    return lambda out: fewmark.discover(fewmark.simulate(samples, 6000, classes), label="label", out=out)


RUNS = {
    "demo: 63 samples, 4 classes": (fewmark.demo, 3),
    "147 samples, 6 classes": (simulated(147, 6), 10),
    "1,473 samples, 59 classes": (simulated(1473, 59), 10),
    "2,455 samples, 59 classes": (simulated(2455, 59), 10),
}


def seconds_to_find(out):
    sample = fewmark.Results.read(out).held_out["sample"].iloc[-1]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.goto((out / "report.html").as_uri())
        page.wait_for_selector(".finder")
        seconds = page.evaluate(FIND, sample)
        page.locator(".table:target td", has_text=sample).first.wait_for()
        return seconds


def measured(name, make, most_seconds):
    with TemporaryDirectory() as folder:
        out = Path(folder) / "results"
        make(out)
        drawing, command = timed(lambda: fewmark.redraw(out)), timed_command([*FEWMARK, "report", out])
        megabytes, figures = (out / "report.html").stat().st_size / 1e6, len(list(out.glob("figures/*.svg")))
        finding = seconds_to_find(out)
    met = drawing.cpu < most_seconds and megabytes < MOST_MEGABYTES
    return {
        "Run": name,
        "Figures": figures,
        "Library, s": drawing.cpu,
        "Command, s": command.cpu,
        "Command's peak, MB": command.peak_bytes / 1e6,
        "Page, MB": megabytes,
        "Finding, s": finding,
        "Target (library)": f"under {most_seconds} s and {MOST_MEGABYTES} MB: {'met' if met else 'missed'}",
    }


def run():
    yield table([measured(name, *run) for name, run in RUNS.items()])
