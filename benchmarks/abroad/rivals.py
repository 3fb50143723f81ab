"""What users do in R today: ComBat or per-study z-scores, then glmnet's elastic net on all features."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.abroad.routes import WHOLE
from benchmarks.abroad.splits import Source, frames, part, skewed_batches
from benchmarks.harness import Unavailable

SCRIPT = Path(__file__).with_name("rivals.R")


def rival_predictions(source: Source) -> pd.DataFrame:
    """Both rivals' answers for every sample of each target, corrected on the whole target and on each skewed batch."""
    if not shutil.which("Rscript"):
        raise Unavailable("needs Rscript with the R packages glmnet and sva")
    matrix, sheet = frames(source.family)
    filled = matrix.fillna(matrix.groupby(sheet["cohort"]).transform("mean")).fillna(matrix.mean())
    batches = []
    for target in source.targets:
        labels = part(source.family, target)[1]["label"]
        for name, rows in [(WHOLE, np.arange(len(labels))), *skewed_batches(labels)]:
            batches.append({"target": target, "batch": name, "rows": ",".join(map(str, rows))})
    roles = np.where(sheet["cohort"].isin(source.studies), "train", "test")
    with tempfile.TemporaryDirectory() as folder:
        filled.to_numpy(float).tofile(Path(folder, "x"))
        sheet[["label", "cohort"]].assign(role=roles).to_csv(Path(folder, "sheet.tsv"), sep="\t", index=False)
        pd.DataFrame(batches).to_csv(Path(folder, "batches.tsv"), sep="\t", index=False)
        done = subprocess.run(["Rscript", SCRIPT], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(f"needs the R packages glmnet and sva: {done.stderr.strip()[-200:]}")
        return pd.read_csv(Path(folder, "answers.tsv"), sep="\t", dtype=str)
