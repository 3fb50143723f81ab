"""Monte Carlo feature selection.

CPU seconds on one thread for the ranking alone, at equal projections. rmcfs runs without its permutations, graph,
final rules and final cross-validation; fewmark builds its graph as always. The time of rmcfs is that of its `mcfs`
call less that of a call with one projection, so the start of R and Java and the passing of data do not count.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Unavailable, shared, table, timed_once
from benchmarks.splits import growth, simulated, verdict
from fewmark import MCFS
from tests.support import reference_set

_PROGRAM = """
suppressMessages(library(rmcfs))
cohort <- read.delim("cohort.tsv", stringsAsFactors = TRUE)
seconds <- function(projections) {
    taken <- system.time(result <- mcfs(class ~ ., cohort, projections = projections, cutoffMethod = "mean",
        cutoffPermutations = 0, buildID = FALSE, finalRuleset = FALSE, finalCV = FALSE, seed = 1, threadsNumber = 1))
    write.csv(result$RI, "ranking.csv")
    taken[["user.self"]] + taken[["sys.self"]]
}
warming <- seconds(1)
fixed <- seconds(1)
write(seconds(as.integer(commandArgs(TRUE))) - fixed, "seconds.txt")
"""


def rmcfs(X, y, n_projections):
    """Its time, and its scores in the features' order."""
    rscript = os.environ.get("RMCFS_RSCRIPT") or shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", "library(rmcfs)"], capture_output=True).returncode:
        raise Unavailable("needs R with rmcfs (conda-forge: r-rmcfs openjdk=8), on PATH or named by RMCFS_RSCRIPT")
    frame = pd.DataFrame(X).add_prefix("f")
    with tempfile.TemporaryDirectory() as folder:
        frame.assign(**{"class": [f"c{code}" for code in y]}).to_csv(Path(folder, "cohort.tsv"), sep="\t", index=False)
        Path(folder, "run.R").write_text(_PROGRAM)
        subprocess.run([rscript, "run.R", str(n_projections)], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        scores = pd.read_csv(Path(folder, "ranking.csv"), index_col="attribute")["RI"]
        return float(Path(folder, "seconds.txt").read_text()), scores[frame.columns].to_numpy()


def ranking(X, y, n_projections="auto"):
    return timed_once(lambda: MCFS(n_projections=n_projections, n_permutations=0, random_state=0).fit(X, y))


def speed(name, X, y, n_projections):
    ours, (theirs, scores) = ranking(X, y, n_projections), rmcfs(X, y, n_projections)
    return {
        "Input": name,
        "Projections": n_projections,
        "fewmark": ours.cpu,
        "rmcfs": theirs,
        "Ratio (target 20)": verdict(theirs / ours.cpu, 20),
        "Correlation of scores": np.corrcoef(ours.result.scores_, scores)[0, 1],
    }


def agreement(matrix, y):
    files = [shared(f"reference/khan/rmcfs_seed{seed}.tsv") for seed in (1, 2)]
    first, second = (set(pd.read_csv(path, sep="\t")["attribute"][:50]) for path in files)
    ours = set(matrix.columns[ranking(matrix, y).result.order_[:50]])
    met = min(len(ours & first), len(ours & second)) >= 43
    return (
        f"On Khan, fewmark shares {len(ours & first)} and {len(ours & second)} of its top 50 with two runs of rmcfs "
        f"(target 43; {'met' if met else 'missed'}). They share {len(first & second)} with each other."
    )


def run():
    shared("reference/khan")
    matrix, sheet = reference_set("khan")
    X, y = matrix.to_numpy(np.float32), np.unique(sheet["class"], return_inverse=True)[1]
    many = simulated(1_473, 400, 59)
    yield "## Speed"
    yield table([speed("Khan (83 × 2,308, 4 classes)", X, y, 4_808), speed(many.name, many.X, many.y, 200)])
    yield "## Agreement with rmcfs"
    yield agreement(matrix, y)
    yield "## Growth"
    yield "The default number of projections, which grows with √features, as does their size."
    yield growth({"MCFS": MCFS(n_permutations=0, random_state=0).fit})
