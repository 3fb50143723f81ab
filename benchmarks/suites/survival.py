"""Survival by predicted class, against R.

`discover --survival os_months,dead` runs on `glioma_meth_tcga`. R's survival package is given the held-out predictions
and the sample sheet, and computes the same figures with `survfit`, `survdiff` and `coxph`.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fewmark
from benchmarks.cohorts import real_cohort
from benchmarks.harness import Unavailable, table

SCRIPT = """
library(survival)
patients <- read.csv("patients.csv")
patients$class <- relevel(factor(patients$predicted), patients$reference[1])
outcome <- Surv(os_months, dead) ~ class
fit <- survfit(outcome, patients)
curves <- summary(fit, censored = TRUE)
write.csv(data.frame(class = sub("class=", "", curves$strata), time = curves$time, at_risk = curves$n.risk,
                     survival = curves$surv, low = curves$lower, high = curves$upper), "curves.csv")
cox <- summary(coxph(outcome, patients))
write.csv(data.frame(class = levels(patients$class), median = summary(fit)$table[, "median"],
                     hazard_ratio = c(1, cox$conf.int[, 1]), low = c(NA, cox$conf.int[, 3]),
                     high = c(NA, cox$conf.int[, 4]), p = c(NA, cox$coefficients[, 5]),
                     chi_squared = survdiff(outcome, patients)$chisq), "classes.csv")
"""


def from_r(patients):
    if not shutil.which("Rscript"):
        raise Unavailable("needs Rscript with the R package survival")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        patients.to_csv(folder / "patients.csv")
        (folder / "peer.R").write_text(SCRIPT)
        subprocess.run(["Rscript", "peer.R"], cwd=folder, check=True)
        return pd.read_csv(folder / "classes.csv"), pd.read_csv(folder / "curves.csv")


def compared(name, ours, theirs):
    ours, theirs = np.asarray(ours, float).ravel(), np.asarray(theirs, float).ravel()
    both = np.isfinite(ours) & np.isfinite(theirs)
    return {
        "Figure": name,
        "Values": int(both.sum()),
        "Largest relative difference": f"{np.max(np.abs(ours - theirs)[both] / np.maximum(theirs[both], 1e-300)):.1e}",
        "Blank on one side only": int((np.isfinite(ours) != np.isfinite(theirs)).sum()),
    }


def run():
    cohort, _ = real_cohort("glioma_meth_tcga")
    results = fewmark.discover(cohort, survival="os_months,dead", panel_size=30, jobs=1)
    facts = results.summary["survival"]
    patients = results.held_out[["sample", "predicted"]].join(cohort.samples[["os_months", "dead"]], on="sample")
    r_classes, r_curves = from_r(patients.assign(reference=facts["reference"]))
    classes = results.survival.merge(r_classes, on="class", suffixes=("", "_r"), how="outer")
    curves = results.survival_curves.merge(r_curves, on=["class", "time"], suffixes=("", "_r"), how="outer")
    figures = {
        "Patients at risk": (curves, ["at_risk"]),
        "Kaplan-Meier estimates": (curves, ["survival"]),
        "Their intervals": (curves, ["low", "high"]),
        "Medians": (classes, ["median"]),
        "Hazard ratios": (classes, ["hazard_ratio"]),
        "Their intervals and p-values": (classes, ["low", "high", "p"]),
    }
    rows = [compared(name, both[keys], both[[f"{key}_r" for key in keys]]) for name, (both, keys) in figures.items()]
    rows.append(compared("Log-rank statistic", facts["log_rank"]["chi_squared"], r_classes["chi_squared"][0]))
    yield f"There are {facts['n']} patients in {len(classes)} predicted classes, with {facts['n_events']} deaths."
    yield table(rows)
