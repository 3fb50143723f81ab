"""The text of a sample sheet's column, read as numbers or as categories."""

import numpy as np
import pandas as pd

_GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "[not available]", "not available", "--", "?"}
# Beside numbers these can only mean a gap. Among words they may be a category, as "-" is beside "+".
_GAPS_AMONG_NUMBERS = {"none", "unknown", "missing", "not reported", "-"}
# With three digits after it, a comma may as well mark thousands, so such a cell is not taken for a number.
_DECIMAL_COMMA = r"^([-+]?\d+),(\d{1,2}|\d{4,})$"


def as_categories(column: pd.Series) -> pd.Series:
    """Read a column as categories.

    Parameters
    ----------
    column : pandas.Series
        Cells of text, or blank.

    Returns
    -------
    pandas.Series
        The text in lower case and with single spaces, or NaN for a gap. A closing ``.`` or ``.0`` is dropped.

    Examples
    --------
    >>> as_categories(pd.Series([" Male", "MALE.", "n/a"])).tolist()
    ['male', 'male', nan]
    """
    cells = column.to_numpy(object, na_value="")
    texts = [" ".join(str(cell).split()).casefold().removesuffix(".0").removesuffix(".") for cell in cells]
    return pd.Series([np.nan if text in _GAPS else text for text in texts], column.index, object)


def as_numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Read a column as numbers.

    Parameters
    ----------
    column : pandas.Series
        Cells of text, or blank.

    Returns
    -------
    numbers : pandas.Series of float
        NaN where a cell is not a finite number.
    is_other : pandas.Series of bool
        The cells that are neither a number nor a gap.

    Examples
    --------
    >>> numbers, is_other = as_numbers(pd.Series(["61,5", "unknown", ">89"]))
    >>> numbers.tolist(), is_other.tolist()
    ([61.5, nan, nan], [False, False, True])
    """
    texts = as_categories(column)
    dotted = texts.astype("string").str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True)
    values = pd.to_numeric(dotted, errors="coerce").to_numpy(float, na_value=np.nan)
    numbers = pd.Series(np.where(np.isfinite(values), values, np.nan), column.index)
    return numbers, numbers.isna() & texts.notna() & ~texts.isin(_GAPS_AMONG_NUMBERS)


def named_cells(column: pd.Series) -> list[str]:
    """Write cells for a message, each with its sample.

    Parameters
    ----------
    column : pandas.Series
        The cells, by sample id.

    Returns
    -------
    list of str
    """
    return [f"'{cell}' for {sample}" for sample, cell in column.items()]
