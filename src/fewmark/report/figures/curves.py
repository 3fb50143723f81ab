"""Lines, and the histogram of a permutation test."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, NullLocator

from fewmark.report.figures.canvas import Canvas, Drawing, Key, drawing
from fewmark.report.figures.names import fitted
from fewmark.report.figures.style import BLUE, COLOURS, DASHES, INK, MUTED, PALE, RED, SHAPES

MOST_COLOURED = len(COLOURS)
UNIT, DIAGONAL = (-0.02, 1.02), [(0, 0), (1, 1)]
_MOST_DOTTED = 30
_GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (3, 2))}
_BAND: dict[str, Any] = {"color": BLUE, "alpha": 0.15}
_RING: dict[str, Any] = {"color": INK, "marker": "o", "markersize": 8, "fillstyle": "none", "linestyle": "none"}


def series(table: pd.DataFrame, by: str, x: str, y: str) -> dict[str, np.ndarray]:
    """A long table as the points of each line."""
    return {str(name): part[[x, y]].to_numpy(float) for name, part in table.groupby(by, sort=False)}


@drawing
def lines(
    canvas: Canvas,
    curves: Mapping[str, np.ndarray],
    titles: tuple[str, str],
    *,
    named: Sequence[str] | None = None,
    dots: bool = False,
    counts: bool = False,
    whole: bool = False,
    limits: tuple[Any, Any] = (None, None),
    guide: tuple[str, Any] | None = None,
    ring: tuple[Any, ...] | None = None,
    always_key: bool = False,
    band: np.ndarray | None = None,
) -> None:
    """Curves through (x, y) points. Only those `named` get a colour and a place in the key; the rest are grey.

    With `counts`, x is a count on a log scale; with `whole`, it is whole numbers on a plain one.
    `guide` is a name and two points for a dashed line; `ring` is a
    name, x and y. A single curve is named in the key only with `always_key`. `band` has rows of x and the
    two ends of a 95% interval.
    """
    named = list(curves) if named is None else named
    dots = dots and max(map(len, curves.values())) <= _MOST_DOTTED
    looks = {name: _look(place, dots) for place, name in enumerate(named)}
    grey = [points for name, points in curves.items() if name not in looks]
    entries = list(looks.items()) if len(curves) > 1 or always_key else []
    entries += [(f"{len(grey)} others", {"color": PALE, "linewidth": 0.7})] if grey else []
    entries += [(extra[0], look) for extra, look in ((guide, _GUIDE), (ring, _RING)) if extra and extra[0]]
    entries += [("95% interval", _BAND | {"linewidth": 6})] if band is not None else []
    axes = canvas.plot(*titles, entries)
    axes.grid(axis="y")
    if band is not None:
        axes.fill_between(*band.T, linewidth=0, **_BAND)
    axes.add_collection(LineCollection(grey, colors=PALE, linewidths=0.6))
    if guide:
        axes.plot(*np.transpose(guide[1]), **_GUIDE)
    for name, look in reversed(looks.items()):
        axes.plot(*curves[name].T, **look)
    if ring:
        axes.plot(ring[1], ring[2], clip_on=False, **_RING)
    if whole:
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    if counts:
        _count_axis(axes, np.concatenate([points[:, 0] for points in curves.values()] + [[ring[1]] if ring else []]))
    axes.set(**{name: limit for name, limit in zip(("xlim", "ylim"), limits, strict=True) if limit})


def roc(
    curves: Mapping[str, np.ndarray], areas: pd.Series, titles: tuple[str, str], named: Sequence[str] | None = None
) -> Drawing:
    """ROC curves, each named with its area."""
    short = dict(zip(curves, fitted(curves, 2.2), strict=True))
    labels = {name: f"{short[name]}, AUC {areas[name]:.3f}" for name in curves}
    return lines(
        {labels[name]: points for name, points in curves.items()},
        titles,
        named=None if named is None else [labels[name] for name in named],
        limits=(UNIT, UNIT),
        guide=("", DIAGONAL),
        always_key=True,
    )


def _look(place: int, dots: bool) -> dict[str, Any]:
    shape = {"marker": SHAPES[place % len(SHAPES)], "markersize": 3} if dots else {"linestyle": DASHES[place % 4]}
    return {"color": COLOURS[place % len(COLOURS)]} | shape


def _count_axis(axes: Axes, counts: np.ndarray) -> None:
    low, high = max(counts.min(), 1), max(counts.max(), 1)
    if high < 6 * low:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        return
    steps = (1, 2, 5) if high <= 500 * low and high < 10_000 else (1,)
    ticks = [tick for power in range(8) for step in steps if low <= (tick := step * 10**power) <= high]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" if tick < 10_000 else f"{tick // 1000}k" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(low / 1.15, high * 1.15)


@drawing
def reliability(canvas: Canvas, bins: pd.DataFrame) -> None:
    """Accuracy against confidence, with a dot's area following its bin's weight."""
    axes = canvas.plot("Stated confidence", "Share that was right", [("perfect calibration", _GUIDE)])
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.plot(bins["confidence"], bins["accuracy"], color=BLUE, linewidth=0.8)
    axes.scatter(bins["confidence"], bins["accuracy"], 8 + 120 * bins["weight"], BLUE, linewidths=0, clip_on=False)
    axes.set(xlim=UNIT, ylim=UNIT)


@drawing
def shuffles(canvas: Canvas, scores: pd.Series, observed: float) -> None:
    key: Key = [("shuffled labels", {"color": PALE, "linewidth": 5}), ("real labels", {"color": RED})]
    axes = canvas.plot("Balanced accuracy", "Shuffles", key, height=1.6)
    axes.stairs(*np.histogram(scores, np.linspace(0, 1, 41)), fill=True, color=PALE)
    axes.axvline(observed, color=RED)
    axes.set_xlim(UNIT)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
