"""From IDAT files to beta values.

Whole commands, on copies of one full-size 450K pair. Both tools get the same manifest, do noob with dye correction
and detection p-values, and write a Parquet file. mepylome keeps a parsed copy of the manifest after its first run, so
it is timed with and without that. The pair's green file is real and its red file is mostly made up.
"""

import gzip
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import fewmark
from benchmarks.harness import FEWMARK, Unavailable, shared, table, timed_command
from benchmarks.splits import verdict

PEER = """
import sys
from mepylome import Manifest, MethylData, RawData
folder, manifest, out = sys.argv[1:]
data = MethylData(RawData(folder, manifest=Manifest(raw_path=manifest)), prep="noob")
data.betas.mask(data.detection_p() > 0.01).to_parquet(out, compression=None, use_dictionary=False)
"""


def manifest_with_positions(path):
    """mepylome needs the columns CHR and MAPINFO, which Illumina's own file has."""
    lines = gzip.decompress(shared("arrays/manifests/hm450.csv.gz").read_bytes()).decode().splitlines()
    header, controls = lines.index("[Assay]") + 1, lines.index("[Controls]")
    lines[header] += ",CHR,MAPINFO"
    lines[header + 1 : controls] = [f"{line},1,{at}" for at, line in enumerate(lines[header + 1 : controls], 1)]
    path.write_text("\n".join(lines) + "\n")
    return path


def copies(folder, count, zipped):
    folder.mkdir()
    for source in shared("arrays/hm450_full").iterdir():
        ending = source.name.rpartition("_")[2].removesuffix("" if zipped else ".gz")
        first = folder / f"s0_{ending}"
        first.write_bytes(source.read_bytes() if zipped else gzip.decompress(source.read_bytes()))
        for number in range(1, count):
            os.link(first, folder / f"s{number}_{ending}")
    return folder


def in_sesames_layout(manifest, path):
    """The same beads, with controls that do not say what they are for."""
    rows = [line.split(",") for line in gzip.decompress(manifest.read_bytes()).decode().splitlines()]
    probes = [[row[0], row[3], row[2], row[5][:1]] for row in rows if row[0][:2] in ("cg", "ch", "rs")]
    controls = [[f"ctl_{row[0]}", "", row[0], ""] for row in rows if row[0].isdigit()]
    pd.DataFrame(probes + controls, columns=["Probe_ID", "M", "U", "col"]).to_csv(path, sep="\t", index=False)
    return path


def agreement(scratch):
    for folder in ("hm27", "hm450_subset", "hm450_full"):
        files, manifest = shared(f"arrays/{folder}"), shared(f"arrays/manifests/{folder.split('_')[0]}.csv.gz")
        masked = fewmark.convert(files, manifest=manifest)
        betas = fewmark.convert(files, manifest=manifest, max_detection_p=1)
        ordering = in_sesames_layout(manifest, scratch / "ordering.tsv")
        by_ordering = fewmark.convert(files, manifest=ordering, max_detection_p=1)
        gaps, ordering_gaps, agreed = [], [], []
        for sample in betas:
            minfi = pd.read_csv(shared(f"arrays/reference/{folder}.{sample}.tsv.gz"), sep="\t", index_col=0)
            gaps.append((betas[sample] - minfi["minfi_noob_beta"]).abs().mean())
            ordering_gaps.append((by_ordering[sample] - minfi["minfi_noob_beta"]).abs().mean())
            p_values = minfi["minfi_detection_p"][minfi["minfi_detection_p"] != 0.01]
            agreed.append(np.mean(masked[sample][p_values.index].isna() == (p_values > 0.01)))
        yield {
            "Real pairs": f"{len(gaps)} in `{folder}`",
            "Mean difference in beta, worst pair": f"{max(gaps):.6f}",
            "Detection agrees, worst pair": f"{min(agreed):.2%}",
            "Difference with the manifest in SeSAMe's layout": f"{max(ordering_gaps):.6f}",
        }


def speed(scratch, python):
    manifest, out, cache = manifest_with_positions(scratch / "hm450.csv"), scratch / "out.parquet", scratch / "cache"
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "OPENBLAS_NUM_THREADS": "1"}

    def run(command):
        out.unlink(missing_ok=True)
        return timed_command(command, env=environment)

    for count, zipped in ((1, False), (100, False), (100, True)):
        folder = copies(scratch / f"{count}{zipped}", count, zipped)
        ours = run([*FEWMARK, "convert", folder, "--manifest", manifest, "--out", out])
        output = count * len(pd.read_parquet(out, columns=["feature"])) * 4
        for cached in (False, True) if count == 1 else (True,):
            if not cached:
                shutil.rmtree(cache, ignore_errors=True)
            peer = run([python, "-c", PEER, folder, manifest, out])
            yield {
                "Pairs": f"{count}{', gzipped' * zipped}",
                "mepylome's manifest": "cached" if cached else "first use",
                "fewmark, CPU s": ours.cpu,
                "mepylome, CPU s": peer.cpu,
                "Ratio (target 2)": verdict(peer.cpu / ours.cpu, 2),
                "fewmark, MB beside the output": (ours.peak_bytes - output) / 1e6,
                "mepylome, MB beside the output": (peer.peak_bytes - output) / 1e6,
            }


def one_call(scratch):
    """The model is of the real pair's betas, with noise and three classes added, and knows the array from them."""
    folder, manifest = scratch / "1False", shared("arrays/manifests/hm450.csv.gz")
    array, rng = fewmark.read_cohort(folder, manifest=manifest), np.random.default_rng(0)
    probes, labels = rng.choice(array.shape[1], 20_000, replace=False), np.resize(["a", "b", "c"], 60)
    betas = np.nan_to_num(array.values[0, probes], nan=0.5) + rng.normal(0, 0.03, (60, len(probes)))
    betas[labels == "b", :50] = 1 - betas[labels == "b", :50]
    betas[labels == "c", 50:100] = 1 - betas[labels == "c", 50:100]
    sheet = pd.DataFrame({"label": labels}, [f"t{number}" for number in range(60)])
    cohort = fewmark.Cohort.of(betas.clip(0, 1), array.features[probes], sheet, label="label")
    fewmark.discover(replace(cohort, origin=array.origin)).model.save(model := scratch / "model.fewmark")
    timings = [timed_command([*FEWMARK, "predict", model, folder, "--out", scratch / f"{n}.tsv"]) for n in range(3)]
    call = pd.read_csv(scratch / "0.tsv", sep="\t")["call"][0]
    return (
        f"`fewmark predict` takes {min(timing.cpu for timing in timings):.2f} CPU seconds from one pair to a call "
        f"(target: 3), without a manifest. The model is of simulated classes around that pair's values, in which the "
        f"pair is of class a; its call is '{call}'. The model file takes {model.stat().st_size / 1e6:.1f} MB."
    )


def run():
    python = os.environ.get("MEPYLOME_PYTHON")
    if python is None:
        raise Unavailable("set MEPYLOME_PYTHON to a Python 3.12 with mepylome and pyarrow")
    yield "Against minfi 1.49. A p-value that minfi's table rounds to the limit of 0.01 itself is left out."
    with tempfile.TemporaryDirectory() as scratch:
        yield table(list(agreement(Path(scratch))))
        yield table(list(speed(Path(scratch), python)))
        yield one_call(Path(scratch))
