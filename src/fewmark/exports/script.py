"""The model as a script in base R."""

import ast
import textwrap
from dataclasses import asdict
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from fewmark.data.io.text.cells import MISSING_VALUES
from fewmark.data.scales import LAST_CYCLE
from fewmark.exports.calculation.checks import FEW_READS
from fewmark.exports.calculation.language import FUNCTIONS, OPERATORS, Formula, Run, parsed
from fewmark.exports.calculation.preparation import covariates_of
from fewmark.exports.calculation.whole import RESULTS, Calculation
from fewmark.exports.identity import NOTICE, identity
from fewmark.model.calls import NO_CALL, Reason
from fewmark.model.checks import conversions, sketch
from fewmark.model.checks.scale_rules import CLEAR_MISFIT
from fewmark.model.checks.screening import BORDERLINE
from fewmark.steps.frozen.transforms import FillUndetected
from fewmark.version import __version__

_WIDTH = 118
#: Rscript parses a statement anew after each of its lines, so one of thousands of lines would take minutes.
_VALUES_IN_A_STATEMENT = 200


def script(calculation: Calculation) -> bytes:
    """Write `predict.R`.

    Parameters
    ----------
    calculation : Calculation
        The model.

    Returns
    -------
    bytes
        Plain ASCII, so that it runs alike in any locale.
    """
    templates = Environment(loader=PackageLoader("fewmark.exports"), undefined=StrictUndefined, trim_blocks=True)
    templates.filters |= {"r": _literal, "stored_as": _assignment, "comment": _comment, "line": _line}
    whole, scale = calculation.signature.model, calculation.scale
    first_step = whole.steps[0] if whole.steps else None
    text = templates.get_template("predict.R").render(
        about=f"{identity(calculation.signature)} Made by fewmark {__version__}. {NOTICE}",
        calculation=calculation,
        model=whole,
        scale=scale,
        covariates=covariates_of(whole),
        undetected=first_step.values if isinstance(first_step, FillUndetected) else None,
        results=RESULTS,
        missing_words=sorted(MISSING_VALUES),
        sketch=whole.sketch and asdict(whole.sketch),
        fewest_features=sketch.FEWEST_FEATURES,
        count_unit=sketch.COUNT_UNIT,
        clear_misfit=CLEAR_MISFIT,
        borderline=BORDERLINE,
        most_axes=sketch.MOST_AXES,
        beta_reach=0.5 + conversions.BETA_SLACK,
        last_cycle=LAST_CYCLE,
        few_reads=FEW_READS,
        no_call=NO_CALL,
        Reason=Reason,
    )
    return f"{text}\n".encode("ascii")


def _comment(text: str, indent: str = "") -> str:
    plain = "".join(character if " " <= character <= "~" else "?" for character in text)
    return textwrap.fill(plain, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _atom(value: Any) -> str:
    if isinstance(value, str):
        is_plain = [" " <= character <= "~" and character not in '"\\' for character in value]
        escaped = (
            each if plain else f"\\U{{{ord(each) or 0xFFFD:x}}}" for each, plain in zip(value, is_plain, strict=True)
        )
        return f'"{"".join(escaped)}"'
    if value is None or value != value:
        return "NA"
    return str(value).upper() if isinstance(value, bool) else repr(value).replace("inf", "Inf")


def _literal(values: Any) -> str:
    """Any number, text, vector or matrix."""
    array = np.asarray(values, object)
    atoms = [_atom(value.item() if isinstance(value, np.generic) else value) for value in array.ravel()]
    if array.ndim < 2 and len(atoms) == 1:
        return atoms[0]
    in_a_line = max(1, _WIDTH // (max(map(len, atoms), default=0) + 2))
    lines = [", ".join(atoms[start : start + in_a_line]) for start in range(0, len(atoms), in_a_line)]
    vector = f"c({', '.join(lines)})" if len(lines) < 2 else "c(\n  " + ",\n  ".join(lines) + "\n)"
    return vector if array.ndim < 2 else f"matrix(nrow = {len(array)}, byrow = TRUE, {vector})"


def _assignment(values: Any, name: str) -> str:
    """The statements that give a variable its values. A long vector or matrix is built up in pieces."""
    array = np.asarray(values, object)
    if array.size <= _VALUES_IN_A_STATEMENT:
        return f"{name} <- {_literal(values)}"
    first, *others = np.split(array.ravel(), range(_VALUES_IN_A_STATEMENT, array.size, _VALUES_IN_A_STATEMENT))
    statements = [f"{name} <- {_literal(first)}", *(f"{name} <- c({name}, {_literal(piece)})" for piece in others)]
    if array.ndim == 2:
        statements.append(f"{name} <- matrix({name}, nrow = {len(array)}, byrow = TRUE)")
    return "\n".join(statements)


def _line(line: Formula | Run) -> str:
    if isinstance(line, Formula):
        value = _code(parsed(line.expression))
    else:
        value = f"{line.routine.name}({', '.join(_code(parsed(argument)) for argument in line.arguments)})"
    return "\n".join(filter(None, [_comment(line.meaning, "  "), f"  {line.name} <- {value}"]))


def _code(node: ast.expr) -> str:
    match node:
        case ast.Constant(value):
            return _atom(value)
        case ast.Name(name):
            return "NA_real_" if name == "blank" else name
        case ast.Attribute(owner, name):
            return f"{_code(owner)}${name}"
        case ast.Subscript(vector, positions):
            return f"{_operand(vector)}[{_code(positions)}]"
        case ast.List(parts):
            return f"c({', '.join(map(_code, parts))})"
        case ast.Call(ast.Name(name), arguments):
            return f"{FUNCTIONS[name].in_r}({', '.join(map(_code, arguments))})"
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            return f"{_operand(left)} {OPERATORS[type(operator)]} {_operand(right)}"
        case ast.BoolOp(junction, parts):
            return (" & " if isinstance(junction, ast.And) else " | ").join(map(_operand, parts))
        case ast.UnaryOp(sign, operand):
            return ("!" if isinstance(sign, ast.Not) else "-") + _operand(operand)
    raise NotImplementedError(ast.unparse(node))


def _operand(node: ast.expr) -> str:
    needs_brackets = isinstance(node, ast.BinOp | ast.Compare | ast.BoolOp | ast.UnaryOp)
    return f"({_code(node)})" if needs_brackets else _code(node)
