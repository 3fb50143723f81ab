"""Figures with one named row for each thing: dots with intervals, bars, and intersections of sets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fewmark.report.figures.canvas import AXIS, EDGE, FULL, GAP, HALF, Canvas, Key, drawing
from fewmark.report.figures.names import fitted, widest
from fewmark.report.figures.style import BLUE, FAINT, INK, MUTED, PALE, RED

STRONG: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 4.5, "linestyle": "none"}
HOLLOW: dict[str, Any] = STRONG | {"color": MUTED, "markerfacecolor": "white"}
WARY: dict[str, Any] = STRONG | {"color": RED, "marker": "D", "markersize": 4}
_SIZE, _ONE_COLUMN, MOST_INTERSECTIONS = 7.5, 20, 15


class _Rows:
    """Named rows beside a shared x axis. Many rows are split into two columns."""

    def __init__(self, canvas: Canvas, names: Any, title: str, key: Key, wide: bool) -> None:
        self.canvas, self.count, self.title = canvas, len(names), title
        self.columns = 2 if self.count > _ONE_COLUMN and not wide else 1
        width = FULL if wide or self.columns == 2 else HALF
        self.span, self.depth = width / self.columns, -(-self.count // self.columns)
        self.names = fitted(names, 0.48 * self.span, _SIZE)
        self.step = 0.24 if self.depth <= 10 else 0.17
        self.canvas.start(width, AXIS + self.depth * self.step + GAP, key)

    def __iter__(self) -> Iterator[tuple[Axes, slice, np.ndarray]]:
        """Each column's axes, its rows, and their y."""
        margin, height = widest(self.names, _SIZE) + EDGE + GAP, self.depth * self.step
        for column in range(self.columns):
            rows = slice(column * self.depth, (column + 1) * self.depth)
            left, width, y = column * self.span + margin, self.span - margin - 0.2, np.arange(len(self.names[rows]))
            axes = self.canvas.axes(left, AXIS, width, height)
            axes.set(ylim=(self.depth - 0.5, -0.5), yticks=[])
            axes.spines["left"].set_visible(False)
            axes.locator_params(axis="x", nbins=4 if width < 2.2 else 5, steps=[1, 2, 2.5, 5, 10])
            self.canvas.row_names(left - GAP, AXIS + height, self.step, self.names[rows], size=_SIZE)
            self.canvas.text(left + width / 2, EDGE, self.title, ha="center")
            yield axes, rows, y


@drawing
def dots(
    canvas: Canvas,
    names: Any,
    values: Mapping[str, tuple[Any, dict[str, Any]]],
    title: str,
    *,
    interval: tuple[Any, Any] | None = None,
    reference: float | None = None,
    limits: tuple[float, float] | None = None,
    wide: bool = False,
) -> None:
    """Dots on named rows. `values` maps a name for the key (or "") to its numbers, NaN for none, and its look."""
    drawn = {name: (np.asarray(x, float), look) for name, (x, look) in values.items() if pd.notna(np.asarray(x)).any()}
    ends = np.asarray(interval if interval is not None else np.full((2, len(names)), np.nan), float)
    everything = np.concatenate([*(x for x, _ in drawn.values()), *ends, [] if reference is None else [reference]])
    low, high = limits or (np.nanmin(everything), np.nanmax(everything))
    pad = 0.04 * (high - low) or 0.05
    layout = _Rows(canvas, names, title, [(name, look) for name, (_, look) in drawn.items() if name], wide)
    for axes, rows, y in layout:
        axes.hlines(y, low - pad, high + pad, color=FAINT, linewidth=0.6, zorder=0)
        if reference is not None:
            axes.axvline(reference, color=MUTED, linewidth=0.8, linestyle=(0, (3, 2)))
        known = ~np.isnan(ends[:, rows]).any(axis=0)
        axes.hlines(y[known], *ends[:, rows][:, known], color=MUTED, linewidth=1.1, zorder=1)
        for x, look in drawn.values():
            axes.plot(x[rows], y, **look)
        axes.set_xlim(low - pad, high + pad)


@drawing
def share_bars(canvas: Canvas, names: Any, shares: Any, is_strong: Any, key: tuple[str, str], title: str) -> None:
    """Bars from 0 to 1, dark where `is_strong`."""
    shares, is_strong = np.asarray(shares, float), np.asarray(is_strong, bool)
    kinds = zip(key, (BLUE, PALE), (is_strong.any(), not is_strong.all()), strict=True)
    entries = [(name, {"color": colour, "linewidth": 5}) for name, colour, present in kinds if present]
    layout = _Rows(canvas, names, title, entries, wide=False)
    for axes, rows, y in layout:
        axes.hlines(y, 0, shares[rows], colors=np.where(is_strong[rows], BLUE, PALE).tolist(), linewidth=7)
        axes.grid(axis="x")
        axes.set_xlim(0, 1)


@drawing
def upset(canvas: Canvas, counts: Mapping[tuple[str, ...], int], sets: Sequence[str], title: str) -> None:
    """An UpSet plot: a bar for each combination of sets, over dots that say which."""
    largest = sorted(counts, key=lambda members: -counts[members])[:MOST_INTERSECTIONS]
    shown = sorted(largest, key=lambda members: (-len(members), -counts[members]))
    sizes = [sum(count for members, count in counts.items() if name in members) for name in sets]
    names = [f"{name} ({size:,})" for name, size in zip(fitted(sets, 1.1, _SIZE), sizes, strict=True)]
    left, step, x = max(widest(names, _SIZE) + EDGE + GAP, 0.4), 0.2, np.arange(len(shown))
    width = HALF if len(shown) <= 7 else FULL
    span, base = min(width - left - EDGE, 0.6 * len(shown)), GAP + step * len(sets)
    canvas.start(width, base + 1.6)
    bars, marks = (
        canvas.axes(left, base + GAP, span, 1.35, bare=True),
        canvas.axes(left, GAP, span, base - GAP, bare=True),
    )
    heights = [counts[members] for members in shown]
    bars.bar_label(bars.bar(x, heights, 0.6, color=BLUE), [f"{height:,}" for height in heights], padding=2, size=7)
    inside = np.array([[name in members for members in shown] for name in sets])
    for chosen, colour in ((~inside, FAINT), (inside, INK)):
        marks.plot(*np.nonzero(chosen)[::-1], "o", color=colour, markersize=6)
    marks.vlines(x, inside.argmax(axis=0), len(sets) - 1 - inside[::-1].argmax(axis=0), color=INK, linewidth=1.2)
    bars.set(xlim=(-0.5, len(shown) - 0.5), ylim=(0, max(heights)))
    marks.set(xlim=bars.get_xlim(), ylim=(len(sets) - 0.5, -0.5))
    canvas.row_names(left - GAP, base, step, names, size=_SIZE)
    canvas.text(left - 2 * GAP, base + 0.7, title, ha="center", rotation=90)
