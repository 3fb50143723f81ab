"""What a part of the study adds to the results."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass
class Findings:
    """Keys of `summary.json`, tables by name, and things to worry about in plain words."""

    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.facts |= other.facts
        self.tables |= other.tables
        self.warnings += other.warnings
