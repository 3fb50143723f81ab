"""Columns that are quantities of a sample, such as counts, TPM or coverage, and so are not samples themselves."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import Hints
from fewmark.data.scales import Form
from fewmark.errors import FewmarkError, counted, some, suggest

# Names are compared without case and punctuation. Within each list, an earlier one is preferred.
_COUNTS = (
    *("unstranded", "numreads", "estcounts", "expectedcount", "rawcount", "readcount", "count", "reads", "nreads"),
    *("rawreads", "strandedfirst", "strandedsecond"),
)
_CYCLES = ("ct", "cq", "crt", "ctvalue", "cqvalue", "ctmean", "meanct", "cqmean", "meancq")
_LEVELS = (
    *("betavalue", "avgbeta", "beta", "normalizedcount", "normalisedcount", "normcount", "tpm", "tpmunstranded"),
    *("readspermillionmirnamapped", "cpm", "rpm", "fpkm", "fpkmunstranded", "fpkmuq", "fpkmuqunstranded", "rpkm"),
    *("lfqintensity", "intensity", "ibaq", "signal", "expression", "abundance", "npx", "value", "mvalue"),
    *("normalized", "normalised", "scaledestimate", "log2tpm", "log2cpm", "logcpm"),
)
_MEASUREMENTS = (*_COUNTS, *_CYCLES, *_LEVELS)
#: Figures about a measurement, or about a feature, that are never the values unless the user asks for them.
_SIDE_FIGURES = (
    *("length", "effectivelength", "efflength", "medianlengthnormalized", "gc", "gccontent", "isopct", "score"),
    *("coverage", "cov", "depth", "numcs", "numts", "peptides", "uniquepeptides", "msmscount", "nbeads", "flag"),
    *("total", "sum", "mean", "basemean", "median", "average", "sd", "stdev", "se", "stderr", "variance", "ctsd"),
    *("fpkmconflo", "fpkmconfhi", "posteriormeancount", "posteriorstandarddeviationofcount", "pmetpm", "pmefpkm"),
    *("isopctfrompmetpm", "classcode", "nearestrefid", "tssid", "copies"),
)
_ALSO_NAME_GROUPS = ("ct", "cq", "sd", "se", "gc", "beta")  # P1_CT may be a control, and P1_SD stable disease
_MOST_QUANTITIES = 40
#: A name without digits that has one of these words, such as transcript_length, is a side figure too.
_FIGURE_WORDS = frozenset(
    ["length", "len", "mapq", "frac", "percent", "percentage", "pct", "mean", "median", "average", "score", "zscore"]
) | {"coverage", "depth", "position", "coordinate", "umis"}
_SEPARATOR = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])")
_NUMBERED = re.compile(r"(coverage|numCs|numTs)(\d+)")  # methylKit


class Choice(NamedTuple):
    """The columns that hold the values, their samples' ids, and the name of their quantity if they have one."""

    positions: list[int]
    samples: list[str]
    quantity: str | None
    note: str


def _known(name: str, wanted: str | None = None) -> str | None:
    """The quantity that a name stands for, also in the plural."""
    key = plain(name)
    keys = (key, key.removesuffix("s"))
    return next((key for key in keys if key in _MEASUREMENTS or key in _SIDE_FIGURES), key if key == wanted else None)


def _is_worded_as_figure(name: str) -> bool:
    return not any(map(str.isdigit, name)) and not _FIGURE_WORDS.isdisjoint(map(str.lower, _SEPARATOR.split(name)))


def is_measurement(name: str) -> bool:
    """Whether a column of this name would hold a sample's values, as `TPM` or `Ct` does."""
    return _known(name) in _MEASUREMENTS


def form_of(quantity: str | None) -> Form | None:
    """The form of values that a quantity's name vouches for."""
    key = _known(quantity or "")
    return "counts" if key in _COUNTS else "ct" if key in _CYCLES else None


def are_one_samples_quantities(names: Collection[str]) -> bool:
    """Whether these columns are all quantities, so that the table describes a single sample."""
    return len(names) <= _MOST_QUANTITIES and all(map(_known, names)) and any(map(is_measurement, names))


def choose_quantity(offered: Sequence[str], hints: Hints, source: str) -> str:
    """The one of these names that the user asked for, or that a model was trained on, or else the best.

    Counts come before the values that are made from them.
    """
    if wanted := hints.quantity:
        key = plain(wanted)
        named = [name for name in offered if plain(name) == key]
        named = named or [name for name in offered if _are_alike(name, wanted)]
        if not named:
            raise FewmarkError(f"{source} has no quantity '{wanted}'. {suggest(wanted, offered)}")
        return named[0]
    if not any(map(is_measurement, offered)):
        raise _unknown_layout(source, offered)
    ranked = sorted(filter(is_measurement, offered), key=lambda name: _MEASUREMENTS.index(str(_known(name))))
    if hints.trained_on is None:
        return ranked[0]
    if as_in_training := [name for name in ranked if _are_alike(name, hints.trained_on)]:
        return as_in_training[0]
    if form_of(hints.trained_on) != "counts" and form_of(ranked[0]) == "counts" and form_of(ranked[-1]) is None:
        raise FewmarkError(
            f"{source} has several quantities ({some(ranked, 8)}), and the model was not trained on counts. "
            "Name the one that it was trained on with --quantity."
        )
    return ranked[0]


def _are_alike(name: str, other: str) -> bool:
    """Whether two names stand for one quantity, as Salmon's TPM and the GDC's tpm_unstranded do."""
    first, second = (str(_known(one) or plain(one)) for one in (name, other))
    return first.removesuffix("unstranded") == second.removesuffix("unstranded")


def choose_columns(
    names: Sequence[str], sample: str, hints: Hints, listed: Collection[str], source: str
) -> Choice | None:
    """One column for each sample of a table with samples in columns, or None if every column is a sample.

    Parameters
    ----------
    names : sequence of str
        The names of the columns of numbers.
    sample : str
        The id to give the sample, if the whole table is about one.
    hints : Hints
        With the quantity that the user asked for.
    listed : collection of str
        The cells of the sample sheet. A column that is listed there is a sample, whatever its name.
    source : str
        The file's name, for messages.
    """
    key = plain(hints.quantity) if hints.quantity else None
    bare = [name for name in names if name not in listed and _known(name, key)]
    others = [name for name in names if name not in bare]
    if chosen := _of_several_a_sample(names, others, hints, listed, source):
        return chosen
    bare += [name for name in others if name not in listed and _is_worded_as_figure(name)]
    others = [name for name in others if name not in bare]
    if not bare:
        return None
    is_asked_for = key is not None and any(_are_alike(name, key) for name in bare)
    if not others or is_asked_for:
        quantity = choose_quantity(bare, hints, source)
        note = f"Took {source} as one sample, and named it {sample}."
        if len(names) > 1:
            offered = some((name for name in names if name != quantity), 10)
            note += f" Its values are the column {quantity}; --quantity names another: {offered}."
        return Choice([names.index(quantity)], [sample], quantity, note)
    could_be_one_sample = any(map(is_measurement, bare)) and len(others) <= max(3, len(bare))
    if could_be_one_sample and not any(name in listed for name in others):
        raise _unknown_layout(source, names)
    positions = [position for position, name in enumerate(names) if name not in bare]
    return Choice(positions, others, None, f"Set aside columns that are quantities, not samples: {some(bare, 10)}.")


def _unknown_layout(source: str, names: Sequence[str]) -> FewmarkError:
    return FewmarkError(
        f"{source} has a layout that fewmark does not know: its columns seem to be quantities ({some(names, 8)}), not "
        "samples. Name the one that holds the values with --quantity, or keep only the ids and the samples' columns."
    )


def _split(name: str, wanted: str | None) -> tuple[str, str] | None:
    """The sample and the quantity in a name such as S1_TPM, FPKM.S1 or S1(norm). The longest quantity counts."""
    if name.endswith("(norm)"):  # miRDeep2. Without the brackets, "norm" is more often normal tissue.
        return name.removesuffix("(norm)").strip(), "norm" if wanted == "norm" else "normalized"
    if numbered := _NUMBERED.fullmatch(name):
        return numbered[2], numbered[1]
    gaps = [gap.span() for gap in _SEPARATOR.finditer(name) if gap.start() > 0 and gap.end() < len(name)]
    ways = [(name[:start], name[end:]) for start, end in gaps] + [(name[end:], name[:start]) for start, end in gaps]
    found = [(sample, quantity) for sample, quantity in ways if _known(quantity, wanted)]
    return max(found, key=lambda way: len(way[1]), default=None)


def _of_several_a_sample(
    names: Sequence[str], candidates: list[str], hints: Hints, listed: Collection[str], source: str
) -> Choice | None:
    """The choice in a wide table that has more than one column for each sample."""
    wanted = hints.quantity
    groups: dict[str, dict[str, str]] = defaultdict(dict)  # for each quantity, each sample's column
    for name in candidates:
        if name not in listed and (parts := _split(name, plain(wanted) if wanted else None)):
            groups[parts[1].strip(")]")][parts[0]] = name
    samples = {sample for group in groups.values() for sample in group}
    grouped = {name for group in groups.values() for name in group.values()}
    rest = [name for name in candidates if name not in grouped]
    unnamed = {name: name for name in rest if name in samples}
    companions = {name for name in rest if name not in listed and not samples.isdisjoint(_parts(name))}
    if len(groups) == 1 and plain(next(iter(groups))) in _ALSO_NAME_GROUPS and not wanted:
        return None
    if not groups or len(grouped) + len(unnamed) + len(companions) < 1.5 * len(samples):
        return None
    quantity = None if 2 * len(unnamed) > len(samples) and not wanted else choose_quantity(list(groups), hints, source)
    columns = {name: sample for sample, name in (unnamed if quantity is None else groups[quantity]).items()}
    if quantity is None:
        columns |= {name: name for name in rest if name not in companions}
    positions = [position for position, name in enumerate(names) if name in columns]
    aside = [name for name in names if name not in columns]
    used = "the columns named after samples alone" if quantity is None else f"each sample's {quantity}"
    note = f"Used {used}; set aside {counted(len(aside), 'other column')}: {some(aside)}. --quantity names another."
    return Choice(positions, [columns[names[position]] for position in positions], quantity, note)


def _parts(name: str) -> list[str]:
    """What stands before and after each separator in a name."""
    return [part for gap in _SEPARATOR.finditer(name) for part in (name[: gap.start()], name[gap.end() :])]
