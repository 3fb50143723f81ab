"""What a column's name says about it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fewmark.data.reading.cells import is_fraction, is_number, is_text, plain

SAMPLE_ID = re.compile(r"sample(s|ids?|name|barcode|identifier)?|geoaccession|assayname|hybridizationname|barcode|id")
PATIENT = re.compile(r"(characteristics|factorvalue)?(patient|subject|individual|donor|case|participant)(id)?")
_ROW_NUMBERS = re.compile(r"(unnamed\d+|x\d*|index|row|rownames?|no|nr|n|1|level0|indexlevel0)?")
_ABOUT_FEATURES = re.compile(
    r"entrez(gene)?(id)?|gene(id|length)|probeid|arrayaddressid|chr(om(osome)?)?|start|end|stop|strand|length|width"
    r"|pos(ition)?|mapinfo|(genomic|cpg)?coordinate|description|identifier|gweight|locusid"
)
_ABOUT_SAMPLES = re.compile(
    r"age|sex|gender|batch|class|label|group|subtype|diagnosis|status|outcome|response|target|stage|grade|fold|split"
    r"|cohort|site|plate|purity|eweight|os(months|days|time|status)|dead|event|time|survival|sentrixid"
)


@dataclass(frozen=True)
class Hints:
    """What the caller knows about a matrix before it is read.

    Attributes
    ----------
    sheet_columns : names, made `plain`, of columns or rows that describe samples even if they hold numbers.
    known_features : ids that are features whatever they look like.
    """

    sheet_columns: frozenset[str] = frozenset()
    known_features: frozenset[str] = frozenset()
    quantity: str | None = None
    max_detection_p: float | None = None
    cache: bool = True

    def is_about_samples(self, name: str) -> bool:
        if name in self.known_features or len(name) > 60:
            return False
        key = plain(name)
        return (key in self.sheet_columns and bool(key)) or _DESCRIBES_SAMPLES(key) is not None

    def is_no_value(self, name: str) -> bool:
        """Whether a column of this name holds no measurements, though it may hold numbers."""
        if name in self.known_features:
            return False
        key = plain(name)
        return (key in self.sheet_columns and bool(key)) or _DESCRIBES_EITHER(key) is not None


_DESCRIBES_SAMPLES = re.compile(f"{_ABOUT_SAMPLES.pattern}|{PATIENT.pattern}").fullmatch
_DESCRIBES_EITHER = re.compile(
    "|".join(pattern.pattern for pattern in (_ABOUT_SAMPLES, _ABOUT_FEATURES, PATIENT, SAMPLE_ID)) + r"|unnamed\d+"
).fullmatch


def are_row_numbers(name: str, cells: Sequence[str]) -> bool:
    return _ROW_NUMBERS.fullmatch(plain(name)) is not None and all(cell.isdigit() for cell in cells)


def find_id_column(names: Sequence[str], first_cells: Callable[[int], list[str]], hints: Hints) -> int | None:
    """The column of row ids: the first, unless it holds row numbers, a covariate or values. None if there is none."""
    keys = [plain(name) for name in names[:50]]
    if named := [column for column, key in enumerate(keys) if key in ("idref", "targetid", "ilmnid")]:
        return named[0]
    after = next((column for column, name in enumerate(names) if not are_row_numbers(name, first_cells(column))), 0)
    cells, name = first_cells(after), names[after]
    repeats = len(set(cells)) < len(cells)
    sample_id = next((column for column, key in enumerate(keys) if SAMPLE_ID.fullmatch(key)), None)
    if after:
        is_id = is_text(cells) and not hints.is_about_samples(name) and 2 * len(set(cells)) > len(cells)
        return sample_id if sample_id is not None else after if is_id else 0
    if sample_id == 0 or not name:
        return 0
    if hints.is_about_samples(name):
        return sample_id if sample_id is not None or repeats else 0
    if all(map(is_number, filter(None, cells))):
        labelled = (repeats or any(map(is_fraction, cells))) and any(map(hints.is_about_samples, names))
        if name in hints.known_features or labelled:
            return sample_id
    return 0
