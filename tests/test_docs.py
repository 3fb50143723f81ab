"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import fewmark
from fewmark.cli import app
from fewmark.report import page as report

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|console|toml \S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
OPTIONS_OF_DASK = {
    "--host", "--port", "--nworkers", "--nthreads", "--memory-limit", "--local-directory", "--dashboard-address",
    "--no-dashboard",
}  # fmt: skip


def name(page):
    return str(page.relative_to(ROOT))


def run_commands(kind, text):
    for line in text.replace("\\\n", " ").splitlines():
        if kind == "console" and not line.startswith("$ "):
            continue
        words = shlex.split(line.removeprefix("$ "), comments=True)
        words, saved = (words[:-2], words[-1]) if ">" in words else (words, None)
        if words:
            assert words[0] == "fewmark", f"{line}: fence a block that cannot be run as `text`"
            outcome = CliRunner().invoke(app, words[1:], catch_exceptions=False)
            assert outcome.exit_code == 0, outcome.output
            if saved:
                Path(saved).write_text(outcome.output, encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))], ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name != "README.md":  # reports have tests of their own, and take most of an example's time
        monkeypatch.setattr(report, "write_report", lambda results, folder, *_: (folder / "report.html").touch())
    fewmark.simulate(100, 600, 3, "sim")
    names = {"__name__": "example"}
    for kind, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "python":
            exec(compile(text, name(page), "exec"), names)
        elif kind.startswith("toml"):
            Path(kind.split('"')[1]).write_text(text, encoding="utf-8")
        else:
            run_commands(kind, text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name(page)}: {path}#{anchor}")
    assert broken == []


def test_every_option_in_the_docs_exists():
    commands = get_command(app).commands.values()
    known = {flag for command in commands for one in command.params for flag in (*one.opts, *one.secondary_opts)}
    used = {
        option for page in PAGES for option in re.findall(r"(?<![\w-])--[a-z][a-z-]+", page.read_text(encoding="utf-8"))
    }
    assert used - OPTIONS_OF_DASK - known - {"--help", "--version"} == set()


def test_the_reference_has_every_public_name_once():
    text = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    assert sorted(re.findall(r"^::: fewmark\.(\w+)", text, re.MULTILINE)) == sorted(
        set(fewmark.__all__) - {"__version__"}
    )


def test_every_page_is_in_the_site_menu_or_among_the_benchmarks():
    listings = (ROOT / "zensical.toml").read_text(encoding="utf-8") + (ROOT / "docs/benchmarks.md").read_text("utf-8")
    listed = set(re.findall(r"""["(]([\w/-]+\.md)""", listings))
    assert {page.relative_to(ROOT / "docs").as_posix() for page in PAGES[1:]} - listed == set()
