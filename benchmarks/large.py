"""Simulated cohorts at full size, and `discover` on them as a command.

Simulating takes minutes, so the files are kept between suites if LARGE_COHORTS names a folder for them.
"""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import FEWMARK, timed_command


@dataclass
class LargeCohort:
    files: Path
    results: Path
    matrix_bytes: int

    def discover(self, name, *options):
        """The timing of the default study, whose results go into the folder `name`."""
        inputs = self.files / "matrix.parquet", "--samples", self.files / "samples.tsv", "--label", "label"
        return timed_command([*FEWMARK, "discover", *inputs, "--out", self.results / name, *options])

    def table(self, name, table):
        return pd.read_csv(self.results / name / f"{table}.tsv", sep="\t", low_memory=False)

    def planted(self):
        """The ids of the probes that the simulation made markers."""
        return pd.read_csv(self.files / "planted.tsv", sep="\t")["feature"].unique()

    def outcome(self, name):
        summary = json.loads((self.results / name / "summary.json").read_text(encoding="utf-8"))
        score = summary["held_out"]["balanced_accuracy"]["value"]
        return f"{summary['panel']['size']} markers, balanced accuracy {score:.3f}"

    def same_tables(self, first, second):
        """How many of the tables of two runs are equal byte for byte, in words."""
        tables = sorted((self.results / first).glob("*.tsv"))
        n_equal = sum(path.read_bytes() == (self.results / second / path.name).read_bytes() for path in tables)
        return f"{n_equal} of {len(tables)} are equal byte for byte"


@contextmanager
def large_cohort(n_samples, n_features, n_classes):
    with TemporaryDirectory() as folder:
        files = Path(os.environ.get("LARGE_COHORTS") or folder) / f"{n_samples}-{n_features}-{n_classes}"
        if not (files / "matrix.parquet").exists():
            sizes = f"--samples={n_samples}", f"--features={n_features}", f"--classes={n_classes}"
            subprocess.run([*FEWMARK, "simulate", *sizes, "--format=parquet", f"--out={files}"], check=True)
        yield LargeCohort(files, Path(folder), 4 * n_samples * n_features)
