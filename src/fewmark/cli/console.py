"""Printing for people. Users' text is never read as markup."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd


def _visible(text: object) -> str:
    """Control characters in a name must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in str(text))


def say(text: str = "", style: str = "", *, error: bool = False) -> None:
    Console(stderr=error, soft_wrap=True).print(Text(_visible(text), style))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"! {warning}", "yellow")


def show_table(table: pd.DataFrame, limit: int = 20) -> None:
    grid = Table(*(Column(Text(_visible(name))) for name in table.columns), box=None, header_style="bold")
    for row in table.head(limit).itertuples(index=False):
        grid.add_row(*(Text(f"{cell:.3g}" if isinstance(cell, float) else _visible(cell)) for cell in row))
    Console(width=400).print(grid)  # the terminal may wrap a long row, but no name is cut short
    if len(table) > limit:
        say(f" and {len(table) - limit:,} more", "dim")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def print_notes() -> None:
    """Print what the library logs to "fewmark": what was read, matched and set aside."""
    logger = logging.getLogger("fewmark")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
