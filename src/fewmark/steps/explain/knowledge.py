"""The annotation, gene sets and targets that explainers draw on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from fewmark.data.io.knowledge import Annotation, GeneSets


@dataclass(frozen=True)
class Knowledge:
    """What the user brought besides the cohort. `targets` has the columns `mirna` and `gene`."""

    annotation: Annotation | None = None
    gene_sets: GeneSets | None = None
    targets: pd.DataFrame | None = None

    def with_genes(self, table: pd.DataFrame, column: str = "feature") -> pd.DataFrame:
        """The table with `gene` and `region` after `column`, or unchanged where there is no annotation.

        Several genes are joined by `;`, as are their regions, in the same order; one gene's regions by `,`.
        Both are empty where none is known.
        """
        if self.annotation is None:
            return table
        links = self.annotation.genes
        features = pd.Index(table[column].to_numpy(object), dtype=object)
        distinct = features.unique()
        owners = distinct.get_indexer(pd.Index(links["feature"].to_numpy(object), dtype=object))
        rows = np.flatnonzero(owners >= 0)
        rows = rows[np.argsort(owners[rows], kind="stable")]
        starts = np.flatnonzero(np.diff(owners[rows], prepend=-1))
        table = table.drop(columns=["gene", "region"], errors="ignore")
        for name in ("region", "gene"):
            codes, cells = pd.factorize(links[name].iloc[rows].fillna(""))
            words = np.array([cell.replace(";", ",") for cell in cells], object)[codes]
            later = np.delete(np.arange(len(words)), starts)
            words[later] = ";" + words[later]
            joined = np.full(len(distinct), "", object)
            joined[owners[rows[starts]]] = [text if text.strip(";") else "" for text in np.add.reduceat(words, starts)]
            table.insert(table.columns.get_loc(column) + 1, name, joined[distinct.get_indexer(features)])
        return table

    def with_places(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with each feature's `chr`, 1-based `pos` and `island` at its end, as far as they are known."""
        if self.annotation is None:
            return table
        places = self.annotation.places.reindex(table["feature"]).set_axis(table.index)
        if "pos" in places:
            positions = pd.to_numeric(places["pos"], errors="coerce") + 1 - self.annotation.first_position
            places["pos"] = positions.where((positions > 0) & (positions % 1 == 0)).astype("Int64")
        if len(self.annotation.chromosome):
            places.insert(0, "chr", table["feature"].map(self.annotation.chromosome))
        return table.join(places.fillna(dict.fromkeys(places.columns.difference(["pos"]), "")))

    def as_text(self) -> dict[str, str]:
        """The whole of each part that was given, for its checksum."""
        lines = {}
        if self.annotation is not None:
            lines["annotation"] = self.annotation.genes.to_numpy(object).ravel().tolist()
            lines["annotation"] += [*self.annotation.chromosome, *self.annotation.places.to_numpy(object).ravel()]
        if (sets := self.gene_sets) is not None:
            lines["gene_sets"] = [
                "\t".join([name, sets.descriptions.get(name, ""), *genes]) for name, genes in sets.sets.items()
            ]
        if self.targets is not None:
            lines["targets"] = self.targets.to_numpy(object).ravel().tolist()
        return {name: "\n".join(map(str, parts)) for name, parts in lines.items()}
