"""Reading a full-size matrix.

A simulated matrix of 1,473 samples and 408,765 probes, which takes 2.4 GB as float32. Readers and memory are
measured as in [reading](reading.md). fewmark's first run of the text includes writing the parse cache.
The suite needs 5 GB of memory and 8 GB of disk.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import table
from benchmarks.suites.reading import PROBES, SAMPLES, parquet_rows, text_rows, verdict


def target(what, measured, limit):
    return {"Measure": what, "Measured": measured, "Target": f"at most {limit}", "Result": verdict(measured <= limit)}


def run():
    with tempfile.TemporaryDirectory() as name:
        yield "## Gzipped text with a column of detection p-values beside each sample"
        ours, _, uncached, arrow, pandas = rows = text_rows(Path(name), SAMPLES, PROBES)
    yield table(rows)
    targets = [
        target("Text: CPU time over pyarrow's, writing the cache too", ours["CPU s"] / arrow["CPU s"], 1.25),
        target("Text: CPU time over pyarrow's, cache off", uncached["CPU s"] / arrow["CPU s"], 1.25),
        target("Text: clock time over pandas'", ours["Clock s"] / pandas["Clock s"], 1),
        target("Text: memory over the matrix", ours["Memory / matrix"], 1.3),
    ]
    with tempfile.TemporaryDirectory() as name:
        yield "## Parquet"
        rows = parquet_rows(Path(name), SAMPLES, PROBES, with_pandas=False)
    yield table(rows)
    for way, row in zip(("features", "samples"), rows, strict=True):
        targets.append(target(f"Parquet, {way} in rows: memory over the matrix", row["Memory / matrix"], 1.2))
    yield "## Targets"
    yield table(targets)
