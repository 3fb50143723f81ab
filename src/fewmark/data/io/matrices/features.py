"""Feature ids: those that are damaged, repeated, or no features at all."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.io.text.columns import Hints
from fewmark.data.storage.disk import Stored
from fewmark.errors import FewmarkError, counted, some

FEATURE_LIKE = r"(?i)^(cg\d{8}|ch\.|ENS[A-Z]*[GT]\d|[a-z]{3}[-.](mir|let)|MIMAT\d|ILMN_|AFFX|A_\d\d_P)|_at$"
_DESIGN_SUFFIX = r"_[TB][CO]\d+$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_DATE = rf"(?i)^(\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{{4}})$"
SUMMARY_ROW = (  # of HTSeq, STAR and spreadsheets
    r"^(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)$"
    r"|^N_(unmapped|multimapping|noFeature|ambiguous)$|(?i:^(grand )?totals?:?$)|^Sum$"
)
_CPG = r"^(cg\d{8}|ch\.\w+\.\d+[FR]?)"
_CONTROL_PROBE = r"^(rs\d+|ctl[_-].*|nv-GRCh.*)$"
_SEX_CHROMOSOMES = ("X", "Y", "x", "y", "23", "24")


def matching(ids: pd.Index, pattern: str) -> Array:
    return pc.match_substring_regex(pa.array(ids, pa.string()), pattern).to_numpy(zero_copy_only=False)


def without_design_suffix(ids: pd.Index) -> pd.Index:
    """EPICv2's cg00002033_TC11 is the cg00002033 of the 450k and EPIC arrays."""
    suffixed = matching(ids, rf"^(cg|ch\.|rs|nv-).*{_DESIGN_SUFFIX}")
    if not suffixed.any():
        return ids
    return pd.Index([name.rpartition("_")[0] if cut else name for name, cut in zip(ids, suffixed, strict=True)])


def tidy_features(values: Stored, ids: pd.Index, source: str, hints: Hints) -> tuple[Indices, pd.Index, list[str]]:
    """The columns that are features, their ids, and notes."""
    notes = _date_notes(ids, source)
    is_known = ids.isin(hints.known_features)
    bare = pd.Index(np.where(is_known, ids, without_design_suffix(ids)), dtype=object)
    if suffixed := int((bare != ids).sum()):
        notes.append(f"Removed the EPICv2 design suffix from {counted(suffixed, 'probe id')}.")
    blank, summary = bare.isin(["", "NA"]) & ~is_known, matching(bare, SUMMARY_ROW) & ~is_known
    if blank.any():
        notes.append(f"Set aside {counted(int(blank.sum()), 'feature')} without an id.")
    if summary.any():
        notes.append(f"Set aside {counted(int(summary.sum()), 'summary row')}: {some(bare[summary])}.")
    # A numeric label among the features would predict itself. A gene that the label is named after stays.
    spellings = "|".join(r"[^\pL\pN]*".join(("", *name, "")) for name in hints.sheet_columns if name)
    labels = matching(bare, f"(?i)^({spellings})$") & ~is_known & ~blank
    labels[labels] = [_are_codes(values[:, column]) for column in np.flatnonzero(labels)]
    if labels.any():
        notes.append(
            f"Set aside the feature {some(bare[labels])}, as it is named like a column that describes samples."
        )
    columns = np.flatnonzero(~blank & ~summary & ~labels)
    return columns, bare[columns], notes


def merge_repeats(values: Stored, columns: Indices, ids: pd.Index) -> tuple[Indices, pd.Index, list[str]]:
    """The columns and ids that are left, and a note, once repeats are averaged into the first of them, in place."""
    if ids.is_unique:
        return columns, ids, []
    repeated, first = _average_repeats(values, columns, ids), ~ids.duplicated()
    note = f"Averaged the repeats of {counted(len(repeated), 'feature id')}: {some(repeated)}."
    return columns[first], ids[first], [note]


def _are_codes(column: Floats) -> bool:
    """Whether these are a few whole numbers that repeat, rather than measurements."""
    distinct = np.unique(column[~np.isnan(column)])
    return bool(np.all(distinct == distinct.round())) and len(distinct) <= max(10, len(column) / 2)


def _average_repeats(values: Stored, columns: Indices, ids: pd.Index) -> list[str]:
    repeated = ids.duplicated(keep=False)
    groups: dict[str, list[int]] = {}
    for name, column in zip(ids[repeated], columns[repeated], strict=True):
        groups.setdefault(name, []).append(column)
    for group in groups.values():
        block = values[:, group].astype(np.float64)
        with np.errstate(invalid="ignore"):  # 0/0 leaves a value missing where all its repeats are
            values[:, group[0]] = np.nansum(block, axis=1) / np.isfinite(block).sum(axis=1)
    return list(groups)


def _date_notes(ids: pd.Index, source: str) -> list[str]:
    """Name the gene symbols that a spreadsheet turned into dates. They are never guessed back."""
    dated = matching(ids, _DATE)
    if matching(ids, r"^[A-Z]").mean() > 0.9:  # among symbols, a date's serial number
        dated = dated | matching(ids, r"^(3[6-9]|4\d)\d{3}$")
    dates = ids[dated]
    if dates.has_duplicates:
        raise FewmarkError(
            f"A spreadsheet has turned {len(dates):,} gene ids of {source} into dates, and "
            f"{some(dates[dates.duplicated()].unique())} each stand for two genes (1-Mar is MARC1 or MARCH1). "
            "Export the table again from its source, or import its id column as text."
        )
    return [f"Ids that a spreadsheet seems to have turned into dates are kept as such: {some(dates)}."] * bool(
        len(dates)
    )


def unwanted_probes(ids: pd.Index, chromosome: pd.Series | None, controls: bool, sex: bool) -> dict[str, pd.Index]:
    """The probes that tell patients, batches or sexes apart rather than tumours, if this is methylation."""
    if not matching(ids, _CPG).any():
        return {}
    unwanted = {"control or SNP (rs) probe": ids[matching(ids, _CONTROL_PROBE)]} if controls else {}
    if sex and chromosome is not None:
        unwanted["sex-chromosome probe"] = chromosome.index[chromosome.isin(_SEX_CHROMOSOMES)]
    return unwanted


def find_features(ids: pd.Index, wanted: frozenset[str]) -> tuple[pd.Index, list[str]]:
    """`ids`, respelt as in `wanted` where they differ only by R's renaming, case or an Ensembl version, and a note.

    Only one-to-one matches count. No miRNA is given an arm: hsa-mir-21 is not hsa-miR-21-5p.
    """
    absent = pd.Index(sorted(wanted), dtype=object).difference(ids)
    if absent.empty:
        return ids, []
    ours, theirs = _loosely(ids), _loosely(absent)
    single = np.flatnonzero(~ours.duplicated(keep=False) & ~ids.isin(wanted))
    absent, theirs = absent[~theirs.duplicated(keep=False)], theirs.drop_duplicates(keep=False)
    found = ours[single].get_indexer(theirs)
    places, names = single[found[found >= 0]], ids.to_numpy(copy=True)
    if not len(places):
        return ids, []
    names[places] = absent[found >= 0]
    pairs = some((f"{ids[place]} as {names[place]}" for place in places), 3)
    return pd.Index(names, dtype=object), [f"Matched {counted(len(places), 'feature id')} spelt differently: {pairs}."]


def _loosely(ids: pd.Index) -> pd.Index:
    keys = pc.utf8_lower(pa.array(without_design_suffix(ids), pa.string()))
    for pattern, replacement in ((r"^(ens[a-z]+\d+)\.\d+$", r"\1"), (r"^x(\d)", r"\1"), (r"[^\pL\pN_]", ".")):
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return pd.Index(keys.to_numpy(zero_copy_only=False), dtype=object)


def r_name(name: str) -> str:
    """What R's make.names makes of an id."""
    dotted = re.sub(r"[^\w.]", ".", name)
    return dotted if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{dotted}"
