"""Which cells of a sheet are classes, and which only say that the class is not known."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from fewmark.data.io.text.cells import MISSING_VALUES, plain
from fewmark.errors import FewmarkError, counted, some, suggest

_UNKNOWN = frozenset(
    ["na", "nan", "null", "nd", "unknown", "missing", "notavailable", "notapplicable", "notevaluated", "notreported"]
) | {"notdetermined", "notspecified", "discrepancy"}


def is_missing(cell: str) -> bool:
    # "ND" without punctuation is as often a class (non-diabetic, normal diet) as "not determined".
    return cell in MISSING_VALUES or (plain(cell) in _UNKNOWN and cell.casefold() != "nd" and cell[-1] not in "+-")


def blank_missing(cells: pd.Series) -> pd.Series:
    """None for each blank and each way of writing "NA". A minus beside a plus is a result."""
    distinct = set(cells)
    missing = set(filter(is_missing, distinct)) - ({"-"} if "+" in distinct else set())
    return cells.astype(object).where(~cells.isin(missing), None)


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """Letter case, spaces and punctuation matter only where two columns differ in them."""
    columns = list(columns)
    alike = [column for column in columns if plain(column) == plain(name)]
    return name if name in columns else alike[0] if len(alike) == 1 else None


def no_such_label(label: str, columns: list[str], source: str) -> FewmarkError:
    advice = suggest(label, columns) if columns else "Give a sheet that has it with --samples."
    return FewmarkError(f"There is no column '{label}' in {source}. {advice}")


def tidy_labels(cells: pd.Series) -> tuple[pd.Series, list[str]]:
    """The classes, with None for no class and one spelling for each, and notes on both."""
    labels, notes = blank_missing(cells), []
    if labels.isna().any():
        kinds = some(f"'{cell}'" if cell else "blank" for cell in cells[labels.isna()].unique())
        unlabelled = labels.index[labels.isna()]
        notes.append(f"Set aside {counted(len(unlabelled), 'sample')} without a label ({kinds}): {some(unlabelled)}.")
    spellings: dict[str, list[str]] = {}
    for name, _ in sorted(Counter(labels.dropna()).items(), key=lambda pair: (-pair[1], pair[0])):
        spellings.setdefault("".join(unicodedata.normalize("NFKC", name).split()).casefold(), []).append(name)
    for commonest, *others in spellings.values():
        if others:
            labels = labels.mask(labels.isin(others), commonest)
            notes.append(
                f"Took the label {some(map(repr, others))} as '{commonest}': they differ only in case or spaces."
            )
    return labels, notes
