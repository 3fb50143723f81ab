"""fewmark report"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from fewmark.cli.console import say


def report(folder: Annotated[Path, Argument(metavar="DIR", help="A result folder.")]) -> None:
    """Draw a report and its figures again from saved results."""
    from fewmark.api.redraw import redraw

    say(f"Report: {redraw(folder)}")
