"""One sample's values without a header, as HTSeq, STAR and the GDC's methylation pipeline write them."""

import re
from dataclasses import replace

import pandas as pd

from fewmark.data.io.matrices.features import FEATURE_LIKE, matching
from fewmark.data.io.matrices.layout import Layout
from fewmark.data.io.text.cells import MISSING_VALUES, is_number, is_text, is_undetected, plain
from fewmark.data.io.text.columns import SAMPLE_ID, Hints, is_id_name
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError, some

_STAR_COLUMNS = ["gene", "unstranded", "stranded_first", "stranded_second"]
_HEADER_WORD = re.compile(r"(?i)(^|[\W_])(id|ref|name|gene|probe|transcript|target|protein|patient|row)s?($|[\W_])")
_CHROMOSOME = re.compile(r"chr(\d\d?|[XYM])")


def layout_of(table: Table, hints: Hints) -> Layout | None:
    """The layout of a table whose first line is a row like the others, or None if that line is a header."""
    first = table.header
    if len(first) == len(_STAR_COLUMNS) and first[0] == "N_unmapped":
        return _with_header(table, _STAR_COLUMNS, "STAR gene counts")
    if len(first) < 2 or not table.peek or table.commented or _names_a_column(first[0]):
        return None
    is_one_column = len(first) == 2 or (len(first) == 3 and is_text(table.peeked(1)))  # HTSeq can add a gene's name
    ends = pd.Index([first[0], first[-1]])
    starts_so, ends_so = ends.isin(hints.known_features) | matching(ends, FEATURE_LIKE)
    is_feature = starts_so and not ends_so  # with samples in rows, the whole header is features
    if (
        is_one_column
        and (_is_value(first[-1]) or (is_feature and not hints.known_features))
        and not is_text(table.peeked(len(first) - 1))
    ):
        header = ["feature", "value"] if len(first) == 2 else ["feature", "name", "value"]
        return _with_header(table, header, "one sample without a header")
    if (is_feature or _CHROMOSOME.fullmatch(first[0])) and is_number(first[1]):
        raise FewmarkError(
            f"Line {table.header_line} of {table.file.name} holds values ({some(first, 3)}) where a header is "
            "expected, so its columns cannot be told apart. Add a first line with an id for each column."
        )
    return None


def _names_a_column(cell: str) -> bool:
    return not cell or is_id_name(cell) or bool(SAMPLE_ID.fullmatch(plain(cell)) or _HEADER_WORD.search(cell))


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell in MISSING_VALUES or is_undetected(cell)


def _with_header(table: Table, header: list[str], name: str) -> Layout:
    texts = [1] if "name" in header else []
    values = list(range(1 + len(texts), len(header)))
    return Layout(name, replace(table.without_header(), header=header), 0, values, header[values[0] :], texts)
