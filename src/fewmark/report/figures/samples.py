"""The training samples on the panel: a map, and each marker's values by class."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fewmark.report.figures.canvas import EDGE, FULL, GAP, Canvas, drawing
from fewmark.report.figures.clusterings import standardised
from fewmark.report.figures.names import fitted, widest, width_of
from fewmark.report.figures.style import BLUE, COLOURS, FAINT, INK, MUTED, PALE, SHAPES, SMALL

_MOST_MAPPED, _MOST_DOTS, ACROSS = 600, 300, 5


@drawing
def component_map(canvas: Canvas, values: pd.DataFrame, labels: np.ndarray, other: int) -> None:
    """The first principal component against another (counted from 0), for as many classes as there are colours."""
    z, classes = standardised(values), np.unique(labels)
    variances, directions = (part[..., ::-1] for part in np.linalg.eigh(z.T @ z))
    directions = (directions * np.where(directions.sum(axis=0) < 0, -1, 1))[:, [0, other]]
    points, shares = z @ directions, np.abs(variances) / max(variances.sum(), 1e-12)
    dot = {"markersize": 4 if len(z) <= _MOST_DOTS else 2.6, "linestyle": "none", "markeredgewidth": 0, "alpha": 0.8}
    looks: dict[str, dict[str, Any]] = {
        name: dot | {"color": COLOURS[code], "marker": SHAPES[code]} for code, name in enumerate(classes)
    }
    key = [(name, look | {"markersize": 5}) for name, look in looks.items()]
    x_title, y_title = (f"Component {n + 1} ({shares[n]:.0%} of the variance)" for n in (0, other))
    axes = canvas.plot(x_title, y_title, key, height=2.7)
    for name, look in looks.items():
        axes.plot(*points[labels == name].T, **look)


def mapped_per_class(labels: np.ndarray) -> int:
    return max(_MOST_MAPPED // len(np.unique(labels)), 3)


@drawing
def neighbour_map(canvas: Canvas, values: pd.DataFrame, labels: np.ndarray) -> None:
    """t-SNE of a few samples of each class, each class named in place: two components cannot part dozens."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    shuffled = np.random.default_rng(0).permutation(len(labels))
    rows = shuffled[pd.Series(shuffled).groupby(labels[shuffled]).cumcount() < mapped_per_class(labels)]
    z, (classes, codes) = standardised(values)[rows], np.unique(labels[rows], return_inverse=True)
    with threadpool_limits(1):  # sums in another order would give another map
        points = TSNE(perplexity=min(12, (len(rows) - 1) / 3), max_iter=400, angle=0.8, random_state=0).fit_transform(z)
    canvas.start(FULL, 5.0 if len(classes) <= 36 else 6.6)
    corner = np.array([canvas.width, canvas.height])
    points = 0.4 + (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9) * (corner - 0.8)
    centres = np.array([_medoid(points[codes == code]) for code in range(len(classes))])
    turns = np.argsort(np.argsort(centres[:, 0], kind="stable"))  # so that neighbours seldom look alike
    names = fitted(classes, 1.6, SMALL)
    for code, (name, place) in enumerate(zip(names, _free_places(names, centres, points, corner), strict=True)):
        colour, shape = COLOURS[turns[code] % 7], SHAPES[turns[code] % 5]
        canvas.line(*points[codes == code].T, color=colour, marker=shape, ms=3.4, mew=0, ls="none", alpha=0.85)
        half = np.array([width_of(name, SMALL) / 2, 0.06])
        edge = np.clip(centres[code], place - half, place + half)
        canvas.line(*np.transpose([centres[code], edge]), color=MUTED, linewidth=0.4, zorder=1)
        canvas.text(*place, name, size=SMALL, ha="center")  # type: ignore[call-arg]


def _medoid(points: np.ndarray) -> np.ndarray:
    return points[np.linalg.norm(points[:, None] - points, axis=2).sum(axis=1).argmin()]


def _free_places(names: list[str], centres: np.ndarray, points: np.ndarray, corner: np.ndarray) -> list[np.ndarray]:
    """For each name, a place near its centre that is on the page, clear of earlier names, and covers few points."""
    steps = np.arange(-14, 15) * 0.07
    offsets = np.stack(np.meshgrid(1.5 * steps, steps), axis=-1).reshape(-1, 2)
    places, halves = np.empty((0, 2)), np.empty((0, 2))
    for name, centre in zip(names, centres, strict=True):
        half, options = np.array([width_of(name, SMALL) / 2 + 0.02, 0.065]), centre + offsets
        near = points[(np.abs(points - centre) < offsets.max(axis=0) + half).all(axis=1)]
        covered, clashes = _count_within(options, near, half + 0.02), _count_within(options, places, half + halves)
        outside = ((options < half + GAP) | (options > corner - half - GAP)).any(axis=1)
        distance = np.linalg.norm(np.maximum(np.abs(offsets) - half, 0), axis=1) + 0.1 * np.abs(offsets).sum(axis=1)
        best = options[(distance + 0.25 * covered + 100 * clashes + 1000 * outside).argmin()]
        places, halves = np.vstack([places, best]), np.vstack([halves, half])
    return list(places)


def _count_within(options: np.ndarray, points: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """For each option, how many of the points are within their `reach` of it, both across and up."""
    across, up = (np.abs(options[:, axis, None] - points[:, axis]) < reach[..., axis] for axis in (0, 1))
    return np.count_nonzero(across & up, axis=1)


@drawing
def distributions(canvas: Canvas, values: pd.DataFrame, labels: np.ndarray, genes: list[str]) -> None:
    """A small panel for each marker, with a row for each class."""
    classes, codes = np.unique(labels, return_inverse=True)
    size, step = (7.5, 0.24) if len(classes) <= 8 else (7.0, 0.15) if len(classes) <= 36 else (6.0, 0.11)
    names, across = fitted(classes, 1.5, size), min(values.shape[1], ACROSS)
    left, height, head = widest(names, size) + EDGE + GAP, step * len(classes), 0.36 if any(genes) else 0.22
    span, band = min((FULL - left) / across, 2.2), height + head + 0.32
    canvas.start(left + span * across, band * -(-values.shape[1] // across))
    for place, (title, gene) in enumerate(zip(fitted(values.columns, span - 0.1, 7), genes, strict=True)):
        x, top = left + span * (place % across), canvas.height - band * (place // across) - head
        _boxes(canvas.axes(x, top - height, span - 0.24, height), values.iloc[:, place], codes, step)
        canvas.text(x, top + head - 0.11, title, size=7)
        canvas.text(x, top + 0.11, fitted([gene], span - 0.1, 7)[0], size=7, color=MUTED)
        if place % across == 0:
            canvas.row_names(left - GAP, top, step, names, size=size)


def _boxes(axes: Axes, values: pd.Series, codes: np.ndarray, step: float) -> None:
    low, first, median, third, high = values.groupby(codes).quantile([0, 0.25, 0.5, 0.75, 1]).unstack().to_numpy().T
    y, with_dots = np.arange(len(median)), len(values) <= _MOST_DOTS
    if len(y) > len(COLOURS):  # stripes lead the eye from a far name
        axes.hlines(y[::2], 0, 1, transform=axes.get_yaxis_transform(), color="#f3f5f7", linewidth=72 * step, zorder=0)
    axes.hlines(y, low, high, color=FAINT if with_dots else PALE, linewidth=0.7)
    axes.hlines(y, first, third, color="#a9cde5" if with_dots else "#5fa3cf", linewidth=42 * step)
    if with_dots:
        jitter = np.random.default_rng(0).uniform(-0.24, 0.24, len(values))
        axes.plot(values, codes + jitter, ".", color=BLUE, markersize=3, markeredgewidth=0)
    axes.plot(median, y, "|", color=INK, markersize=48 * step, markeredgewidth=1)
    axes.set(ylim=(len(y) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=3 if np.abs(values).max() < 100 else 2)
    axes.xaxis.set_major_formatter(lambda value, _: _brief(value))
    axes.tick_params(labelsize=SMALL)


def _brief(value: float) -> str:
    divisor, unit = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{round(value, 12) / divisor + 0:.4g}{unit}".replace("-", "−")
