"""Where the probes' CpGs lie on the genome, and whether a pileup is of the same genome."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewmark.arrays import Array, Indices
from fewmark.data.io.knowledge.annotation import ONE_BASED_COLUMNS, ZERO_BASED_COLUMNS
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.errors import FewmarkError, some

#: Lines within this many bases of a probe show how often one would be hit by chance.
REACH = 25
_PROBE_COLUMNS = ("IlmnID", "feature", "probe", "probe id", "ID_REF", "ID", "TargetID", "cpg", "Name")
_CHROMOSOME_COLUMNS = ("chr", "chromosome", "chrom", "CpG_chrm", "seqnames")
_POSITION_BITS = 32
_LEAST_ENRICHMENT = 5
_HITS_TO_JUDGE_SPREAD = 40


def bare_chromosome(name: str) -> str:
    """A chromosome's name as every convention shares it: chrx is X, and pandas' 1.0 is 1."""
    return re.sub(r"^CHR|\.0$", "", name.strip().upper())


@dataclass(frozen=True, eq=False)
class Sites:
    """The CpGs of an array's probes.

    Attributes
    ----------
    source : str
        The annotation's name.
    chromosomes : dict of str to int
        A number for each `bare_chromosome`.
    keys : ndarray of shape (n_sites,)
        Each distinct site's chromosome and position as one number, in rising order.
    probes : Index
        The probes' ids.
    site_of_probe : ndarray of shape (n_probes,)
        The position of each probe's site among the keys.
    """

    source: str
    chromosomes: dict[str, int]
    keys: Indices
    probes: pd.Index
    site_of_probe: Indices

    def nearest(self, chromosomes: Indices, positions: Indices) -> tuple[Indices, Indices]:
        """For each 1-based position, the nearest site, and how many bases past that site's C it lies."""
        keys = (chromosomes.astype(np.int64) << _POSITION_BITS) + positions
        # A G belongs to the C before it, even where another CpG follows at once.
        sites = np.searchsorted(self._midpoints, keys)
        return sites, keys - self.keys[sites]

    @cached_property
    def _midpoints(self) -> Indices:
        return (self.keys[1:] + self.keys[:-1]) // 2


def read_sites(path: PathLike) -> Sites:
    """Read the position of each `cg` probe from an annotation or a manifest.

    Parameters
    ----------
    path : path
        A table with the probes' ids, `chr`, and `pos`, the 1-based position of the C. Illumina's `MAPINFO` and
        SeSAMe's 0-based `CpG_beg` serve too.

    Returns
    -------
    Sites
        The probes that have a position.
    """
    table = find_table(File.at(path))
    name, chromosome = table.file.name, table.column(*_CHROMOSOME_COLUMNS)
    position = table.column(*ONE_BASED_COLUMNS, *ZERO_BASED_COLUMNS)
    if (
        chromosome is None
        or position is None
        or (probe := table.column(*_PROBE_COLUMNS) or 0) in (chromosome, position)
    ):
        raise FewmarkError(
            f"{name} does not say where its probes lie: its columns are {some(table.header, 12)}. Give an annotation "
            "with the columns 'probe', 'chr' and 'pos', the 1-based position of the C."
        )
    ids, chromosomes, positions = table.texts([probe, chromosome, position], pad=True)
    # Other probes are not of a CpG, so they have no second strand to join.
    is_placed = pc.and_(pc.starts_with(ids, "cg"), pc.match_substring_regex(positions, r"^[1-9]\d{0,8}(\.0+)?$"))
    ids, chromosomes, positions = (column.filter(is_placed) for column in (ids, chromosomes, positions))
    if not len(ids):
        raise FewmarkError(f"{name} has no cg probe with a whole number in '{table.header[position]}'. Check the file.")
    encoded = chromosomes.combine_chunks().dictionary_encode()
    codes, distinct = pd.factorize(np.array([bare_chromosome(text) for text in encoded.dictionary.to_pylist()]))
    starts = positions.cast(pa.float64()).to_numpy().astype(np.int64) + (table.column(*ONE_BASED_COLUMNS) is None)
    keys = (codes[encoded.indices.to_numpy()].astype(np.int64) << _POSITION_BITS) + starts
    probes = pd.Index(pc.replace_substring_regex(ids, r"_[TB][CO]\d+$", "").to_numpy(), dtype=object)
    is_first = ~probes.duplicated()
    keys, site_of_probe = np.unique(keys[is_first], return_inverse=True)
    return Sites(name, {str(text): code for code, text in enumerate(distinct)}, keys, probes[is_first], site_of_probe)


def is_same_genome(n_lines: Indices, n_hits: Indices, n_near: Indices) -> bool:
    """Judge whether a pileup and an annotation count positions alike.

    On the right genome, a read that comes near a probe's CpG covers it too, so that position stands out from those
    around it. Two builds agree on the first stretch of a few chromosomes, so most chromosomes must show this.

    Parameters
    ----------
    n_lines, n_hits, n_near : ndarray of shape (n_chromosomes,)
        The pileup's lines on each chromosome, those on a probe's CpG, and the others within `REACH` of one.

    Returns
    -------
    bool
        False also if no line hits a probe.
    """

    def stands_out(hits: Array, near: Array) -> Array:
        return hits > _LEAST_ENRICHMENT * near / REACH

    if n_hits.sum() < _HITS_TO_JUDGE_SPREAD:
        return bool(stands_out(n_hits.sum(), n_near.sum()))
    return bool(n_lines[stands_out(n_hits, n_near)].sum() > n_lines.sum() / 2)
