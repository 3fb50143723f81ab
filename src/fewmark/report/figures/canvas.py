"""Layout in inches from measured text, so that nothing overlaps or is clipped and no layout pass is needed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from fewmark.report.figures.style import MUTED, SIZE

#: Two half-width figures stand side by side on a laptop, and one fills a phone.
HALF, FULL = 3.8, 7.9
GAP, EDGE, AXIS = 0.06, 0.12, 0.46
_KEY_LINE, _KEY_SAMPLE, _KEY_SIZE = 0.17, 0.27, 7.5
_KEPT_START = 5


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    """In ems. It is measured between two letters, or a space would have no width."""
    font = FontProperties(size=100)
    between, without = (text_to_path.get_text_width_height_descent(s, font, False)[0] for s in (f"H{character}H", "HH"))
    return float(between - without) / 100


def width_of(text: str, size: float = SIZE) -> float:
    return sum(map(_advance, text)) * size / 72


def widest(texts: Iterable[str], size: float = SIZE) -> float:
    return max((width_of(text, size) for text in texts), default=0.0)


def fitted(names: Iterable[object], room: float, size: float = SIZE) -> list[str]:
    """Names on one line each, shortened to `room` inches. Names that differed still differ, whatever their order."""
    whole = [str(name) for name in names]
    lines = {name: "".join(letter if letter.isprintable() else " " for letter in name) for name in sorted(set(whole))}
    short, seen = _told_apart(lines, room, size), Counter[str]()
    for name, text in short.items():
        seen[text] += 1
        if seen[text] > 1:
            short[name] = f"{_shortened(text, room - width_of(' #00', size), size)} #{seen[text]}"
    return [short[name] for name in whole]


def _told_apart(lines: dict[str, str], room: float, size: float) -> dict[str, str]:
    """Where shortening makes lines alike, their common start goes instead."""
    short, alike = {name: _shortened(line, room, size) for name, line in lines.items()}, defaultdict(list)
    for name, text in short.items():
        alike[text].append(name)
    for group in (group for group in alike.values() if len(group) > 1):
        first, last = min(lines[name] for name in group), max(lines[name] for name in group)
        common = next(first[:end] for end in range(len(first), -1, -1) if last.startswith(first[:end]))
        start = max(common.rfind(" ") + 1, len(common) - _KEPT_START)
        if start > _KEPT_START + 1:
            rest = {name: f"{lines[name][:_KEPT_START]}…{lines[name][start:]}" for name in group}
            short |= _told_apart(rest, room, size)
    return short


def _shortened(line: str, room: float, size: float) -> str:
    """Without as much of its middle as it takes."""
    if (width := width_of(line, size)) <= room:
        return line
    text, kept = line, min(len(line), int(len(line) * room / width) + 2)
    while kept > 2 and width_of(text, size) > room:
        kept -= 1
        text = f"{line[: kept - kept // 3].rstrip()}…{line[len(line) - kept // 3 :].lstrip()}"
    return text


@dataclass(frozen=True)
class Key:
    """A legend that flows over the top of a figure: each name's line or marker, as `Line2D` takes it."""

    entries: Sequence[tuple[str, dict[str, Any]]] = ()
    width: float = HALF

    def places(self) -> list[tuple[str, float, int]]:
        places, x, line = [], EDGE, 0
        for name in fitted((name for name, _ in self.entries), self.width - 2 * EDGE - _KEY_SAMPLE, _KEY_SIZE):
            needed = _KEY_SAMPLE + width_of(name, _KEY_SIZE)
            if x > EDGE and x + needed > self.width - EDGE:
                x, line = EDGE, line + 1
            places.append((name, x, line))
            x += needed + 0.12
        return places

    @property
    def height(self) -> float:
        return (self.places()[-1][2] + 1) * _KEY_LINE + GAP if self.entries else 0.0


class Canvas:
    """A figure whose parts are placed in inches from its lower left corner. A key adds to its height."""

    def __init__(self, width: float, height: float, key: Key | None = None) -> None:
        key = key or Key()
        self.width, self.height = width, height + key.height
        self.figure = Figure((self.width, self.height))
        self.inches = self.figure.dpi_scale_trans
        for (name, x, line), (_, look) in zip(key.places(), key.entries, strict=True):
            y = self.height - (line + 0.7) * _KEY_LINE
            self.line([x, x + 0.1, x + 0.2], [y] * 3, markevery=[1], solid_capstyle="butt", **look)
            self.text(x + _KEY_SAMPLE - 0.03, y, name, size=_KEY_SIZE)

    def axes(self, left: float, bottom: float, width: float, height: float, *, bare: bool = False) -> Axes:
        axes = self.figure.add_axes((left / self.width, bottom / self.height, width / self.width, height / self.height))
        if bare:
            axes.set_axis_off()
        return axes

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        look = {"va": "center_baseline", "rotation_mode": "anchor"} | look
        self.figure.text(x, y, text, transform=self.inches, **look)

    def line(self, x: Any, y: Any, **look: Any) -> None:
        self.figure.add_artist(Line2D(x, y, transform=self.inches, **look))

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


def _fit_level(names: Sequence[str], step: float, size: float) -> bool:
    return widest(names, size) + GAP <= step


def depth_of(names: Sequence[str], step: float, size: float) -> float:
    return 2 * GAP + (size / 72 if _fit_level(names, step, size) else widest(names, size))


def plot(x_title: str, y_title: str, key: Key | None = None, height: float = 2.3) -> tuple[Canvas, Axes]:
    """One pair of axes, as wide as the key is."""
    width, left = key.width if key else HALF, 0.62
    canvas = Canvas(width, AXIS + height + EDGE, key)
    axes = canvas.axes(left, AXIS, width - left - 0.18, height)
    canvas.text((width + left - 0.18) / 2, EDGE, x_title, ha="center")
    canvas.text(EDGE, AXIS + height / 2, y_title, ha="center", rotation=90)
    axes.locator_params(nbins=6, steps=[1, 2, 2.5, 5, 10])
    return canvas, axes
