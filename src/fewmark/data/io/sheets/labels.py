"""Which cells of a sheet are classes, and which only say that the class is not known."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from fewmark.data.io.text.cells import MISSING_VALUES, plain
from fewmark.errors import FewmarkError, counted, some, suggest

_UNKNOWN = frozenset(
    [
        *("na", "nan", "nat", "null", "nd", "unknown", "unk", "missing", "nodata", "discrepancy", "notavailable"),
        *("notapplicable", "notevaluated", "notreported", "notdetermined", "notspecified", "notcollected"),
        *("notprovided", "notrecorded", "notassessed", "notknown", "notallowedtocollect", "restrictedaccess"),
    ]
)
# The GDC's '--, TCGA's [Pending] and its like, and a spreadsheet's errors.
_DOWNLOADS_MARK = re.compile(r"(?i)'?[-–—_.?]+|\[(not \w+|pending|completed)\]|#(div/0|value|ref|num|null|name)[!?]")
_ALSO_CLASSES = ("nd", "nat", "unk")  # non-diabetic or a normal diet, and normal tissue adjacent to a tumour
_GRADES = re.compile(r"(?i)mild|moderate|severe|low|high|weak|strong|partial|minimal")
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+")


def is_missing(cell: str) -> bool:
    """Whether a cell of a sheet only says that its value is not known."""
    if cell in MISSING_VALUES or _DOWNLOADS_MARK.fullmatch(cell):
        return True
    return plain(cell) in _UNKNOWN and cell.casefold() not in _ALSO_CLASSES and cell[-1] not in "+-"


def blank_missing(cells: pd.Series, keep: Collection[str] = ()) -> pd.Series:
    """None for each blank and each way of writing "NA", except those in `keep`.

    A minus beside a plus is a result, and so is "None" beside grades such as "Mild".
    """
    distinct = set(cells)
    missing = set(filter(is_missing, distinct)) - set(keep)
    if distinct & {"+", "++", "+++"}:
        missing.discard("-")
    if any(map(_GRADES.fullmatch, distinct)):
        missing.discard("None")
    return cells.astype(object).where(~cells.isin(missing), None)


def label_set(labels: str | Iterable[str] | None) -> frozenset[str]:
    """One label, several or none, as a set."""
    return frozenset([labels] if isinstance(labels, str) else map(str, labels or ()))


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """Letter case, spaces and punctuation matter only where two columns differ in them."""
    columns = list(columns)
    alike = [column for column in columns if plain(column) == plain(name)]
    return name if name in columns else alike[0] if len(alike) == 1 else None


def no_such_label(label: str, columns: list[str], source: str) -> FewmarkError:
    advice = suggest(label, columns) if columns else "Give a sheet that has it with --samples."
    return FewmarkError(f"There is no column '{label}' in {source}. {advice}")


def tidy_labels(cells: pd.Series, keep: Collection[str] = ()) -> tuple[pd.Series, list[str]]:
    """The classes, with None for no class and one spelling for each, and notes on both.

    A label in `keep` is a class of its own, as it is spelt.
    """
    labels, notes = blank_missing(cells, keep), []
    if labels.isna().any():
        marks, unlabelled = cells[labels.isna()].unique(), labels.index[labels.isna()]
        kinds = some(f"'{cell}'" if cell else "blank" for cell in marks)
        word = next((cell for cell in marks if cell.isalpha()), None)
        advice = f" If '{word}' is a class, say --keep-label {word}." if word else ""
        notes.append(
            f"Set aside {counted(len(unlabelled), 'sample')} without a label ({kinds}): {some(unlabelled)}.{advice}"
        )
    for name, *others in _spellings(labels.dropna(), keep):
        if others:
            labels = labels.mask(labels.isin(others), name)
            how = (
                "are the same number"
                if _as_whole_number(name).lstrip("-").isdigit()
                else "differ only in case or spaces"
            )
            notes.append(f"Took the label {some(map(repr, others))} as '{name}': they {how}.")
    return labels, notes


def _as_whole_number(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", name)


def _spellings(labels: pd.Series, keep: Collection[str]) -> list[list[str]]:
    """The ways in which each class is written, with the one to use first: a whole number, or else the commonest."""
    counts = Counter(labels)
    groups: dict[str, list[str]] = {}
    for name in sorted(counts, key=lambda name: (_as_whole_number(name) != name, -counts[name], name)):
        if name not in keep:
            key = "".join(unicodedata.normalize("NFKC", name).split()).casefold()
            groups.setdefault(_as_whole_number(key), []).append(name)
    # In AA, Aa and aa the case is the meaning. So it is in A and a, if there is no other class.
    is_one_class = len(groups) == 1 and not set(keep) & set(counts)
    return [
        names
        for key, names in groups.items()
        if not (is_one_class and len(key) == 1 and key.isalpha())
        and not (_GENOTYPE.fullmatch(key) and (is_one_class or any(not (n.isupper() or n.islower()) for n in names)))
    ]
