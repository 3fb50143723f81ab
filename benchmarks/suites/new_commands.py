"""Converting, adapting, exporting and pages.

CPU seconds on simulated cohorts, from the command line and through the function of the same name. The command's time
includes starting Python. The function is called in a process that has already imported and compiled what it needs.
No peer does the whole of any of these. Raw files are timed beside their peers in [idat](idat.md) and
[pileup](pileup.md).
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import fewmark
from benchmarks.harness import FEWMARK, table, timed, timed_command

#: The samples, features and classes of each cohort, whose `batch4` stands for the new samples.
SHAPES = {"Small": (80, 2_000, 3), "Large": (1_200, 20_000, 40)}


def uses(folder):
    """Yield each use's name, the name of its output, its words on the command line, and its call."""
    model, new, sheet = folder / "model.fewmark", folder / "new.tsv", folder / "samples.tsv"
    yield "convert", "matrix.parquet", ["convert", new], lambda out: fewmark.convert(new, out)
    yield "convert, to gzip", "matrix.tsv.gz", ["convert", new], lambda out: fewmark.convert(new, out)
    yield "adapt", "site.fewmark", ["adapt", model, new], lambda out: fewmark.adapt(model, new, out=out)
    yield (
        "adapt --label",
        "labelled.fewmark",
        ["adapt", model, new, "--samples", sheet, "--label", "label"],
        lambda out: fewmark.adapt(model, new, sheet, "label", out),
    )
    yield "export", "exported", ["export", model], lambda out: fewmark.export(model, out)
    yield "predict", "calls.tsv", ["predict", model, new], lambda out: fewmark.predict(model, new, out)
    yield (
        "predict --pages",
        "paged.tsv",
        ["predict", model, new, "--pages", folder / "pages"],
        lambda out: fewmark.predict(model, new, out, pages=out.with_suffix("")),
    )


def prepare(folder, shape):
    """Save a model and new samples, and describe them."""
    cohort = fewmark.simulate(*shape, seed=7)
    is_new = cohort.column("batch").to_numpy() == "batch4"
    model = fewmark.discover(cohort.subset(~is_new), folds=2, jobs=1).model
    model.save(folder / "model.fewmark")
    cohort.subset(is_new).to_frame().T.round(4).to_csv(folder / "new.tsv", sep="\t")
    cohort.samples[is_new].to_csv(folder / "samples.tsv", sep="\t")
    return (
        f"{is_new.sum():,} new samples × {shape[1]:,}, and a model of {len(model.panel)} markers for {shape[2]} classes"
    )


def timings(folder):
    for name, out, words, call in uses(folder):
        call(folder / f"first-{out}")
        command = timed_command([*FEWMARK, *words, "--out", folder / out])
        function = timed(lambda call=call, out=out: call(folder / f"second-{out}"))
        yield {
            "Use": f"`{name}`",
            "Command": command.cpu,
            "Function": function.cpu,
            "The command's peak MB": command.peak_bytes / 1e6,
        }


def run():
    for size, shape in SHAPES.items():
        with TemporaryDirectory() as folder:
            yield f"## {size}: {prepare(Path(folder), shape)}"
            yield table(list(timings(Path(folder))))
