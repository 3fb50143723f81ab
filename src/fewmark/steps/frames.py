"""Result tables from their parts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def stacked(parts: Mapping[Any, pd.DataFrame], *columns: str) -> pd.DataFrame:
    """One long table, led by `columns` that hold each part's key."""
    return pd.concat(parts, names=list(columns)).reset_index(list(columns)).reset_index(drop=True)
