"""The report page, and the files that go with it."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fewmark.data.results import write_table
from fewmark.report.blocks import Block, Chart, Run, Saved
from fewmark.report.checklist import CHECKLIST, checklist
from fewmark.report.contents import charts, contents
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


def _shapes(blocks: list[Block], inches: dict[str, float]) -> Iterator[tuple[str, str]]:
    """Each chart's CSS classes. Half-width charts that follow one another pair up."""

    def is_half(block: Block) -> bool:
        return isinstance(block, Chart) and inches[block.name] <= HALF + 0.01

    for half, group in groupby(blocks, is_half):
        names = [block.name for block in group if isinstance(block, Chart)]
        for place, name in enumerate(names, 1):
            lacks_partner = place == len(names) and place % 2
            yield name, "wide" if not half else "half lone" if lacks_partner else "half"


class _Page:
    """A report with its figures drawn. Make and use it inside `house_style`."""

    def __init__(self, results: Saved) -> None:
        self.run = Run(results)
        self.headline, self.sections = contents(self.run)
        self.figures = {name: chart.drawing.figure() for name, chart in charts(self.sections).items()}

    @cached_property
    def svgs(self) -> dict[str, str]:
        return {name: as_svg(figure) for name, figure in self.figures.items()}

    def html(self, with_files: bool) -> str:
        inches = {name: round(figure.get_figwidth(), 2) for name, figure in self.figures.items()}
        return _TEMPLATES.get_template("page.html").render(
            run=self.run,
            headline=self.headline,
            sections=self.sections,
            drawings={name: Markup(inline(svg, name)) for name, svg in self.svgs.items()},
            shapes={name: shape for blocks in self.sections.values() for name, shape in _shapes(blocks, inches)},
            inches=inches,
            with_files=with_files,
        )

    def write_pdfs(self, folder: Path) -> None:
        for name, pdf in zip(self.figures, as_pdfs(list(self.figures.values())), strict=True):
            _write(folder / f"figures/{name}.pdf", pdf)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(data)


def render(results: Saved, with_files: bool = False) -> str:
    """The page as one self-contained HTML document. `with_files` names each table's and figure's file."""
    with house_style():
        return _Page(results).html(with_files)


def write_pdfs(results: Saved, folder: Path) -> None:
    """Write each figure as PDF."""
    with house_style():
        _Page(results).write_pdfs(folder)


def write_report(results: Saved, folder: Path, pdfs_written: Callable[[], bool] = lambda: False) -> None:
    """Write `report.html`, each figure as SVG and PDF, the methods and the checklist. Each file appears whole.

    Where another process draws the PDF figures, `pdfs_written` waits for it and says whether it succeeded.
    """
    with house_style():
        page = _Page(results)
        texts = {f"figures/{name}.svg": svg for name, svg in page.svgs.items()}
        texts |= {METHODS: methods_text(page.run), REPORT: page.html(with_files=True)}
        for name, text in texts.items():
            _write(folder / name, text.encode())
        if len(items := checklist(page.run)):
            with replacing(folder / f"{CHECKLIST}.tsv") as path:
                write_table(items, path)
        if not pdfs_written():
            page.write_pdfs(folder)
