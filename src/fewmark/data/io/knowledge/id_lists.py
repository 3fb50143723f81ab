"""A list of ids, typed or saved."""

import os
import re
from collections.abc import Iterable

from fewmark.data.io.knowledge.annotation import FEATURE_COLUMNS, GENE_COLUMNS
from fewmark.data.io.text.cells import cell_text, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError

_FILE_NAME = re.compile(r"(?i)\.(txt|[ct]sv|tab|gz|xlsx?|list|lst|grp|ids|dat|json|parquet)$|^[.~]*[/\\]|^\w:\\")
_ID_COLUMNS = ("feature", "features", "marker", "markers", *FEATURE_COLUMNS, *GENE_COLUMNS, "mirna", "gene id")
_ONLY_HEADERS = {plain(name) for name in (*_ID_COLUMNS, "ids", "probes", "name", "cpgs", "entrez", "entrez id")}


def read_ids(ids: PathLike | Iterable[object]) -> list[str]:
    """Distinct ids in their order, from a file, a text with commas between them, or any collection.

    A file has an id on each line, or all on one, or is a table with a column such as `feature` or `gene`.
    A text that looks like a file's name must be one.
    """
    if isinstance(ids, os.PathLike) or (isinstance(ids, str) and _names_file(ids)):
        found = _saved_ids(File.at(ids))
    else:
        found = re.split(r"[,\n]", ids) if isinstance(ids, str) else [cell_text(item) for item in ids]
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def _names_file(text: str) -> bool:
    # os.path, unlike pathlib, takes a list too long for a file name as no file.
    folder = os.path.dirname(text)  # noqa: PTH120
    return os.path.isfile(text) or os.path.isdir(folder) or bool(_FILE_NAME.search(text))  # noqa: PTH112, PTH113


def _saved_ids(file: File) -> list[str]:
    table = find_table(file)
    column = table.column(*_ID_COLUMNS)
    if not table.peek and column is None:
        return table.header
    if table.delimiter == " " and column is None:  # ids that hold spaces, one a line
        found = [line.strip(' "') for line in file.lines()][table.header_line - 1 :]
    elif column is not None:
        found = table.texts([column], pad=True)[0].to_pylist()
    else:
        # R writes a vector under the name "x", beside row numbers.
        from_r = table.header in (["x"], ["", "x"])
        headed = from_r or not table.header[0] or plain(table.header[0]) in _ONLY_HEADERS
        body = table if headed else table.without_header()
        found = body.texts([len(table.header) - 1 if from_r else 0], pad=True)[0].to_pylist()
    if not any(found):
        raise FewmarkError(f"{file.name} lists no ids. Write one on each line.")
    return [name for name in found if not name.startswith("#")]
