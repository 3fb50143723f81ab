"""The report page, and the files that go with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from fewmark.data.results import Results, write_table
from fewmark.errors import FewmarkError
from fewmark.report.blocks import Block, Chart, Run
from fewmark.report.checklist import CHECKLIST, checklist
from fewmark.report.contents import contents
from fewmark.report.figures.canvas import HALF
from fewmark.report.figures.export import as_pdfs, as_svg, inline
from fewmark.report.figures.style import house_style
from fewmark.report.sections.manuscript import METHODS, methods_text
from fewmark.report.tables import cells_of
from fewmark.runtime.atomic import replacing

REPORT = "report.html"
_TEMPLATES = Environment(
    loader=PackageLoader("fewmark.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "cells": cells_of,
    "kind": lambda block: type(block).__name__,
    "anchor": lambda title: re.sub(r"\W+", "-", title.lower()),
}


@dataclass(frozen=True)
class _Page:
    html: str
    figures: dict[str, Figure]
    svgs: dict[str, str]


def _shapes(blocks: list[Block], inches: dict[str, float]) -> Iterator[tuple[str, str]]:
    """Each chart's CSS classes. Half-width charts that follow one another pair up."""
    for is_half, group in groupby(blocks, lambda block: isinstance(block, Chart) and inches[block.name] <= HALF + 0.01):
        charts = [block for block in group if isinstance(block, Chart)]
        for place, chart in enumerate(charts, 1):
            if is_half:
                yield chart.name, "half lone" if place == len(charts) and place % 2 else "half"
            else:
                yield chart.name, "wide"


def _draw(run: Run, with_files: bool) -> _Page:
    headline, sections = contents(run)
    charts = [block for blocks in sections.values() for block in blocks if isinstance(block, Chart)]
    figures = {chart.name: chart.drawing.figure() for chart in charts}
    svgs = {name: as_svg(figure) for name, figure in figures.items()}
    inches = {name: round(figure.get_figwidth(), 2) for name, figure in figures.items()}
    html = _TEMPLATES.get_template("page.html").render(
        run=run,
        headline=headline,
        sections=sections,
        drawings={name: Markup(inline(svg, name)) for name, svg in svgs.items()},
        shapes={name: shape for blocks in sections.values() for name, shape in _shapes(blocks, inches)},
        inches=inches,
        with_files=with_files,
    )
    return _Page(html, figures, svgs)


def render(results: Results) -> str:
    """The page as one self-contained HTML document."""
    with house_style():
        return _draw(Run(results), with_files=results.folder is not None).html


def write_report(results: Results, folder: Path) -> None:
    """Write `report.html`, each figure as SVG and PDF, the methods and the checklist. Each file appears whole."""
    run = Run(results)
    with house_style():
        page = _draw(run, with_files=True)
        pdfs = as_pdfs(list(page.figures.values()))
    files = {f"figures/{name}.pdf": pdf for name, pdf in zip(page.figures, pdfs, strict=True)}
    texts = {f"figures/{name}.svg": svg for name, svg in page.svgs.items()}
    files |= {name: text.encode() for name, text in (texts | {METHODS: methods_text(run), REPORT: page.html}).items()}
    try:
        if len(items := checklist(run)):
            with replacing(folder / f"{CHECKLIST}.tsv") as path:
                write_table(items, path)
        for name, data in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            with replacing(folder / name) as path:
                path.write_bytes(data)
    except OSError as error:
        raise FewmarkError(
            f"The report cannot be written to {folder} ({error.strerror}). "
            "Copy the folder to a place that you can write to, and run `fewmark report` on the copy."
        ) from error
