"""Colours and type."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib.font_manager import fontManager

INK, MUTED, PALE, FAINT = "#1f2933", "#5b6672", "#b9c1ca", "#e9edf1"
#: Okabe and Ito's colours, without their yellow, which fades on white. Shapes and dashes repeat what colour says.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1f2933", "#8c8c8c"]
BLUE, RED = COLOURS[:2]
SHAPES = ["o", "s", "^", "D", "v", "P", "X", "*"]
DASHES: list[Any] = ["-", (0, (4, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2))]
SIZE, SMALL = 8.0, 6.5

# Only the PDF needs these, for scripts that DejaVu lacks: in an SVG, the viewer finds a font.
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Droid Sans Fallback")
_SETTINGS = {
    "font.size": SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "fewmark",
    "pdf.fonttype": 42,  # journals refuse Type 3
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"color": MUTED, "labelsize": 7.5, "major.size": 2.5, "major.width": 0.6}.items()
    },
}
_ONE_AT_A_TIME = threading.RLock()  # matplotlib's settings are global


@cache
def fonts() -> list[str]:
    """The font families, in the order in which a character is looked for."""
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed), "sans-serif"]


@contextmanager
def house_style() -> Iterator[None]:
    """Build and export figures in here. The user's own matplotlib settings neither apply nor change."""
    with _ONE_AT_A_TIME, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS | {"font.family": fonts(), "font.sans-serif": ["DejaVu Sans"]})  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield
