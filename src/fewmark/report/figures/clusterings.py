"""Clusterings: the panel's heat map, and a tree of samples over their classes."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from scipy.cluster.hierarchy import linkage

from fewmark.report.figures.canvas import EDGE, FULL, GAP, Canvas, depth_of, drawing
from fewmark.report.figures.names import fitted, widest
from fewmark.report.figures.style import BLUE, FAINT, MUTED, RED

_DIVERGING = LinearSegmentedColormap.from_list("signed", ["#08406b", "#5fa3cf", "#f7f7f5", "#eb9a5c", "#9c3a00"], 63)
_SPREAD, _MOST_COLUMNS = 2.5, 2400


def standardised(values: pd.DataFrame) -> np.ndarray:
    """Each column in standard deviations from its mean; gaps and constant columns become 0."""
    spread = values.std(ddof=0)
    return np.nan_to_num(((values - values.mean()) / spread.where(spread > 0)).to_numpy(float))


def _tree(merges: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The leaves' order, and each merge as a bracket of (place, height) points. No recursion: trees can be deep."""
    n, children = len(merges) + 1, merges[:, :2].astype(int)
    order, waiting = [], [2 * n - 2]
    while waiting:
        if (node := waiting.pop()) < n:
            order.append(node)
        else:
            waiting += list(children[node - n, ::-1])
    place, height = np.zeros(2 * n - 1), np.r_[np.zeros(n), merges[:, 2]]
    place[order] = np.arange(n) + 0.5
    brackets = []
    for node, (left, right) in enumerate(children, n):
        place[node] = (place[left] + place[right]) / 2
        brackets.append(np.column_stack([place[[left, left, right, right]], height[[left, node, node, right]]]))
    return np.array(order), brackets


def _clustered(points: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    return _tree(linkage(points, "ward")) if len(points) > 1 else (np.arange(len(points)), [])


def band_columns(labels: np.ndarray) -> int:
    """The heat map's columns for each class."""
    counts = np.unique(labels, return_counts=True)[1]
    return int(min(max(counts.max(), 120), max(_MOST_COLUMNS // len(counts), 8)))


@drawing
def heat_map(canvas: Canvas, values: pd.DataFrame, labels: np.ndarray) -> None:
    """Markers × samples. Every class gets a band of one width, so that a small class can be seen and named."""
    z, (classes, codes) = standardised(values), np.unique(labels, return_inverse=True)
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    means = np.array([z[rows].mean(axis=0) for rows in members])
    (class_order, _), (marker_order, brackets), columns = _clustered(means), _clustered(means.T), band_columns(labels)
    thinned = [rows[np.linspace(0, len(rows) - 1, min(len(rows), columns)).astype(int)] for rows in members]
    ordered = [thinned[code][_clustered(z[thinned[code]])[0]] for code in class_order]
    samples = np.concatenate([rows[np.arange(columns) * len(rows) // columns] for rows in ordered])
    size, step = (7.0, 0.14 if z.shape[1] > 8 else 0.26) if max(z.shape[1], len(classes)) <= 40 else (6.0, 0.105)
    markers = fitted(values.columns[marker_order], 1.5, size)
    left, right, height = 0.45, widest(markers, size) + EDGE + GAP, step * len(markers)
    across = max((FULL - left - right) / len(classes), 0.095)
    names = fitted(classes[class_order], across - 1.5 * GAP if across > 1.2 else 1.7, size)
    bottom, width = depth_of(names, across, size) + GAP, across * len(classes)
    canvas.start(left + width + right, bottom + height + 0.3)
    axes = canvas.axes(left, bottom, width, height, bare=True)
    image = {"cmap": _DIVERGING, "vmin": -_SPREAD, "vmax": _SPREAD, "aspect": "auto", "interpolation": "none"}
    axes.imshow(z[np.ix_(samples, marker_order)].T, extent=(0, len(classes), len(markers), 0), **image)  # type: ignore[arg-type]
    axes.vlines(np.arange(1, len(classes)), 0, len(markers), color="white", linewidth=min(2, 6 * across))
    tree = canvas.axes(GAP, bottom, left - 1.5 * GAP, height, bare=True)
    tree.add_collection(LineCollection([part[:, ::-1] for part in brackets], colors=MUTED, lw=0.5, clip_on=False))
    tree.set(xlim=(max((part[:, 1].max() for part in brackets), default=0) or 1, 0), ylim=(len(markers), 0))
    canvas.row_names(left + width + GAP, bottom + height, step, markers, size=size, ha="left")
    canvas.column_names(left, bottom, across, names, size)
    ends = (f"−{_SPREAD}", f"+{_SPREAD}")
    canvas.colour_scale(left + width, canvas.height - EDGE, _DIVERGING, ends, "Standard deviations from the mean")


@drawing
def sample_tree(canvas: Canvas, merges: np.ndarray, members: pd.DataFrame) -> None:
    """A dendrogram over one row of ticks for each class. The colour changes from one cluster to the next."""
    order, brackets = _tree(merges)
    classes, codes = np.unique(members["label"].to_numpy(str)[order], return_inverse=True)
    size, step = (7.5, 0.17) if len(classes) <= 20 else (6.0, 0.105)
    names, clusters = fitted(classes, 1.7, size), members["cluster"].to_numpy()[order]
    left, base = max(widest(names, size) + EDGE + GAP, 0.6), GAP + step * len(classes)
    canvas.start(FULL, base + 1.3)
    width = FULL - left - EDGE
    tree, ticks = canvas.axes(left, base + GAP, width, 1.1), canvas.axes(left, GAP, width, base - GAP, bare=True)
    tree.add_collection(LineCollection(brackets, colors=MUTED, linewidths=0.6))
    tree.set(xlim=(0, len(order)), ylim=(0, 1.03 * merges[:, 2].max() or 1), xticks=[])
    tree.spines["bottom"].set_visible(False)
    tree.locator_params(axis="y", nbins=3)
    turns = np.cumsum(np.diff(clusters, prepend=clusters[0]) != 0) % 2
    ticks.hlines(np.arange(len(classes)), 0, len(order), color=FAINT, linewidth=0.6)
    for turn, colour in enumerate((BLUE, RED)):
        at, thickness = np.flatnonzero(turns == turn), min(5, 58 * width / len(order))
        ticks.vlines(at + 0.5, codes[at] - 0.35, codes[at] + 0.35, color=colour, linewidth=max(thickness, 0.4))
    ticks.set(xlim=(0, len(order)), ylim=(len(classes) - 0.5, -0.5))
    canvas.row_names(left - GAP, base, step, names, size=size)
    canvas.text(left - 0.48, base + GAP + 0.55, "1 − correlation", ha="center", rotation=90)
