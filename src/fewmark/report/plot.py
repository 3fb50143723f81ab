"""Any one figure of a report, for use in Python."""

import io
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewmark.errors import FewmarkError, suggest
from fewmark.report.blocks import Chart, Run, Saved
from fewmark.report.contents import charts, contents
from fewmark.report.figures.style import house_style


class _ShownFigure(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=130)
        return file.getvalue()


def charts_of(results: Saved) -> dict[str, Chart]:
    """The report's figures by name, not yet drawn."""
    with house_style():
        return charts(contents(Run(results))[1])


def plot(results: Saved, name: str, axes: Axes | None = None) -> Figure:
    """Draw a figure inside `axes`, or else on a new figure, and return the figure that holds it."""
    available = charts_of(results)
    if name not in available:
        advice = suggest(str(name), available) if available else "Their report has no figures."
        raise FewmarkError(f"These results have no figure '{name}'. {advice}")
    if axes is not None and not isinstance(axes, Axes):
        raise FewmarkError(f"ax must be one matplotlib Axes, not {type(axes).__name__}. Of a grid, give one: axes[0].")
    with house_style():
        if axes is not None:
            available[name].drawing.on(axes)
            return cast(Figure, axes.get_figure(root=True))
        figure = _ShownFigure()
        available[name].drawing.on(figure)
        figure.draw_without_rendering()  # ticks are made when first drawn, and take the style then in force
        return figure
