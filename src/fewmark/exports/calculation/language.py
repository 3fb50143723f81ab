"""The small language in which a model is written out.

A formula is a Python expression on numbers, texts and vectors of them. Arithmetic works entry by entry, positions count
from 1, ``[a, b]`` joins vectors, and ``blank`` is a missing value. Users' text enters only through a `Constant`, and
never into a formula, so it cannot be run.
"""

import ast
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fewmark.arrays import Array


class Function(NamedTuple):
    """A function of the language.

    Attributes
    ----------
    meaning : str
        What it gives, in words.
    in_r : str
        Its name in the R script.
    in_workbook : str
        Its formula for one cell. ``{0}`` is that cell's entry of the first argument, and ``{0:all}`` is all of that
        argument, which must then be a name. An entry of a matrix is one of its rows.
    """

    meaning: str
    in_r: str
    in_workbook: str


FUNCTIONS = {
    "where": Function("the second argument where the first holds, and else the third", "where", "IF({0},{1},{2})"),
    "known": Function("whether there is a number", "is.finite", "ISNUMBER({0})*1"),
    "ln": Function("the natural logarithm", "ln", "LN({0})"),
    "exp": Function("e to the power of the argument", "exp", "EXP(MAX({0}+0,-700))"),
    "abs": Function("the value without its sign", "abs", "ABS({0})"),
    "sign": Function("-1, 0 or 1, by the value's sign", "sign", "SIGN({0})"),
    "round": Function("the nearest whole number", "round", "ROUND({0},0)"),
    "larger": Function("the larger of two values", "pmax", "MAX({0}+0,{1})"),
    "smaller": Function("the smaller of two values", "pmin", "MIN({0}+0,{1})"),
    "count": Function("how many entries are numbers", "count", "COUNT({0:all})"),
    "sum": Function("the sum of the numbers", "total", "SUM({0:all})"),
    "max": Function("the largest number", "largest", "MAX({0:all})"),
    "min": Function("the smallest number", "smallest", "MIN({0:all})"),
    "median": Function("the median of the numbers", "middle", "MEDIAN({0:all})"),
    "which_max": Function("the position of the largest number", "which_max", "MATCH(MAX({0:all}),{0:all},0)"),
    "dot": Function(
        "for each result of a table, the sum over its items of weight times value", "dot", "SUMPRODUCT({0},{1:all})"
    ),
    "quantile": Function(
        "the first argument's quantile at the second, by linear interpolation", "quantile_at", "PERCENTILE({0:all},{1})"
    ),
    "count_below": Function(
        "how many of the second argument lie below the first",
        "count_below",
        "SUMPRODUCT(ISNUMBER({1:all})*({1:all}<{0}+0))",
    ),
    "count_equal": Function(
        "how many of the second argument equal the first", "count_equal", "SUMPRODUCT(({1:all}={0}+0)*1)"
    ),
    "sum_above": Function("the sum of all larger entries", "sum_above", "SUMPRODUCT(({0:all}>{0}+0)*{0:all})"),
    "place": Function(
        "each entry's place from the largest down; the second argument breaks ties",
        "place",
        "(1+SUMPRODUCT(({0:all}>{0}+0)+({0:all}={0})*({1:all}<{1})))",
    ),
    "position": Function("where the first argument stands in the second", "match", "MATCH({0},{1:all},0)"),
    "same": Function("whether two texts are the same", "same", "EXACT({0},{1})*1"),
    "join": Function("the texts that are not empty, with semicolons", "join", '_xlfn.TEXTJOIN("; ",TRUE,{0:all})'),
}
OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
OPERATORS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def parsed(expression: str) -> ast.expr:
    """Return the syntax tree of a formula's `expression`."""
    return ast.parse(expression, mode="eval").body


@dataclass(frozen=True, eq=False)
class Constant:
    """Numbers or texts of the model.

    Attributes
    ----------
    values : ndarray
        A vector of items, or a table of results × items. None is a missing value.
    meaning : str
        What they are.
    items, results : list of str
        Their labels, where they have any.
    """

    values: Array
    meaning: str
    items: list[str]
    results: list[str]


class Formula(NamedTuple):
    """Gives the value of `expression` a `name`; `meaning` says it in words."""

    name: str
    expression: str
    meaning: str


class Run(NamedTuple):
    """Runs a `routine` on some `arguments`, which are expressions. Its results are then ``name.result``."""

    name: str
    routine: "Routine"
    arguments: list[str]
    meaning: str


@dataclass(eq=False)
class Routine:
    """Lines that are worked out in turn. They may use their `parameters`, the constants, and the main lines so far."""

    name: str
    parameters: list[str]
    meaning: str
    lines: list[Formula | Run] = field(default_factory=list)

    def let(self, name: str, expression: str, meaning: str) -> str:
        """Add a `Formula` with this `name`, `expression` and `meaning`, and return its name."""
        self.lines.append(Formula(name, expression, meaning))
        return name

    def run(self, name: str, routine: "Routine", arguments: list[str], meaning: str) -> str:
        """Add a `Run` with this `name`, `routine`, `arguments` and `meaning`, and return its name."""
        self.lines.append(Run(name, routine, arguments, meaning))
        return name

    def routines(self) -> list["Routine"]:
        """Return the routines that this one runs, directly or not, each once."""
        direct = [line.routine for line in self.lines if isinstance(line, Run)]
        return list(dict.fromkeys(each for routine in direct for each in [routine, *routine.routines()]))


class Constants(dict[str, Constant]):
    """A model's constants, by name."""

    def add(self, name: str, values: Any, meaning: str, items: Any = (), results: Any = ()) -> str:
        """Keep a constant.

        Parameters
        ----------
        name : str
            Its name, which gets a number if other values have it already.
        values, meaning, items, results
            As in `Constant`.

        Returns
        -------
        str
            The name to use in formulas.
        """
        values, wanted, number = np.array(values, object, ndmin=1), name, 1
        values[values != values] = None
        while name in self and self[name].values.tolist() != values.tolist():
            number += 1
            name = f"{wanted}_{number}"
        self[name] = Constant(values, meaning, list(items), list(results))
        return name

    def positions(self, name: str, indices: Any, meaning: str, items: Any = ()) -> str:
        """Like `add`, for `indices` that count from 0."""
        return self.add(name, np.asarray(indices, int) + 1, meaning, items)
