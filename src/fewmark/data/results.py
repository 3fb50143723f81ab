"""Reading and writing a result folder: `summary.json`, one TSV file for each table, and the models."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewmark.arrays import Floats
from fewmark.data.bed import BED, write_bed
from fewmark.errors import FewmarkError
from fewmark.runtime.threads import thread_map

SUMMARY = "summary.json"
MODEL = "model.fewmark"
RESULTS_FORMAT = 1
# A spreadsheet would run text like this as a formula, so it gets an apostrophe. Plain numbers are left alone.
_FORMULA = r"(?=(?:'*[=+\-@\t\r][\s\S]))(?![+\-][\d.]+$)"
_NEEDS_QUOTE, _QUOTED = re.compile(f"^{_FORMULA}"), re.compile(f"^'{_FORMULA}")
_SUSPECT = tuple("'=+-@\t\r")
_CELLS_AT_ONCE = 250_000
_DIGITS = 6


def _substituted(pattern: re.Pattern[str], replacement: str, cells: list[Any]) -> list[Any]:
    return [
        pattern.sub(replacement, cell) if isinstance(cell, str) and cell.startswith(_SUSPECT) else cell
        for cell in cells
    ]


def _is_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("string", "categorical", "mixed", "mixed-integer")


def _number_cells(values: Floats) -> pa.Array:
    """Each value as the format ".6g" gives it. Arrow writes the ordinary ones, several times as fast as Python."""
    sizes = np.abs(values)
    is_ordinary = (sizes >= 1e-4) & (sizes < 1e5)  # no exponent is written for these
    factors = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.where(is_ordinary, sizes, 1))))
    scaled = np.where(is_ordinary, values, 0) * factors
    rounded = np.rint(scaled)
    is_ordinary &= np.abs(scaled - rounded) < 0.4999  # only exact arithmetic can settle a near tie
    others = [f"{value:.{_DIGITS}g}" if value == value else "" for value in values[~is_ordinary].tolist()]
    return pc.replace_with_mask(pa.array(rounded / factors).cast(pa.string()), ~is_ordinary, pa.array(others, "string"))


def _cells(column: pd.Series, separator: str) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        return _number_cells(column.to_numpy(float, na_value=np.nan))
    if pd.api.types.is_integer_dtype(column):
        return pa.array(column).cast(pa.string()).fill_null("")
    return _text_cells(column.astype(object).to_numpy(na_value="").tolist(), separator)


def _text_cells(cells: list[Any], separator: str) -> pa.Array:
    texts = pa.array(map(str, cells), pa.string())
    if pc.any(pc.match_substring_regex(texts, f"^[{re.escape(''.join(_SUSPECT))}]")).as_py():
        texts = pa.array(map(str, _substituted(_NEEDS_QUOTE, "'", cells)), pa.string())
    needs_quotes = pc.match_substring_regex(texts, f'[{separator}"\r\n]')
    if not pc.any(needs_quotes).as_py():
        return texts
    return pc.if_else(
        needs_quotes, pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', ""), texts
    )


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    lines = pc.binary_join_element_wise(*columns, separator)
    lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # a reader would skip a blank line
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()) + b"\n"


def write_table(table: pd.DataFrame, path: Path, separator: str = "\t") -> None:
    """Write a table with six significant digits, and with text that stays text in a spreadsheet."""
    height = _CELLS_AT_ONCE // max(1, table.shape[1]) + 1
    starts = range(0, len(table) if table.shape[1] else 0, height)

    def text_from(start: int) -> bytes:
        return _lines(
            [_cells(column, separator) for _, column in table.iloc[start : start + height].items()], separator
        )

    with path.open("wb") as file:
        file.write((separator.join(_text_cells(list(table.columns), separator).to_pylist()) + "\n").encode())
        file.writelines(thread_map(text_from, starts, 2 if len(starts) > 1 else 1))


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
            for column in text.keys() & set(table):
                cells = _substituted(_QUOTED, "", table[column].to_numpy(object, na_value="").tolist())
                table[column] = np.array(cells, object)
            table.columns = _substituted(_QUOTED, "", list(table.columns))
            self._read[name] = table
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.text_columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.text_columns)

    def __len__(self) -> int:
        return len(self.text_columns)


class SavedResults(NamedTuple):
    """What a result folder holds, apart from its models."""

    summary: dict[str, Any]
    tables: SavedTables


def write_results(
    folder: Path, summary: dict[str, Any], tables: Mapping[str, pd.DataFrame], models: Mapping[str, Any]
) -> None:
    """Write results to a folder that exists. `models` maps a file's name to something with `save(path)`."""
    for name, table in tables.items():
        write_table(table, folder / f"{name}.tsv")
    if "order_sheet" in tables:
        write_bed(tables["order_sheet"], folder / BED)
    for name, model in models.items():
        (folder / name).parent.mkdir(exist_ok=True)
        model.save(folder / name)
    contents = {
        "format": RESULTS_FORMAT,
        "models": list(models),
        "tables": {name: [key for key, column in table.items() if _is_text(column)] for name, table in tables.items()},
    }
    text = json.dumps(plain(summary | contents), indent=1, ensure_ascii=False, allow_nan=False)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def read_results(folder: Path) -> SavedResults:
    """The summary of a result folder, and its tables, which are read when first used."""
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
    return SavedResults(summary, tables)
