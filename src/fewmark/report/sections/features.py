"""Which markers are real, and which features differ between the classes."""

import pandas as pd

from fewmark.errors import counted
from fewmark.report.blocks import Blocks, Run, Table, Text
from fewmark.report.wording import percent, sentences

_NAMED, _MOST_DIFFERENCES = 5, 500
_SHOWN_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 75, 100, 150, 200)


def false_markers(run: Run) -> Blocks:
    if (table := run["false_markers"]).empty:
        return
    size = run.fact("panel.size")
    yield Text(
        sentences(
            f"An estimated {percent(run.fact('false_markers.estimated_share'))} of the panel's "
            f"{counted(size, 'marker')} are false, meaning that they do not differ between the classes.",
            "The selection was run again with a decoy of every feature, its values dealt to other samples, and a decoy "
            "is chosen about as often as a false marker. This is an estimate, and it cannot say which ones they are. "
            "A marker that follows a confounder counts as real.",
            "Here the decoys do about as well as the features at every size, as they would on pure noise."
            * run.fact("false_markers.like_noise"),
        )
    )
    shown = table[table["size"].isin([*_SHOWN_SIZES, size])]
    yield Table("False markers by size", "The estimate for the first so many markers.", shown, "false_markers", True)


def differences(run: Run) -> Blocks:
    if not (facts := run.fact("differences")):
        return
    yield Text(
        sentences(
            f"{facts['n_different']:,} of {facts['n_tested']:,} features differ between the classes at a false "
            f"discovery rate of {percent(facts['fdr'])}, by limma's moderated test on the training samples.",
            "A patient's samples of one class were averaged." * facts["patients_averaged"],
            "Each study's offset was taken off first, here and in the tables and pictures of the markers."
            if facts.get("within_studies")
            else "The test allows for no batch or covariate.",
            "The features below are the best on their own, while the panel takes those that add most to each other.",
        )
    )
    yield from _best(run, "class_markers", ["class"], "The best markers of each class", "the other classes")
    yield from _best(run, "pair_markers", ["class_a", "class_b"], "What parts the confused classes", "class b")
    contrast = "Differences are {} less {}.".format(*facts["contrast"]) if facts["contrast"] else ""
    caption = sentences(
        f"The {_MOST_DIFFERENCES} smallest p-values; the saved table has every feature."
        * (facts["n_tested"] > _MOST_DIFFERENCES),
        contrast or "The difference is that between the highest and the lowest class.",
        "The effect is the difference in standard deviations.",
    )
    # On a whole methylation array, reading the table would take longer than the rest of the report.
    if facts["n_tested"] <= 30_000:
        yield Table("Differences", caption, run["differences"].head(_MOST_DIFFERENCES), "differences", folded=True)


def _best(run: Run, name: str, keys: list[str], title: str, reference: str) -> Blocks:
    if (table := run[name]).empty:
        return
    genes = table["gene"] if "gene" in table else [""] * len(table)
    named = [
        f"{feature}{f' ({gene})' if gene and gene != feature else ''} {'↑' if direction == 'high' else '↓'}"
        for feature, gene, direction in zip(table["feature"], genes, table["direction"], strict=True)
    ]
    rows = [
        dict(zip(keys, key, strict=True))
        | {"of all features": ", ".join(part["named"][:_NAMED])}
        | {"in the panel": ", ".join(part["named"][part["in_panel"]][:_NAMED])}
        for key, part in table.assign(named=named).groupby(keys, sort=False)
    ]
    caption = f"An arrow says whether a marker is higher or lower than in {reference}. The saved table has the effects."
    yield Table(title, caption, pd.DataFrame(rows), name)
