"""What an explainer is given."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import Step
from fewmark.steps.explain.correlation import find_substitutes

if TYPE_CHECKING:
    from fewmark.data.knowledge import Annotation, GeneSets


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


@dataclass(frozen=True)
class FittedCandidate:
    """A ranker × a classifier at its `best` or `compact` size, fitted on all training samples.

    Attributes
    ----------
    name : such as `lasso-tree-compact`.
    markers : its panel, best first, as positions in `FinalFit.features`.
    model : the fitted classifier, or None if no marker was found.
    X, feature_names : the classifier's input for the training samples, without resampling.
    feature_markers : the markers behind each input column, one row each (two for a pair).
    held_out : `sample`, `fold`, `label`, `predicted`, `confidence` and `vote_margin` (the gap between the
        classifier's own two highest probabilities), from the same procedure run inside the folds.
    """

    name: str
    ranker: str
    classifier: str
    choice: str
    markers: Indices
    model: Any
    X: Floats
    feature_names: list[str]
    feature_markers: Indices
    held_out: pd.DataFrame


@dataclass(frozen=True)
class FinalFit:
    """The study's last fit.

    Attributes
    ----------
    X : training samples × `features`, logged where the scale asks for it, with missing values filled.
    features : every marker that could have been chosen.
    samples, labels : the training samples' sheet and class names; `label` names that column.
    screened : the markers that passed the recipe's `prepare` steps, as positions in `features`.
    relevant : those that a test of relevance (Boruta) confirmed, if the recipe has one.
    chosen : the candidate that is saved as `model.fewmark`; it is among `candidates`.
    """

    X: View
    features: pd.Index
    samples: pd.DataFrame
    label: str
    labels: Array
    screened: Indices
    relevant: Indices | None
    chosen: FittedCandidate
    candidates: list[FittedCandidate]
    knowledge: Knowledge

    @cached_property
    def substitutes(self) -> pd.DataFrame:
        """`feature`, `substitute` and `r` for the chosen panel, found once for all explainers."""
        return find_substitutes(self.X, self.features, self.chosen.markers)


@dataclass
class Explanation:
    """Tables, saved as `NAME.tsv`, and plain facts for `summary.json`."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


class Explainer(Step):
    """Supply `explain`, which returns an empty explanation where it does not apply."""

    def explain(self, fit: FinalFit) -> Explanation:
        raise NotImplementedError
