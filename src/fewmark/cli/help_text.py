"""Help as plain text. Typer's own shows Python's types, and its boxes cut long option names."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

#: What stands for a value in an option that has no `metavar` of its own.
_VALUE_NAMES = {"int": "N", "float": "NUMBER", "path": "FILE", "str": "TEXT"}


class PlainCommand(TyperCommand):
    """A command whose help lists its options under the titles given as `rich_help_panel`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if (record := parameter.get_help_record(ctx)) is None:
                continue
            names, description = record
            if parameter.param_type_name == "argument":
                groups["Arguments"].append((names.split()[0], description))
            else:
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                groups[title].append((re.sub("<(.*)>", _value_name, names), description))
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def _value_name(found: re.Match[str]) -> str:
    """The choices as they are, or a plain word for a Python type."""
    if "|" in found[1]:
        return found[1]
    return next((name for kind, name in _VALUE_NAMES.items() if kind in found[1].lower()), "VALUE")
