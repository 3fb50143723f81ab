"""Classes that the user joins into one."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import pandas as pd

from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError, some
from fewmark.study.design.filters import find_name, folded
from fewmark.study.design.settings import Merges

OTHERS = "*"


def resolve_merges(merges: Merges, classes: Collection[str]) -> dict[str, str]:
    """Say which class becomes which.

    Parameters
    ----------
    merges : str, list of str, dict or None
        What the user asked for. An old class of "*" stands for all that are neither merged nor named as a new class.
    classes : collection of str
        The classes in the sheet.

    Returns
    -------
    dict
        The new name of each class that is mentioned, and under "*" that of all the others.

    Examples
    --------
    >>> resolve_merges(["GBM=GBM, MES,GBM, RTK I", "other=*"], ["GBM, MES", "GBM, RTK I", "PXA"])
    {'GBM, MES': 'GBM', 'GBM, RTK I': 'GBM', '*': 'other', 'GBM': 'GBM', 'other': 'other'}
    """
    renames: dict[str, str] = {}
    requests = _requests(merges)
    for new, listed in requests:
        for old in _split(listed, classes) if isinstance(listed, str) else map(str, listed):
            name = OTHERS if old.strip() == OTHERS else find_name(old, classes, "--merge")
            if renames.setdefault(name, new) != new:
                raise FewmarkError(f"--merge puts '{name}' into both '{renames[name]}' and '{new}'. Choose one.")
    return renames | {new: new for new, _ in requests if new not in renames}


def merged(cohort: Cohort, renames: Mapping[str, str]) -> Cohort:
    """Rename a cohort's classes.

    Parameters
    ----------
    cohort : Cohort
        A labelled cohort.
    renames : dict
        The new name of each old class. Letter case matters only where two old classes differ in it.

    Returns
    -------
    Cohort
        The same samples with their new labels, and a note on the change.
    """
    old = pd.Series(cohort.labels, cohort.samples.index)
    by_spelling = {folded(name): new for name, new in renames.items() if name not in set(old)}
    new = old.map(lambda name: renames.get(name, by_spelling.get(folded(name), renames.get(OTHERS, name))))
    changed = old[old != new]
    if changed.empty:
        return cohort
    parts = [f"'{name}' from {some(sorted(set(olds)), 10)}" for name, olds in changed.groupby(new[changed.index])]
    samples = cohort.samples.assign(**{str(cohort.column(str(cohort.label)).name): new})
    return replace(cohort, samples=samples, notes=(*cohort.notes, f"Merged classes: {'; '.join(parts)}."))


def against_the_rest(renames: Mapping[str, str], classes: Collection[str]) -> str | None:
    """Return the one of two `classes` that `renames` sets against all the others, if it does so."""
    if len(classes) != 2 or renames.get(OTHERS) not in classes:
        return None
    return next(name for name in classes if name != renames[OTHERS])


def _requests(merges: Merges) -> list[tuple[str, str | Iterable[str]]]:
    if isinstance(merges, Mapping):
        return [(str(new), old if isinstance(old, Iterable) else str(old)) for new, old in merges.items()]
    requests: list[tuple[str, str | Iterable[str]]] = []
    for text in [merges] if isinstance(merges, str) else merges or ():
        new, _, old = text.partition("=")
        if not new.strip() or not old.strip():
            raise FewmarkError(f"--merge '{text}' needs a name on both sides of '='. Write it as NEW=OLD,OLD.")
        requests.append((new.strip(), old))
    return requests


def _split(text: str, classes: Collection[str]) -> list[str]:
    """Cut a list at its commas, except those inside a class's name."""
    known, pieces, names = {folded(name) for name in classes}, text.split(","), []
    while pieces:
        fitting = (n for n in range(len(pieces), 0, -1) if folded(",".join(pieces[:n])) in known)
        count = next(fitting, 1)
        names.append(",".join(pieces[:count]).strip())
        pieces = pieces[count:]
    return [name for name in names if name]
