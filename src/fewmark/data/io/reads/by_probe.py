"""One sample's methylation in a file that names the probes: a BED file, or a table of ids and values."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.io.matrices.features import without_design_suffix
from fewmark.data.io.text.cells import MISSING_VALUES, is_number, plain
from fewmark.data.io.text.files import File
from fewmark.data.io.text.locating import find_table
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError

_PROBE = re.compile(r"cg\d{8}\w*|ch\.\w+\.\w+|rs\d+")
_VALUE = re.compile(
    r"(avg|mean)?beta(s|values?)?|values?|(percent|pct|fraction|frac)?(meth(yl|ylation|ylated)?|modified)?"
    r"(call|level|percent|percentage|fraction|freq|frequency|ratio)?"
)
_DEPTH = re.compile(r"(n|total|read|valid|nvalid)?(coverage|cov|depth|reads|calls|calledsites)")
_CHROMOSOME = re.compile(r"(?i)(chr)?(\d\d?|[XYM]|MT)")
_LARGEST_SHARE = 1.5


@dataclass(frozen=True)
class ProbeFile:
    """A table with a column of probe ids, one of values, and perhaps one of read depths."""

    table: Table
    format: str
    columns: dict[str, int]

    @property
    def file(self) -> File:
        """The file that the table is in."""
        return self.table.file

    @classmethod
    def recognised(cls, file: File) -> "ProbeFile | None":
        """The layout of a text file, or None. A table whose header names its samples is left to be a matrix."""
        if not any(len(line) < 300 and _PROBE.search(line) for line in file.first_lines[:20]):
            return None
        table = find_table(file)
        is_headed = not any(map(_PROBE.fullmatch, table.header))
        table = table if is_headed else table.without_header()
        cells = [list(table.peeked(column))[:20] for column in range(len(table.header))]
        probe = next((at for at, column in enumerate(cells) if column and all(map(_PROBE.fullmatch, column))), None)
        if probe is None or table.opening:
            return None
        is_bed = probe > 2 and all(map(_CHROMOSOME.fullmatch, cells[0])) and all(map(str.isdigit, cells[1] + cells[2]))
        numeric = [at for at in range(3 * is_bed, len(cells)) if at != probe and any(map(is_number, cells[at]))]
        names = {at: plain(table.header[at]) if is_headed else "" for at in numeric}
        depths = [at for at in numeric if _DEPTH.fullmatch(names[at])]
        values = [at for at in numeric if at not in depths]
        if len(values) > 1 and (is_bed or depths):
            values = [at for at in values if names[at] and _VALUE.fullmatch(names[at])]
        if len(values) != 1 or not (is_bed or _VALUE.fullmatch(names[values[0]])):
            return None
        columns = {"probe": probe, "value": values[0]} | ({"depth": depths[0]} if depths else {})
        return cls(table, "BED by probe" if is_bed else "values by probe", columns)

    def read(self) -> tuple[pd.Index, Floats, Array | None, bool]:
        """Read the sample. A probe's lines, such as one for each strand, are averaged by their depths.

        Returns
        -------
        probes : Index
            The distinct ids.
        values : ndarray
            Their values.
        depths : ndarray or None
            The reads behind each, if the file says.
        were_percentages : bool
            Whether the values have been divided by 100.
        """
        frame = self.table.frame(self.columns)
        values = self._numbers(frame, "value")
        weights = self._numbers(frame, "depth") if "depth" in frame else np.ones(len(values))
        weights = np.where(np.isnan(values) | ~(weights > 0), 0, weights)
        measured = values[weights > 0]
        is_named_percent = re.search("percent|pct|%", self.table.header[self.columns["value"]].lower()) is not None
        are_percentages = bool(
            len(measured)
            and measured.min() >= 0
            and (is_named_percent or measured.max() > _LARGEST_SHARE)
            and measured.max() <= 100
        )
        rows, probes = pd.factorize(without_design_suffix(pd.Index(frame["probe"], dtype=object)))
        depths, sums = np.bincount(rows, weights), np.bincount(rows, np.nan_to_num(values) * weights)
        means = np.divide(sums, depths, out=np.full(len(probes), np.nan), where=depths > 0)
        return probes, means / (100 if are_percentages else 1), depths if "depth" in frame else None, are_percentages

    def _numbers(self, frame: pd.DataFrame, column: str) -> Floats:
        cells = frame[column]
        numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(np.float64)
        is_wrong = ~(np.abs(numbers) < np.finfo(np.float32).max) & ~cells.isin(MISSING_VALUES)
        if is_wrong.any():
            row = frame[is_wrong].iloc[0]
            raise FewmarkError(
                f"The {column} of {row['probe']} in {self.file.name} is '{row[column][:40]}', which is not a number. "
                "Correct it, or write NA for a missing value."
            )
        return numbers
