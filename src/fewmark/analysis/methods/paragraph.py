"""A paragraph as an ordered list of sentences, each of which says which options it speaks for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fewmark.data.cohort import Cohort
from fewmark.errors import counted
from fewmark.study.design.filters import condition_pairs, split_values
from fewmark.study.design.settings import Conditions

Run = TypeVar("Run")

#: The options that need no sentence, with the reason. A test fails for an option that has neither.
WITHOUT_A_SENTENCE = {
    "out": "It only says where the results go.",
    "jobs": "The results are the same at any number of workers.",
    "scheduler": "The results are the same on threads and on Dask.",
    "progress": "It only shows progress bars.",
    "cache": "A cached matrix has the same values as a parsed one.",
    "memory": "A matrix on disk has the same values as one in memory.",
    "samples": "The sheet is known by its column of classes, which has a sentence.",
    "samples_in_rows": "It only says which way round the file lies.",
    "id_column": "It only says how the sheet is joined to the matrix.",
}


@dataclass
class Paragraph(Generic[Run]):
    """Functions from a run to a sentence or two, in the order in which they were added.

    Attributes
    ----------
    writers : list of callable
        Each returns "" where it has nothing to say.
    options : set of str
        The options that they speak for.
    """

    writers: list[Callable[[Run], str]] = field(default_factory=list)
    options: set[str] = field(default_factory=set)

    def sentence(self, *options: str) -> Callable[[Callable[[Run], str]], Callable[[Run], str]]:
        """Return a decorator that adds a function as the next sentence, which speaks for these `options`."""

        def add(writer: Callable[[Run], str]) -> Callable[[Run], str]:
            self.writers.append(writer)
            self.options.update(options)
            return writer

        return add

    def write(self, run: Run) -> str:
        """Return the paragraph for a `run`."""
        return joined(writer(run) for writer in self.writers)


def joined(sentences: Iterable[str]) -> str:
    """Return the `sentences` that are not empty, as one text."""
    return " ".join(filter(None, sentences))


def listed(items: Iterable[object], last: str = "and") -> str:
    """Return distinct `items` as "a, b and c", with `last` for "and". Semicolons part items that are lists."""
    *others, final = dict.fromkeys(map(str, items))
    if any("," in item or " and " in item for item in (*others, final)) and others:
        return f"{'; '.join(others)}; {last} {final}"
    return f"{', '.join(others)} {last} {final}" if others else final


def with_counts(counts: Mapping[Any, int]) -> str:
    """Return `counts` by name as "A (12) and B (30)"."""
    return listed(f"{name} ({count:,})" for name, count in counts.items())


def were(count: int, noun: str) -> str:
    """Return a `count` of a `noun` as "1 sample was" or "3 samples were"."""
    return f"{counted(count, noun)} {'was' if count == 1 else 'were'}"


def conditions_text(conditions: Conditions, cohort: Cohort) -> str:
    """Return the `conditions` of --where or --test on a `cohort` as "'site' is A or B and 'sex' is F"."""
    parts = []
    for column, wanted in condition_pairs(conditions, "The condition"):
        if isinstance(wanted, str):
            wanted = split_values(wanted, cohort.column(column).dropna().astype(str).unique())
        parts.append(f"'{column}' is {listed(wanted if isinstance(wanted, Iterable) else [wanted], 'or')}")
    return " and ".join(parts)


def merges_text(merges: Mapping[str, str]) -> str:
    """Return a sentence for each new class in `merges`, which has the new name of each merged class."""
    parts: dict[str, list[str]] = {}
    for old, new in merges.items():
        if old != new:
            parts.setdefault(new, []).append(old)
    return joined(f"Samples of {listed(olds)} were given the class '{new}'." for new, olds in parts.items())


def index_text(facts: Mapping[str, Any]) -> str:
    """Return the sentence on --published-index, if a run's `facts` have that comparison."""
    if not (index := facts.get("published_index")):
        return ""
    return (
        f"A published index of {counted(index['n_features'], 'feature')} was computed for the "
        f"{index['n_samples']:,} scored samples that had them all, and compared by the paired difference in AUC."
    )


def own_text(facts: Mapping[str, Any], name: str) -> str:
    """Return the sentences that the part of a run's `facts` with this `name` wrote for itself, if it is there."""
    return facts.get(name, {}).get("method", "")
