"""A matrix larger than the memory limit.

The default `fewmark discover` on a simulated cohort of 2,801 samples × 428,799 probes in 91 classes (4.8 GB), read from
Parquet, with `--memory 16GB`, which holds it, and with `--memory 2GB`. Memory is the peak resident size. The machine
had enough to spare to cache the matrix's file, so the limited run seldom waited for the disk; [the largest
cohort](largest.md) did.
"""

from benchmarks.harness import table
from benchmarks.large import large_cohort


def run():
    with large_cohort(2801, 428_799, 91) as cohort:
        free = cohort.discover("free", "--memory", "16GB")
        limited = cohort.discover("limited", "--memory", "2GB")
        outcome, same = cohort.outcome("limited"), cohort.same_tables("free", "limited")
    rows = [
        {"": name, "Peak memory (GB)": ours.peak_bytes / 1e9, "By the clock (s)": ours.wall, "CPU time (s)": ours.cpu}
        for name, ours in {"In memory": free, "With `--memory 2GB`": limited}.items()
    ]
    yield table(rows)
    yield (
        f"The limited run takes {limited.wall / free.wall:.2f} times as long by the clock, and "
        f"{limited.cpu / free.cpu:.2f} times in CPU time. The targets are 2.2 GB and 1.5 times. "
        f"Of the two runs' tables, {same}. The result is {outcome}."
    )
