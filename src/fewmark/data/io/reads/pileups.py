"""Counts of methylated reads along the genome: modkit's bedMethyl, and Bismark's coverage files and reports."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.io.reads.sites import REACH, Sites, bare_chromosome, is_same_genome
from fewmark.data.io.text.files import File
from fewmark.errors import FewmarkError, counted, some

_BLOCK_BYTES = 8 << 20
_MOST_READS = 10**9
_NAMES = pa.dictionary(pa.int32(), pa.string())
_PREAMBLE = re.compile(r"[\s,;]*$|#|track\b|browser\b")
_PERCENT = r"([\d.]+(e[-+]?\d+)?|nan)"
_METHYL, _HYDROXYMETHYL, _OTHER = 0, 1, 2
_HYDROXYMETHYL_CODES = ("h", "5hmC", "76792")
#: The SAM specification's letters and the ChEBI numbers for other modifications.
_OTHER_CODE = re.compile(r"[abcefgnoAGNTU]|(?!27551)\d{5}|6mA|4mC|5fC|5caC")


class Lines(NamedTuple):
    """Part of a pileup, whatever its format.

    Attributes
    ----------
    positions : ndarray
        1-based, of the C on either strand.
    is_minus : ndarray or None
        Whether a line is of the minus strand; None if the format does not say.
    kinds : ndarray or int
        Which modification a line counts.
    depths, modified : ndarray
        The numbers of all reads, and of the modified ones.
    """

    positions: Indices
    is_minus: Array | None
    kinds: Indices | int
    depths: Floats
    modified: Floats


@dataclass(frozen=True)
class Format:
    """A layout of pileup. `pattern` matches a line whose cells are joined by single spaces."""

    name: str
    pattern: str
    types: dict[int, pa.DataType]
    lines: Callable[[pa.Table], Lines]


def _numbers(table: pa.Table, column: int) -> Array:
    return table[str(column)].to_numpy()


def _coded(table: pa.Table, column: int, code: Callable[[str], int]) -> Indices:
    """A number for each cell of a column that holds few distinct names."""
    cells = table[str(column)].combine_chunks()
    return np.array([code(name.strip()) for name in cells.dictionary.to_pylist()]).take(cells.indices.to_numpy())


def _kind(code: str) -> int:
    code = code.partition(",")[0]  # modkit may add the motif: m,CG,0
    return _HYDROXYMETHYL if code in _HYDROXYMETHYL_CODES else _OTHER if _OTHER_CODE.fullmatch(code) else _METHYL


def _bed_methyl(table: pa.Table) -> Lines:
    depths = _numbers(table, 9)
    modified = np.where(depths > 0, depths * _numbers(table, 10) / 100, 0)
    return Lines(_numbers(table, 1) + 1, _coded(table, 5, "-".__eq__), _coded(table, 3, _kind), depths, modified)


def _coverage(table: pa.Table) -> Lines:
    """Whether the start counts from 0 or 1, and whether or not the strands are joined, the end is on the CpG."""
    modified = _numbers(table, 4)
    return Lines(_numbers(table, 2), None, _METHYL, modified + _numbers(table, 5), modified)


def _cytosine_report(table: pa.Table) -> Lines:
    modified = _numbers(table, 3)
    return Lines(_numbers(table, 1), _coded(table, 2, "-".__eq__), _METHYL, modified + _numbers(table, 4), modified)


_WHOLE = pa.int64()
FORMATS = (
    Format(
        "bedMethyl",
        rf"\S+ \d+ \d+ \S+ \S+ [-+.] \d+ \d+ (\d+,\d+,\d+|0|\.) \d+ {_PERCENT}( .*)?",
        {1: _WHOLE, 3: _NAMES, 5: _NAMES, 9: _WHOLE, 10: pa.float64()},
        _bed_methyl,
    ),
    Format("Bismark coverage", rf"\S+ \d+ \d+ {_PERCENT} \d+ \d+", {2: _WHOLE, 4: _WHOLE, 5: _WHOLE}, _coverage),
    Format(
        "Bismark cytosine report",
        r"\S+ \d+ [-+] \d+ \d+ C[GH][GH]? [A-Z]+",
        {1: _WHOLE, 2: _NAMES, 3: _WHOLE, 4: _WHOLE},
        _cytosine_report,
    ),
)


@dataclass(frozen=True)
class Pileup:
    """A file of one of the `FORMATS`, whose lines of `width` cells start after `n_skipped` others."""

    file: File
    format: Format
    n_skipped: int
    width: int
    delimiter: str

    @classmethod
    def recognised(cls, file: File) -> "Pileup | None":
        """The pileup that a text file is, judged by its first lines; None if it is none."""
        body = [(at, line) for at, line in enumerate(file.first_lines[:50]) if not _PREAMBLE.match(line)]
        for start, (n_skipped, line) in enumerate(body[:3]):  # under a title and a header
            if len(line) > 1000:
                return None
            delimiter = "\t" if len(line.split()) > 1 else ";" if ";" in line else ","
            rows = [re.sub(f'[{delimiter} "]+', " ", text).split() for _, text in body[start : start + 5]]
            if delimiter == ",":  # the commas of bedMethyl's colour part no cells
                rows = [re.sub(r"^((?:\S+ ){8}\d+) (\d+) ", r"\1,\2,", " ".join(row)).split() for row in rows]
            for layout in FORMATS:
                if re.fullmatch(layout.pattern, " ".join(rows[0])) and (layout is not FORMATS[1] or _are_shares(rows)):
                    # A damaged first line must not pass for a header.
                    damaged = [at for at, text in body[:start] if len(re.findall(r"\b\d+\b", text)) >= 4]
                    return cls(file, layout, min([n_skipped, *damaged]), len(rows[0]), delimiter)
        return None

    def read(self, sites: Sites) -> tuple[Floats, Floats]:
        """Count the reads on each probe's CpG, over both strands.

        5hmC counts as methylated, because bisulfite arrays cannot tell it from 5mC.

        Parameters
        ----------
        sites : Sites
            Where the probes lie.

        Returns
        -------
        betas, depths : ndarray of shape (n_probes,)
            The share of methylated reads (NaN without any), and the number of reads.
        """
        n_sites, n_chromosomes = len(sites.keys), len(sites.chromosomes)
        depths, modified = np.zeros((2, 2, n_sites))
        tallies = np.zeros((3, n_chromosomes), np.int64)  # all lines, those on a probe, and those near one
        for table in self._tables():
            lines = self._checked(table)
            chromosomes = _coded(table, 0, lambda name: sites.chromosomes.get(bare_chromosome(name), -1))
            kinds = np.broadcast_to(lines.kinds, len(table))
            counts = (chromosomes >= 0) & (kinds != _OTHER) & (lines.depths > 0)
            nearest, offsets = sites.nearest(chromosomes, lines.positions)
            is_hit = (offsets >> 1 == 0 if lines.is_minus is None else offsets == lines.is_minus) & counts
            is_near = (np.abs(offsets) <= REACH) & counts & ~is_hit
            for tally, chosen in zip(tallies, (counts, is_hit, is_near), strict=True):
                tally += np.bincount(chromosomes[chosen], minlength=n_chromosomes)
            hits = np.flatnonzero(is_hit)
            np.add.at(depths, (kinds[hits], nearest[hits]), lines.depths[hits])
            np.add.at(modified, (kinds[hits], nearest[hits]), np.rint(lines.modified[hits]))
        self._check_genome(sites, tallies)
        if not depths[_METHYL].any():
            raise FewmarkError(f"{self.file.name} counts 5hmC only. Give the pileup of 5mC (the code m), or of both.")
        depth = np.where(depths[_METHYL] > 0, depths.max(axis=0), 0)  # both kinds of line count the same reads
        betas = np.divide(modified.sum(axis=0), depth, out=np.full(n_sites, np.nan), where=depth > 0).clip(max=1)
        return betas[sites.site_of_probe], depth[sites.site_of_probe]

    def _tables(self) -> Iterator[pa.Table]:
        to_skip, block = self.n_skipped, b""
        for block in self.file.blocks(_BLOCK_BYTES):
            pieces = block.split(b"\n", to_skip) if to_skip else [block]
            to_skip -= len(pieces) - 1
            if not to_skip and (table := self._parse(pieces[-1])).num_rows:
                yield table

    def _parse(self, text: bytes) -> pa.Table:
        """Regular lines go straight to pyarrow. Others are first cleared of padding, comments and empty rows."""
        if self.delimiter == "\t" and b" " in text:  # older modkit puts spaces between its last columns
            text = text.replace(b" ", b"\t")
        try:
            return self._parse_regular(text)
        except pa.ArrowInvalid:
            text = re.sub(rb"[ \t]+", b"\t" if self.delimiter == "\t" else b"", text)
            text = re.sub(rb"(?m)^[\t,;]+|[\t,;\r]+$|^#.*", b"", text)
        try:
            return self._parse_regular(text + b"\n")
        except pa.ArrowInvalid as error:
            raise FewmarkError(
                f"{self.file.name} starts as {self.format.name}, but has a line that is not "
                f"({str(error)[:200]}). It may be cut off. Write or copy it again."
            ) from None

    def _parse_regular(self, text: bytes) -> pa.Table:
        types = {str(column): kind for column, kind in ({0: _NAMES} | self.format.types).items()}
        names = [str(column) for column in range(self.width)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 20),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )

    def _checked(self, table: pa.Table) -> Lines:
        lines = self.format.lines(table)
        is_sound = (lines.modified >= 0) & (lines.modified <= lines.depths) & (lines.depths <= _MOST_READS)
        is_sound &= (lines.positions >= 0) & (lines.positions < 1 << 31)
        if not is_sound.all():
            cells = table.slice(int(is_sound.argmin()), 1).to_pylist()[0].values()
            raise FewmarkError(
                f"{self.file.name} has a line whose position or counts are impossible (it holds {some(cells, 6)}). "
                "Write or copy the file again."
            )
        return lines

    def _check_genome(self, sites: Sites, tallies: Indices) -> None:
        n_lines, n_hits, n_near = tallies
        if not n_lines.any():
            first = self.file.first_lines[self.n_skipped].split()[0].split(self.delimiter)[0]
            raise FewmarkError(
                f"{self.file.name} has no read of 5mC on the chromosomes of {sites.source} "
                f"({some(sites.chromosomes, 3)}); its own first is {first}. Give files that name them alike."
            )
        if not is_same_genome(n_lines, n_hits, n_near):
            raise FewmarkError(
                f"{self.file.name} and {sites.source} seem to be on different builds of the genome: only "
                f"{n_hits.sum():,} of {counted(int(n_lines.sum()), 'line')} fall on a probe's CpG. Give the annotation "
                "of the build that the reads were aligned to (hg19 or hg38), with 'pos' the 1-based position of the C."
            )


def _are_shares(rows: list[list[str]]) -> bool:
    """Six columns are Bismark's only if they span one CpG, and the fourth is the last two as a percentage."""
    table = pd.DataFrame([row[1:] for row in rows if len(row) == 6]).apply(pd.to_numeric, errors="coerce")
    start, end, percent, methylated, unmethylated = (table[column] for column in table)
    is_right = (percent - 100 * methylated / (methylated + unmethylated)).abs().fillna(0) <= 1
    return bool((is_right & (end - start).between(0, 2)).mean() > 0.5)
