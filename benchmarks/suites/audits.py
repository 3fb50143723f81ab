"""The audits of repeats and batches, and the fingerprints

Targets: find a planted duplicate, at least half of the 54 tumours that `sarcoma_mirna_msk` holds twice, and the
confounding of array and class in `glioma_meth_tcga`; stay quiet on clean simulated cohorts. The real cohorts were in
view when the rule for repeats and its limit were chosen, so their figures are not those of a blind test.
"""

import numpy as np
import pandas as pd

from benchmarks.harness import cohort_frames, shared, table, timed
from benchmarks.splits import peak_megabytes
from fewmark.analysis.audits.batch import batch_audit
from fewmark.data.cohort import Cohort
from fewmark.data.simulation import simulate_cohort
from fewmark.model.fingerprints import Fingerprints
from fewmark.steps.base import best_first
from fewmark.steps.moments import f_statistic
from fewmark.steps.prepare.normalised import normalised
from fewmark.study.design.folds import stratified_folds
from fewmark.study.design.repeats import IDENTICAL, find_repeats

CLEAN_SHAPES = [(30, 2_000, 3), (60, 500, 2), (200, 20, 4), (200, 50, 4), (177, 1_000, 59), (400, 2_000, 12)]
SEEDS = range(20)


def real_cohorts():
    for folder in sorted(path.parent for path in shared("cohorts").glob("*/matrix.tsv.gz")):
        matrix, sheet = cohort_frames(folder.name)
        yield folder.name, Cohort.of(np.asfortranarray(matrix), matrix.columns, sheet, label="label")


def with_values(cohort, values):
    return Cohort.of(values, cohort.features, cohort.samples, label="label")


def panel_of(cohort, size):
    """The columns with the highest F statistic: a stand-in for a chosen panel."""
    view, columns = normalised(cohort)
    return columns[best_first(f_statistic(view, pd.factorize(cohort.labels)[0]))[:size]]


def audit_batches(cohort, batch):
    (y, classes), panel = pd.factorize(cohort.labels), panel_of(cohort, 20)
    return batch_audit(y, classes, batch, stratified_folds(y, 5, 0), cohort.view().take(panel), cohort.features[panel])


def verdict(met):
    return f"the target is {'met' if met else 'missed'}."


def planted_duplicates():
    rows = []
    for noise in (0, 0.02, 0.05, 0.1, 0.15):
        found = others = 0
        for seed in SEEDS:
            cohort = simulate_cohort(150, 2_000, 6, seed=seed)[0]
            values = cohort.matrix.copy()
            values[1] = (values[0] + np.random.default_rng(seed).normal(0, noise, 2_000)).clip(0, 1)
            pairs = find_repeats(with_values(cohort, values))[["sample_a", "sample_b"]].to_numpy().tolist()
            hit = list(cohort.samples.index[:2]) in pairs
            found, others = found + hit, others + len(pairs) - hit
        rows.append({"Noise, SD in beta": noise, "Found": f"{found} of {len(SEEDS)}", "False pairs": others})
    yield "## A planted duplicate\n\nOne of 150 simulated samples with 2,000 probes is a noisy copy of another."
    yield table(rows)


def clean_cohorts():
    rows = []
    for shape in CLEAN_SHAPES:
        cohorts = [simulate_cohort(*shape, seed=seed)[0] for seed in SEEDS]
        rng = np.random.default_rng(0)
        rows.append(
            {
                "Samples × features, classes": "{:,} × {:,}, {}".format(*shape),
                "False pairs": sum(len(find_repeats(cohort)) for cohort in cohorts),
                "Batch warnings": sum(len(audit_batches(c, c.samples["batch"])[2]) for c in cohorts),
                "With random batches": sum(len(audit_batches(c, rng.integers(4, size=shape[0]))[2]) for c in cohorts),
            }
        )
    yield (
        f"## Clean simulated cohorts\n\nTotals over {len(SEEDS)} cohorts of each shape. The simulated batches are "
        "balanced; random ones are confounded with class now and then, by chance."
    )
    yield table(rows)


def real_repeats(cohorts):
    found = {name: find_repeats(cohort) for name, cohort in cohorts.items()}
    yield "## Repeats in real cohorts\n\nNo group column is given. Only `sarcoma_mirna_msk` has a known answer."
    yield table(
        [
            {
                "Cohort": name,
                "Samples": cohorts[name].shape[0],
                "Pairs": len(pairs),
                "Identical": int((pairs["evidence"] == IDENTICAL).sum()),
                "Closest pair": ", ".join(pairs.nlargest(1, "similarity").to_numpy()[:, :2].ravel()),
            }
            for name, pairs in found.items()
        ]
    )
    patient, pairs = cohorts["sarcoma_mirna_msk"].samples["patient"], found["sarcoma_mirna_msk"]
    right = int((pairs["sample_a"].map(patient) == pairs["sample_b"].map(patient)).sum())
    yield f"Of its 54 tumours {right} are found, with {len(pairs) - right} false pairs: {verdict(right >= 27)}"


def real_batches(cohorts):
    audits = {
        (name, column): audit_batches(cohort, cohort.samples[column])[0]
        for name, cohort in cohorts.items()
        for column in ("cohort", "plate")
        if column in cohort.samples
    }
    yield "## Batches in real cohorts\n\nThe markers are the 20 with the highest F statistic."
    yield table(
        [
            {
                "Cohort": name,
                "Batch": f"`{column}`",
                "Cramér's V": facts["cramers_v"],
                "p": facts["p"],
                "Batch alone": facts["batch_only_balanced_accuracy"],
                "Chance": facts["chance"],
                "Confounded": "yes" if facts["confounded"] else "no",
                "Markers that follow batch": facts["n_batch_markers"],
            }
            for (name, column), facts in audits.items()
        ]
    )
    yield f"For `glioma_meth_tcga` {verdict(audits['glioma_meth_tcga', 'cohort']['confounded'])}"


def recognition(cohort):
    known = np.arange(cohort.shape[0]) % 2 == 0
    training, row, matched = cohort.subset(known), {}, np.zeros(cohort.shape[0], bool)
    ranked = panel_of(training, 100)
    trials = {"Whole file": (20, cohort), "2 decimals": (20, with_values(cohort, cohort.matrix.round(2)))}
    trials |= {f"{size} markers": (size, cohort.subset(columns=ranked[:size])) for size in (20, 30, 50, 100)}
    for name, (size, offered) in trials.items():
        fingerprints = Fingerprints.of(training, cohort.features[ranked[:size]])
        found = fingerprints.recognise(offered)
        row[name] = f"{found[known].mean():.0%}" if fingerprints.can_check(offered) else "cannot check"
        matched |= found & ~known
    return {
        **row,
        "New samples matched": ", ".join([f"{matched.sum()} of {(~known).sum():,}", *cohort.samples.index[matched]]),
    }


def cost(work):
    return f"{timed(work).cpu:.2f} s, {peak_megabytes(work):,.0f} MB"


def costs(shape):
    simulated = timed(lambda: simulate_cohort(*shape))
    cohort, planted = simulated.result
    (y, classes), panel = pd.factorize(cohort.labels), planted["feature"][:177]
    values, folds = cohort.view().take(cohort.features.get_indexer(panel)), stratified_folds(y, 5, 0)
    return {
        "Samples × features, classes": "{:,} × {:,}, {}".format(*shape),
        "Simulating it": f"{simulated.cpu:.2f} s",
        "Repeats": cost(lambda: find_repeats(cohort)),
        "Batches": cost(lambda: batch_audit(y, classes, cohort.samples["batch"], folds, values, panel)),
        "Making and checking fingerprints": cost(lambda: Fingerprints.of(cohort, panel).recognise(cohort)),
    }


def run():
    cohorts = dict(real_cohorts())
    yield from planted_duplicates()
    yield from clean_cohorts()
    yield from real_repeats(cohorts)
    yield from real_batches(cohorts)
    yield (
        "## Fingerprints\n\nEvery second sample is in training. The table gives the share of those that are recognised "
        "in the whole file, in a rounded copy, and in files that hold only the markers with the highest F statistic. "
        "A new sample matches rightly if its repeat is in training, as can happen in `sarcoma_khan`."
    )
    cohorts["simulated, 59 classes"] = simulate_cohort(1_473, 10_000, 59)[0]
    yield table([{"Cohort": name, **recognition(cohort)} for name, cohort in cohorts.items()])
    yield (
        "## Cost\n\nCPU time, and the peak of arrays besides the matrix, on simulated cohorts. The matrix libraries' "
        "own work space is not counted."
    )
    yield table([costs(shape) for shape in [(150, 40_000, 6), (1_473, 408_765, 59), (14_730, 4_000, 59)]])
