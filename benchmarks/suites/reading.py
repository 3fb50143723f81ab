"""Reading files.

All files are simulated. Each reader of a matrix runs in a process of its own, and its imports are not timed.
pyarrow's streaming reader is given its best settings (the wanted columns only, as float32, in 16 MB blocks) and
keeps nothing; nor does pandas, which reads text in chunks.
Memory is the process's peak above what it held before reading, over the size of the float32 matrix;
buffers of a fixed size weigh more in a small matrix. The full-size figures are in [reading_full](reading_full.md).
"""

import gzip
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import table, timed, timed_command
from fewmark.data.io.knowledge.network import read_edges
from fewmark.data.io.read_cohort import read_cohort

SAMPLES, PROBES = 1_473, 408_765

CHILD = """
import json, sys, time, pandas, psutil, pyarrow, pyarrow.csv, pyarrow.parquet
from fewmark.data.io.read_cohort import read_cohort
path, n = sys.argv[1], int(sys.argv[2])
held, cpu, wall = psutil.Process().memory_info().rss, time.process_time(), time.perf_counter()
{work}
print(json.dumps([time.process_time() - cpu, time.perf_counter() - wall, held]))
"""
PYARROW_STREAM = """
names = [str(column) for column in range(2 * n + 1)]
types = {"0": pyarrow.string()} | dict.fromkeys(names[1::2], pyarrow.float32())
for batch in pyarrow.csv.open_csv(
    path,
    pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, block_size=16 << 20),
    pyarrow.csv.ParseOptions(delimiter="\\t"),
    pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
):
    pass
"""
PANDAS = """
columns = range(1, 2 * n, 2)
types = dict.fromkeys(columns, "float32")
options = {"header": None, "skiprows": 1, "usecols": [0, *columns], "dtype": types, "index_col": 0}
for chunk in pandas.read_csv(path, sep="\\t", chunksize=20_000, **options):
    pass
"""
FEWMARK = "assert read_cohort(path).shape[0] == n"


def betas(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).beta(0.4, 0.4, (n_rows, n_columns)).astype(np.float32)


def write_supplement(path, n_samples, n_probes, distinct_rows=64):
    """A gzipped table in the layout of GEO's methylation supplements.

    Compressing gigabytes is slow, so each row's values are one of a few gzip members made beforehand. Those recur
    far beyond gzip's window, so the file is as large, and as slow to decompress, as one of distinct rows.
    """
    rows = ("".join(f"\t{value:.5f}\t0" for value in row) + "\n" for row in betas(distinct_rows, n_samples))
    members = [gzip.compress(row.encode(), 6) for row in rows]
    header = "ID_REF" + "".join(f"\tSAMPLE {sample + 1}\tDetection Pval" for sample in range(n_samples)) + "\n"
    with path.open("wb") as file:
        file.write(gzip.compress(header.encode()))
        for probe in range(n_probes):
            file.write(gzip.compress(b"cg%08d" % probe, 0) + members[probe % distinct_rows])


def write_parquet(path, n_samples, n_probes, samples_in_rows=False):
    """As `fewmark simulate` writes it, or transposed."""
    samples, probes = [f"S{n}" for n in range(n_samples)], [f"cg{n:08d}" for n in range(n_probes)]
    ids, names = (samples, probes) if samples_in_rows else (probes, samples)
    group = len(ids) if samples_in_rows else 8_192
    pool = [pa.array(column) for column in betas(64, group)]
    schema = pa.schema([("id", pa.string()), *((name, pa.float32()) for name in names)])
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with pyarrow.parquet.ParquetWriter(path, schema, **options) as writer:
        for start in range(0, len(ids), group):
            part = ids[start : start + group]
            columns = [pa.array(part), *(pool[column % 64][: len(part)] for column in range(len(names)))]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))


def measure(reader, work, path, n_samples, n_probes, cache=None):
    environment = os.environ | ({"FEWMARK_CACHE": str(cache)} if cache else {"FEWMARK_CACHE_GB": "0"})
    done = timed_command([sys.executable, "-c", CHILD.format(work=work), path, n_samples], env=environment)
    cpu, wall, held = json.loads(done.result)
    size = 4 * n_samples * n_probes
    return {
        "Samples × features": f"{n_samples:,} × {n_probes:,}",
        "Reader": reader,
        "CPU s": cpu,
        "Clock s": wall,
        "Memory / matrix": (done.peak_bytes - held) / size,
        "Peak GB": done.peak_bytes / 1e9,
    }


def verdict(met):
    return "met" if met else "missed"


def text_rows(folder, n_samples, n_probes):
    path, size = folder / "supplement.txt.gz", (n_samples, n_probes)
    write_supplement(path, *size)
    return [
        measure("fewmark, first run", FEWMARK, path, *size, cache=folder / "cache"),
        measure("fewmark, second run", FEWMARK, path, *size, cache=folder / "cache"),
        measure("fewmark, cache off", FEWMARK, path, *size),
        measure("pyarrow, streaming", PYARROW_STREAM, path, *size),
        measure("pandas.read_csv", PANDAS, path, *size),
    ]


def parquet_rows(folder, n_samples, n_probes, with_pandas=True):
    rows, path = [], folder / "matrix.parquet"
    for in_rows in (False, True):
        with ProcessPoolExecutor(1) as pool:  # the writer does not give its memory back
            pool.submit(write_parquet, path, n_samples, n_probes, in_rows).result()
        way = f"{'samples' if in_rows else 'features'} in rows"
        readers = {"fewmark": FEWMARK} | ({"pandas.read_parquet": "pandas.read_parquet(path)"} if with_pandas else {})
        rows += [measure(f"{name}, {way}", work, path, n_samples, n_probes) for name, work in readers.items()]
    return rows


def panel_rows(folder, n_samples=10_000, n_markers=50):
    markers, path = [f"cg{n:08d}" for n in range(n_markers)], folder / "panel.tsv"
    frame = pd.DataFrame(betas(n_samples, n_markers), [f"S{n}" for n in range(n_samples)], markers)
    for way, stored in (("rows", frame), ("columns", frame.T)):
        stored.to_csv(path, sep="\t", float_format="%.5f")
        ours = timed(lambda: read_cohort(path, known_features=markers), 3).cpu
        theirs = timed(lambda: pd.read_csv(path, sep="\t", index_col=0), 3).cpu
        yield {"Samples in": way, "fewmark CPU s": ours, "pandas CPU s": theirs, "Under 0.5 s": verdict(ours < 0.5)}


def network_rows(folder):
    path, rng = folder / "links.txt", np.random.default_rng(0)
    proteins = pa.array([f"9606.ENSP{n:011d}" for n in range(19_000)])
    for n_edges in (600_000, 6_000_000):
        ends = {name: proteins.take(rng.integers(0, len(proteins), n_edges)) for name in ("protein1", "protein2")}
        links = pa.table(ends | {"combined_score": rng.integers(150, 1000, n_edges)})
        pyarrow.csv.write_csv(links, path, pyarrow.csv.WriteOptions(delimiter=" ", quoting_style="none"))
        yield {
            "Edges": f"{n_edges:,}",
            "fewmark CPU s (numbered and merged)": timed(lambda: read_edges(path)).cpu,
            "pandas.read_csv CPU s (parsed only)": timed(lambda: pd.read_csv(path, sep=" ")).cpu,
        }


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, probes = Path(name), PROBES // 20
        yield "## Gzipped text with a column of detection p-values beside each sample"
        yield "Files with under 100 MB of text are not cached."
        sizes = [(SAMPLES // 10, probes), (SAMPLES, probes // 10), (SAMPLES, probes)]
        yield table([row for size in sizes for row in text_rows(folder, *size)])
        yield "## Parquet"
        yield table(parquet_rows(folder, SAMPLES, probes))
        yield "## A panel of 50 markers for 10,000 samples, as `predict` reads it"
        yield table(list(panel_rows(folder)))
        yield "## A network in STRING's layout"
        yield table(list(network_rows(folder)))
