"""The largest reference cohort.

The default `fewmark discover --memory 8GB` on a simulated cohort of 7,495 samples × 900,000 probes in 184 classes, read
from Parquet. The matrix has 27 GB, and the suite needs 60 GB of disk. Memory is the peak resident size.
"""

from benchmarks.harness import table
from benchmarks.large import large_cohort


def run():
    with large_cohort(7495, 900_000, 184) as cohort:
        ours = cohort.discover("results", "--memory", "8GB")
        outcome = cohort.outcome("results")
    rows = {
        "By the clock": (f"{ours.wall / 60:.1f} min", "30 min"),
        "CPU time": (f"{ours.cpu / 60:.1f} min", ""),
        "Peak memory": (f"{ours.peak_bytes / 1e9:.2f} GB", "8 GB"),
        "Result": (outcome, ""),
    }
    yield table([{"": name, "Measured": measured, "Target": target} for name, (measured, target) in rows.items()])
