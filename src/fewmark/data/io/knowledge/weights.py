"""A published index: features and their weights."""

import math
import os
from collections.abc import Mapping

from fewmark.data.io.text.cells import is_number, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError, some

INTERCEPT = "intercept"
_FEATURE_NAMES = ("feature", "marker", "mirna", "probe", "gene")
_WEIGHT_NAMES = ("weight", "coefficient", "coef", "estimate")
_LAYOUT = "Give two columns, the feature and its weight, and perhaps a row called 'intercept'."


def read_weights(source: PathLike | Mapping[str, float]) -> dict[str, float]:
    """Read the weights of a linear index.

    Parameters
    ----------
    source : path or mapping
        A table with the columns `feature` and `weight`, or of just two columns; or the weights themselves.

    Returns
    -------
    dict
        Each feature's weight. A row called "intercept", "(Intercept)" or "constant" has the key `INTERCEPT`.
    """
    if isinstance(source, str | os.PathLike):
        file = File.at(source)
        name, table = file.name, find_table(file)
        feature, weight = table.column(*_FEATURE_NAMES), table.column(*_WEIGHT_NAMES)
        if feature is None or weight is None:
            if len(table.header) != 2:
                raise FewmarkError(f"{name} has the columns {some(table.header)}, so it is not an index. {_LAYOUT}")
            feature, weight = 0, 1
            table = table.without_header() if is_number(table.header[1]) else table
        rows = list(table.frame({"feature": feature, "weight": weight}, pad=True).itertuples(index=False))
    else:
        name, rows = "The index", list(source.items())
    weights: dict[str, float] = {}
    for item, cell in rows:
        key = INTERCEPT if plain(str(item)) in (INTERCEPT, "constant") else str(item)
        if key in weights:
            raise FewmarkError(f"{name} lists '{item}' twice. Give each feature one weight.")
        weights[key] = _number(cell)
        if not math.isfinite(weights[key]):
            raise FewmarkError(f"{name} gives '{item}' the weight '{cell}', which is not a number. {_LAYOUT}")
    if not weights.keys() - {INTERCEPT}:
        raise FewmarkError(f"{name} names no feature. {_LAYOUT}")
    return weights


def _number(weight: object) -> float:
    """Weights are copied from papers, with their minus sign, and saved with either decimal mark."""
    try:
        return float(str(weight).replace("−", "-").replace(",", "."))
    except ValueError:
        return math.nan
