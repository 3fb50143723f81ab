"""Reading a whole-genome pileup.

A simulated bedMethyl file of 30 million lines, with the strands apart, in which the 450K array's CpGs lie among
others. The peer is pyarrow's streaming reader on one thread, which parses the same columns and does nothing with them.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import FEWMARK, shared, table, timed_command

N_LINES = 30_000_000
PEER = """
import sys, pyarrow.csv as csv
reading = csv.ReadOptions(autogenerate_column_names=True, use_threads=False)
columns = csv.ConvertOptions(include_columns=["f0", "f1", "f3", "f5", "f9", "f10"])
print(sum(len(part) for part in csv.open_csv(sys.argv[1], reading, csv.ParseOptions(delimiter="\\t"), columns)))
"""


def write_pileup(path, places):
    """Every CpG is read ten times on each strand, and its number of methylated reads follows from its position."""
    rng = np.random.default_rng(0)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with path.open("wb") as stream:
        for chromosome, probes in places.groupby("chr")["pos"]:
            others = rng.integers(1, probes.max(), round((N_LINES / 2 / len(places) - 0.95) * len(probes)))
            others = others[~np.isin(others, np.r_[probes - 1, probes + 1])]
            sites = np.union1d(probes, others)
            start, modified = np.c_[sites - 1, sites].ravel(), np.repeat(sites % 11, 2)
            name, code, depth, colour, zero = (
                pa.repeat(cell, len(start)) for cell in (f"chr{chromosome}", "m", "10", "255,0,0", "0")
            )
            strand = pa.array(["+", "-"]).take(np.arange(len(start)) % 2)
            cells = [name, start, start + 1, code, depth, strand, start, start + 1, colour, depth]
            percent = pa.array([f"{10 * count:.2f}" for count in range(11)]).take(modified)
            cells += [percent, modified, 10 - modified, *[zero] * 5]
            pyarrow.csv.write_csv(pa.table(cells, list("abcdefghijklmnopqr")), stream, options)


def run():
    annotation = shared("annotation/hm450_probes.tsv.gz")
    places = pd.read_csv(annotation, sep="\t", usecols=["probe", "chr", "pos"], dtype={"chr": str}, index_col="probe")
    places = places[places.index.str.startswith("cg")]
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch) / "one.bed", Path(scratch) / "betas.parquet"
        write_pileup(path, places)
        peer = timed_command([sys.executable, "-c", PEER, path])
        ours = timed_command([*FEWMARK, "convert", path, "--annotation", annotation, "--out", out])
        betas = pd.read_parquet(out).set_index("feature")["one"].reindex(places.index)
        right = np.isclose(betas, places["pos"] % 11 / 10).mean()
        yield f"{int(peer.result):,} lines, {path.stat().st_size / 1e9:.1f} GB. {right:.2%} of the values are right."
    timings = {"pyarrow, parsing only": peer, "`fewmark convert`, with the annotation and the output": ours}
    yield table([{"": name, "CPU s": one.cpu, "Peak MB": one.peak_bytes / 1e6} for name, one in timings.items()])
