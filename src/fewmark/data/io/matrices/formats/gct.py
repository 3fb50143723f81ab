"""The Broad Institute's GCT, versions 1.2 and 1.3."""

import re

from fewmark.data.io.matrices.layout import Layout, annotation_rows, names_of
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError


def layout_of(table: Table, hints: Hints) -> Layout | None:
    """The second line declares rows and samples, and in 1.3 the numbers of annotation columns and rows."""
    version = re.match(r'[ "]*#(1\.[23])\W*$', table.preamble[0]) if len(table.preamble) > 1 else None
    if not version:
        return None
    sizes = [int(size) for size in re.findall(r"\d+", table.preamble[1])]
    n_rows, n_samples, n_columns, n_annotations = [*sizes, 1, 0][:4] if len(sizes) in (2, 4) else (0, -1, 0, 0)
    values = list(range(1 + n_columns, len(table.header)))
    if len(values) != n_samples or n_annotations > len(table.peek):
        raise FewmarkError(
            f"Line 2 of {table.file.name} declares the sizes '{' '.join(map(str, sizes))}', but {len(values):,} "
            "samples follow. Correct that line, or download the file again."
        )
    names, sheet = names_of(table, values), annotation_rows(table, n_annotations, values)
    if sheet is not None:
        sheet.insert(0, "id", names, allow_duplicates=True)
    texts = list(range(1, 1 + n_columns)) if hints.feature_column or hints.known_features else []
    body = table.without_rows(n_annotations)
    return Layout(f"GCT {version[1]}", body, 0, values, names, texts, sheet=sheet, declared_rows=n_rows)
