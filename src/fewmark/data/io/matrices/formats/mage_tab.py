"""MAGE-TAB's data matrices, which have two header rows."""

import re

from fewmark.data.io.matrices.layout import P_VALUE, Layout, names_of
from fewmark.data.io.text.cells import is_text, plain
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError, some, suggest

_BEST_QUANTITIES = ("betavalue", "normalizedcount", "readspermillionmirnamapped", "tpm", "rpkm", "signal", "value")


def layout_of(table: Table, hints: Hints) -> Layout | None:
    """MAGE-TAB: sample ids above, and under each the name of a quantity."""
    if not table.peek or not re.search(r"(?i)\bREF$", table.header[0]) or not is_text(table.peek[0].cells[1:]):
        return None
    below, body = table.fitted(table.peek[0]).cells, table.without_rows(1)
    offered = [
        name
        for name in dict.fromkeys(below[1:])
        if not (hints.is_no_value(name) or P_VALUE.search(name) or is_text(body.peeked(below.index(name, 1))))
    ]
    wanted = [plain(hints.quantity)] if hints.quantity else [*_BEST_QUANTITIES, *map(plain, offered)]
    quantity = next((name for key in wanted for name in offered if plain(name) == key), None)
    if quantity is None:
        raise FewmarkError(f"{table.file.name} has no such quantity. {suggest(hints.quantity or 'value', offered)}")
    values = [column for column, name in enumerate(below) if column and name == quantity]
    others = [name for name in dict.fromkeys(below[1:]) if name != quantity]
    note = f"Used the quantity {quantity}" + (f"; set aside {some(others)}." if others else ".")
    return Layout("MAGE-TAB two-row header", body, 0, values, names_of(table, values), quantity=quantity, notes=(note,))
