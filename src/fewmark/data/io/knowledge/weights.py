"""A published index: features and their weights."""

import math
import os
from collections.abc import Mapping

from fewmark.data.io.text.cells import is_number, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError

INTERCEPT = "intercept"
_LAYOUT = "Give two columns, the feature and its weight, and perhaps a row called 'intercept'."


def read_weights(source: PathLike | Mapping[str, float]) -> dict[str, float]:
    """Read the weights of a linear index.

    Parameters
    ----------
    source : path or mapping
        A table of two columns, with or without a header, or the weights themselves.

    Returns
    -------
    dict
        Each feature's weight. A row called "intercept", "(Intercept)" or "constant" has the key `INTERCEPT`.
    """
    if isinstance(source, str | os.PathLike):
        file = File.at(source)
        name, table = file.name, find_table(file)
        if len(table.header) != 2:
            raise FewmarkError(f"{name} has {len(table.header)} columns, so it is not an index. {_LAYOUT}")
        body = table.without_header() if is_number(table.header[1]) else table
        rows = list(body.frame({"feature": 0, "weight": 1}, pad=True).itertuples(index=False))
    else:
        name, rows = "The index", list(source.items())
    weights: dict[str, float] = {}
    for feature, weight in rows:
        key = INTERCEPT if plain(str(feature)) in (INTERCEPT, "constant") else str(feature)
        if key in weights:
            raise FewmarkError(f"{name} lists '{feature}' twice. Give each feature one weight.")
        weights[key] = _number(weight)
        if not math.isfinite(weights[key]):
            raise FewmarkError(f"{name} gives '{feature}' the weight '{weight}', which is not a number. {_LAYOUT}")
    if not weights.keys() - {INTERCEPT}:
        raise FewmarkError(f"{name} names no feature. {_LAYOUT}")
    return weights


def _number(weight: object) -> float:
    """Weights are copied from papers, with their minus sign, and saved with either decimal mark."""
    try:
        return float(str(weight).replace("−", "-").replace(",", "."))
    except ValueError:
        return math.nan
