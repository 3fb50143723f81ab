"""The default recipe at full size.

A simulated cohort of 1,473 samples × 408,765 probes in 59 classes, read from Parquet. The whole `fewmark discover` is
timed as a command: 16 training sets, calibration, audits, baselines and the report. The peer is one fit of
scikit-learn's 100-tree forest on the same matrix, already in memory, on one thread.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.ensemble import RandomForestClassifier

import fewmark
from benchmarks.harness import FEWMARK, table, timed, timed_command


def run():
    with TemporaryDirectory() as folder:
        folder = Path(folder)
        cohort = fewmark.simulate(1473, 408_765, 59, folder, format="parquet")
        forest = timed(lambda: RandomForestClassifier(100, random_state=0).fit(cohort.values, cohort.labels))  # noqa: F821
        matrix_bytes, forest_cpu = cohort.values.nbytes, forest.cpu
        del cohort, forest
        options = "--samples", folder / "samples.tsv", "--label", "label", "--out", folder / "out"
        ours = timed_command([*FEWMARK, "discover", folder / "matrix.parquet", *options])
        summary = json.loads((folder / "out" / "summary.json").read_text(encoding="utf-8"))
        page = (folder / "out" / "report.html").stat().st_size
        redrawn = timed_command([*FEWMARK, "report", folder / "out"])
    score = summary["held_out"]["balanced_accuracy"]["value"]
    rows = {
        "CPU time": (
            f"{ours.cpu:.0f} s, {ours.cpu / forest_cpu:.2f} times the forest's {forest_cpu:.0f} s",
            "1 time; 1.5 with calibration and audits, as here",
        ),
        "By the clock": (f"{ours.wall:.0f} s, so {ours.cpu / ours.wall:.1f} cores busy", "both cores busy"),
        "Peak memory": (
            f"{ours.peak_bytes / 1e9:.2f} GB, {ours.peak_bytes / matrix_bytes:.2f} times the matrix",
            "1.5 times",
        ),
        "Report": (f"{page / 1e6:.1f} MB, drawn in {redrawn.wall:.1f} s", "5 MB, 10 s"),
        "Result": (
            f"{summary['panel']['size']} markers, balanced accuracy {score:.3f}",
            "",
        ),
    }
    yield table([{"": name, "Measured": measured, "Target": target} for name, (measured, target) in rows.items()])
