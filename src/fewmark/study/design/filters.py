"""The samples and features that a study is about."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices
from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError, some, suggest
from fewmark.study.design.settings import Conditions

_CONTROL = re.compile(
    r"(?<![a-z])(controls?|ctrl|normal|healthy|benign|neg(ative)?|no|wild.?type)(?![a-z])|^non|^unmethylated|^untreated|(wt|[-−])$"
)


def folded(value: object) -> str:
    return " ".join(str(value).split()).casefold()


def find_name(wanted: str, names: Iterable[str], option: str) -> str:
    """The name that the user typed, whatever its letter case."""
    names = list(names)
    alike = [name for name in names if folded(name) == folded(wanted)]
    if wanted not in names and len(alike) != 1:
        raise FewmarkError(f"{option} names '{wanted}', which does not occur. {suggest(str(wanted), names)}")
    return wanted if wanted in names else alike[0]


def condition_pairs(conditions: Conditions, option: str) -> list[tuple[str, object]]:
    """Return the column and the wanted values of each of the `conditions` of an `option`."""
    if isinstance(conditions, Mapping):
        return list(conditions.items())
    texts = [conditions] if isinstance(conditions, str) else list(conditions or ())
    if wrong := [text for text in texts if "=" not in text]:
        raise FewmarkError(f"{option} '{wrong[0]}' has no '='. Write it as COLUMN=VALUE or COLUMN=VALUE,VALUE.")
    return [(column, values) for column, _, values in (text.partition("=") for text in texts)]


def named_columns(*conditions: Conditions) -> list[str]:
    return [column for one in conditions for column, _ in condition_pairs(one, "The condition")]


def split_values(text: str, present: Iterable[str]) -> list[str]:
    """The values in a list with commas, which may hold commas themselves: "GBM, MES,GBM, RTK I" is two.

    The longest values that occur are taken. What is left is returned too, for the caller to refuse.
    """

    def key(value: str) -> tuple[str, ...]:
        return tuple(map(folded, value.split(",")))

    present = list(present)
    by_parts, parts = {key(value): value for value in present}, text.split(",")
    readings: dict[int, tuple[int, list[str]]] = {len(parts): (0, [])}  # from each part on: the strays, and the values
    for start in reversed(range(len(parts))):
        options = []
        for end in range(len(parts), start, -1):
            typed = ",".join(parts[start:end]).strip()
            is_known, (strays, rest) = key(typed) in by_parts, readings[end]
            value = by_parts[key(typed)] if is_known and typed not in present else typed
            options.append((strays + (0 if is_known else end - start), [value, *rest]))
        readings[start] = min(options, key=lambda option: option[0])
    return readings[0][1]


def matching(cohort: Cohort, conditions: Conditions, option: str) -> Array:
    """The samples that meet every condition."""
    keep = np.ones(cohort.shape[0], bool)
    for name, wanted in condition_pairs(conditions, option):
        column = cohort.column(name).dropna().map(folded).reindex(cohort.samples.index)
        present = cohort.column(name).dropna().astype(str).groupby(column).first()
        if isinstance(wanted, str):
            wanted = split_values(wanted, present)
        values = wanted if isinstance(wanted, Iterable) else [wanted]
        keep &= column.isin([folded(find_name(str(value), present, f"{option} {name}")) for value in values]).to_numpy()
    if not keep.any():
        raise FewmarkError(f"No sample of {cohort.source} meets all the conditions of {option}. Loosen one.")
    return keep


def where(cohort: Cohort, conditions: Conditions) -> Cohort:
    if not conditions:
        return cohort
    keep = matching(cohort, conditions, "--where")
    return cohort.subset(keep, note=f"--where kept {keep.sum():,} of {len(keep):,} samples.")


def feature_positions(cohort: Cohort, ids: list[str], option: str, *, all_needed: bool) -> Indices:
    """Where the listed features are, matched exactly or else by letter case."""
    positions = cohort.features.get_indexer(ids)
    if (positions < 0).any():
        lower = pd.Series(np.arange(cohort.shape[1]), cohort.features.str.casefold())
        by_case = lower[~lower.index.duplicated(keep=False)].reindex([name.casefold() for name in ids])
        positions = np.where(positions < 0, by_case.fillna(-1).to_numpy(int), positions)
    absent = [name for name, position in zip(ids, positions, strict=True) if position < 0]
    if absent and (all_needed or len(absent) == len(ids)):
        removed = " A feature that --features or --exclude leaves out cannot be named." if cohort.dropped else ""
        raise FewmarkError(
            f"{option} names features that are not among those of {cohort.source}: {some(absent)}. "
            f"Its ids look like {some(cohort.features[:3])}.{removed}"
        )
    return np.unique(positions[positions >= 0])


def class_code(cohort_classes: Array, positive: str | None) -> int | None:
    """The positive class of a two-class cohort: the one named, or else the second, unless that is a control."""
    if len(cohort_classes) != 2:
        if positive is not None:
            raise FewmarkError(f"--positive is for two classes, but there are {len(cohort_classes)}. Leave it out.")
        return None
    if positive is None:
        first, second = (bool(_CONTROL.search(folded(name))) for name in cohort_classes)
        return 0 if second and not first else 1
    return list(cohort_classes).index(find_name(positive, cohort_classes, "--positive"))
