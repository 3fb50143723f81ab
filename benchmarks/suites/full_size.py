"""The default recipe at full size.

A simulated cohort of 1,473 samples × 408,765 probes in 59 classes, read from Parquet. The whole `fewmark discover` is
timed as a command: 16 training sets, calibration, audits, baselines and the report. The peer is one fit of
scikit-learn's 100-tree forest on the same matrix, already in memory, on one thread. Memory is the peak resident size,
which leaves out the system's cache of files. By default a matrix of this size is worked on from a temporary file; a
`--memory` that holds it keeps it in memory. Each side runs once.
"""

from sklearn.ensemble import RandomForestClassifier

import fewmark
from benchmarks.harness import FEWMARK, table, timed, timed_command
from benchmarks.large import large_cohort


def forest_seconds(files):
    cohort = fewmark.read_cohort(files / "matrix.parquet", files / "samples.tsv", "label")
    values = cohort.values
    return timed(lambda: RandomForestClassifier(100, random_state=0).fit(values, cohort.labels)).cpu


def row(name, ours, forest, matrix_bytes):
    return {
        "": name,
        "CPU time": f"{ours.cpu:.0f} s, {ours.cpu / forest:.2f} times the forest's {forest:.0f} s",
        "By the clock": f"{ours.wall:.0f} s, so {ours.cpu / ours.wall:.2f} cores busy",
        "Peak memory": f"{ours.peak_bytes / 1e9:.2f} GB, {ours.peak_bytes / matrix_bytes:.2f} times the matrix",
    }


def run():
    with large_cohort(1473, 408_765, 59) as cohort:
        runs = {
            "By default": cohort.discover("default"),
            "With `--memory 8GB`": cohort.discover("in memory", "--memory", "8GB"),
        }
        forest = forest_seconds(cohort.files)
        page = (cohort.results / "default" / "report.html").stat().st_size
        redrawn = timed_command([*FEWMARK, "report", cohort.results / "default"])
        outcome = cohort.outcome("default")
    rows = [row(name, ours, forest, cohort.matrix_bytes) for name, ours in runs.items()]
    yield table([*rows, dict(zip(rows[0], ["Target", "0.5 times", "1.8 cores", "1.25 times"], strict=True))])
    yield f"The result is {outcome}. The report has {page / 1e6:.1f} MB, and is drawn again in {redrawn.wall:.1f} s."
