"""R's packages, timed without R's start or its reading of the matrix."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Unavailable


def in_r(X, y, package, work, score):
    """The CPU time of `work`, an expression in x (features × samples) and y, and the value of `score` on its result."""
    rscript = (package == "pamr" and os.environ.get("PAMR_RSCRIPT")) or shutil.which("Rscript")
    if not rscript:
        raise Unavailable(f"needs Rscript with the R package {package}")
    with tempfile.TemporaryDirectory() as folder:
        X.astype(float).tofile(Path(folder, "x"))
        (y + 1.0).tofile(Path(folder, "y"))
        script = f"""
            suppressMessages(library({package}))
            x <- matrix(readBin("x", "double", {X.size}), {X.shape[1]}); y <- readBin("y", "double", {len(y)})
            ids <- as.character(seq_len(nrow(x)))
            data <- list(x = x, y = y, geneid = ids, genenames = ids, logged2 = TRUE)
            time <- system.time(r <- {work})
            writeBin(as.double(c(time[["user.self"]] + time[["sys.self"]], {score})), "out")
        """
        Path(folder, "peer.R").write_text(script)
        done = subprocess.run([rscript, "peer.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(f"needs the R package {package}: {done.stderr.strip()[-200:]}")
        out = np.fromfile(Path(folder, "out"))
    return out[0], out[1:]
