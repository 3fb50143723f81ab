"""What figures are drawn on. Parts are placed in inches, since matplotlib's layout engines draw everything twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from fewmark.report.figures.names import fitted, widest, width_of
from fewmark.report.figures.style import MUTED

#: Two half-width figures stand side by side on a laptop, and one fills a phone.
HALF, FULL = 3.8, 7.9
GAP, EDGE, AXIS = 0.06, 0.12, 0.46
_KEY_LINE, _KEY_SAMPLE, _KEY_SIZE = 0.17, 0.36, 7.5
_KEY_SPACING: dict[str, Any] = {
    "handlelength": 1.8,
    "handletextpad": 0.5,
    "columnspacing": 1.1,
    "labelspacing": 0.45,
    "borderpad": 0,
}

#: The entries of a legend: each name with its line or marker, as `Line2D` takes it.
Key = Sequence[tuple[str, dict[str, Any]]]
Arguments = ParamSpec("Arguments")


class Canvas:
    """The place of one figure: a new matplotlib figure, or axes that a user gave.

    A figure function first calls `plot` if it needs one pair of axes, or else `start`. Then it places its parts in
    inches from the lower left corner. In a user's axes, the whole is scaled to fit.
    """

    width: float
    height: float
    #: From inches on this canvas to the screen.
    inches: Transform

    def __init__(self, surface: Figure | Axes) -> None:
        self._surface = surface
        self._parts: list[Artist] = []
        self._scale = 1.0

    def start(self, width: float, height: float, key: Key = ()) -> None:
        """Set the size in inches. A key goes along the top, and adds to the height."""
        names = fitted((name for name, _ in key), width - 2 * EDGE - _KEY_SAMPLE, _KEY_SIZE)
        columns = _key_columns(names, width - EDGE)
        lines = -(-len(key) // columns)
        self.width, self.height = width, height + (lines * _KEY_LINE + GAP if key else 0)
        if isinstance(self._surface, Figure):
            self._surface.set_size_inches(self.width, self.height)
            whole = self._surface.transFigure
        else:
            self._surface.set_axis_off()
            room, dots_an_inch = self._surface.bbox, self._surface.figure.dpi
            self._scale = min(1.0, room.width / dots_an_inch / self.width, room.height / dots_an_inch / self.height)
            whole = self._surface.transAxes
        self.inches = Affine2D().scale(1 / self.width, 1 / self.height) + whole
        if key:
            corner = EDGE / self.width, 1 - GAP / self.height
            self._legend(key, names, ncols=columns, loc="upper left", bbox_to_anchor=corner, borderaxespad=0)

    def plot(self, x_title: str, y_title: str, key: Key = (), *, width: float = HALF, height: float = 2.3) -> Axes:
        """One pair of axes with titles and a key. Where a user gave axes, these are they."""
        if isinstance(self._surface, Axes):
            self._surface.set(xlabel=x_title, ylabel=y_title)
            if key:
                self._legend(key, fitted((name for name, _ in key), HALF, _KEY_SIZE), loc="best", borderaxespad=0.8)
            return self._surface
        left, right = 0.62, 0.18
        self.start(width, AXIS + height + EDGE, key)
        axes = self.axes(left, AXIS, width - left - right, height)
        axes.set_xlabel(x_title, va="center_baseline")
        axes.set_ylabel(y_title, va="center_baseline")
        axes.xaxis.set_label_coords((width + left - right) / 2, EDGE, self.inches)
        axes.yaxis.set_label_coords(EDGE, AXIS + height / 2, self.inches)
        axes.locator_params(nbins=6, steps=[1, 2, 2.5, 5, 10])
        return axes

    def axes(self, left: float, bottom: float, width: float, height: float, *, bare: bool = False) -> Axes:
        """Further axes, whose titles are written with `text`. Bare ones have no frame and no ticks."""
        place = left / self.width, bottom / self.height, width / self.width, height / self.height
        if isinstance(self._surface, Figure):
            axes = self._surface.add_axes(place)
        else:
            axes = self._surface.inset_axes(place, zorder=0)  # under the text and lines, as on a figure
        if bare:
            axes.set_axis_off()
        for axis in axes.xaxis, axes.yaxis:  # or matplotlib measures every tick to place titles that are not there
            axis.set_label_coords(0, 0)
        self._parts.append(axes)
        return axes

    def add(self, artist: Artist) -> None:
        """Add a patch, line, collection or text whose coordinates are inches."""
        artist.set_transform(self.inches)
        artist.set_clip_on(False)
        self._surface.add_artist(artist)
        self._parts.append(artist)

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        look = {"va": "center_baseline", "rotation_mode": "anchor"} | look
        self.add(Text(x, y, text, **look))

    def line(self, x: Any, y: Any, **look: Any) -> None:
        self.add(Line2D(x, y, **look))

    def row_names(self, x: float, top: float, step: float, names: Sequence[str], **look: Any) -> None:
        """Names down the left of rows. Plain text is several times cheaper than ticks."""
        for row, name in enumerate(names):
            self.text(x, top - (row + 0.5) * step, name, **{"ha": "right"} | look)

    def column_names(self, left: float, y: float, step: float, names: Sequence[str], size: float) -> None:
        """Names under columns, level where they fit. They take `depth_of` inches."""
        level = {"ha": "center", "va": "top"} if _fit_level(names, step, size) else {"ha": "right", "rotation": 90}
        for column, name in enumerate(names):
            self.text(left + (column + 0.5) * step, y - GAP, name, size=size, **level)

    def colour_scale(self, right: float, y: float, colours: Any, ends: tuple[str, str], title: str) -> None:
        """A small level colour bar that ends at `right`, with its title before it."""
        left = right - width_of(ends[1], 7) - GAP - 0.7
        bar = self.axes(left, y - 0.04, 0.7, 0.08, bare=True)
        bar.imshow(np.linspace(0, 1, 64)[None], cmap=colours, aspect="auto", interpolation="none")
        self.text(left - GAP, y, f"{title}:  {ends[0]}", ha="right", size=7, color=MUTED)
        self.text(right, y, ends[1], ha="right", size=7, color=MUTED)

    def finish(self) -> None:
        """In axes smaller than the figure was laid out for, shrink type, lines and dots to match."""
        if self._scale == 1:
            return
        for artist in {artist for part in self._parts for artist in part.findobj()}:
            if isinstance(artist, Text):
                artist.set_fontsize(float(artist.get_fontsize()) * self._scale)
            if isinstance(artist, Line2D | Collection):
                artist.set_linewidth(np.multiply(artist.get_linewidth(), self._scale).tolist())
            if isinstance(artist, Line2D):
                artist.set_markersize(artist.get_markersize() * self._scale)

    def _legend(self, key: Key, names: list[str], **place: Any) -> None:
        samples = [Line2D([], [], solid_capstyle="butt", **look) for _, look in key]
        look: dict[str, Any] = {"fontsize": _KEY_SIZE * self._scale, "markerscale": self._scale, "frameon": False}
        self._surface.legend(samples, names, **look | _KEY_SPACING | place)


@dataclass(frozen=True)
class Drawing:
    """A figure that has not been drawn yet."""

    paint: Callable[[Canvas], None]

    def on(self, surface: Figure | Axes) -> None:
        """Draw on an empty figure, which takes the drawing's size, or inside axes."""
        canvas = Canvas(surface)
        self.paint(canvas)
        canvas.finish()

    def figure(self) -> Figure:
        """Draw on a new figure."""
        figure = Figure()
        self.on(figure)
        return figure


def drawing(paint: Callable[Concatenate[Canvas, Arguments], None]) -> Callable[Arguments, Drawing]:
    """Mark a function `paint(canvas, ...)` as a figure. It is then called without the canvas, and gives a `Drawing`.

    Sections can thus list their figures at no cost, and `Results.plot` can draw any one of them anywhere.
    """

    @wraps(paint)
    def deferred(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawing:
        return Drawing(lambda canvas: paint(canvas, *args, **kwargs))

    return deferred


def _key_columns(names: list[str], room: float) -> int:
    """The most columns in which a legend's names fit. matplotlib fills them as `array_split` does."""
    widths = [width_of(name, _KEY_SIZE) + _KEY_SAMPLE for name in names]
    for columns in range(len(names), 1, -1):
        if sum(column.max() for column in np.array_split(widths, columns)) <= room:
            return columns
    return 1


def _fit_level(names: Sequence[str], step: float, size: float) -> bool:
    return widest(names, size) + GAP <= step


def depth_of(names: Sequence[str], step: float, size: float) -> float:
    """The height in inches that `Canvas.column_names` needs."""
    return 2 * GAP + (size / 72 if _fit_level(names, step, size) else widest(names, size))
