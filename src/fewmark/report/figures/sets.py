"""The Venn diagram of two or three sets."""

from collections.abc import Mapping, Sequence

from matplotlib.patches import Circle

from fewmark.report.figures.canvas import HALF, Canvas, drawing
from fewmark.report.figures.names import fitted
from fewmark.report.figures.style import COLOURS, DASHES, MUTED

MOST_SETS = 3
_RADIUS, _NAME_WIDTH = 0.8, 1.35
#: In inches from the figure's middle. A set has its circle's centre and the place of its name.
_SETS = {
    2: [((-0.45, -0.1), (-0.9, 0.85)), ((0.45, -0.1), (0.9, 0.85))],
    3: [((-0.45, 0.38), (-0.9, 1.33)), ((0.45, 0.38), (0.9, 1.33)), ((0, -0.4), (0, -1.35))],
}
#: The place of each region's count, by the sets that it lies in.
_REGIONS = {
    2: {(0,): (-0.8, -0.1), (1,): (0.8, -0.1), (0, 1): (0, -0.1)},
    3: {
        (0,): (-0.78, 0.56),
        (1,): (0.78, 0.56),
        (2,): (0, -0.8),
        (0, 1): (0, 0.65),
        (0, 2): (-0.46, -0.15),
        (1, 2): (0.46, -0.15),
        (0, 1, 2): (0, 0.12),
    },
}


@drawing
def venn(canvas: Canvas, counts: Mapping[tuple[str, ...], int], sets: Sequence[str]) -> None:
    """Equal circles for two or three `sets`. `counts` has the members of exactly each combination of them."""
    canvas.start(HALF, 3.1 if len(sets) == 3 else 2.1)
    x, y = canvas.width / 2, canvas.height / 2
    names = fitted(sets, _NAME_WIDTH)
    for place, (centre, beside) in enumerate(_SETS[len(sets)]):
        middle, colour = (x + centre[0], y + centre[1]), COLOURS[place]
        canvas.add(Circle(middle, _RADIUS, facecolor=(colour, 0.13), edgecolor=colour, linestyle=DASHES[place]))
        total = sum(count for members, count in counts.items() if sets[place] in members)
        canvas.text(x + beside[0], y + beside[1], f"{names[place]} ({total:,})", ha="center")
    by_places = {tuple(sorted(map(sets.index, members))): count for members, count in counts.items()}
    for places, (across, up) in _REGIONS[len(sets)].items():
        count = by_places.get(places, 0)
        canvas.text(x + across, y + up, f"{count:,}", ha="center", size=9, **({} if count else {"color": MUTED}))
