import numpy as np
import pandas as pd
import pytest

from benchmarks.harness import cohort_frames
from fewmark.data.cohort import Cohort
from fewmark.data.simulation import simulate_cohort
from fewmark.study.design.design import lay_out
from fewmark.study.design.repeats import find_repeats, linked_groups, repeat_positions
from fewmark.study.design.settings import Settings
from tests import support
from tests.support import shared


def cohort_of(values, ids=None, labels="one class"):
    samples = pd.DataFrame({"label": labels}, pd.Index(range(len(values)) if ids is None else ids))
    return Cohort.of(values, pd.Index([f"f{column}" for column in range(values.shape[1])]), samples, label="label")


def pairs(values, labels="one class"):
    return find_repeats(cohort_of(values, labels=labels))[["sample_a", "sample_b"]].to_numpy().tolist()


def found_groups(values, labels):
    cohort = cohort_of(values, labels=labels)
    return linked_groups(len(values), repeat_positions(find_repeats(cohort), cohort.samples.index))


@pytest.fixture
def betas():
    return simulate_cohort(90, 600, 6)[0].matrix.copy()


@pytest.mark.parametrize("shape", [(9, 300, 3), (60, 2000, 2), (90, 400, 30), (400, 100, 5)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_quiet_on_clean_cohorts(shape, missing):
    assert find_repeats(simulate_cohort(*shape, missing=missing)[0]).empty


@pytest.mark.parametrize("n_features", [1, 2, 3, 5, 10, 20, 25, 30])
def test_quiet_with_few_features(n_features):
    rng = np.random.default_rng(n_features)
    noise = rng.normal(size=(400, n_features))
    for values in (noise, noise.round(), noise > 0, noise > 1.5, rng.poisson(0.5, noise.shape)):
        assert pairs(values) == []


@pytest.mark.parametrize("values", [np.ones((8, 50)), np.full((8, 50), np.nan), np.eye(2, 50), np.eye(1, 50)])
def test_quiet_where_there_is_nothing_to_compare(values):
    assert pairs(values) == []


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
@pytest.mark.parametrize("on_scale", [lambda x: x, lambda x: 2 ** (12 * x), lambda x: np.round(2 ** (12 * x))])
def test_finds_a_planted_duplicate(betas, noise, on_scale):
    betas[70] = (betas[3] + np.random.default_rng(0).normal(0, noise, 600)).clip(0, 1)
    (found,) = find_repeats(cohort_of(on_scale(betas))).itertuples(index=False)
    evidence = {0: "identical values", 0.01: "near-identical values", 0.05: "unusually similar values"}[noise]
    assert found[:3] == (3, 70, evidence)
    assert 0.7 < found.similarity <= 1


def test_finds_a_duplicate_with_other_gaps_but_does_not_link_empty_samples(betas):
    betas[70] = betas[3]
    betas[np.random.default_rng(0).random(betas.shape) < 0.1] = np.nan
    betas[[10, 20]] = np.nan
    assert pairs(betas) == [[3, 70]]


def test_samples_from_a_smaller_array_are_not_repeats(betas):
    betas[[10, 20, 30], 200:] = np.nan
    assert pairs(betas) == []


def test_finds_triplicates_and_any_number_of_exact_copies(betas):
    betas[[1, 2]] = betas[0] + np.random.default_rng(0).normal(0, 0.005, (2, 600))
    betas[80:] = betas[50]
    cohort = cohort_of(betas)
    groups = linked_groups(90, repeat_positions(find_repeats(cohort), cohort.samples.index))
    assert sorted(np.bincount(groups))[-3:] == [1, 3, 11]


@pytest.mark.parametrize(("size", "spread"), [(3, 0.3), (5, 0.01), (12, 0.01), (30, 0.1)])
def test_a_tight_class_is_not_a_repeat(size, spread):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 500))
    values[:size] = rng.normal(size=500) + spread * values[:size]
    assert pairs(values, np.where(np.arange(80) < size, "tight", "rest")) == []


@pytest.mark.parametrize("copies", [2, 3, 5, 8, 12, np.arange(30) % 8 + 1])
@pytest.mark.parametrize("noise", [0.1, 0.8])
def test_finds_noisy_replicates_of_any_number(betas, copies, noise):
    patients = np.repeat(np.arange(30), copies)
    values = betas[patients] + noise * betas.std(axis=0) * np.random.default_rng(0).normal(size=(len(patients), 600))
    groups = pd.Series(found_groups(values, (patients % 2).astype(str)))
    assert groups.groupby(patients).nunique().max() == 1
    assert groups.nunique() >= 29


def test_one_patient_among_single_samples_may_have_many_replicates(betas):
    betas[:12] = betas[0] + np.random.default_rng(0).normal(0, 0.02, (12, 600))
    assert np.bincount(found_groups(betas, "one class")).tolist() == [12] + [1] * 78


def test_studies_with_large_offsets_are_not_patients():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 500)) + 5 * rng.normal(size=(8, 500)).repeat(15, axis=0)
    assert pairs(values, (np.arange(120) % 2).astype(str)) == []


def test_barcodes_of_one_patient_are_linked():
    ids = ["TCGA-02-0001-01A", "TCGA-02-0002-01A", "tcga.02.0001.02A", "TCGA-02-00011", "TCGA-03-0001", "TCGA-02-0001"]
    found = find_repeats(cohort_of(np.arange(6.0)[:, None], ids))
    assert found.to_numpy()[:, :3].tolist() == [[ids[0], ids[2], "TCGA barcode"], [ids[0], ids[5], "TCGA barcode"]]
    assert repeat_positions(found, pd.Index(ids[:3])).tolist() == [[0, 2]]


def test_finds_most_tumours_that_were_sequenced_twice():
    shared("cohorts/sarcoma_mirna_msk")
    matrix, sheet = cohort_frames("sarcoma_mirna_msk")
    found = find_repeats(Cohort.of(matrix.to_numpy(), matrix.columns, sheet, label="label"))
    right = sheet["patient"][found["sample_a"]].to_numpy() == sheet["patient"][found["sample_b"]].to_numpy()
    assert right.sum() >= 40 and (~right).sum() <= 2


def test_groups_merge_with_pairs_and_blanks_link_nothing():
    patients = pd.Series(["b", None, "a", "b", np.nan, "a", "c"], index=list("tuvwxyz"))
    assert linked_groups(7, patients, None, np.array([[5, 6]])).tolist() == [0, 1, 2, 0, 3, 2, 2]
    assert linked_groups(3, np.empty((0, 2), int)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("option", ["fold_column", "study"])
def test_held_out_labels_do_not_shape_the_inner_folds(option):
    """Five alike samples are a small part of a large class, or most of a small one, as the held-out labels have it."""
    rng = np.random.default_rng(0)
    values, folds = rng.normal(size=(80, 300)), np.arange(80) // 40
    values[40:45] = values[40] + 0.2 * values[41:46]

    def inner_folds(held_out_in_class):
        labels = np.where(np.arange(80) % 40 < np.where(folds, 9, held_out_in_class), "few", "many")
        design = lay_out(support.cohort_of(values, labels, part=folds), Settings(**{option: "part"}))
        return [fold.rows.tolist() for fold in design.splits()[0][0].inner]

    assert inner_folds(3) == inner_folds(30)
