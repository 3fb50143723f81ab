"""Which of the text formats a table is in. None of them parses the body."""

from fewmark.data.io.matrices.formats import gct, genome_studio, geo, headerless, mage_tab, plain_table
from fewmark.data.io.matrices.layout import Layout
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError, some

_FORMATS = (geo, gct, genome_studio, mage_tab, headerless, plain_table)  # the first that recognises a table reads it


def describe(table: Table, hints: Hints) -> Layout:
    """The layout of a matrix, or a refusal if the table is not one."""
    layout = next(filter(None, (module.layout_of(table, hints) for module in _FORMATS)))
    if not layout.table.peek:
        raise FewmarkError(f"{table.file.name} has a header and no rows. It may be cut off; download or save it again.")
    if layout.ids in layout.values:
        raise FewmarkError(f"{table.file.name} has no column of feature ids. Export it with the column TargetID.")
    if not layout.values:
        raise FewmarkError(
            f"{table.file.name} has no column of numbers (its columns are {some(table.header)}), so it is not a "
            "matrix. If it is the sample sheet, give it with --samples."
        )
    return layout
