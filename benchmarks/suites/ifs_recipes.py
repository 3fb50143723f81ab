"""The two methylation recipes, nested.

Whole commands with default settings on `glioma_meth_tcga` (878 samples × 1,205 probes, 7 classes). The target is ten
minutes each on two cores.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import fewmark
from benchmarks.cohorts import real_cohort, shuffled
from benchmarks.harness import FEWMARK, shared, table, timed_command

SCORES = ["candidate", "size", "balanced_accuracy", "weighted_f1", "mcc"]


def run():
    cohort = shared("cohorts/glioma_meth_tcga")
    for recipe in ("boruta-ifs", "mcfs-ifs"):
        with TemporaryDirectory() as out:
            options = "--samples", cohort / "samples.tsv", "--label", "label", "--recipe", recipe, "--out", out
            timing = timed_command([*FEWMARK, "discover", cohort / "matrix.tsv.gz", *options])
            results = fewmark.Results.read(Path(out))
            yield f"## `{recipe}`"
            yield (
                f"{timing.wall:.0f} s by the clock, {timing.cpu:.0f} CPU s and {timing.peak_bytes / 1e6:.0f} MB. "
                f"It chose {results.summary['panel']['candidate']}; the procedure's balanced accuracy is "
                f"{results.summary['held_out']['balanced_accuracy']['value']:.3f}."
            )
            yield table(results.candidates[SCORES].to_dict("records"))
    noise = shuffled(real_cohort("sarcoma_nakayama")[0].subset(columns=slice(2000)), 0)
    results = fewmark.discover(noise, recipe="mcfs-ifs", max_panel_size=200, published_protocol=True)
    yield "## The published protocol on shuffled labels"
    yield "`mcfs-ifs` on 2,000 probes of `sarcoma_nakayama` (six uneven classes), shuffled: the true MCC is 0."
    yield table(results.published_protocol[["arm", "protocol", "mcc", "honest_mcc"]].to_dict("records"))
