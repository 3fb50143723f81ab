"""What a command, or a part of it, adds to the results."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass
class Findings:
    """Keys of `summary.json`, tables by name, things to worry about in plain words, and models by file name."""

    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    models: dict[str, Any] = field(default_factory=dict)

    def add(self, other: "Findings") -> None:
        self.facts |= other.facts
        self.tables |= other.tables
        self.warnings += other.warnings
        self.models |= other.models
