"""What a column's name says about it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fewmark.data.array_design import ArrayDesign
from fewmark.data.io.text.cells import is_fraction, is_number, is_text, plain
from fewmark.data.io.text.files import PathLike
from fewmark.data.origin import Origin

SAMPLE_ID = re.compile(r"sample(s|ids?|name|barcode|identifier)?|geoaccession|assayname|hybridizationname|barcode|id")
PATIENT = re.compile(r"(characteristics|factorvalue)?(patient|subject|individual|donor|case|participant)(id)?")
_FEATURE_ID = re.compile(r"(entrez|hugo)?(gene|probe|probeset|feature|marker|mirna|cpg)?s?(id|name|symbol)?")
CHROMOSOME = re.compile(r"chr(om(osome)?)?|seqnames?")
_NAMES_NO_FEATURE = re.compile(rf"\w*(description|title|definition|annotation|product)|{CHROMOSOME.pattern}")
_ROW_NUMBERS = re.compile(r"(unnamed\d+|x\d*|index|row|rownames?|no|nr|n|1|level0|indexlevel0)?")
_ABOUT_FEATURES = re.compile(
    r"entrez(gene)?(id)?|gene(id|length)|probeid|arrayaddressid|chr(om(osome)?)?|start|end|stop|strand|length|width"
    r"|pos(ition)?|mapinfo|(genomic|cpg)?coordinate|description|identifier|gweight|locusid"
    r"|(chr|chrom|chromosome|gene|tx|cpg|range|thick|genomic)(start|end|stop|beg|pos|position)|(start|end|stop)(pos|position|bp)"
    r"|seqnames?|taxid"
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
    sheet_columns : frozenset of str
        Names, made `plain`, of columns or rows that describe samples even if they hold numbers.
    known_features : frozenset of str
        Ids that are features whatever they look like.
    quantity, max_detection_p, cache, layer, feature_column, keep_labels, trained_on
        As in `read_cohort`.
    manifests, annotation, known_origin
        What IDAT files and pileups need.
    are_cts : bool
        Whether the user says that the values are qPCR cycles.
    """

    sheet_columns: frozenset[str] = frozenset()
    known_features: frozenset[str] = frozenset()
    quantity: str | None = None
    max_detection_p: float | None = None
    cache: bool = True
    manifests: tuple[PathLike | ArrayDesign, ...] = ()
    annotation: PathLike | None = None
    layer: str | None = None
    feature_column: str | None = None
    keep_labels: frozenset[str] = frozenset()
    are_cts: bool = False
    trained_on: str | None = None
    known_origin: Origin = field(default_factory=Origin)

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
        if self.feature_column and key == plain(self.feature_column):
            return True
        return (key in self.sheet_columns and bool(key)) or _DESCRIBES_EITHER(key) is not None


_DESCRIBES_SAMPLES = re.compile(f"{_ABOUT_SAMPLES.pattern}|{PATIENT.pattern}").fullmatch
_DESCRIBES_EITHER = re.compile(
    "|".join(pattern.pattern for pattern in (_ABOUT_SAMPLES, _ABOUT_FEATURES, PATIENT, SAMPLE_ID)) + r"|unnamed\d+"
).fullmatch


def are_row_numbers(name: str, cells: Sequence[str]) -> bool:
    """Also true of a column that is wholly blank, as beside a table that does not start in the corner."""
    return _ROW_NUMBERS.fullmatch(plain(name)) is not None and all(cell.isdigit() or not cell for cell in cells)


def find_id_column(names: Sequence[str], first_cells: Callable[[int], list[str]], hints: Hints) -> int | None:
    """The column of row ids: the first, unless it holds row numbers, a covariate or values. None if there is none."""
    keys = [plain(name) for name in names[:50]]
    if named := [column for column, key in enumerate(keys) if key in ("idref", "targetid", "ilmnid")]:
        return named[0]
    sample_id = next((column for column, key in enumerate(keys) if SAMPLE_ID.fullmatch(key)), None)
    first = next((column for column, name in enumerate(names) if name or any(first_cells(column))), 0)
    after = next((column for column, name in enumerate(names) if not are_row_numbers(name, first_cells(column))), first)
    cells, name = first_cells(after), names[after]
    if after > first:
        is_id = is_text(cells) and not hints.is_about_samples(name) and 2 * len(set(cells)) > len(cells)
        return sample_id if sample_id is not None else after if is_id else first
    if sample_id == first or not name:
        return first
    if _NAMES_NO_FEATURE.fullmatch(plain(name)) or (_are_phrases(cells) and len(set(cells)) < len(cells)):
        later = (column for column in range(first + 1, len(keys)) if not _NAMES_NO_FEATURE.fullmatch(keys[column]))
        if (found := next((column for column in later if _are_ids(first_cells(column))), None)) is not None:
            return found
    repeats = len(set(cells)) < len(cells)
    if hints.is_about_samples(name):
        return sample_id if sample_id is not None or repeats else first
    if not any(map(is_number, cells)) or is_text(cells) or (name not in hints.known_features and is_id_name(name)):
        return first
    elsewhere = (column for column, other in enumerate(names) if is_id_name(other) and is_text(first_cells(column)))
    labelled = (repeats or any(map(is_fraction, cells))) and any(map(hints.is_about_samples, names))
    return next(elsewhere, sample_id if labelled or name in hints.known_features else first)


def _are_phrases(cells: list[str]) -> bool:
    return 2 * sum(" " in cell for cell in cells) > len(cells)


def _are_ids(cells: list[str]) -> bool:
    return is_text(cells) and len(set(cells)) == len(cells) and not _are_phrases(cells)


def is_id_name(name: str) -> bool:
    key = plain(name)
    return len(key) > 1 and bool(_FEATURE_ID.fullmatch(key) or SAMPLE_ID.fullmatch(key))
