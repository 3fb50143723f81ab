"""Files of one sample each as a matrix of beta values, with the read depths beside it."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.data.io.matrices.grids import Grid
from fewmark.data.io.matrices.memory import check_fits
from fewmark.data.io.reads.by_probe import ProbeFile
from fewmark.data.io.reads.pileups import Pileup
from fewmark.data.io.reads.sites import read_sites
from fewmark.data.io.text.files import PathLike
from fewmark.data.origin import Origin
from fewmark.errors import FewmarkError, counted, some

_ENDINGS = re.compile(
    r"(?i)(\.(gz|bgz|bz2|zst|txt|tsv|csv|xlsx|bed|bedmethyl|bedgraph|cov|bismark|zero|CpG_report|CX_report))+$"
)
_DEEPEST = np.iinfo(np.uint16).max


def sample_name(path: Path) -> str:
    """A file's name without the endings that tell its format."""
    return _ENDINGS.sub("", path.name) or path.name


class ReadsGrid(Grid):
    """The features are the probes that any sample has a value for.

    Parameters
    ----------
    files : sequence of Pileup or ProbeFile
        One for each sample.
    annotation : path or None
        The probes' positions, which pileups need.
    known_features : frozenset of str
        A model's probes. They stay among the features even if they were not read.
    source : str
        What messages call the files.
    """

    samples_in_rows = False

    def __init__(
        self,
        files: Sequence[Pileup | ProbeFile],
        annotation: PathLike | None,
        known_features: frozenset[str],
        source: str,
    ) -> None:
        self.source, self.notes, self.strays = source, [], {}
        self.format = some(dict.fromkeys(f.format.name if isinstance(f, Pileup) else f.format for f in files))
        self.column_ids = pd.Index([sample_name(file.file.path) for file in files], dtype=object)
        self.first_row_ids = pd.Index([], dtype=object)
        self._files, self._known = files, known_features
        pileup = next((file for file in files if isinstance(file, Pileup)), None)
        if pileup is not None:
            if annotation is None:
                raise FewmarkError(
                    f"{pileup.file.name} is a {pileup.format.name} file, which has positions and no probe ids. Give "
                    "--annotation, a table with the columns 'probe', 'chr' and 'pos' on the same build of the genome."
                )
            self._sites = read_sites(annotation)
            check_fits(source, len(self._sites.probes), len(files), copies=3)

    def row_ids(self) -> pd.Index:
        return self._read[1]

    def row_sheet(self) -> pd.DataFrame:
        return pd.DataFrame()

    def values(self, samples_in_rows: bool) -> Floats:
        return self._read[0]

    def _sample(self, file: Pileup | ProbeFile) -> tuple[pd.Index, Floats, Floats | None]:
        if isinstance(file, Pileup):
            betas, depths = file.read(self._sites)
            return self._sites.probes, betas, depths
        probes, values, known_depths, were_percentages = file.read()
        if were_percentages:
            self.notes.append(f"The values of {file.file.name} are percentages, and were divided by 100.")
        return probes, values, known_depths

    @cached_property
    def _read(self) -> tuple[Floats, pd.Index]:
        ids = pd.Index([], dtype=object)
        samples = []
        for file in self._files:
            probes, betas, depths = self._sample(file)
            ids = probes if ids.empty or ids.equals(probes) else ids.union(probes, sort=False)
            columns = slice(len(ids)) if ids is probes else ids.get_indexer(probes)
            counts = None if depths is None else np.ceil(depths).clip(max=_DEEPEST).astype(np.uint16)
            samples.append((columns, betas.astype(np.float32), counts))
        is_kept = ids.isin(self._known)
        for columns, betas, _ in samples:
            is_kept[columns] |= ~np.isnan(betas)
        values = np.empty((len(samples), is_kept.sum()), np.float32, order="F")
        all_depths = {}
        for row, (columns, betas, counts) in enumerate(samples):
            spread = np.full(len(ids), np.nan, np.float32)
            spread[columns] = betas
            values[row] = spread[is_kept]
            if counts is not None:
                spread[columns] = counts
                all_depths[self.column_ids[row]] = np.nan_to_num(spread[is_kept]).astype(np.uint16)
        if all_depths:
            self._describe(pd.DataFrame(np.array(list(all_depths.values())), list(all_depths), ids[is_kept]))
        return values, ids[is_kept]

    def _describe(self, depth: pd.DataFrame) -> None:
        self.origin = Origin("counting the methylated reads at each probe's CpG, over both strands", depth=depth)
        counts = depth.to_numpy()
        n_read = np.count_nonzero(counts, axis=1)
        mean_depths = counts.sum(axis=1) / np.maximum(n_read, 1)
        summaries = (
            f"{name} has {counted(int(count), 'probe')} read ({mean:.1f} times on average)"
            for name, count, mean in zip(depth.index, n_read, mean_depths, strict=True)
        )
        self.notes.append(f"{some(summaries, 3)}.")
