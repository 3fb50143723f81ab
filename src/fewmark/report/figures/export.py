"""Figures as SVG and PDF."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()


def inline(svg: str, name: str) -> str:
    """An SVG file as an element of a page, with ids that no other figure has, and the page's font."""

    def cleaned(found: re.Match[str]) -> str:
        tag = re.sub(r'font-family: [^;"]*;? ?', "", re.sub(r'^<g id="[^"]*"', "<g", found[0]))
        return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{name}-", tag)

    element = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1)
    return re.sub(r"<[^>]+>", cleaned, re.sub(r">\n\s*<", "><", element))


def as_pdfs(figures: Sequence[Figure]) -> list[bytes]:
    """Figures that were drawn before, as PDF. Their text is left pointing at a file that is gone, so do this last.

    matplotlib embeds the font, but parses all of it for each file, which takes four times as long as the drawing. So it
    is handed a font that was cut once to the characters in use.
    """
    texts = [text for figure in figures for text in figure.findobj(Text)]
    files = [io.BytesIO() for _ in figures]
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "font.ttf"
        covered = _cut_font("".join(text.get_text() for text in texts) + "lp", path)  # "lp" sets a line's height
        for text in texts:
            if covered.issuperset(text.get_text()):
                text.get_fontproperties().set_file(str(path))
        for figure, file in zip(figures, files, strict=True):
            figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return [file.getvalue() for file in files]


def _cut_font(text: str, path: Path) -> set[str]:
    """Save the font with just these characters, and return those that it has. Joined scripts need the whole font."""
    from fontTools import subset  # slow to import, and the page does not need it

    options = subset.Options(glyph_names=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes={code for code in map(ord, text) if code < 0x530 or 0x2010 <= code < 0x2300})
    with subset.load_font(str(findfont(FontProperties())), options) as font:
        cutter.subset(font)
        subset.save_font(font, str(path), options)
        return set(map(chr, font.getBestCmap()))
