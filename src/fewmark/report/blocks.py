"""What a page is made of, and the saved results as its sections see them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

if TYPE_CHECKING:  # the terminal's summary reads a `Run` too, and should not wait for matplotlib
    from fewmark.report.figures.canvas import Drawing


@dataclass(frozen=True)
class Text:
    """A paragraph. `tone` is "", "caution" or "manuscript"."""

    text: str
    tone: str = ""


@dataclass(frozen=True)
class Facts:
    """Names with their values. With a title, they are folded under it."""

    items: dict[str, Any]
    title: str = ""


@dataclass(frozen=True)
class Chart:
    """A figure, saved as `figures/<name>` and given by `Results.plot(name)`."""

    name: str
    title: str
    caption: str
    drawing: "Drawing"


@dataclass(frozen=True)
class Table:
    """`frame` is what to show of the saved table `source`.

    The page holds the first `limit` rows, to search, sort and download. A table with a row for each sample or
    candidate sets it to None, so that every one can be found.
    """

    title: str
    caption: str
    frame: pd.DataFrame
    source: str = ""
    folded: bool = False
    limit: int | None = 5000


Block = Text | Facts | Chart | Table
Blocks = Iterator[Block]


@dataclass(frozen=True)
class Tile:
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Headline:
    """The first screen. A `verdict` stands out between the title and the lead; a `caveat` joins the warnings."""

    title: str
    lead: str
    tiles: list[Tile]
    checks: dict[str, str] = field(default_factory=dict)
    verdict: str = ""
    caveat: str = ""


class Saved(Protocol):
    """All that a report is drawn from."""

    @property
    def summary(self) -> dict[str, Any]: ...

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]: ...


class Run:
    """Results in which an absent table is an empty one, and blank text is always ""."""

    def __init__(self, results: Saved) -> None:
        self.summary, self.tables = results.summary, results.tables
        self._read: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            self._read[name] = table = self.tables[name].copy(deep=False) if name in self.tables else pd.DataFrame()
            for column, kind in table.dtypes.items():
                if kind.kind == "O" and (kind.name == "category" or table[column].hasnans):
                    table[column] = table[column].astype(object).where(table[column].notna(), "")
            table.index = pd.RangeIndex(len(table))
        return self._read[name]

    def fact(self, path: str, otherwise: Any = None) -> Any:
        """The summary's entry at a dotted path, such as `calls.call_rate.value`."""
        found: Any = self.summary
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return otherwise if found is None else found

    def table(
        self, name: str, title: str, caption: str = "", *, without: tuple[str, ...] = (), **options: Any
    ) -> Table:
        """A saved table as a block, less the columns whose names begin as in `without`."""
        frame = self[name]
        kept = [column for column in frame if not str(column).startswith(without)]
        return Table(title, caption, frame[kept], name, **options)

    def with_genes(self, features: Any) -> list[str]:
        """Features' names, each followed by its gene where that is known and different."""
        named = zip(features, self.genes_of(features), strict=True)
        return [f"{feature} ({gene})" if gene else feature for feature, gene in named]

    def genes_of(self, features: Any) -> list[str]:
        known = self["stability"]
        genes = dict(zip(known["feature"], known["gene"], strict=True)) if "gene" in known else {}
        return ["" if genes.get(name, name) == name else genes[name].replace(";", ", ") for name in features]


Section = Callable[[Run], Blocks]
