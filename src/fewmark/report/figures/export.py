"""Figures as SVG and PDF."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

_USUAL_CHARACTERS = frozenset([*map(chr, range(32, 127)), *"−–…×±≤≥µαβγéèöüä"])


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()


def inches_wide(svg: str) -> float:
    """The width of a figure that `as_svg` gave."""
    points = svg.partition(' width="')[2].partition("pt")[0]
    return round(float(points) / 72, 2)


def inline(svg: str, name: str) -> str:
    """An SVG file as an element of a page, with ids that no other figure has, and the page's font."""

    def cleaned(found: re.Match[str]) -> str:
        tag = re.sub(r'font-family: [^;"]*;? ?', "", re.sub(r'^<g id="[^"]*"', "<g", found[0]))
        return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{name}-", tag)

    element = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1)
    return re.sub(r"<[^>]+>", cleaned, re.sub(r">\n\s*<", "><", element))


@contextmanager
def pdf_exporter() -> Iterator[Callable[[Figure], bytes]]:
    """Give a function that turns a figure into PDF. It leaves the text pointing at a temporary file, so use it last.

    matplotlib embeds the font, but parses all of it for each file, which takes several times as long as the drawing.
    So text that has only the usual characters is pointed at a font with only those.
    """

    def as_pdf(figure: Figure) -> bytes:
        for text in figure.findobj(Text):
            if _USUAL_CHARACTERS.issuperset(text.get_text()):
                text.get_fontproperties().set_file(str(path))
        file = io.BytesIO()
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
        return file.getvalue()

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "font.ttf"
        path.write_bytes(small_font())
        yield as_pdf


@cache
def small_font() -> bytes:
    """matplotlib's DejaVu Sans, cut to the usual characters."""
    options = subset.Options(glyph_names=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter, file = subset.Subsetter(options), io.BytesIO()
    cutter.populate(unicodes=map(ord, _USUAL_CHARACTERS))
    with subset.load_font(str(findfont("DejaVu Sans")), options) as font:
        cutter.subset(font)
        subset.save_font(font, file, options)
    return file.getvalue()
