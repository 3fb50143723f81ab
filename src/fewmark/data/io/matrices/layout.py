"""Which columns of a text table hold ids and values. Each module of `formats` finds this for its format."""

import re
from dataclasses import dataclass, field

import pandas as pd

from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.tables import Table, distinct_names

P_VALUE = re.compile(r"(?i)de(te)?ct(ion)?[\W_]*p|(^|[\W_])(p[\W_]*val(ue)?s?|detection)([\W_]+\d+)?$")


@dataclass(frozen=True)
class Layout:
    """Which columns of `table` hold what.

    Attributes
    ----------
    ids : the column of row ids, if there is one.
    values, names : the columns of values, and the id of each.
    texts : other columns worth reading, as they are the sheet if samples are in rows.
    p_values : the detection p-value column of each value column, or none.
    sheet : what the file says about the samples in its columns, a row for each of `names`.
    either_way : whether samples may be in rows.
    """

    format: str
    table: Table
    ids: int | None
    values: list[int]
    names: list[str]
    texts: list[int] = field(default_factory=list)
    p_values: list[int] = field(default_factory=list)
    sheet: pd.DataFrame | None = None
    either_way: bool = False
    declared_rows: int | None = None
    quantity: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def own_p_values(self) -> list[int]:
        """Each value column's p-values: by the sample's id in their name, or else in the column right after it."""
        header = self.table.header
        by_name = {plain(header[column][: _p_value_start(header[column])]): column for column in self.p_values}
        return [by_name.get(plain(name), column + 1) for name, column in zip(self.names, self.values, strict=True)]

    @property
    def has_p_values(self) -> bool:
        return set(self.own_p_values) <= set(self.p_values)


def _p_value_start(name: str) -> int:
    found = P_VALUE.search(name)
    return found.start() if found else 0


def p_value_columns(table: Table) -> list[int]:
    """The columns that are named as detection p-values."""
    return [column for column, name in enumerate(table.header) if P_VALUE.search(name)]


def names_of(table: Table, columns: list[int]) -> list[str]:
    """The header's name for each of these columns."""
    return [table.header[column] for column in columns]


def annotation_rows(table: Table, count: int, values: list[int]) -> pd.DataFrame | None:
    """The first rows, turned into a sheet."""
    rows = [table.fitted(row) for row in table.peek[:count]]
    names = distinct_names(row.cells[0] for row in rows)
    cells = {name: [row.cells[column] for column in values] for name, row in zip(names, rows, strict=True)}
    return pd.DataFrame(cells, dtype=object) if rows else None
