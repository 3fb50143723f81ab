"""A run's results: `summary.json` and one TSV file for each table."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fewmark.errors import FewmarkError

SUMMARY = "summary.json"
MODEL = "model.fewmark"
RESULTS_FORMAT = 1
# A spreadsheet would run text like this as a formula, so it gets an apostrophe. Plain numbers are left alone.
_FORMULA = r"(?=(?:'*[=+\-@\t\r][\s\S]))(?![+\-][\d.]+$)"
_NEEDS_QUOTE, _QUOTED = re.compile(f"^{_FORMULA}"), re.compile(f"^'{_FORMULA}")


def _substitute(pattern: re.Pattern[str], replacement: str, table: pd.DataFrame) -> pd.DataFrame:
    def change(cell: Any) -> Any:
        return pattern.sub(replacement, cell) if isinstance(cell, str) and cell[:1] in "'=+-@\t\r" else cell

    changed = table.copy(deep=False)
    for name in _text_columns(table):
        changed[name] = table[name].astype(object).map(change)
    return changed.rename(columns=change)


def _text_columns(table: pd.DataFrame) -> list[str]:
    kinds = {name: pd.api.types.infer_dtype(table[name]) for name in table}
    return [name for name, kind in kinds.items() if kind in ("string", "categorical", "mixed", "mixed-integer")]


def write_table(table: pd.DataFrame, path: Path, separator: str = "\t") -> None:
    """Six significant digits, and text that stays text in a spreadsheet."""
    safe = _substitute(_NEEDS_QUOTE, "'", table)
    safe.to_csv(path, sep=separator, index=False, float_format="%.6g", lineterminator="\n", encoding="utf-8")


def plain(value: Any) -> Any:
    """The value as strict JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class SavedTables(Mapping[str, pd.DataFrame]):
    """A folder's tables, each read when first used."""

    folder: Path
    text_columns: dict[str, list[str]]
    _read: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            path = self.folder / f"{name}.tsv"
            text = {_NEEDS_QUOTE.sub("'", column): str for column in self.text_columns[name]}
            try:
                table = pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=[""])
            except (OSError, ValueError) as error:
                raise FewmarkError(
                    f"{path} cannot be read ({error}). Run the command again into a new folder."
                ) from error
            self._read[name] = _substitute(_QUOTED, "", table.fillna(dict.fromkeys(text, "")))
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.text_columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.text_columns)

    def __len__(self) -> int:
        return len(self.text_columns)


@dataclass(repr=False)
class Results:
    """`summary["kind"]` names the command. `models` maps a file's name to something with `save(path)`."""

    summary: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]
    models: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None

    def write(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.tsv")
        for name, model in self.models.items():
            (folder / name).parent.mkdir(exist_ok=True)
            model.save(folder / name)
        contents = {
            "format": RESULTS_FORMAT,
            "models": list(self.models),
            "tables": {name: _text_columns(table) for name, table in self.tables.items()},
        }
        text = json.dumps(plain(self.summary | contents), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """The results saved in a folder."""
        folder = Path(folder)
        try:
            summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
            is_newer, tables = summary["format"] > RESULTS_FORMAT, SavedTables(folder, summary["tables"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FewmarkError(
                f"{folder} holds no finished fewmark results: its {SUMMARY} is absent or damaged. "
                "Name the --out folder of a run that finished."
            ) from error
        if is_newer:
            raise FewmarkError(f"{folder} was written by a newer fewmark. Upgrade fewmark to open it.")
        return cls(summary, tables, folder=folder)
