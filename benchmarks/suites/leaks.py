"""Unnamed replicates, and false alarms from the default audits

Targets: with 2 to 8 unnamed noisy replicates and random labels, the mean score is within 0.05 of chance; of 100 clean
simulated cohorts with harmless sheet columns, at most 5 get a false alarm. The limits for replicates were chosen with
the real cohorts in view, on other random draws than these.
"""

import numpy as np
import pandas as pd

import fewmark
from benchmarks.harness import cohort_frames, table, timed
from fewmark.analysis.audits.confounders import confounder_findings
from fewmark.data.cohort import Cohort
from fewmark.data.simulation import simulate_cohort
from fewmark.steps.prepare.impute_robust import RobustImputer
from fewmark.steps.prepare.normalised import logged
from fewmark.steps.prepare.undetected import UndetectedFiller
from fewmark.study.design.patients import patients_of
from fewmark.study.design.repeats import find_repeats
from fewmark.study.design.spoilt import SampleChecks

SOURCES = {"pancancer_mirna_tcga": "BRCA", "glioma_meth_tcga": "Classic-like", "blood_mirna_keller": None}
NOISES = (0.3, 0.6)
N_PATIENTS, DRAWS = 40, 2


def replicated(tumours, copies, noise, rng):
    """Noisy copies of random tumours under meaningless ids, with a random label for each tumour."""
    chosen = tumours[rng.choice(len(tumours), N_PATIENTS, replace=False)]
    patients = rng.permutation(np.repeat(np.arange(N_PATIENTS), copies))
    values = chosen[patients] + noise * chosen.std(axis=0) * rng.normal(size=(len(patients), chosen.shape[1]))
    return values, patients, np.array(["A", "B"])[patients % 2]


def replicates():
    sources = []
    for name, label in SOURCES.items():
        matrix, sheet = cohort_frames(name)
        values = matrix[sheet["label"] == label].to_numpy() if label else np.log2(matrix.clip(lower=1).to_numpy())
        sources.append(values)
    rows, rng = [], np.random.default_rng(1000)
    for copies in (2, 3, 5, 8):
        scores, whole = [], []
        for tumours in sources:
            for noise in NOISES * DRAWS:
                values, patients, labels = replicated(tumours, copies, noise, rng)
                results = fewmark.discover(values, labels, scale="log", max_panel_size=20, jobs=1)
                scores.append(results.summary["held_out"]["balanced_accuracy"]["value"])
                held = results.held_out
                whole.append(held["fold"].groupby(patients[held["sample"].astype(int)]).nunique().eq(1).mean())
        rows.append(
            {
                "Replicates": copies,
                "Mean score": np.mean(scores),
                "Standard error": np.std(scores, ddof=1) / np.sqrt(len(scores)),
                "Tumours kept in one fold": f"{np.mean(whole):.1%}",
            }
        )
    met = all(abs(row["Mean score"] - 0.5) <= 0.05 for row in rows)
    yield (
        f"## Unnamed replicates\n\n{N_PATIENTS} real samples of {', '.join(f'`{name}`' for name in SOURCES)} get "
        f"random labels, and are copied with simulated noise of {' or '.join(map(str, NOISES))} standard deviations "
        f"of each feature. A row has the balanced accuracy of {len(scores)} runs of `discover`, with panels of up to "
        f"20 markers; chance is 0.5. The target is {'met' if met else 'missed'}."
    )
    yield table(rows)


def harmless_sheet(sheet, rng):
    n, codes = len(sheet), pd.factorize(sheet["label"])[0]
    columns = {
        "patient": [f"P{row}" for row in range(n)],
        "label_code": codes + 1,
        "plate": rng.integers(4, size=n),
        "slide": rng.permutation(n) // 8,
        "site": rng.choice(["A", "B", "C"], n, p=[0.7, 0.2, 0.1]),
        "scan_date": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D")).astype(str),
        "age": rng.normal(55, 15, n).round(),
        "sex": rng.choice(["F", "M", ""], n, p=[0.45, 0.45, 0.1]),
        "freezer": rng.integers(3, size=n),
    }
    return sheet.assign(**columns).astype(str)


def clean_cohort(seed):
    """Betas, log values, intensities or counts in turn, of a random shape; every third cohort has gaps."""
    rng = np.random.default_rng(seed)
    n_classes = int(rng.choice([2, 2, 3, 5, 12]))
    shape = int(rng.integers(max(30, 8 * n_classes), 300)), int(rng.choice([200, 1_000, 5_000])), n_classes
    cohort = simulate_cohort(*shape, seed=seed, missing=0.02 * (seed % 3 == 0))[0]
    logs = 2 + 10 * cohort.matrix
    depths = rng.lognormal(0, 0.3, (shape[0], 1))
    counts = np.where(np.isnan(logs), np.nan, rng.poisson(np.nan_to_num(depths * 2**logs)))
    values = [cohort.matrix, logs, 2**logs, counts][seed % 4]
    return Cohort.of(values, cohort.features, harmless_sheet(cohort.samples, rng), label="label")


def alarms(cohort):
    y, rows = pd.factorize(cohort.labels)[0], np.arange(cohort.shape[0])
    return {
        "Patient column": patients_of(cohort, None).repeat,
        "Repeats": len(find_repeats(cohort)) > 0,
        "Confounders": bool(confounder_findings(cohort, rows).warnings),
        "Spoilt samples": bool(SampleChecks.of(cohort).faults(rows, y)),
        "Wild values": len(RobustImputer().fit(logged(cohort.view()), y).wild_rows_) > 0,
        "Gaps taken as undetected": UndetectedFiller().fit(cohort.view(), y).is_active,
    }


def false_alarms():
    found = pd.DataFrame([alarms(clean_cohort(seed)) for seed in range(1000, 1100)])
    total = int(found.any(axis=1).sum())
    yield (
        "## False alarms\n\n100 clean simulated cohorts have 30 to 300 samples, 200 to 5,000 features and 2 to 12 "
        "classes, as betas, logs, intensities or counts. Their sheets have a patient, a family, a recoded label, "
        "a purity and eight more columns that have nothing to do with the class. The table counts the cohorts in "
        f"which a check speaks. The target is {'met' if total <= 5 else 'missed'}."
    )
    yield table([{**found.sum().to_dict(), "Any": total}])


def costs():
    cohort = simulate_cohort(7_500, 10_000, 60)[0]
    y, rows = pd.factorize(cohort.labels)[0], np.arange(7_500)
    work = {
        "Repeats": lambda: find_repeats(cohort),
        "Confounders": lambda: confounder_findings(cohort, rows),
        "Spoilt samples, one training set": lambda: SampleChecks.of(cohort).faults(rows, y),
    }
    yield "## Cost\n\nCPU time for 7,500 simulated samples × 10,000 probes in 60 classes."
    yield table([{name: f"{timed(one).cpu:.2f} s" for name, one in work.items()}])


def run():
    yield from replicates()
    yield from false_alarms()
    yield from costs()
