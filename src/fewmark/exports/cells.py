"""A calculation laid out in cells: each constant and each result is a column, with a formula in each cell."""

import ast
from collections import ChainMap
from dataclasses import dataclass, field
from typing import Any

from xlsxwriter.utility import quote_sheetname, xl_col_to_name

from fewmark.exports.calculation.language import FUNCTIONS, OPERATORS, Constant, Formula, Routine, parsed

#: A column has its name in the first row and its meaning in the second.
FIRST_ROW = 3


@dataclass(frozen=True)
class Column:
    """A vector on a sheet. A table fills `width` columns, one for each of its results.

    Attributes
    ----------
    sheet : str
        The sheet's name.
    place : int
        The first column, from 0.
    height : int
        The number of cells in a column.
    width : int or None
        None for a vector.
    values : list or None
        The entries of a constant vector, so that positions in it can be looked up while writing.
    """

    sheet: str
    place: int
    height: int
    width: int | None = None
    values: list[Any] | None = None

    def __len__(self) -> int:
        return self.height if self.width is None else self.width

    def entry(self, index: int) -> str:
        """Return the reference to the entry at this `index`: a cell, or a column of a table."""
        if self.width is not None:
            return self.whole(index)
        return f"{quote_sheetname(self.sheet)}!{xl_col_to_name(self.place)}{FIRST_ROW + index % self.height}"

    def whole(self, offset: int = 0) -> str:
        """Return the reference to the whole column, or to the one at this `offset` in a table."""
        letters = xl_col_to_name(self.place + offset)
        return f"{quote_sheetname(self.sheet)}!{letters}{FIRST_ROW}:{letters}{FIRST_ROW + self.height - 1}"


@dataclass
class Sheet:
    """The columns of one sheet, as (heading, meaning, cells). The cells are all formulas, or all plain values."""

    name: str
    has_formulas: bool
    columns: list[tuple[str, str, list[Any]]] = field(default_factory=list)

    def add(self, heading: str, meaning: str, cells: list[Any]) -> Column:
        """Add a column with this `heading`, `meaning` and `cells`, and return where it is."""
        self.columns.append((heading, meaning, cells))
        return Column(self.name, len(self.columns) - 1, len(cells), None, None if self.has_formulas else cells)

    def add_constant(self, name: str, constant: Constant) -> Column:
        """Add the `constant` of this `name`, after its labels, and return where it is."""
        if constant.items:
            self.add("", "", constant.items)
        if constant.values.ndim == 1:
            return self.add(name, constant.meaning, constant.values.tolist())
        for label, cells in zip(constant.results, constant.values.tolist(), strict=True):
            self.add(f"{name}: {label}", constant.meaning, cells)
        width, height = constant.values.shape
        return Column(self.name, len(self.columns) - width, height, width)


#: From a name to its `Column`, or for a run to the scope of its results.
Scope = ChainMap[str, Any]


def lay_out(routine: Routine, scope: Scope, sheet: Sheet, aside: Sheet, prefix: str = "") -> None:
    """Write a routine's lines as columns of formulas.

    Parameters
    ----------
    routine : Routine
        The lines.
    scope : ChainMap
        Where the names that they use are. Their own are added to it.
    sheet, aside : Sheet
        Where the columns go; and where those of a routine that is run several times go.
    prefix : str
        For the columns' headings.
    """
    runs = [line.routine for line in routine.lines if not isinstance(line, Formula)]
    for line in routine.lines:
        if isinstance(line, Formula):
            scope[line.name] = sheet.add(prefix + line.name, line.meaning, _formulas(line.expression, scope))
            continue
        inner, place = scope.new_child(), sheet if runs.count(line.routine) == 1 else aside
        heading = f"{prefix}{line.name}."
        for name, argument in zip(line.routine.parameters, line.arguments, strict=True):
            inner[name] = place.add(heading + name, line.meaning, _formulas(argument, scope))
        lay_out(line.routine, inner, place, aside, heading)
        scope[line.name] = inner


def _formulas(expression: str, scope: Scope) -> list[str]:
    """An empty text stands for a missing value. Arithmetic on it fails, and so gives a missing value in turn."""
    node = parsed(expression)
    return [f'=IFERROR({_entry(node, index, scope)},"")' for index in range(_length(node, scope))]


def _column(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.Name(name):
            return scope[name]
        case ast.Attribute(owner, name):
            return _column(owner, scope)[name]
    raise NotImplementedError(f"{ast.unparse(node)} must be given a name of its own")


def _length(node: ast.expr, scope: Scope) -> int:
    match node:
        case ast.Constant() | ast.Name("blank"):
            return 1
        case ast.Name() | ast.Attribute():
            return len(_column(node, scope))
        case ast.Subscript(_, positions):
            return _length(positions, scope)
        case ast.List(parts):
            return sum(_length(part, scope) for part in parts)
        case ast.Call(ast.Name(name), arguments):
            parts = [each for place, each in enumerate(arguments) if f"{{{place}}}" in FUNCTIONS[name].in_workbook]
        case _:
            parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    return max((_length(part, scope) for part in parts), default=1)


@dataclass
class _Argument:
    """Fills a function's template, with one entry or with the whole column."""

    node: ast.expr
    index: int
    scope: Scope

    def __format__(self, wanted: str) -> str:
        return _column(self.node, self.scope).whole() if wanted == "all" else _entry(self.node, self.index, self.scope)


def _entry(node: ast.expr, index: int, scope: Scope) -> str:
    """The formula of one entry. A condition gives 1 or 0, since a sum would pass over TRUE."""
    match node:
        case ast.Constant(value):
            return f'"{value}"' if isinstance(value, str) else repr(value)
        case ast.Name("blank"):
            return '""'
        case ast.Name() | ast.Attribute():
            return str(_column(node, scope).entry(index))
        case ast.Subscript(vector, ast.Constant(int(position))):
            return _entry(vector, position - 1, scope)
        case ast.Subscript(vector, positions):
            if fixed := _column(positions, scope).values if isinstance(positions, ast.Name) else None:
                return _entry(vector, fixed[index % len(fixed)] - 1, scope)
            return f"INDEX({_column(vector, scope).whole()},{_entry(positions, index, scope)}+0)"
        case ast.List(parts):
            for part in parts:
                if index < (length := _length(part, scope)):
                    return _entry(part, index, scope)
                index -= length
        case ast.Call(ast.Name(name), arguments):
            text = FUNCTIONS[name].in_workbook.format(*(_Argument(each, index, scope) for each in arguments))
            return f"({text})" if text.endswith("*1") else text
        case ast.BinOp(left, operator, right):
            return f"({_entry(left, index, scope)}{OPERATORS[type(operator)]}{_entry(right, index, scope)})"
        case ast.Compare(left, [comparison], [right]):
            symbol = OPERATORS[type(comparison)].replace("==", "=").replace("!=", "<>")
            return f"(({_entry(left, index, scope)}{symbol}{_entry(right, index, scope)})*1)"
        case ast.BoolOp(junction, parts):
            *earlier, text = (_entry(part, index, scope) for part in parts)
            for condition in reversed(earlier):  # a later part is not worked out if an earlier one settles it
                text = f"IF({condition},{text},0)" if isinstance(junction, ast.And) else f"IF({condition},1,{text})"
            return text
        case ast.UnaryOp(sign, operand):
            return f"({'1' if isinstance(sign, ast.Not) else ''}-{_entry(operand, index, scope)})"
    raise NotImplementedError(ast.unparse(node))
