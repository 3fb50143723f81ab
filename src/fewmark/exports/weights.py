"""The model as a table of weights, under its formula in words."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fewmark.data.results import write_table
from fewmark.exports.calculation.language import FUNCTIONS, Formula, Routine
from fewmark.exports.calculation.whole import Calculation
from fewmark.exports.identity import NOTICE, identity
from fewmark.version import __version__

_FIRST = ("weights", "intercepts")


def weights(calculation: Calculation) -> bytes:
    """Write `weights.tsv`: the formula in lines that begin with ``#``, and then a row for each of the model's numbers.

    Parameters
    ----------
    calculation : Calculation
        The model.

    Returns
    -------
    bytes
    """
    # Without quotes, tabs or line breaks, a remark is one cell of text in a spreadsheet.
    remarks = "".join(re.sub(r'[\s"]', " ", f"# {line}").rstrip() + "\n" for line in _formula(calculation))
    table = pd.DataFrame(_rows(calculation), columns=["name", "item", "gene", "result", "value"], dtype=object)
    with tempfile.TemporaryDirectory() as folder:
        write_table(table, Path(folder) / "table")
        return remarks.encode() + (Path(folder) / "table").read_bytes()


def _rows(calculation: Calculation) -> Iterator[tuple[str, str, str, str, Any]]:
    """The weights come first, and the other long tables last."""
    constants, genes = calculation.constants, calculation.signature.genes
    for name in sorted(
        constants, key=lambda name: (name not in _FIRST, name != _FIRST[0], constants[name].values.ndim)
    ):
        constant = constants[name]
        by_result = constant.values.reshape(-1, constant.values.shape[-1]).tolist()
        for result, values in zip(constant.results or [""], by_result, strict=True):
            for item, value in zip(constant.items or [""] * len(values), values, strict=True):
                yield name, item, genes.get(item, ""), result, value
    if calculation.model.needs_profile:
        yield from (("profile", "", "", "", feature) for feature in calculation.signature.model.inputs)


def _formula(calculation: Calculation) -> Iterator[str]:
    main = calculation.main
    yield f"{identity(calculation.signature)} Made by fewmark {__version__}. {NOTICE}"
    yield f"The model takes {calculation.kind_of_values}."
    yield "Each step is given in words and then as a formula. Arithmetic works entry by entry, x[i] is the entry of x"
    yield "at position i (from 1), a condition is 1 or 0, and a blank stays blank. The numbers are in the table below."
    yield from ("", "WHAT IS GIVEN")
    yield from (f"  {name}: {meaning}" for name, meaning in calculation.parameters.items())
    routines = main.routines()
    scoring = next(routine for routine in routines if routine.name == "score_of")
    for routine in dict.fromkeys([scoring, main, *routines]):
        yield from ("", f"{routine.name.upper()}({', '.join(routine.parameters)}). {routine.meaning}")
        yield from _steps(routine)
    yield from ("", "FUNCTIONS")
    formulas = " ".join(line for routine in [main, *routines] for line in _steps(routine))
    yield from (f"  {name}: {each.meaning}" for name, each in FUNCTIONS.items() if re.search(rf"\b{name}\(", formulas))
    yield from ("", "NAMES IN THE TABLE")
    yield from (f"  {name}: {constant.meaning}" for name, constant in calculation.constants.items())
    if calculation.model.needs_profile:
        yield "  profile: The features whose counts add up to the library size."


def _steps(routine: Routine) -> Iterator[str]:
    for line in routine.lines:
        if line.meaning:
            yield f"  {line.meaning}"
        value = line.expression if isinstance(line, Formula) else f"{line.routine.name}({', '.join(line.arguments)})"
        yield f"      {line.name} = {value}"
