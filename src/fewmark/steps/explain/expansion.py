"""The genes that several models chose, their correlated partners, and how the samples cluster on them."""

import numpy as np
import pandas as pd

from fewmark.arrays import Indices
from fewmark.data.findings import Findings
from fewmark.steps.explain.base import Explainer, FinalFit, FittedCandidate
from fewmark.steps.explain.correlation import best_correlated
from fewmark.steps.explain.linkage import centroid_linkage, cut, sample_gram
from fewmark.steps.frames import stacked
from fewmark.steps.settings import require_choice, require_number

DESCRIPTIVE = (
    "Descriptive only: the genes were chosen on these samples, so clusters that follow the classes are no evidence "
    "for them, and nor are their partners."
)


class Expansion(Explainer):
    """Correlation expansion and centroid-linkage clustering, after Takahashi 2006.

    The frequent genes are those that at least `min_models` of the chosen candidate's combination models use. Where
    it has no such models, or they share no gene, its whole panel stands in. Each frequent gene brings its
    `n_partners` best partners by signed Pearson r, among the features that passed the recipe's `prepare` steps.
    The training samples are clustered on all those features, on the frequent genes (`chosen`), and on these with
    their partners (`expanded`), and each tree is cut into as many clusters as there are classes.

    The paper names no metric. We centre each gene and use Cluster 3.0's default, the uncentred correlation;
    `metric="pearson"` centres each sample too.

    Parameters
    ----------
    min_models : int, default 2
        The number of models that must use a gene for it to be frequent.
    n_partners : int, default 10
        The partners that each frequent gene brings.
    metric : "uncentred" or "pearson", default "uncentred"
        The correlation by which samples are clustered.

    Notes
    -----
    It adds these tables to the results.

    - `frequent_genes`: `feature`, and `models`, the number that use it.
    - `partners`: `seed`, `rank`, `feature`, `r`.
    - `cluster_counts`: `gene_set`, `cluster`, `class`, `n`.
    - `cluster_merges`: `gene_set`, `left`, `right`, `height`, `size`, numbered as in SciPy's linkage.
    - `cluster_members`: `gene_set`, `sample`, `label`, `cluster`, in the order in which the merges number the samples.
    """

    method = (
        "expansion of the frequently chosen genes by their {n_partners} best-correlated partners, and "
        "centroid-linkage clustering by {metric} correlation"
    )
    citation = "Takahashi et al. 2006, BMC Bioinformatics 7:399; Eisen et al. 1998"

    def __init__(self, min_models: int = 2, n_partners: int = 10, metric: str = "uncentred") -> None:
        self.min_models = min_models
        self.n_partners = n_partners
        self.metric = metric

    def check_settings(self) -> None:
        require_number(self, "min_models", 1, whole=True)
        require_number(self, "n_partners", 1, 1000, whole=True)
        require_choice(self, "metric", "uncentred", "pearson")

    def explain(self, fit: FinalFit) -> Findings:
        if not len(fit.chosen.markers):
            return Findings()
        uses = _uses(fit.chosen)
        shared = uses[uses >= self.min_models]
        frequent = shared if len(shared) else uses
        seeds = frequent.index.to_numpy()
        expressed = np.union1d(fit.screened, seeds)
        found, r = best_correlated(fit.X.select(expressed), expressed.searchsorted(seeds), self.n_partners)
        rows, ranks = np.indices(found.shape).reshape(2, -1)
        partners = expressed[found.ravel()]
        listed = {"seed": fit.features[seeds[rows]], "rank": ranks + 1, "feature": fit.features[partners]}
        tables = {
            "frequent_genes": pd.DataFrame({"feature": fit.features[seeds], "models": frequent.to_numpy()}),
            "partners": pd.DataFrame({**listed, "r": r.ravel()}),
        }
        tables = {name: fit.knowledge.with_genes(table) for name, table in tables.items()}
        gene_sets = {"all": expressed, "chosen": seeds, "expanded": np.union1d(seeds, partners)}
        facts = {
            "frequent_genes_from": f"{self.min_models} or more models" if len(shared) else "the panel",
            "gene_set_sizes": {name: len(genes) for name, genes in gene_sets.items()},
            "metric": self.metric,
            "caution": DESCRIPTIVE,
        }
        return Findings(tables=tables | self._clusters(fit, gene_sets), facts={"expansion": facts})

    def _clusters(self, fit: FinalFit, gene_sets: dict[str, Indices]) -> dict[str, pd.DataFrame]:
        trees, members = {}, {}
        for name, genes in gene_sets.items():
            merges = centroid_linkage(sample_gram(fit.X.select(genes), self.metric == "pearson"))
            trees[name] = pd.DataFrame(merges, columns=["left", "right", "height", "size"])
            clusters = cut(merges, len(np.unique(fit.labels)))
            members[name] = pd.DataFrame({"sample": fit.samples.index, "label": fit.labels, "cluster": clusters})
        everyone = stacked(members, "gene_set")
        counts = everyone.groupby(["gene_set", "cluster", "label"]).size().unstack(fill_value=0).stack()
        return {
            "cluster_counts": counts.rename_axis(["gene_set", "cluster", "class"]).reset_index(name="n"),
            "cluster_merges": stacked(trees, "gene_set").astype({"left": int, "right": int, "size": int}),
            "cluster_members": everyone,
        }


def _uses(candidate: FittedCandidate) -> pd.Series:
    """How many models use each marker of the panel, most first. A model without members counts as one."""
    members = [candidate.markers]
    if hasattr(candidate.model, "member_columns"):
        members = [np.unique(candidate.feature_markers[columns]) for columns in candidate.model.member_columns()]
    uses = pd.Series(np.concatenate(members)).value_counts().reindex(candidate.markers, fill_value=0)
    return uses.sort_values(ascending=False, kind="stable")
