"""Kaplan-Meier curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from fewmark.report.figures.canvas import Canvas, drawing
from fewmark.report.figures.curves import UNIT
from fewmark.report.figures.names import fitted
from fewmark.report.figures.style import COLOURS, DASHES, PALE

_MOST_WITH_BANDS = 3


def follow_up_ticks(longest: float) -> list[float]:
    """Return a few round times from 0 up to the `longest` follow-up."""
    return [tick for tick in MaxNLocator(6).tick_values(0, longest or 1) if 0 <= tick <= longest]


@drawing
def kaplan_meier(canvas: Canvas, points: pd.DataFrame, named: Sequence[str], time_title: str) -> None:
    """Draw the table `survival_curves`. The `named` classes get a colour; a few classes also get 95% bands."""
    looks = {name: {"color": COLOURS[at], "linestyle": DASHES[at % len(DASHES)]} for at, name in enumerate(named)}
    key = list(zip(fitted(named, 1.6), looks.values(), strict=True))
    axes = canvas.plot(fitted([time_title], 2.5)[0], "Share without an event", key)
    axes.grid(axis="y")
    for name, curve in points.groupby("class", sort=False):
        look = looks.get(name, {"color": PALE, "linewidth": 0.6, "zorder": 1})
        times = np.r_[0, curve["time"]]
        axes.step(times, np.r_[1, curve["survival"]], where="post", **look)
        if name in looks:
            censored = curve[curve["censored"] > 0]
            axes.plot(censored["time"], censored["survival"], "|", color=look["color"], markersize=3, mew=0.5)
        if len(named) <= _MOST_WITH_BANDS:
            ends = np.r_[1, curve["low"]], np.r_[1, curve["high"]]
            axes.fill_between(times, *ends, step="post", color=look["color"], alpha=0.12, linewidth=0)
    longest = points["time"].max()
    axes.set(xlim=(0, 1.02 * longest or 1), ylim=UNIT, xticks=follow_up_ticks(longest))
