"""Ranking disease genes: accuracy.

The network is HumanNet-FN (Hwang et al. 2019; 17,247 genes, 371,501 edges) and the lists are DisGeNET v7's (Piñero
et al. 2020). Each of five folds' known genes is set against all unlabelled genes. "Adjacency" is scikit-learn's L2
logistic regression (C = 0.01) on the rows of the adjacency matrix. Study count is a gene's number of DisGeNET
diseases besides the one in hand; it is a control, never a feature.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import shared, table, timed
from fewmark.data.io.knowledge.network import read_edges, read_known_genes
from fewmark.network.evaluation import by_fold, strata_of
from fewmark.network.graph import Network
from fewmark.network.held_out import Splits, held_out_scores
from fewmark.network.machines import MEMBERS, RELM
from fewmark.network.methods import METHODS
from fewmark.network.rankers import GeneRanker
from fewmark.runtime.runner import open_runner

TESTED = (
    "osteosarcoma",
    "ewing_sarcoma",
    "rhabdomyosarcoma",
    "glioblastoma",
    "crohn_disease",
    "dilated_cardiomyopathy",
)
TUNED = ("asthma", "synovial_sarcoma", "liposarcoma", "chordoma")
MEASURES = {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "precision_at_100": "P@100",
    "degree_matched_auc": "Degree-matched AUC",
    "study_matched_auc": "Study-matched AUC",
    "cpu": "CPU s a fit",
}


class AdjacencyRegression(GeneRanker):
    def _fit(self, genes, known):
        self.rows_ = self.network.merged.adjacency * file_weight(self.network)
        self.model_ = LogisticRegression(C=0.01, solver="liblinear", intercept_scaling=10).fit(self.rows_[genes], known)

    def decision_function(self, X):
        return self.model_.decision_function(self.rows_[X])


class RELMWithoutCurve(RELM):
    curve_sizes = (MEMBERS,)


RIVALS = {name: METHODS[name] for name in ("stack", "walk", "degree")}
RIVALS |= {"relm": RELMWithoutCurve, "adjacency": AdjacencyRegression}


def humannet():
    return Network.of([read_edges(shared("network/edges.tsv.gz"))])


def _mean_weight(network, n_jobs):
    return float(read_edges(shared("network/edges.tsv.gz")).weight.mean())


def file_weight(network):
    """The factor that restores the file's weights, for which that C was chosen."""
    return network.derived(_mean_weight)


def known_for(network, disease):
    return pd.Index(network.genes).isin(read_known_genes(shared(f"network/known/{disease}.txt"))[0])


def measured(network, lists, names, repeats):
    """The mean of each measure, by list and method."""
    counts = pd.read_csv(shared("network/genes.tsv"), sep="\t", index_col=0, keep_default_na=False)
    counts, rows = counts["disgenet_disease_count"].reindex(network.genes).to_numpy(float), {}
    with open_runner(1) as runner:
        for seed, (title, known) in enumerate(lists.items()):
            splits = Splits.draw(known, 5, repeats, seed)
            controls = {"degree": network.merged.neighbour_counts.astype(float), "study": counts - known}
            strata = {name: strata_of(values, known) for name, values in controls.items()}
            for name in names:
                RIVALS[name](network).prepare()
                fits = timed(
                    lambda name=name, splits=splits: held_out_scores(RIVALS[name], network, splits, runner, "")
                )
                rows[title, name] = {**by_fold(fits.result[0], splits, strata).mean(), "cpu": fits.cpu / (5 * repeats)}
    return pd.DataFrame(rows).T[list(MEASURES)]


def by_method(figures):
    return table(figures.rename(columns=MEASURES).rename_axis("Method").reset_index().to_dict("records"))


def by_list(figures, lists):
    return table(
        [
            {"List": title, "Known": int(known.sum())}
            | {name: f"{row.auroc:.3f} / {row.aupr:.3f}" for name, row in figures.loc[title].iterrows()}
            | {"AUPR, stack ÷ walk": figures.loc[(title, "stack"), "aupr"] / figures.loc[(title, "walk"), "aupr"]}
            for title, known in lists.items()
        ]
    )


def targets(figures, chance):
    bone, mean = figures.loc["osteosarcoma", "stack"], figures.groupby(level=1).mean()
    stack, best_other = mean.loc["stack"], mean.drop("stack").max()
    gain = stack.aupr / mean.loc["walk", "aupr"]
    rows = [
        ("Osteosarcoma AUROC at least 0.78", bone.auroc, bone.auroc >= 0.78),
        ("Osteosarcoma AUPR at least 0.13", bone.aupr, bone.aupr >= 0.13),
        (f"Mean AUROC above the best other's {best_other.auroc:.3f}", stack.auroc, stack.auroc > best_other.auroc),
        (f"Mean AUPR above the best other's {best_other.aupr:.3f}", stack.aupr, stack.aupr > best_other.aupr),
        ("Mean AUPR 1.5 times the walk's", gain, gain >= 1.5),
        ("Twenty random lists of 1,000: mean AUROC 0.48 to 0.52", chance, abs(chance - 0.5) <= 0.02),
    ]
    return table([{"Target": text, "Stack": float(value), "Met": "yes" if met else "no"} for text, value, met in rows])


def run():
    network, rng = humannet(), np.random.default_rng(0)
    tested, tuned = ({name: known_for(network, name) for name in names} for names in (TESTED, TUNED))
    figures = measured(network, tested, RIVALS, 5)
    yield "## Six diseases that chose no setting\n\nMeans of five splits. AUROC / AUPR:"
    yield by_list(figures, tested)
    yield "Osteosarcoma:\n\n" + by_method(figures.loc["osteosarcoma"])
    yield "Mean of the six:\n\n" + by_method(figures.groupby(level=1, sort=False).mean())
    yield "## The four diseases on which the stack's settings were chosen\n\nOne split. These flatter the stack."
    yield by_list(measured(network, tuned, ["stack", "walk"], 1), tuned)
    yield "## Short lists\n\nRandom genes from each of the six lists, one split. Means of the six."
    for size in (10, 30):
        drawn = {name: rng.choice(np.flatnonzero(known), size, replace=False) for name, known in tested.items()}
        short = {name: np.isin(np.arange(len(network)), genes) for name, genes in drawn.items()}
        mean = measured(network, short, ["stack", "walk"], 1).groupby(level=1).mean()
        yield f"{size} known genes:\n\n" + by_method(mean[["auroc", "aupr"]])
    random = {draw: rng.permutation(len(network)) < 1000 for draw in range(20)}
    yield "## Targets\n\n" + targets(figures, measured(network, random, ["stack"], 1)["auroc"].mean())
