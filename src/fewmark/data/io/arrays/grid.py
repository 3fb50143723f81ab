"""Pairs of IDAT files as one matrix of beta values."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from fewmark.arrays import Floats, Indices
from fewmark.data.array_design import ArrayDesign, Role
from fewmark.data.io.arrays import quality
from fewmark.data.io.arrays.idat import Channel, read_idat
from fewmark.data.io.arrays.manifest import WHERE_TO_GET
from fewmark.data.io.arrays.noob import Placement, Scan
from fewmark.data.io.arrays.pairs import Pair
from fewmark.data.io.matrices.grids import Grid
from fewmark.data.origin import Origin
from fewmark.data.storage.disk import Stored
from fewmark.data.storage.writer import (
    MatrixWriter,
    check_room,
    part_of,
)
from fewmark.errors import FewmarkError, counted, some
from fewmark.runtime.threads import thread_map, usable_cores

#: A manifest lists 96% or more of its own array's beads. Arrays reuse addresses, so it lists many of another's too.
_LEAST_KNOWN_SHARE = 0.8
_ARRAYS_AT_ONCE = 8
_MOST_THREADS = 4


class IdatGrid(Grid):
    """Each array is processed alone. Arrays of several types give the probes that all the types share.

    Parameters
    ----------
    pairs : sequence of Pair
        The arrays.
    names : sequence of str
        Their sample ids.
    designs : sequence of ArrayDesign
        The manifests, or what a model has kept of them.
    max_detection_p : float or None
        A value with a larger detection p-value is made missing; 0.01 by default.
    source : str
        What messages call the files.
    """

    format = "IDAT"
    samples_in_rows = False

    def __init__(
        self,
        pairs: Sequence[Pair],
        names: Sequence[str],
        designs: Sequence[ArrayDesign],
        max_detection_p: float | None,
        source: str,
    ) -> None:
        self.source, self.notes, self.strays = source, [], {}
        self.column_ids, self.first_row_ids = pd.Index(names, dtype=object), pd.Index([], dtype=object)
        self._pairs, self._designs = pairs, _on_shared_probes(designs)
        self._max_detection_p = quality.DETECTION_P if max_detection_p is None else max_detection_p
        self._placements: list[Placement] = []
        first = self._placement(read_idat(pairs[0].green))
        check_room(source, (len(pairs), len(first.design.probes)))

    def row_ids(self) -> pd.Index:
        return self._read[1]

    def row_sheet(self) -> pd.DataFrame:
        return pd.DataFrame()

    def values(self, samples_in_rows: bool) -> Stored:
        return self._read[0]

    @cached_property
    def _rows(self) -> tuple[pd.Index, list[Indices | None]]:
        """The distinct probes, and for each design the row of each of its probes, or None if they are in order."""
        first = pd.Index(self._designs[0].probes, dtype=object)
        if len(self._designs) == 1 and first.is_unique:
            return first, [None]
        ids = first.unique()
        return ids, [ids.get_indexer(design.probes) for design in self._designs]

    @cached_property
    def _read(self) -> tuple[Stored, pd.Index]:
        ids, failed = self._rows[0], [""] * len(self._pairs)
        writer = MatrixWriter(self.source, (len(self._pairs), len(ids)))
        values = writer.matrix

        def fill(start: int) -> None:  # several rows together, as a row's values lie far apart in memory
            rows = range(start, min(start + _ARRAYS_AT_ONCE, len(values)))
            block = np.empty((len(rows), len(ids)), np.float32)
            for row in rows:
                block[row - start], failed[row] = self._process(self._pairs[row])
            writer.put(slice(rows.start, rows.stop), slice(None), block)

        starts = range(0, len(values), _ARRAYS_AT_ONCE)
        thread_map(fill, starts, 1 if len(starts) == 1 else min(usable_cores(), _MOST_THREADS))
        self._describe({name: why for name, why in zip(self.column_ids, failed, strict=True) if why})
        is_there = np.zeros(len(ids), bool)
        for placement in self._placements:
            rows = self._rows[1][self._designs.index(placement.design)]
            is_there[placement.found if rows is None else rows[placement.found]] = True
        if 2 * is_there.sum() > len(ids):  # a few empty rows are not worth a copy of the matrix
            return values, ids
        return part_of(self.source, values, np.arange(len(values)), np.flatnonzero(is_there)), ids[is_there]

    def _process(self, pair: Pair) -> tuple[Floats | float, str]:
        """One array's values, and why it failed if it did."""
        green, red = read_idat(pair.green), read_idat(pair.red)
        _check_partners(green, red)
        placement = self._placement(green)
        scan = Scan.of(placement, green.means, red.means)
        if quality.are_colours_swapped(scan):
            raise FewmarkError(f"{green.name} holds the red channel and {red.name} the green. Swap their names.")
        if quality.are_colours_random(scan):
            raise self._wrong_manifest(green, "its probes do not shine in the colours that are listed for them")
        if why := quality.failure(scan):
            return np.nan, why
        betas, rows = scan.betas(self._max_detection_p), self._rows[1][self._designs.index(placement.design)]
        if rows is None:
            return betas, ""
        with np.errstate(invalid="ignore"):  # the mean of EPICv2's replicates is missing where they all are
            return np.bincount(rows, np.nan_to_num(betas)) / np.bincount(rows, ~np.isnan(betas)), ""

    def _placement(self, channel: Channel) -> Placement:
        for known in self._placements:
            if np.array_equal(known.addresses, channel.addresses):
                return known
        if not self._designs:
            raise FewmarkError(
                f"{channel.name} ({channel.description}) holds raw intensities. Give the array's manifest with "
                f"--manifest. {WHERE_TO_GET}"
            )
        best = max((Placement.of(design, channel.addresses) for design in self._designs), key=lambda p: p.known_share)
        if best.known_share < _LEAST_KNOWN_SHARE:
            raise self._wrong_manifest(channel, f"only {best.known_share:.0%} of its beads are listed")
        counts = np.bincount(best.roles, minlength=len(Role))
        if not (counts[Role.GREEN] and counts[Role.RED] and counts[Role.NEGATIVE] + counts[Role.UNKNOWN_CONTROL]):
            raise FewmarkError(
                f"{channel.name} lacks the negative controls or the type I probes, which show the background. "
                "Give the whole file, as the scanner wrote it."
            )
        self._placements.append(best)
        return best

    def _wrong_manifest(self, channel: Channel, evidence: str) -> FewmarkError:
        manifests = some(design.source for design in self._designs)
        return FewmarkError(
            f"{channel.name} ({channel.description}) is not from the array of the manifest {manifests}: {evidence}. "
            "If it is from a methylation array, give that array's manifest with --manifest; otherwise leave it out."
        )

    def _describe(self, failed: dict[str, str]) -> None:
        used = tuple(design for design in self._designs if any(p.design is design for p in self._placements))
        are_unnamed = any(len(placement.controls[Role.UNKNOWN_CONTROL]) for placement in self._placements)
        dyes = "type I probes" if are_unnamed else "normalisation controls"
        method = f"noob on each array alone, with the dyes balanced on the {dyes}"
        if self._max_detection_p < 1:
            method += f", and values with a detection p-value above {self._max_detection_p:g} made missing"
        self.origin = Origin(method, used, self._max_detection_p, failed)
        self.notes.append(f"Beta values were made with {some(design.source for design in used)}, by {method}.")
        if are_unnamed and any((design.roles == Role.BOTH).any() for design in used):
            self.notes.append(
                "This manifest does not say what each control is for, so the beta values differ a little from "
                "minfi's. Illumina's manifest gives the same as minfi."
            )
        if failed:
            reasons = "; ".join(f"{name} ({why})" for name, why in failed.items())
            self.notes.append(f"{counted(len(failed), 'array')} failed, and gave no values: {reasons}.")


def _on_shared_probes(designs: Sequence[ArrayDesign]) -> list[ArrayDesign]:
    if len(designs) < 2:
        return list(designs)
    shared = set.intersection(*(set(design.probes) for design in designs))
    if not shared:
        raise FewmarkError(f"The manifests {some(design.source for design in designs)} share no probe. Give one.")
    return [design.only(shared) for design in designs]


def _check_partners(green: Channel, red: Channel) -> None:
    if not np.array_equal(green.addresses, red.addresses):
        cause = f"one has {green.description} and the other {red.description}"
    elif green.slot and red.slot and green.slot != red.slot:
        cause = f"one was scanned at {green.slot} and the other at {red.slot}"
    elif np.array_equal(green.means, red.means) and np.ptp(green.means):
        cause = "they hold the same intensities"
    else:
        return
    raise FewmarkError(f"{green.name} and {red.name} are not the two colours of one array: {cause}. Copy them again.")
