import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.model_selection import cross_val_score

from fewmark.api import simulate as writing
from fewmark.api.simulate import simulate
from fewmark.data.simulation import simulate_cohort
from fewmark.errors import FewmarkError


@pytest.fixture(scope="module")
def simulated():
    return simulate_cohort(300, 10_000, 9)


def test_values_look_like_methylation(simulated):
    cohort, _ = simulated
    values = cohort.matrix
    assert values.dtype == np.float32 and values.flags.f_contiguous
    low, middle, high = np.histogram(values, [0, 0.3, 0.7, 1])[0] / values.size
    assert low + middle + high == pytest.approx(1)
    assert min(low, high) > 2 * middle
    correlations = np.corrcoef(values[:, :400].T)
    assert np.diag(correlations, 1)[::4].mean() > 0.4 > 0.1 > abs(np.diag(correlations, 4).mean())


def test_classes_are_uneven_nested_in_families_and_spread_over_batches(simulated):
    sheet = simulated[0].samples
    sizes = sheet["label"].value_counts()
    assert sizes.min() >= 7 and sizes.max() > 3 * sizes.min()
    assert sheet.groupby("label")["family"].nunique().max() == 1 < sheet["family"].nunique() < len(sizes)
    assert np.ptp(pd.crosstab(sheet["label"], sheet["batch"]).to_numpy(), axis=1).max() <= 1


def test_the_planted_markers_and_no_others_follow_the_classes(simulated):
    cohort, planted = simulated
    is_planted, p = cohort.features.isin(planted["feature"]), f_classif(cohort.matrix, cohort.labels)[1]
    assert is_planted.mean() == pytest.approx(0.02)
    assert np.mean(p[is_planted] < 1e-6) > 0.95
    assert np.mean(p[~is_planted] < 0.05) == pytest.approx(0.05, abs=0.02)
    frame = cohort.to_frame()
    for feature, classes, shift in planted[["feature", "classes", "logit_shift"]].to_numpy():
        marked = np.isin(cohort.labels, classes.split(","))
        assert (frame[feature][marked].mean() - frame[feature][~marked].mean()) * shift > 0


def test_purer_tumours_show_their_markers_more(simulated):
    cohort, planted = simulated
    largest = cohort.samples["label"].mode()[0]
    own, members = planted[planted["classes"].str.contains(largest)], cohort.labels == largest
    signal = cohort.to_frame().loc[members, own["feature"]] @ np.sign(own["logit_shift"].to_numpy())
    assert np.corrcoef(signal, cohort.samples["purity"][members].astype(float))[0, 1] > 0.3


def test_the_task_is_learnable_but_not_trivial(simulated):
    cohort, planted = simulated
    model, values = LinearDiscriminantAnalysis("lsqr", 0.5), cohort.to_frame()[planted["feature"]]
    assert 0.85 < cross_val_score(model, values, cohort.labels, scoring="balanced_accuracy").mean() < 0.99


@given(st.integers(2, 12), st.integers(0, 40), st.integers(1, 50), st.integers(0, 100))
def test_any_possible_size_works(n_classes, spare, n_features, seed):
    cohort, planted = simulate_cohort(3 * n_classes + spare, n_features, n_classes, seed=seed)
    sizes = cohort.samples["label"].value_counts()
    assert cohort.shape == (3 * n_classes + spare, n_features)
    assert len(sizes) == n_classes and sizes.min() >= 3
    assert len(planted) and planted["feature"].is_unique and planted["feature"].isin(cohort.features).all()


def test_a_seed_fixes_the_cohort_and_gaps_change_no_other_value():
    whole = simulate_cohort(30, 200, 3, seed=1)[0].matrix
    gappy = simulate_cohort(30, 200, 3, seed=1, missing=0.1)[0].matrix
    assert np.isnan(gappy).mean() == pytest.approx(0.1, abs=0.02)
    np.testing.assert_array_equal(gappy[~np.isnan(gappy)], whole[~np.isnan(gappy)])
    assert not np.array_equal(simulate_cohort(30, 200, 3, seed=2)[0].matrix, whole)


@pytest.mark.parametrize("format", ["tsv", "parquet"])
def test_the_files_hold_the_cohort(tmp_path, monkeypatch, format):
    monkeypatch.setattr(writing, "_GROUP_VALUES", 20 * 300)
    cohort = simulate(20, 701, 3, tmp_path / "new", format=format)
    path = next((tmp_path / "new").glob("matrix.*"))
    matrix = pd.read_csv(path, sep="\t") if format == "tsv" else pd.read_parquet(path)
    written = matrix.set_index("feature").T.astype(np.float32).rename_axis("sample")
    pd.testing.assert_frame_equal(written, cohort.to_frame(), check_exact=True)
    pd.testing.assert_frame_equal(
        pd.read_csv(path.with_name("samples.tsv"), sep="\t", index_col=0, dtype=str), cohort.samples
    )
    assert pd.read_csv(path.with_name("planted.tsv"), sep="\t")["feature"].isin(cohort.features).all()
    simulate(20, 701, 3, tmp_path / "again", format=format)
    assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()


def test_nothing_is_overwritten(tmp_path):
    sheet = tmp_path / "samples.tsv"
    sheet.write_text("mine")
    with pytest.raises(FewmarkError, match=r"already holds samples\.tsv"):
        simulate(20, 10, 2, tmp_path)
    with pytest.raises(FewmarkError, match="Cannot make the folder"):
        simulate(20, 10, 2, sheet)
    assert list(tmp_path.iterdir()) == [sheet] and sheet.read_text() == "mine"


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ((8, 10, 3), {}, "at least 9 samples"),
        ((20, 0, 2), {}, "0 features"),
        ((20, 10, 1), {}, "1 classes"),
        ((20.5, 10, 2), {}, "whole number"),
        ((10**9, 10, 2), {}, "100,000"),
        ((100_000, 5_000_000, 2), {}, "does not fit in memory, and needs"),
        ((20, 10, 2), {"format": "parqet"}, "Did you mean 'parquet'"),
        ((20, 10, 2), {"seed": -1}, "seed"),
    ],
)
def test_impossible_requests_are_refused_before_anything_is_made(tmp_path, sizes, options, message):
    with pytest.raises(FewmarkError, match=message):
        simulate(*sizes, tmp_path / "new", **options)
    assert not list(tmp_path.iterdir())
