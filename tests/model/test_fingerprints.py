import numpy as np
import pandas as pd
import pytest

from fewmark.data.cohort import Cohort
from fewmark.data.simulation import simulate_cohort
from fewmark.model.fingerprints import Fingerprints
from tests.support import through_a_model_file

KNOWN = np.arange(240) % 2 == 0


def cohort_of(values, features=None):
    features = pd.Index([f"f{column}" for column in range(values.shape[1])] if features is None else features)
    return Cohort.of(values, features, pd.DataFrame(index=[f"new{row}" for row in range(len(values))]))


@pytest.fixture(scope="module")
def trained():
    cohort, planted = simulate_cohort(240, 1500, 6)
    panel = planted["feature"][:60]
    return cohort, panel, Fingerprints.of(cohort.subset(KNOWN), panel)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x.round(2),
        lambda x: np.log2((x + 1e-4) / (1.0001 - x)).round(2),
        lambda x: x * np.arange(1, 241)[:, None],
        lambda x: np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x),
    ],
    ids=["same", "rounded", "M-values", "library sizes", "gaps"],
)
def test_renamed_samples_are_recognised_among_new_ones_and_other_features(trained, change):
    cohort, _, fingerprints = trained
    kept = np.random.default_rng(0).permutation(1500)[:1400]
    values = np.column_stack([np.zeros(240), change(cohort.matrix)[:, kept]])
    changed = cohort_of(values, ["extra", *cohort.features[kept]])
    np.testing.assert_array_equal(fingerprints.recognise(changed), KNOWN)
    assert fingerprints.can_check(changed)


def test_a_panel_only_file_is_checked_if_the_panel_is_large(trained):
    cohort, panel, fingerprints = trained
    large = cohort.subset(columns=cohort.features.isin(panel))
    assert fingerprints.can_check(large)
    np.testing.assert_array_equal(fingerprints.recognise(large), KNOWN)
    for size in (1, 2, 8):
        small = cohort.subset(columns=cohort.features.isin(panel[:size]))
        few = Fingerprints.of(cohort.subset(KNOWN), panel[:size])
        assert not few.can_check(small) and not few.recognise(small).any()
        np.testing.assert_array_equal(few.recognise(cohort), KNOWN)


def test_a_sample_gets_the_same_answer_alone(trained):
    cohort, _, fingerprints = trained
    assert [fingerprints.recognise(cohort.subset(np.array([row])))[0] for row in range(4)] == list(KNOWN[:4])


@pytest.mark.parametrize("n_features", [1, 10, 40, 400])
@pytest.mark.parametrize("spread", [0, 0.001, 0.03, 0.3])
def test_new_members_of_tight_classes_never_match(n_features, spread):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(10, n_features))
    values = centres[np.arange(1030) % 10] + spread * rng.normal(size=(1030, n_features)) + rng.normal(size=(1030, 1))
    for training, new in [(values, values), (values, values.round(1)), (values.round(1), values)]:
        fingerprints = Fingerprints.of(cohort_of(training[:30]), ["f0"])
        assert not fingerprints.recognise(cohort_of(new[30:])).any()


@pytest.mark.parametrize("mean", [0.02, 0.3, 3])
def test_sparse_counts_and_empty_samples_never_match(mean):
    counts = np.random.default_rng(0).poisson(mean, (600, 300)).astype(float)
    counts[[0, 599]], counts[[1, 598]] = 0, np.nan
    assert not Fingerprints.of(cohort_of(counts[:300]), []).recognise(cohort_of(counts[300:])).any()


def test_repeats_in_training_are_recognised():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 200))
    values[1:5], values[6] = values[0], values[5] + 1e-6
    assert Fingerprints.of(cohort_of(values), []).recognise(cohort_of(values)).all()


def test_the_saved_form_holds_no_value_id_or_order(trained, tmp_path):
    cohort, panel, fingerprints = trained
    reordered = Fingerprints.of(cohort.subset(np.flatnonzero(KNOWN)[::-1]), panel)
    for name, record in {"first": fingerprints, "second": reordered}.items():
        loaded = through_a_model_file(record, tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert set(np.unique(loaded.bits)) <= {-1, 0, 1}
    compared = np.sort(loaded.comparisons.reshape(-1, 2))
    assert len(np.unique(compared, axis=0)) == len(compared)
    np.testing.assert_array_equal(loaded.recognise(cohort), KNOWN)
