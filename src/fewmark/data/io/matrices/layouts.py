"""The layouts of matrices. Each says which columns of a table are ids and values; none parses the body."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

import pandas as pd

from fewmark.data.io.text import geo
from fewmark.data.io.text.cells import MISSING_VALUES, is_fraction, is_number, is_text, plain
from fewmark.data.io.text.columns import SAMPLE_ID, Hints, are_row_numbers, find_id_column
from fewmark.data.io.text.tables import Row, Table, distinct_names
from fewmark.errors import FewmarkError, counted, some, suggest

_P_VALUE = re.compile(r"(?i)de(te)?ct(ion)?[\W_]*p|(^|[\W_])(p[\W_]*val(ue)?s?|detection)([\W_]+\d+)?$")
_UNMETHYLATED = re.compile(r"(?i)(un[\W_]?meth(ylated)?([\W_]*(signal|intensity))?|signal[\W_]*A)([\W_]+\d+)?$")
_METHYLATED = re.compile(r"(?i)(meth(ylated)?([\W_]*(signal|intensity))?|signal[\W_]*B)([\W_]+\d+)?$")
_BETA_SUFFIX = re.compile(r"(?i)[\W_]+((avg|average)[\W_]*)?beta([\W_]*values?)?$")
_STATISTICS = {"intercept", "pval", "pvalue", "qval", "qvalue", "padj", "adjpval", "fdr", "logfc", "log2foldchange"}
_BEST_QUANTITIES = ("betavalue", "normalizedcount", "readspermillionmirnamapped", "tpm", "rpkm", "signal", "value")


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
    found = _P_VALUE.search(name)
    return found.start() if found else 0


def describe(table: Table, hints: Hints) -> Layout:
    """The layout of a matrix, or a refusal if the table is not one."""
    layout = next(filter(None, (recognise(table, hints) for recognise in _LAYOUTS)))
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


def _columns(table: Table, columns: list[int]) -> list[str]:
    return [table.header[column] for column in columns]


def _geo(table: Table, hints: Hints) -> Layout | None:
    """A series matrix or a DataSet SOFT file: a GSM column for each sample, described above the table."""
    if table.opening == "!platform_table_begin":
        raise FewmarkError(
            f"{table.file.name} holds a platform's probes, for --annotation. The values are in the series matrix."
        )
    if table.opening not in geo.FORMATS:
        return None
    sheet = geo.read_samples(table)
    if not table.peek:
        list(table.blocks())  # a file that is cut off says so instead
        raise FewmarkError(
            f"The table in {table.file.name} has no rows: GEO keeps this series' values in supplementary files "
            f"({some(geo.supplementary_files(table), 10) or 'see its page'}). Download the processed one, and give it "
            f"as the matrix with --samples {table.file.name}."
        )
    values = geo.sample_columns(table)
    return Layout(geo.FORMATS[table.opening], table, 0, values, _columns(table, values), sheet=sheet)


def _gct(table: Table, hints: Hints) -> Layout | None:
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
    names, sheet = _columns(table, values), _annotation_rows(table, n_annotations, values)
    if sheet is not None:
        sheet.insert(0, "id", names, allow_duplicates=True)
    body = table.without_rows(n_annotations)
    return Layout(f"GCT {version[1]}", body, 0, values, names, sheet=sheet, declared_rows=n_rows)


def _annotation_rows(table: Table, count: int, values: list[int]) -> pd.DataFrame | None:
    """The first rows, turned into a sheet."""
    rows = [table.fitted(row) for row in table.peek[:count]]
    names = distinct_names(row.cells[0] for row in rows)
    cells = {name: [row.cells[column] for column in values] for name, row in zip(names, rows, strict=True)}
    return pd.DataFrame(cells, dtype=object) if rows else None


def _genome_studio(table: Table, hints: Hints) -> Layout | None:
    """Several columns for each sample, named `<id>.<quantity>`, among annotation."""
    for quantity in ("AVG_Beta", "AVG_Signal"):
        found = [re.fullmatch(rf"(?i)(.+)[.:]{quantity}", name) if "_" in name else None for name in table.header]
        if values := [column for column, match in enumerate(found) if match]:
            names = [match[1] for match in found if match]
            note = f"Used the {quantity} columns; set aside {counted(len(found) - len(values) - 1, 'other column')}."
            ids = table.column("TargetID", "ID_REF", "IlmnID", "Name", "PROBE_ID", "ProbeID") or 0
            return Layout("GenomeStudio", table, ids, values, names, p_values=_p_values(table), notes=(note,))
    return None


def _two_row_header(table: Table, hints: Hints) -> Layout | None:
    """MAGE-TAB: sample ids above, and under each the name of a quantity."""
    if not table.peek or not re.search(r"(?i)\bREF$", table.header[0]) or not is_text(table.peek[0].cells[1:]):
        return None
    below, body = table.fitted(table.peek[0]).cells, table.without_rows(1)
    offered = [
        name
        for name in dict.fromkeys(below[1:])
        if not (hints.is_no_value(name) or _P_VALUE.search(name) or is_text(body.peeked(below.index(name, 1))))
    ]
    wanted = [plain(hints.quantity)] if hints.quantity else [*_BEST_QUANTITIES, *map(plain, offered)]
    quantity = next((name for key in wanted for name in offered if plain(name) == key), None)
    if quantity is None:
        raise FewmarkError(f"{table.file.name} has no such quantity. {suggest(hints.quantity or 'value', offered)}")
    values = [column for column, name in enumerate(below) if column and name == quantity]
    others = [name for name in dict.fromkeys(below[1:]) if name != quantity]
    note = f"Used the quantity {quantity}" + (f"; set aside {some(others)}." if others else ".")
    return Layout("MAGE-TAB two-row header", body, 0, values, _columns(table, values), quantity=quantity, notes=(note,))


def _p_values(table: Table) -> list[int]:
    return [column for column, name in enumerate(table.header) if _P_VALUE.search(name)]


def _plain(table: Table, hints: Hints) -> Layout:
    """Ids, values and whatever else: the tables of R, Excel, Xena, cBioPortal and GEO's supplements."""
    _refuse_other_tables(table)
    header = table.header
    ids = find_id_column(header, lambda column: list(table.peeked(column)), hints)
    p_values, signals = _p_values(table), _signals(table)
    skipped = {ids, *p_values, *signals}
    skipped |= {column for column in range(ids or 0) if are_row_numbers(header[column], list(table.peeked(column)))}
    candidates = [column for column, name in enumerate(header) if column not in skipped and not hints.is_no_value(name)]
    if not candidates and len(header) == 2 and ids == 0 and not p_values:  # one sample, headed "sample" or "patient"
        candidates = [1] if hints.known_features else []
    n_annotations = len(list(takewhile(lambda row: _describes_samples(row, candidates, hints), table.peek[:-1])))
    body = table.without_rows(0 if n_annotations == len(table.peek) - 1 > 2 else n_annotations)
    values = [column for column in candidates if _holds_values(body, column, hints)]
    texts = sorted(set(range(len(header))) - skipped - set(values))
    if signals and len(values) < len(signals) / 2:
        raise FewmarkError(
            f"{table.file.name} holds methylated and unmethylated signal intensities "
            f"({some(_columns(table, signals), 2)}), not one value for each sample. "
            "Use the study's processed table of betas, or compute M / (M + U + 100)."
        )
    names = _columns(table, values)
    if (p_values or signals) and all(map(_BETA_SUFFIX.search, names)):
        names = [_BETA_SUFFIX.sub("", name) for name in names]
    sets_aside = {"detection p-value column": p_values, "signal column": signals}
    notes = tuple(f"Set aside {counted(len(columns), what)}." for what, columns in sets_aside.items() if columns)
    sheet = _annotation_rows(table, len(table.peek) - len(body.peek), values)
    kind = "table with detection p-values" if len(p_values) > 1 else "table"
    return Layout(kind, body, ids, values, names, texts, p_values, sheet, either_way=kind == "table", notes=notes)


def _holds_values(table: Table, column: int, hints: Hints) -> bool:
    name = table.header[column]
    if not name and all(cell in MISSING_VALUES for cell in table.peeked(column)):
        return False
    return name in hints.known_features or not is_text(table.peeked(column))


def _describes_samples(row: Row, columns: list[int], hints: Hints) -> bool:
    """Whether a row under the header holds labels or the like: it is named so, or has words and no number."""
    if hints.is_about_samples(row.cells[0]):
        return True
    cells = (row.cells[column] for column in columns if column < len(row.cells))
    enough = 0 if hints.known_features and row.cells[0] not in hints.known_features else 3  # else, more likely a fault
    return len(columns) > enough and is_text(row.cells[columns[0] :]) and not any(map(is_number, cells))


def _signals(table: Table) -> list[int]:
    unmethylated = sum(1 for name in table.header if _UNMETHYLATED.search(name))
    if not unmethylated:
        return []
    either = [
        column for column, name in enumerate(table.header) if _METHYLATED.search(name) or _UNMETHYLATED.search(name)
    ]
    # Samples may be named after a methylation status, but only intensities run into the hundreds.
    bright = any(re.match(r"\d{3}", cell) for column in either[:20] for cell in table.peeked(column))
    return either if len(either) == 2 * unmethylated and bright else []


def _refuse_other_tables(table: Table) -> None:
    name, header = table.file.name, table.header
    statistics = [column for column in dict.fromkeys(header) if plain(column) in _STATISTICS]
    if len(set(map(plain, statistics))) > 1:
        templates = [number for number, line in enumerate(table.preamble, 1) if "ID_REF" in line]
        left_over = f"Line {templates[-1]} is a left-over template header. " if templates else ""
        raise FewmarkError(
            f"The header of {name} (line {table.header_line}) mixes test statistics ({some(statistics)}) with samples, "
            f"and group means cannot be told from samples. {left_over}Delete all but the ids and the samples' columns."
        )
    numeric = all(is_number(cell) or cell in MISSING_VALUES for cell in header[1:]) and any(
        map(is_fraction, header[1:])
    )
    if numeric and header[0] and not SAMPLE_ID.fullmatch(plain(header[0])):
        raise FewmarkError(
            f"Line {table.header_line} of {name} holds values ({some(header, 3)}) where a header is expected. "
            "Add a first line with an id for each column."
        )


_LAYOUTS: tuple[Callable[[Table, Hints], Layout | None], ...] = (_geo, _gct, _genome_studio, _two_row_header, _plain)
