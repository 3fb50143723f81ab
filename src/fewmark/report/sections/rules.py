"""The models in words, and the descriptive clusterings of their genes."""

from fewmark.errors import counted
from fewmark.report.blocks import Blocks, Chart, Run, Table, Text
from fewmark.report.figures import clusterings, grids
from fewmark.report.tables import flattened

_GENE_SETS = {"all": "all genes", "chosen": "the chosen genes", "expanded": "the chosen genes and their partners"}
_TRAINING = {"support": "training_support", "precision": "training_precision"}


def rules(run: Run) -> Blocks:
    if len(table := run["rules"]):
        yield Text(
            "Support (the samples that a rule covers) and precision come from the training samples, so they are "
            "optimistic. No rule has a held-out figure of its own, because the models fitted inside the folds have "
            "other rules. The held-out figures are by class.",
            "caution",
        )
        # A folder of format 1 repeats the class's held-out figures on each of its rules.
        hidden = ["support_and_precision_from", "held_out_precision", "held_out_n"]
        table = table.drop(columns=hidden, errors="ignore").rename(columns=_TRAINING)
        if "genes" in table:
            table.insert(table.columns.get_loc("rule") + 1, "genes", table.pop("genes"))
        first = table["candidate"].iloc[0]
        own = table[table["candidate"] == first].drop(columns="candidate").sort_values("class", kind="stable")
        own.insert(0, "class", own.pop("class"))
        whose = "the final model" if first == run.fact("panel.candidate") else f"{first}, which is not the final model"
        votes = "weight" in own and own["weight"].notna().any()
        how = "Each votes with its weight." if votes else "The first that matches, by order, decides."
        caption = f"The rules of {whose}. {how}"
        yield Table("Rules by class", caption, own, "rules")
        if "held_out_n" in (by_class := run["rule_counts"]):
            caption = "The share that is right among the held-out predictions of each class, whichever rule made them."
            yield Table(
                "Held-out precision by class",
                caption,
                by_class[by_class["candidate"] == first].drop(columns="candidate"),
                "rule_counts",
            )
        yield Table("The other candidates' rules", "", table[table["candidate"] != first], "rules", folded=True)
    yield from _rules_by_class(run)
    yield run.table(
        "shared_conditions", "Shared conditions", "Features that several rule sets bound from the same side."
    )
    caption = "Held-out accuracy by the margin of the vote, from low to high. A wide margin should be right more often."
    yield run.table("reliability_bands", "The reliability index", caption, folded=True)
    yield run.table("combination_models", "Combination models", "Each model's genes, in the order chosen.", folded=True)
    yield run.table("patterns", "Patterns of low and high", "Counts are from the training samples.", folded=True)
    yield run.table("coefficients", "Coefficients", "The median over the bags that hold the feature.", folded=True)
    yield run.table("centroids", "Shrunken centroids", folded=True)


def _rules_by_class(run: Run) -> Blocks:
    if (counts := run["rule_counts"]).empty or counts["candidate"].nunique() < 2:
        return
    wide = counts.pivot_table("rules", "class", "candidate", sort=False)
    most = max(counts["rules"].max(), 1)
    yield Chart(
        "rules_by_class",
        "How many rules each class needs",
        "The number of rules that conclude each class, in every model that has rules. A class with many is hard to "
        "describe by a few markers. A class with none gets only what no other rule matches, or is never predicted.",
        grids.grid(wide, wide.to_numpy() / most, ("Model", "Class"), ("Rules", "0", f"{most:,}")),
    )
    yield Table("The number of rules by class", "", flattened(wide), "rule_counts", folded=True)


def clusters(run: Run) -> Blocks:
    if run["frequent_genes"].empty:
        return
    yield Text(run.fact("expansion.caution", ""), "caution")
    caption = f"Taken from {run.fact('expansion.frequent_genes_from')}, with the number of models that use each."
    yield run.table("frequent_genes", "Frequently chosen genes", caption)
    yield run.table("partners", "Their best-correlated partners", folded=True)
    members = run["cluster_members"]
    for name, merges in run["cluster_merges"].groupby("gene_set", sort=False):
        size = counted(run.fact("expansion.gene_set_sizes")[name], "feature")
        yield Chart(
            f"clusters_{name}",
            f"Samples clustered on {_GENE_SETS.get(name, name)}",
            f"Centroid linkage on {size}. Each sample is a tick on the row of its class. The tree is cut into as many "
            "clusters as there are classes, and the ticks change colour from one cluster to the next.",
            clusterings.sample_tree(
                merges[["left", "right", "height"]].to_numpy(float), members[members["gene_set"] == name]
            ),
        )
    counts = run["cluster_counts"].pivot(index=["gene_set", "cluster"], columns="class", values="n")
    yield Table("Clusters by class", "", flattened(counts), "cluster_counts")
