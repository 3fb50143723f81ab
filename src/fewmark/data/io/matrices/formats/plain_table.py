"""Any table with a header, ids and numbers."""

import re
from itertools import takewhile

from fewmark.data.io.matrices.layout import Layout, annotation_rows, names_of, p_value_columns
from fewmark.data.io.text.cells import MISSING_VALUES, is_fraction, is_number, is_text, plain
from fewmark.data.io.text.columns import CHROMOSOME, SAMPLE_ID, Hints, are_row_numbers, find_id_column
from fewmark.data.io.text.tables import Row, Table
from fewmark.errors import FewmarkError, counted, some

_UNMETHYLATED = re.compile(r"(?i)(un[\W_]?meth(ylated)?([\W_]*(signal|intensity))?|signal[\W_]*A)([\W_]+\d+)?$")
_METHYLATED = re.compile(r"(?i)(meth(ylated)?([\W_]*(signal|intensity))?|signal[\W_]*B)([\W_]+\d+)?$")
_BETA_SUFFIX = re.compile(r"(?i)[\W_]+((avg|average)[\W_]*)?beta([\W_]*values?)?$")
_STATISTICS = {"intercept", "pval", "pvalue", "qval", "qvalue", "padj", "adjpval", "fdr", "logfc", "log2foldchange"}


def layout_of(table: Table, hints: Hints) -> Layout:
    """Ids, values and whatever else: the tables of R, Excel, Xena, cBioPortal and GEO's supplements."""
    _refuse_other_tables(table)
    header = table.header
    ids = find_id_column(header, lambda column: list(table.peeked(column)), hints)
    if ids is not None and CHROMOSOME.fullmatch(plain(header[ids])) and not hints.feature_column:
        raise FewmarkError(
            f"{table.file.name} places its rows by {some(header, 3)}, but has no column of feature ids. "
            "Add one, with ids such as chr1:10469, or name it with --feature-column."
        )
    p_values, signals = p_value_columns(table), _signals(table)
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
            f"({some(names_of(table, signals), 2)}), not one value for each sample. "
            "Use the study's processed table of betas, or compute M / (M + U + 100)."
        )
    names = names_of(table, values)
    if (p_values or signals) and all(map(_BETA_SUFFIX.search, names)):
        names = [_BETA_SUFFIX.sub("", name) for name in names]
    sets_aside = {"detection p-value column": p_values, "signal column": signals}
    notes = tuple(f"Set aside {counted(len(columns), what)}." for what, columns in sets_aside.items() if columns)
    sheet = annotation_rows(table, len(table.peek) - len(body.peek), values)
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
