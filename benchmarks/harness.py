"""What every suite shares: clocks, cohorts and the pieces of its page."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"
DOCS = Path(__file__).resolve().parents[1] / "docs"
FEWMARK = [sys.executable, "-m", "fewmark"]


class Unavailable(Exception):
    """A peer or a data set is missing. The message says how to get it; the suite's page is left as it is."""


@dataclass
class Timing:
    cpu: float
    wall: float
    result: Any = None
    peak_bytes: int = 0

    def in_words(self):
        """A long command's cost, as a sentence."""
        minutes = f"{self.wall / 60:.1f} minutes by the clock, {self.cpu / 60:.1f} CPU minutes"
        return f"It took {minutes} and {self.peak_bytes / 1e9:.1f} GB."


def timed(work, repeats=1):
    """The quickest of a few calls, by the CPU time of all this process's threads. A peer gets as many calls."""
    timings = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        result = work()
        timings.append(Timing(time.process_time() - cpu, time.perf_counter() - wall, result))
    return min(timings, key=lambda timing: timing.cpu)


def timed_once(work):
    """One call, to stand beside a slow peer's one call. An untimed call comes first, since it may compile kernels."""
    work()
    return timed(work)


def timed_command(command, **options):
    """CPU time, clock time, output and peak memory of a command."""
    # A child starts with its parent's peak memory on record, so a small process in between starts it.
    launcher = (
        "import os, resource, subprocess, sys; code = subprocess.call(sys.argv[2:]); "
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "os.write(int(sys.argv[1]), f'{peak.ru_utime + peak.ru_stime} {peak.ru_maxrss}'.encode()); sys.exit(code)"
    )
    reader, writer = os.pipe()
    start = time.perf_counter()
    arguments = [sys.executable, "-S", "-c", launcher, str(writer), *map(str, command)]
    done = subprocess.run(arguments, capture_output=True, text=True, pass_fds=[writer], **options)
    wall = time.perf_counter() - start
    os.close(writer)
    with os.fdopen(reader) as pipe:
        usage = pipe.read()
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    cpu, peak = usage.split()
    return Timing(float(cpu), wall, done.stdout, int(peak) * (1 if sys.platform == "darwin" else 1024))


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        raise Unavailable(f"needs third-party data: ../shared/{relative}")
    return path


def cohort_frames(name):
    """Samples × features, and the sheet, of a real cohort."""
    matrix = pd.read_csv(shared(f"cohorts/{name}/matrix.tsv.gz"), sep="\t", index_col=0).T.astype("float32")
    sheet = pd.read_csv(shared(f"cohorts/{name}/samples.tsv"), sep="\t", index_col=0, dtype=str)
    return matrix, sheet.loc[matrix.index]


def table(rows):
    """A Markdown table from dicts with the same keys; floats get three significant digits."""

    def cell(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return str(value)

    lines = [
        list(rows[0]),
        ["---"] * len(rows[0]),
        *([cell(value) for value in row.values()] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
