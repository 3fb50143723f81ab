"""Each form of simulated values is told from the others, however it arrives."""

import numpy as np
import pandas as pd
import pytest

from fewmark import read_cohort
from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError
from tests.support import shared

N, P = 24, 300
DEPTH = (1 + np.arange(N) % 2)[:, None]
PROBES, GENES = pd.Index([f"cg{n:08}" for n in range(P)]), pd.Index([f"G{n}" for n in range(P)])
SAMPLES = pd.DataFrame(index=[f"s{n}" for n in range(N)])


def counts(rng, mean):
    return rng.poisson(DEPTH * rng.gamma(0.5, mean, P)).astype(float)


def estimated(rng, mean, share):
    whole = counts(rng, mean)
    return (whole + (whole > 0) * (rng.random((N, P)) < share) * rng.random((N, P))).round(3)


def betas(rng):
    return rng.beta(0.5, 0.5, (N, P))


def intensities(rng):
    return 2 ** (rng.normal(7, 2, P) + rng.normal(0, 0.3, (N, P)))


FORMS = {
    "deep counts": (lambda rng: counts(rng, 300), GENES, "counts"),
    "shallow counts": (lambda rng: counts(rng, 0.8), GENES, "counts"),
    "counts below 100": (lambda rng: counts(rng, 9), GENES, "counts"),
    "estimated counts": (lambda rng: estimated(rng, 300, 0.3), GENES, "counts"),
    "estimates that are mostly fractions": (lambda rng: estimated(rng, 300, 0.9), GENES, "counts"),
    "estimates that are all fractions": (lambda rng: estimated(rng, 300, 1), GENES, "counts"),
    "shallow estimates": (lambda rng: estimated(rng, 2, 0.3), GENES, "counts"),
    "logs of counts": (lambda rng: np.log2(counts(rng, 300) + 1), GENES, "log"),
    "logs of shallow counts": (lambda rng: np.log2(counts(rng, 1) + 1).round(2), GENES, "log"),
    "rounded logs": (lambda rng: rng.normal(8, 1.5, (N, P)).round(), GENES, "log"),
    "small log ratios": (lambda rng: rng.normal(0, 0.1, (N, P)), GENES, "log"),
    "genotypes": (lambda rng: rng.binomial(2, 0.2, (N, P)), GENES, "log"),
    "intensities": (intensities, GENES, "linear"),
    "intensities with one decimal": (lambda rng: intensities(rng).round(1), GENES, "linear"),
    "intensities with a floor": (lambda rng: intensities(rng).clip(50), GENES, "linear"),
    "intensities too large for fractions": (lambda rng: 2e4 * intensities(rng), GENES, "linear"),
    "TPM": (lambda rng: 1e6 * (x := counts(rng, 300) / rng.uniform(1, 9, P)) / x.sum(1)[:, None], GENES, "linear"),
    "betas": (betas, PROBES, "beta"),
    "corrected betas": (lambda rng: betas(rng) + rng.normal(0, 0.04, (N, P)), GENES, "beta"),
    "M-values": (lambda rng: np.log2(1 / betas(rng).clip(0.01, 0.99) - 1), PROBES, "log"),
    "percentages": (lambda rng: 100 * rng.beta(2, 8, (N, P)), PROBES, "percent"),
    "whole percentages of regions": (lambda rng: (100 * betas(rng)).round(), GENES, "percent"),
    "single reads": (lambda rng: rng.binomial(1, betas(rng)), PROBES, "reads"),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(name):
    make, ids, form = FORMS[name]
    for seed in range(3):
        cohort = Cohort.of(make(np.random.default_rng(seed)), ids, SAMPLES).judged()
        assert cohort.form == form


def test_counts_stay_counts_when_rows_are_merged_or_chosen():
    frame = pd.DataFrame(counts(np.random.default_rng(0), 2), SAMPLES.index, [f"G{n // 3}" for n in range(P)])
    cohort = read_cohort(frame)
    assert (cohort.values % 1).any()
    assert cohort.judged().scale == cohort.subset(columns=[0, 1]).judged(np.arange(9)).scale == "counts"


def test_percentages_become_betas_and_can_be_had_back():
    values = betas(np.random.default_rng(0))
    frame = pd.DataFrame(100 * values, SAMPLES.index, PROBES)
    for cohort in (read_cohort(frame), read_cohort(frame, scale="beta"), Cohort.of(frame, PROBES, SAMPLES)):
        assert cohort.scale == "beta"
        assert sum("divided by 100" in note for note in cohort.notes) == 1
        np.testing.assert_allclose(cohort.on_scale("percent").judged().values, values, rtol=1e-6)
        np.testing.assert_allclose(cohort.as_given().values, frame, rtol=1e-6)
        np.testing.assert_allclose(cohort.on_scale("linear").values, frame, rtol=1e-6)
    np.testing.assert_allclose(frame, 100 * values)


@pytest.mark.parametrize(
    ("make", "question"),
    [
        (lambda rng: DEPTH * intensities(rng), "fold in their totals"),
        (lambda rng: rng.integers(0, 16, P) + rng.integers(0, 2, (N, P)) + 3 * np.eye(N, P), "rounded logs"),
        (lambda rng: np.where(DEPTH == 1, np.log2(x := intensities(rng)), x), "two scales"),
    ],
)
def test_training_asks_where_the_scale_is_in_doubt(make, question):
    cohort = Cohort.of(make(np.random.default_rng(3)), GENES, SAMPLES)
    with pytest.raises(FewmarkError, match=f"{question}.*--scale"):
        cohort.judged()
    assert cohort.on_scale("counts").judged().scale == "counts"


@pytest.mark.parametrize(
    ("name", "form"),
    {
        "sarcoma_nielsen": "log",
        "sarcoma_mirna_msk": "counts",
        "gbm_idhwt_meth_tcga": "beta",
        "blood_mirna_keller": "linear",
        "serum_mirna_ovarian": "log",
        "breast_switchbox": "log",
    }.items(),
)
def test_real_cohorts(name, form):
    assert read_cohort(shared(f"cohorts/{name}/matrix.tsv.gz")).judged().form == form
