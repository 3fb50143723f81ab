"""The report page."""

from pathlib import Path

from fewmark.data.results import Results


def render(results: Results) -> str:
    """The page as one self-contained HTML document."""
    return "<!doctype html><meta charset=utf-8>" + "".join(t.head(50).to_html() for t in results.tables.values())


def write_report(results: Results, folder: Path) -> None:
    """Write `report.html` into the folder."""
    (folder / "report.html").write_text(render(results), encoding="utf-8")
