"""Tables as coloured cells, and two columns of names joined by lines."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap

from fewmark.report.figures.canvas import EDGE, FULL, GAP, HALF, Canvas, Drawing, depth_of, drawing
from fewmark.report.figures.names import fitted, widest
from fewmark.report.figures.style import BLUE, FAINT, INK, MUTED, PALE, RED, SMALL

_BLUES = LinearSegmentedColormap.from_list("blues", ["#e6f0f7", "#a9cde5", "#3b88bd", "#0a6196", "#08406b"])
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_TITLE, _SMALLEST_CELL, _MOST_NUMBERED = 0.22, 0.105, 1500


@drawing
def grid(
    canvas: Canvas,
    values: pd.DataFrame,
    shades: np.ndarray,
    titles: tuple[str, str],
    scale: tuple[str, str, str],
    number: str = "{:,.0f}",
) -> None:
    """Cells that show `values`, coloured by `shades` from 0 to 1; NaN stays blank.

    `titles` are the columns' and the rows'. `scale` is the colour bar's title and its two ends.
    """
    n_rows, n_columns = values.shape
    size = 7.5 if max(values.shape) <= 36 else 6.0
    rows, columns = fitted(values.index, 1.7, size), fitted(values.columns, 1.7, size)
    left = _TITLE + widest(rows, size) + 2 * GAP
    across = (HALF - left - EDGE) / n_columns
    if across < 0.3:
        across = float(np.clip((FULL - left - EDGE) / n_columns, _SMALLEST_CELL, 0.42))
    across = min(across, 1.4)
    down = min(
        across,
        0.6 if n_rows <= 2 else 0.42 if n_rows <= 8 else 0.26 if n_rows <= 20 else 0.19 if n_rows <= 36 else 0.13,
    )
    bottom, width, height = _TITLE + depth_of(columns, across, size), across * n_columns, down * n_rows
    canvas.start(max(left + width + EDGE, HALF), bottom + height + 0.3)
    axes = canvas.axes(left, bottom, width, height, bare=True)
    axes.set(xlim=(0, n_columns), ylim=(n_rows, 0))
    cells = values.to_numpy(float)
    row, column = np.nonzero(~np.isnan(cells))
    rules = [[(0, y), (n_columns, y)] for y in range(n_rows + 1)] + [
        [(x, 0), (x, n_rows)] for x in range(n_columns + 1)
    ]
    axes.add_collection(LineCollection(rules, colors=FAINT, linewidths=0.5, zorder=0, clip_on=False))
    squares = np.column_stack([column, row])[:, None] + _CORNERS
    axes.add_collection(PolyCollection(list(squares), facecolors=_BLUES(shades[row, column]), ec="white", lw=0.5))
    for y, x in zip(row, column, strict=True) if len(row) <= _MOST_NUMBERED else ():
        text = number.format(cells[y, x])
        fitting = min(size, size * 0.92 * across / widest([text], size))
        look = {"ha": "center", "size": fitting, "color": "white" if shades[y, x] > 0.46 else INK}
        canvas.text(left + (x + 0.5) * across, bottom + height - (y + 0.5) * down, text, **look)
    canvas.row_names(left - GAP, bottom + height, down, rows, size=size)
    canvas.column_names(left, bottom, across, columns, size)
    canvas.text(left + width / 2, EDGE, titles[0], ha="center")
    canvas.text(EDGE, bottom + height / 2, titles[1], ha="center", rotation=90)
    canvas.colour_scale(canvas.width - EDGE, canvas.height - EDGE, _BLUES, scale[1:], scale[0])


def counts_by_row(counts: pd.DataFrame, titles: tuple[str, str]) -> Drawing:
    """Counts, shaded by their share of the row."""
    shares = counts.to_numpy(float) / np.maximum(counts.to_numpy().sum(axis=1, keepdims=True), 1)
    return grid(counts.where(counts > 0), shares, titles, ("Share of the row", "0", "1"))


@drawing
def links(canvas: Canvas, edges: pd.DataFrame, titles: tuple[str, str]) -> None:
    """A two-sided network from the columns `left`, `right` and `weight`.

    The left keeps its order. Each name on the right stands at the mean place of its partners, so few lines cross.
    """
    start, lefts = pd.factorize(edges["left"])
    rights = pd.Series(start).groupby(edges["right"].to_numpy(), sort=False).mean().sort_values(kind="stable").index
    end, height = rights.get_indexer(edges["right"]), max(0.145 * max(len(lefts), len(rights)), 0.6)
    names = [fitted(side, 1.9, SMALL + 0.5) for side in (lefts, rights)]
    margins = [
        max(widest(side, SMALL + 0.5), widest([title])) + 2 * EDGE for side, title in zip(names, titles, strict=True)
    ]
    canvas.start(max(sum(margins) + 1.0, HALF), height + 0.35)
    xs, ys = (margins[0], canvas.width - margins[1]), []
    for side, (x, shown, title) in enumerate(zip(xs, names, titles, strict=True)):
        step, beside, align = height / len(shown), x + (0.1 if side else -0.1), "left" if side else "right"
        ys.append(GAP + height - (np.arange(len(shown)) + 0.5) * step)
        canvas.row_names(beside, GAP + height, step, shown, size=SMALL + 0.5, ha=align)
        canvas.text(beside, canvas.height - EDGE, title, ha=align, color=MUTED)
        look = {"marker": "os"[side], "color": (BLUE, RED)[side], "markersize": 4, "linestyle": "none", "zorder": 3}
        canvas.line(np.full(len(shown), x), ys[-1], **look)
    along = np.linspace(0, 1, 13)
    eased = along**2 * (3 - 2 * along)
    paths = [
        np.column_stack([xs[0] + along * (xs[1] - xs[0]), first + eased * (last - first)])
        for first, last in zip(ys[0][start], ys[1][end], strict=True)
    ]
    widths = 0.4 + 0.9 * edges["weight"].to_numpy(float) / edges["weight"].max()
    canvas.add(LineCollection(paths, colors=PALE, linewidths=widths, zorder=1))
