"""Sample ids that a pipeline wrapped in a path, such as bam/S1.sorted.bam or S1Aligned.sortedByCoord.out.bam."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import product

from fewmark.data import tcga

_SUFFIX_START = re.compile(r"[._/\\ -]|Aligned|ReadsPerGene")
_PREFIX_END = re.compile(r"[._/\\ -]")
_FOLDERS = re.compile(r".*[/\\]")
_STAR_ENDING = re.compile(r"[._]?Aligned\..*")
_TRIED_IDS = 50


def without_shared_ends(ids: Sequence[str], offered: set[str], key: Callable[[str], str]) -> dict[str, str]:
    """Each id less its folders and whichever shared start and end make the most of them match.

    Ends are cut at separators only. `offered` has the `key` of each of the sheet's ids. The answer is empty if no cut
    makes any id match.
    """
    if not ids or any(map(tcga.is_barcode, ids)):  # a barcode's end says whether the sample is a tumour
        return {}
    best, most = {}, 0
    for names in (list(ids), [_STAR_ENDING.sub("", _FOLDERS.sub("", name)) for name in ids]):
        for start, end in product(*_cuts(names)):
            tried = [name[start : len(name) - end] for name in names[:_TRIED_IDS]]
            # What is left of "tumour_1" would match any column of numbers.
            is_bare_number = start and names[0][start - 1] not in "/\\" and tried[0].isdigit()
            matches = 0 if is_bare_number else len({key(name) for name in tried if name} & offered)
            if matches > most:
                best = {whole: name[start : len(name) - end] for whole, name in zip(ids, names, strict=True)}
                most = matches
    return best


def _cuts(names: list[str]) -> tuple[list[int], list[int]]:
    """The lengths at which the shared start, and the shared end, can be cut off."""
    start = os.path.commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071 (these are no paths)
    end = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    if len(names) == 1:  # one id shares all of itself, so only its extensions go
        end = "".join(end.partition(".")[1:])
    starts = [gap.end() for gap in _PREFIX_END.finditer(start)]
    return [0, *starts], [0, *sorted(len(end) - gap.start() for gap in _SUFFIX_START.finditer(end))]
