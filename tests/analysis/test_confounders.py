import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewmark.analysis.audits.confounders import confounder_findings
from fewmark.data.cohort import Cohort
from fewmark.data.column_names import column_role

N = 120
Y = np.arange(N) % 2
NOISE = np.random.default_rng(0).normal(8, 1, (N, 300))


def audit(values=NOISE, y=Y, patients=None, **columns):
    sheet = pd.DataFrame({"label": y, **columns}).astype(str)
    cohort = Cohort.of(values, pd.Index(map(str, range(values.shape[1]))), sheet, label="label")
    return confounder_findings(cohort, np.arange(N) if patients is None else patients)


def flagged(*values, **columns):
    return audit(*values, **columns).facts["confounders"]["confounded"]


def mostly(y, seed=0, flipped=0.1):
    return y ^ (np.random.default_rng(seed).random(len(y)) < flipped)


@pytest.mark.parametrize(
    ("role", "names"),
    {
        "patient": ["patient", "Patient ID", "_PATIENT", "bcr_patient_barcode", "SubjectID", "donor", "case_id"],
        "batch": ["Batch", "seq_batch2", "Sample_Plate", "Sentrix_ID", "centre", "scan date", "tissue_source_site"],
        "covariate": ["age_at_diagnosis", "patient age", "Gender", "tumor_purity", "smoking status"],
        "diagnosis": ["subject status", "primary site", "WHO grade", "histology", "os_months", "Subtype"],
        "other": ["case/control", "patient group", "passage", "platelets"],
    }.items(),
)
def test_roles_of_columns(role, names):
    assert {name: column_role(name) for name in names} == dict.fromkeys(names, role)


def test_the_worst_confounder_is_named_first():
    age = 50 + 12 * Y + np.random.default_rng(1).normal(0, 8, N)
    found = audit(age=age, plate=mostly(Y, flipped=0.05), site=mostly(Y, 1, 0.25), sex=np.arange(N) // 2 % 2)
    assert found.facts["confounders"] == {"n_checked": 5, "confounded": ["plate", "age", "site"]}
    assert "'plate'" in found.warnings[0] and "site" in found.warnings[0] and "'age'" in found.warnings[1]


def test_p_values_are_scipys():
    age, plate = 50 + 3 * Y + np.random.default_rng(1).integers(0, 20, N), mostly(Y, flipped=0.4)
    p = audit(age=age, plate=plate).tables["confounders"].set_index("column")["p"]
    assert p["age"] == pytest.approx(stats.kruskal(age[Y == 0], age[Y == 1]).pvalue)
    assert p["plate"] == pytest.approx(stats.chi2_contingency(pd.crosstab(Y, plate), correction=False).pvalue)


def test_a_recoded_or_coarser_label_is_no_confounder_but_a_batch_or_a_sex_is():
    y = np.arange(N) % 4
    assert flagged(y=y, code=y + 1, kin=y // 2, histology=mostly(y // 2), serial=np.arange(N) // 4) == []
    assert flagged(y=y, batch=y, sex=y // 2, freezer=y + 4 * (np.arange(N) < 60)) == ["batch", "freezer", "sex"]


def test_many_small_slides_and_dates():
    order = np.argsort(np.argsort(Y, kind="stable"))
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(order, "D")).astype(str)
    assert sorted(flagged(slide=order // 6, scan_date=dates, chip=np.arange(N) // 6)) == ["scan_date", "slide"]


def test_depth_gaps_and_level():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(1 + Y, rng.gamma(0.5, 30, 300)))
    assert flagged(counts) == ["sequencing depth"]
    assert flagged(np.where(rng.random(NOISE.shape) < 0.1 * Y[:, None], np.nan, NOISE)) == ["share of missing values"]
    assert flagged(NOISE + 0.7 * Y[:, None]) == ["overall level of the values"]


def test_true_markers_are_no_fault_of_quality():
    values = NOISE + 3 * np.outer(Y, np.arange(300) < 30)
    values[Y == 0, 50] = np.nan
    assert flagged(values) == []


def test_a_patient_counts_once():
    patients = np.arange(N) // 10
    columns = {"y": patients % 2, "sex": np.isin(patients, [1, 3, 5, 7, 9, 0])}
    assert flagged(**columns) == ["sex"]
    assert flagged(patients=patients, **columns) == []
