"""Exported models and pages.

Each model is trained on half of a real cohort, and exported. The other half is then classified by `fewmark predict`,
by the R script, and by the workbook, into which LibreOffice types each sample. The target is `predict`'s probabilities
to 0.0001 and all of its calls. Samples that lack a marker are left out, since an exported model declines them. The two
pair models call from a confidence of 0.6, since on half a cohort they would otherwise make few calls to compare.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np

import fewmark
from benchmarks.cohorts import real_cohort
from benchmarks.harness import FEWMARK, Unavailable, table, timed_command
from tests.exports import programs

LOGISTIC = fewmark.Recipe.of("logistic", prepare=["log"], rankers=["joint-panel"], classifiers=["logistic"], explain=[])
#: The cohort, the model's name, and the options of `discover`.
STUDIES = (
    ("sarcoma_khan", "default", {}),
    ("glioma_meth_tcga", "default", {}),
    ("pancancer_mirna_tcga", "default", {}),
    ("gbm_idhwt_meth_tcga", "covariates", {"covariates": "age,sex", "panel_size": 15}),
    ("blood_mirna_keller", "specificity", {"specificity": 0.9}),
    ("sarcoma_nakayama", "logistic", {"recipe": LOGISTIC}),
    ("glioma_grade_3cohort", "portable", {"recipe": "portable"}),
    ("gbm_subtype_4study", "adapted", {}),
    ("breast_switchbox", "pairs-vote", {"recipe": "pairs-vote", "min_confidence": 0.6}),
    ("sarcoma_mirna_msk", "pairs-rglm", {"recipe": "pairs-rglm", "min_confidence": 0.6}),
)
MOST_TYPED, PAGES = 200, 1000


def halves(cohort):
    """Whether each sample is in the second half of its class."""
    return (cohort.samples.groupby("label").cumcount() % 2 == 1).to_numpy()


def trained(name, kind, options):
    """The model, and the other half of the cohort."""
    cohort = real_cohort(name, smallest_class=8)[0]
    is_new = halves(cohort)
    model = fewmark.discover(cohort.subset(~is_new), jobs=1, folds=2, **options).model
    new = cohort.subset(is_new)
    if kind == "adapted":
        study = new.samples["cohort"]
        new = new.subset((study == study.mode()[0]).to_numpy())
        model = fewmark.adapt(model, new, label="label")
    return model, new


def compared(found, expected):
    gap, counts = programs.differences(found, expected)
    return f"{gap:.0e}; {counts['call']}; {counts['possible']}"


def run():
    if not (programs.RSCRIPT and programs.OFFICE):
        raise Unavailable("needs Debian's r-base-core and libreoffice-calc-nogui")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        rows, jobs, of_panels = [], [], []
        for name, kind, options in STUDIES:
            folder, (model, new) = Path(scratch) / name, trained(name, kind, options)
            fewmark.export(model, folder)
            model.save(folder / "model.fewmark")
            matrix, sheet = new.to_frame(), new.samples if model.model.sheet_columns else None
            is_complete = model.model.is_measured(matrix[model.model.inputs].to_numpy())[:, model.model.marker_columns]
            matrix = matrix[is_complete.all(axis=1) & new.samples[model.model.sheet_columns].notna().all(axis=1)]
            sheet_files = [] if sheet is None else [folder / "sheet.tsv"]
            for file in sheet_files:
                sheet.to_csv(file, sep="\t")
            row = {"Cohort": f"`{name}`", "Model": kind, "Markers": len(model.panel), "Samples": len(matrix)}
            for title, values in {"R, whole profiles": matrix, "R, panels": matrix[model.model.inputs]}.items():
                file = folder / title[3:8]
                values.T.to_csv(file, sep="\t")
                expected = fewmark.predict(model, file, samples=sheet)
                row["Calls"] = int((expected["call"] != "no call").sum())
                row[title] = compared(programs.in_r(folder, file, *sheet_files), expected)
            typed = np.unique(np.linspace(0, len(matrix) - 1, MOST_TYPED).astype(int))
            jobs.append((folder, model.classes, programs.to_type(model, matrix.iloc[typed], sheet)))
            rows.append(row)
            of_panels.append(expected.iloc[typed])
        shown = programs.in_libreoffice(jobs, Path(scratch) / "profile")
        for row, found, expected in zip(rows, shown, of_panels, strict=True):
            row["Workbook"] = compared(found, expected)
        yield (
            "## Agreement with `predict`\n\nThe last three columns give the largest gap in a probability; how many "
            "samples differ in their call; and how many in their possible classes. `Calls` counts the panels that "
            f"`predict` calls. The workbook gets up to {MOST_TYPED} samples of each cohort, evenly spaced."
        )
        yield table(rows)
        yield from pages(Path(scratch) / "pancancer_mirna_tcga")


def pages(folder):
    matrix = folder / "thousand.tsv"
    lines = (folder / "whole").read_text().splitlines()
    matrix.write_text("".join("\t".join(line.split("\t")[: PAGES + 1]) + "\n" for line in lines))
    command = [*FEWMARK, "predict", folder / "model.fewmark", matrix, "--out"]
    plain = timed_command([*command, folder / "plain.tsv"])
    paged = timed_command([*command, folder / "paged.tsv", "--pages", folder / "pages"])
    n_pages, n_classes = len(list((folder / "pages").iterdir())), len(fewmark.load(folder).classes)
    yield (
        f"## Pages\n\nFor {n_pages:,} samples of `pancancer_mirna_tcga` and {n_classes} classes, `predict` takes "
        f"{plain.cpu:.1f} s of CPU time without `--pages`, and {paged.cpu:.1f} s with it "
        f"({paged.wall:.1f} s on the clock)."
    )
