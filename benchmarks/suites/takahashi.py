"""Takahashi 2006: filters and wrappers on MFH against MFS.

The data are the 21 malignant fibrous histiocytomas (MFH) and 15 myxofibrosarcomas (MFS) of `sarcoma_nakayama`: the
paper's task and array, but not its split. Every figure of ours is held out, in nested five-fold cross-validation with
seed 0. Always answering MFH scores 58.3%, and one patient is 2.8 points. PART, FNN-SWEEP and BFCS are reconstructions.

The paper's 81.1%, for PART with BFCS, is the mean accuracy of ten models on 9 blind samples, and the highest of 48
methods scored on those same samples.
"""

import fewmark
from benchmarks.harness import shared, table, timed

LIMIT_MINUTES = 20


def study(command, recipe, **options):
    folder = shared("cohorts/sarcoma_nakayama")
    files = folder / "matrix.tsv.gz", folder / "samples.tsv"
    return timed(lambda: command(*files, "label", recipe=recipe, where={"label": ["MFH", "MFS"]}, jobs=1, **options))


def interval(score):
    return f"{score['value']:.1%} ({score['low']:.0%} to {score['high']:.0%})"


def members(row):
    return f"{100 * row['members_mean']:.1f} ± {100 * row['members_sd']:.1f} ({row['genes_per_model']:.0f})"


def grid(methods, cell):
    recipe, cells = fewmark.Recipe.load("takahashi-wrappers"), methods.set_index(["ranker", "classifier"])
    return table(
        [
            {"Filter": ranker.name}
            | {each.name: cell(cells.loc[ranker.name, each.name]) for each in recipe.classifiers}
            for ranker in recipe.rankers
        ]
    )


def wrappers():
    timing = study(fewmark.compare, "takahashi-wrappers")
    summary, methods = timing.result.summary, timing.result.tables["comparison"]
    by_name = methods.set_index("method")
    papers, top = by_name.loc["part-bfcs"], by_name["members_mean"].idxmax()
    place = 1 + (methods["members_mean"] > papers["members_mean"]).sum()
    figures = {
        "The paper: PART with BFCS, mean of ten models": "81.1%",
        f"PART with BFCS, mean of ten models (place {place} of 48)": f"{papers['members_mean']:.1%}",
        "PART with BFCS, the ten models together": f"{papers['accuracy']:.1%}",
        f"The highest mean of the 48, which is optimistic ({top})": f"{by_name.loc[top, 'members_mean']:.1%}",
        "The average of the 48 means": f"{methods['members_mean'].mean():.1%}",
        "Picking the best of the 48 inside the folds (95% interval)": interval(summary["held_out"]["accuracy"]),
    }
    yield "## Eight filters × six wrappers"
    yield table([{"Method": name, "Accuracy": figure} for name, figure in figures.items()])
    yield summary["comparison"]["verdict"]
    yield "The ten models' mean accuracy ± SD in percent, and the genes a model in the final fit:"
    yield grid(methods, members)
    yield "The accuracy of the ten models together, and the distinct genes in the final fit:"
    yield grid(methods, lambda row: f"{100 * row['accuracy']:.1f} ({row['size']})")
    verdict = "met" if timing.cpu < 60 * LIMIT_MINUTES else "missed"
    yield (
        f"The whole grid took {timing.cpu:.0f} CPU seconds on one thread. "
        f"The target of {LIMIT_MINUTES} minutes on two cores is {verdict}."
    )


def filters():
    timing = study(fewmark.compare, "takahashi-filters")
    yield "## A linear SVM on each filter's genes"
    yield f"The paper has 88.9% for PART and 77.8% for signal-to-noise. This table took {timing.cpu:.1f} CPU seconds."
    yield table(
        [
            {
                "Filter": row["ranker"],
                "Genes": f"{row['size']:,}",
                "Accuracy": f"{row['accuracy']:.1%}",
                "Balanced accuracy (95% interval)": interval({**row, "value": row["balanced_accuracy"]}),
                "Against the highest": row["verdict"],
            }
            for row in timing.result.tables["comparison"].to_dict("records")
        ]
    )
    (draws,) = timing.result.tables["random_draws"].to_dict("records")
    yield (
        f"Over {draws['draws']} random draws of 1,000 genes, accuracy is {draws['accuracy_mean']:.1%} with an SD of "
        f"{100 * draws['accuracy_sd']:.1f} points."
    )


def part_bfcs():
    timing = study(fewmark.discover, "part-bfcs", published_protocol=True)
    tuned, blind = timing.result.tables["published_protocol"].to_dict("records")
    yield "## The recipe `part-bfcs`"
    yield (
        f"Its held-out accuracy is {interval(timing.result.summary['held_out']['accuracy'])}. On one 27:9 split, as "
        f"in the paper, the ten models average an optimistic {tuned['members_mean']:.1%} in the leave-one-out that "
        f"chooses their size, and {blind['members_mean']:.1%} on the blind samples. "
        f"All this took {timing.cpu:.1f} CPU seconds."
    )


def run():
    yield from wrappers()
    yield from filters()
    yield from part_bfcs()
