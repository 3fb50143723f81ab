"""A table's cells as text."""

import json
import math
import zlib
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.report.blocks import Table
from fewmark.report.wording import decimal, heading

_MOST_COLUMNS, _LONGEST_CELL, _WRAPPED = 70, 600, 26
_FIRST_ROWS = 200
_SMALL_NUMBERS = ("p", "p_adjusted", "fdr")


@dataclass(frozen=True)
class Cells:
    """`kinds` has "number", "word" or "prose" for each column. `cut` says what was left out."""

    headings: list[str]
    kinds: list[str]
    rows: list[tuple[str, ...]]
    cut: str

    @property
    def first_rows(self) -> list[tuple[str, ...]]:
        """The rows that stand in the page as HTML, for readers without scripts and for paper."""
        return self.rows[:_FIRST_ROWS]

    @cached_property
    def packed_rest(self) -> str:
        """The other rows as compressed JSON in base 64, which the page's script unpacks; "" if there are none."""
        rest = self.rows[_FIRST_ROWS:]
        return b64encode(zlib.compress(json.dumps(rest, separators=(",", ":")).encode())).decode() if rest else ""


def cells_of(table: Table) -> Cells:
    """Blank columns are dropped. Column names in snake case are put into words, unless `attrs["verbatim"]` has them."""
    frame, verbatim = table.frame, table.frame.attrs.get("verbatim", ())
    shown = frame.iloc[: table.limit, :_MOST_COLUMNS]
    headings, kinds, columns = [], [], []
    for name, column in shown.items():
        is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
        texts = _numbers(column, name in _SMALL_NUMBERS) if is_number else [_text(cell) for cell in column.tolist()]
        if any(texts):
            headings.append(str(name) if name in verbatim else heading(str(name)))
            kinds.append("number" if is_number else "prose" if max(map(len, texts)) > _WRAPPED else "word")
            columns.append(texts)
    parts = zip(shown.shape, frame.shape, ("rows", "columns"), strict=True)
    cut = " and ".join(f"the first {some:,} of {every:,} {what}" for some, every, what in parts if some < every)
    return Cells(headings, kinds, list(zip(*columns, strict=True)), cut)


def flattened(crossed: pd.DataFrame) -> pd.DataFrame:
    """A cross-table with its index as columns. Its own columns are the user's names, and keep their spelling."""
    table = crossed.reset_index(allow_duplicates=True)
    table.attrs["verbatim"] = list(crossed.columns)
    return table


def _text(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    text = "" if cell is None or cell is pd.NA or cell != cell else str(cell)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}… (cut)"


def _numbers(column: pd.Series, may_be_tiny: bool) -> list[str]:
    """One number of decimals for a whole column. Scores that happen to be whole keep theirs."""
    values = column.to_numpy(float, na_value=np.nan)
    sizes = np.abs(values[np.isfinite(values)])
    largest = sizes.max(initial=0)
    is_count = (sizes == sizes.round()).all() and (largest > 1 or not _is_score(str(column.name)))

    def text(value: float) -> str:
        if may_be_tiny or 0 < largest < 0.01:
            return f"{value:.1e}" if 0 < abs(value) < 0.001 else decimal(value, 3 if may_be_tiny else 4)
        if is_count or largest >= 1000:
            return f"{value:,.0f}".replace("-", "−")
        return decimal(value, 3 if largest <= 1 else 2)

    return ["" if math.isnan(value) else text(value) for value in values.tolist()]


def _is_score(column: str) -> bool:
    words = {"accuracy", "f1", "mcc", "auc", "sensitivity", "specificity", "ppv", "npv", "precision", "rate", "value"}
    return not (words | {"stability", "confidence", "difference"}).isdisjoint(column.split("_"))
