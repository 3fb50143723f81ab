"""Ranking disease genes: time and memory.

Whole commands, from reading the files to the report, with the kernels already compiled. A time limit is judged on
CPU time, which is what one core would take.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import FEWMARK, shared, table, timed_command
from tests.network.simulated import module_genes, simulated_edges


def command(title, edges, known, *options, seconds=None, gigabytes=None):
    with tempfile.TemporaryDirectory() as out:
        cost = timed_command([*FEWMARK, "prioritize", edges, "--known", known, "--out", out, *options])
    peak = cost.peak_bytes / 1e9
    limits = {f"{seconds} s": seconds and cost.cpu < seconds, f"{gigabytes} GB": gigabytes and peak < gigabytes}
    verdict = ", ".join(f"{limit}: {'met' if met else 'missed'}" for limit, met in limits.items() if met is not None)
    return {"Run": title, "CPU s": cost.cpu, "Clock s": cost.wall, "Peak GB": peak, "Target": verdict}


def simulated(n_genes, n_edges, **limits):
    with tempfile.TemporaryDirectory() as folder:
        edges, known = Path(folder, "edges.tsv"), Path(folder, "known.txt")
        simulated_edges(n_genes, n_edges, 20, within=0.2).to_csv(edges, sep="\t", index=False)
        known.write_text("\n".join(module_genes(n_genes, 20)[::2]))
        return command(f"stack, simulated: {n_genes:,} genes, {n_edges:,} edges", edges, known, **limits)


def run():
    files = shared("network/edges.tsv.gz"), shared("network/known/osteosarcoma.txt")
    simulated(400, 3000)
    yield table(
        [
            command("stack, HumanNet: 17,247 genes, 371,501 edges", *files, seconds=15, gigabytes=1),
            command("walk, HumanNet", *files, "--method", "walk"),
            simulated(2000, 60_000),
            simulated(20_000, 600_000),
            simulated(20_000, 6_000_000, seconds=180, gigabytes=4),
            command("relm with elm, rsvm and rann beside it, HumanNet", *files, "--method", "relm", seconds=60),
        ]
    )
