"""Names that fit: how wide matplotlib sets a text, and shortened names that can still be told apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fewmark.report.figures.style import SIZE, fonts

_KEPT_START = 5


@lru_cache(maxsize=8192)
def _width_at_one_point(text: str) -> float:
    font = FontProperties(family=fonts(), size=1)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 72


def width_of(text: str, size: float = SIZE) -> float:
    """The width in inches of a text whose font size is given in points."""
    return _width_at_one_point(text) * size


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
