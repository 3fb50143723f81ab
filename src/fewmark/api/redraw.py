"""The report again, from saved results."""

from pathlib import Path

from fewmark.data.results import Results
from fewmark.report.page import write_report


def redraw(folder: str | Path) -> Path:
    """Draw a result folder's report and figures again, and return the page's path."""
    write_report(Results.read(folder), Path(folder))
    return Path(folder) / "report.html"
