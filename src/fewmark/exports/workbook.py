"""The model as a workbook with live formulas."""

import io
from collections import ChainMap
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from fewmark.data.scales import LAST_CYCLE
from fewmark.errors import FewmarkError, some
from fewmark.exports.calculation.preparation import covariates_of
from fewmark.exports.calculation.whole import RESULTS, Calculation
from fewmark.exports.cells import FIRST_ROW, Scope, Sheet, lay_out
from fewmark.exports.identity import NOTICE, identity
from fewmark.steps.frozen.transforms import FillUndetected
from fewmark.version import __version__

FRONT = "Calculator"
#: On the front sheet, counting from 1. Values are typed in column B, and results appear in column G.
HEADER_ROW = 6
_MOST_COLUMNS = 16_384


def workbook(calculation: Calculation) -> bytes:
    """Write `calculator.xlsx`. It has formulas alone, and no macros.

    Parameters
    ----------
    calculation : Calculation
        The model.

    Returns
    -------
    bytes
    """
    working, trials, numbers = Sheet("Working", True), Sheet("Trials", True), Sheet("Model", False)
    scope: Scope = ChainMap({name: numbers.add_constant(name, each) for name, each in calculation.constants.items()})
    for name, formulas in _typed_values(calculation).items():
        scope[name] = working.add(name, calculation.parameters[name], formulas)
    lay_out(calculation.main, scope, working, trials)
    if calculation.model.needs_profile:
        numbers.add(
            "profile", "The features that count toward the library size.", list(calculation.signature.model.inputs)
        )
    if len(numbers.columns) > _MOST_COLUMNS:
        raise FewmarkError("The model has more weights than a workbook has room for. Use fewer bags or classes.")

    contents = io.BytesIO()
    with Workbook(contents, {"in_memory": True}) as book:
        book.set_properties({"title": "A fewmark model", "comments": NOTICE})
        _write_front(book, calculation, scope)
        for sheet in (working, trials, numbers):
            if sheet.columns:
                _write_columns(book, sheet)
    return contents.getvalue()


def _entries(calculation: Calculation) -> list[tuple[str, str, str]]:
    """Each thing to type in: its name, its gene and a note."""
    model, entries = calculation.model, []
    first = model.steps[0] if model.steps else None
    markers, genes = set(model.markers), calculation.signature.genes
    for place, name in enumerate(model.inputs):
        may_be_blank = isinstance(first, FillUndetected) and not np.isnan(first.values[place])
        note = ("marker" if name in markers else "reference") + ("; blank means undetected" if may_be_blank else "")
        entries.append((name, genes.get(name, ""), "not used at this site" if name in calculation.unused else note))
    if model.needs_profile:
        entries.append(("library size", "", "the sum of all counts; the sheet Model lists the features"))
    for covariate in covariates_of(model).values():
        in_training = f"a number; {covariate.low:g} to {covariate.high:g} in training"
        entries.append(
            (covariate.column, "", f"one of: {some(covariate.levels, 30)}" if covariate.levels else in_training)
        )
    return entries


def _typed_values(calculation: Calculation) -> dict[str, list[str]]:
    """The formulas that take the calculation's parameters from the front sheet."""
    model = calculation.model
    cells = [f"{FRONT}!B{HEADER_ROW + 1 + place}" for place in range(len(_entries(calculation)))]
    inputs, others = cells[: len(model.inputs)], iter(cells[len(model.inputs) :])

    def number(cell: str, otherwise: str = '""') -> str:
        return f"=IF(ISNUMBER({cell}),{cell},{otherwise})"

    formulas = {"given": [number(cell) for cell in inputs], "has_profile": ["=0"]}
    if calculation.scale.form == "ct":
        formulas["given"] = [number(cell, f'IF(LEFT(TRIM({cell}),5)="undet",{LAST_CYCLE:g},"")') for cell in inputs]
    if model.reads_gaps_as_undetected:  # neither a mistyped value nor an empty form is "undetected"
        typed = f"{inputs[0]}:B{HEADER_ROW + len(inputs)}"
        formulas["is_listed"] = [f'=(TRIM({cell})="")*(COUNT({typed})>0)' for cell in inputs]
    if model.needs_profile:
        cell = next(others)
        formulas["library_size"] = [f'=IF(ISNUMBER({cell}),IF({cell}>0,{cell},""),"")']
    for (name, covariate), cell in zip(covariates_of(model).items(), others, strict=True):
        formulas[name] = [f"=LOWER(TRIM({cell}))" if covariate.levels else number(cell)]
    return formulas


def _write(sheet: Worksheet, row: int, column: int, value: Any, look: Any = None) -> None:
    """Write a plain value. Text stays text, whatever it begins with."""
    if isinstance(value, str) and value.startswith("<r>"):  # XlsxWriter would take this for its own markup
        sheet.write_rich_string(row, column, value[0], value[1], value[2:], *filter(None, [look]))
    elif isinstance(value, str) and value:
        sheet.write_string(row, column, value, look)
    elif value is not None and value != "":
        sheet.write_number(row, column, value, look)


def _write_columns(book: Workbook, sheet: Sheet) -> None:
    page = book.add_worksheet(sheet.name)
    bold, note = (
        book.add_format({"bold": True, "text_wrap": True}),
        book.add_format({"text_wrap": True, "valign": "top"}),
    )
    page.set_column(0, len(sheet.columns) - 1, 24)
    page.set_row(1, 80)
    page.freeze_panes(FIRST_ROW - 1, 0)
    page.protect(options={"format_columns": True})
    for column, (heading, meaning, cells) in enumerate(sheet.columns):
        _write(page, 0, column, heading, bold)
        _write(page, 1, column, meaning, note)
        for row, cell in enumerate(cells, FIRST_ROW - 1):
            if sheet.has_formulas:
                page.write_formula(row, column, cell, None, "")  # without a stored result, every program recalculates
            else:
                _write(page, row, column, cell)


def _write_front(book: Workbook, calculation: Calculation, scope: Scope) -> None:
    page = book.add_worksheet(FRONT)
    heading = book.add_format({"bold": True, "bottom": 1})
    to_type = book.add_format({"bg_color": "#fff6d6", "border": 1, "border_color": "#b9c1ca", "locked": False})
    result = book.add_format({"align": "left", "num_format": "0.0000"})
    call = book.add_format({"align": "left", "bold": True, "bg_color": "#e8f2f9"})
    for column, width in enumerate((22, 12, 14, 30, 3, 28, 60)):
        page.set_column(column, column, width)
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.protect(options={"format_columns": True})  # without a password: it only guards against slips

    _write(page, 0, 0, f"fewmark calculator. {NOTICE}", book.add_format({"bold": True, "font_size": 14}))
    _write(page, 1, 0, f"{identity(calculation.signature)} Made by fewmark {__version__}.")
    _write(page, 2, 0, f"Type or paste one sample into the yellow cells: {calculation.kind_of_values}.")
    _write(page, 3, 0, "Only these values are checked, so a change of scale or a mix-up of rows can go unnoticed.")
    for column, title in {0: "feature", 1: "value", 2: "gene", 3: "note", 5: "result", 6: "answer"}.items():
        _write(page, HEADER_ROW - 1, column, title, heading)
    for row, (name, gene, note) in enumerate(_entries(calculation), HEADER_ROW):
        page.write_blank(row, 1, None, to_type)
        for column, text in {0: name, 2: gene, 3: note}.items():
            _write(page, row, column, text)
    shown = [(name, scope[name].entry(0)) for name in RESULTS]
    shown += [(f"p_{name}", scope["p"].entry(code)) for code, name in enumerate(calculation.signature.classes)]
    for row, (name, cell) in enumerate(shown, HEADER_ROW):
        _write(page, row, 5, name)
        page.write_formula(row, 6, f"={cell}", call if name == "call" else result, "")
