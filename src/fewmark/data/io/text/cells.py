"""What the text of a single cell means."""

import re
from collections.abc import Iterable

MISSING_VALUES = frozenset(
    ["", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "null", "NULL", "Null", "None", "<NA>", "#N/A", "#NV"]
) | {".", "-", "--", "---", "?", "[Not Available]"}
_NUMBER = re.compile(r"[-+−]?((\d([\d.,]|[' \xa0\u202f]\d{3})*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\W_]")
_UNDETECTED = re.compile(r"undet(\.|ermined)?|no ?c[tq]|> ?(3[5-9]|4\d|50)", re.IGNORECASE)
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """Whether it is meant as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_fraction(cell: str) -> bool:
    """Whether it is a number with a decimal mark, which an id hardly ever is."""
    return _FRACTION.fullmatch(cell) is not None


def is_text(cells: Iterable[str]) -> bool:
    """Whether most of the first few filled cells are words. One word among numbers is a fault, not a text column."""
    balance = 0
    for cell in cells:
        if cell not in MISSING_VALUES and not is_undetected(cell):
            balance += -1 if is_number(cell) else 1
            if abs(balance) == 3:
                break
    return balance > 0


def plain(name: str) -> str:
    """A column name without its case, spaces and punctuation."""
    return (name if name.isalnum() else _PUNCTUATION.sub("", name)).casefold()


def is_undetected(cell: str) -> bool:
    """Whether it is a qPCR instrument's word for a target that never crossed the threshold."""
    return cell[:1] in "UuNn>" and _UNDETECTED.fullmatch(cell) is not None


def cell_text(cell: object) -> str:
    """A typed cell as the user sees it: the id 12 is not "12.0"."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
