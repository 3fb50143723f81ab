"""The report page, and the files that go with it."""

import multiprocessing
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fewmark.data.results import write_table
from fewmark.report.blocks import Block, Chart, Headline, Run, Saved
from fewmark.report.checklist import CHECKLIST, checklist
from fewmark.report.contents import charts, contents
from fewmark.report.figures.canvas import HALF
from fewmark.report.figures.curves import lines
from fewmark.report.figures.export import as_svg, inches_wide, inline, pdf_exporter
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


def _shapes(blocks: list[Block], inches: dict[str, float]) -> Iterator[tuple[str, str]]:
    """Each chart's CSS classes. Half-width charts that follow one another pair up."""

    def is_half(block: Block) -> bool:
        return isinstance(block, Chart) and inches[block.name] <= HALF + 0.01

    for half, group in groupby(blocks, is_half):
        names = [block.name for block in group if isinstance(block, Chart)]
        for place, name in enumerate(names, 1):
            lacks_partner = place == len(names) and place % 2
            yield name, "wide" if not half else "half lone" if lacks_partner else "half"


def _html(
    run: Run, headline: Headline, sections: dict[str, list[Block]], svgs: dict[str, str], with_files: bool
) -> str:
    inches = {name: inches_wide(svg) for name, svg in svgs.items()}
    return _TEMPLATES.get_template("page.html").render(
        run=run,
        headline=headline,
        sections=sections,
        drawings={name: Markup(inline(svg, name)) for name, svg in svgs.items()},
        shapes={name: shape for blocks in sections.values() for name, shape in _shapes(blocks, inches)},
        inches=inches,
        with_files=with_files,
    )


def render(results: Saved, with_files: bool = False) -> str:
    """The page as one self-contained HTML document. `with_files` names each table's and figure's file."""
    run = Run(results)
    with house_style():
        headline, sections = contents(run)
        svgs = {name: as_svg(chart.drawing.figure()) for name, chart in charts(sections).items()}
    return _html(run, headline, sections, svgs, with_files)


def write_report(results: Saved, folder: Path, fork: bool = False) -> None:
    """Write `report.html`, each figure as SVG and PDF, the methods and the checklist. Each file appears whole.

    With `fork`, a copy of this process draws some of the figures.
    """
    run = Run(results)
    with house_style():
        headline, sections = contents(run)
        (_write_figures_from_both_ends if fork else _write_figures)(list(charts(sections).values()), folder)
    svgs = {name: (folder / f"figures/{name}.svg").read_text(encoding="utf-8") for name in charts(sections)}
    _write(folder / REPORT, _html(run, headline, sections, svgs, with_files=True).encode())
    _write(folder / METHODS, methods_text(run).encode())
    if len(items := checklist(run)):
        with replacing(folder / f"{CHECKLIST}.tsv") as path:
            write_table(items, path)


def rehearse() -> None:
    """Do now what only the first report of a process does: load fonts and exporters, and compile the templates."""
    for name in ("page.html", "blocks.html"):
        _TEMPLATES.get_template(name)
    with house_style(), pdf_exporter() as as_pdf:
        figure = lines({"line": np.eye(2)}, ("x", "y"), always_key=True).figure()
        as_svg(figure)
        as_pdf(figure)


def _write_figures(wanted: Iterable[Chart], folder: Path) -> None:
    with pdf_exporter() as as_pdf:
        for chart in wanted:
            figure = chart.drawing.figure()
            _write(folder / f"figures/{chart.name}.svg", as_svg(figure).encode())
            _write(folder / f"figures/{chart.name}.pdf", as_pdf(figure))


def _write_figures_from_both_ends(wanted: list[Chart], folder: Path) -> None:
    """Two processes work toward each other, so both stay busy however unequal the figures are."""
    context = multiprocessing.get_context("fork")
    not_begun = context.Semaphore(len(wanted))

    def write_while_any_is_left(in_order: list[Chart]) -> None:
        _write_figures(takewhile(lambda _: not_begun.acquire(block=False), in_order), folder)

    other = context.Process(target=write_while_any_is_left, args=(wanted[::-1],))
    other.start()
    try:
        write_while_any_is_left(wanted)
    finally:
        other.join()
    if other.exitcode:
        raise ChildProcessError("Some of the figures were not drawn.")


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(data)
