"""The default run on input that would give a score from something else, or lose training data."""

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.errors import FewmarkError
from tests.support import shared

N = 60
Y = np.arange(N) % 2


def frames(shift=0.0, labels=None, **columns):
    """Log values of 200 features, of which the first three differ between the classes by `shift`."""
    rng = np.random.default_rng(0)
    values = rng.uniform(4, 12, 200) + rng.normal(size=(N, 200)) + shift * np.outer(Y, np.arange(200) < 3)
    X = pd.DataFrame(values, [f"s{row:02}" for row in range(N)]).add_prefix("g")
    labels = np.array(["a", "b"])[Y] if labels is None else labels
    return X, pd.DataFrame({"sample": X.index, "label": labels, **columns})


def discover(X, sheet, **options):
    return fewmark.discover(X, sheet, "label", **{"panel_size": 3, "jobs": 1} | options)


def score(results):
    return results.summary["held_out"]["balanced_accuracy"]["value"]


def said(results, key="warnings"):
    return " ".join(results.summary[key])


def most_folds_of_a_patient(results, patients):
    return results.held_out.sort_values("sample")["fold"].groupby(np.asarray(patients)).nunique().max()


def test_a_patient_column_is_used_and_said_unless_turned_off():
    patients = [f"P{row // 4}" for row in range(N)]
    X, sheet = frames(**{"Patient ID": patients})
    results = discover(X, sheet)
    assert most_folds_of_a_patient(results, patients) == 1
    assert "'Patient ID' names 15 patients" in said(results, "notes")
    assert "different labels" not in said(results)
    earlier = discover(X[:28], sheet[:28])
    assert "'Patient ID' names 8" in said(fewmark.validate(earlier, X[28:], sheet[28:], "label"), "notes")
    assert most_folds_of_a_patient(discover(X, sheet, group="none"), patients) > 1


def test_a_patient_column_keeps_a_training_patient_out_of_the_test_set():
    results = discover(*frames(donor=np.arange(N) // 4, late=np.arange(N) >= 42), test="late=true")
    assert results.held_out["sample"].tolist() == [f"s{row}" for row in range(44, N)]


def test_group_takes_a_pattern_on_the_ids():
    X, sheet = frames()
    assert most_folds_of_a_patient(discover(X, sheet, group=r"s(\d)"), np.arange(N) // 10) == 1
    for group, message in [("(.+)_rep", "finds 0 patients"), ("s(", "valid pattern"), ("lable", "no column")]:
        with pytest.raises(FewmarkError, match=message):
            discover(X, sheet, group=group)


def test_unnamed_replicates_share_a_fold_and_a_mix_up_is_named():
    X, sheet = frames()
    patients = np.arange(N) % 20
    X[:] = X.to_numpy()[patients] + np.random.default_rng(1).normal(0, 0.1, X.shape)
    sheet.loc[59, "label"] = "a"
    results = discover(X, sheet)
    assert most_folds_of_a_patient(results, patients) == 1
    assert "different labels: s19 with s59" in said(results)
    assert results.repeats.iloc[-1][["label_a", "label_b"]].tolist() == ["b", "a"]


def test_a_confounded_batch_is_the_first_warning():
    X, sheet = frames(3, batch=Y, age=40 + 12 * Y + np.arange(N) % 19)
    X.iloc[5] = 2 ** X.iloc[5]
    first, second, *_ = discover(X, sheet).summary["warnings"]
    assert "'batch'" in first and "'age'" in second


def test_validate_names_a_confounded_batch():
    X, sheet = frames(3, plate=Y)
    model = discover(X[:30], sheet[:30]).model
    assert "confounded with the column 'plate'" in said(fewmark.validate(model, X[30:], sheet[30:], "label"))


def test_a_spoilt_sample_is_named_left_out_of_the_fits_and_still_scored():
    X, sheet = frames(3)
    X.iloc[5] = 1000 * 2 ** X.iloc[5]
    results = discover(X, sheet)
    assert results.spoilt_samples.to_numpy().tolist() == [["s05", "b", "on another scale"]]
    assert (len(results.held_out), results.summary["data"]["n_training"]) == (N, N - 1)
    assert sorted(results.model.panel) == ["g0", "g1", "g2"] and score(results) > 0.93


@pytest.mark.parametrize("wild", [-999, 1e6])
def test_a_wild_value_is_named_and_hides_no_marker(wild):
    X, sheet = frames(3)
    X.loc["s07", "g1"] = wild
    results = discover(X, sheet)
    assert results.wild_values.to_numpy().tolist() == [["s07", "g1"]]
    assert sorted(results.model.panel) == ["g0", "g1", "g2"] and score(results) > 0.93
    assert results.model.predict(X).set_index("sample").loc["s07", "call"] == "no call"


def test_a_marker_that_one_class_lacks_is_found_and_the_saved_model_agrees(tmp_path):
    X, sheet = frames()
    X.loc[Y == 0, "g7"] = np.nan
    results = discover(X, sheet, panel_size=2)
    assert results.model.panel[0] == "g7" and score(results) > 0.95
    results.model.save(tmp_path / "model.fewmark")
    model = fewmark.load(tmp_path / "model.fewmark")
    assert (model.predict(X)["predicted"] == sheet["label"]).mean() > 0.95
    assert model.predict(X.iloc[[0]])["call"].tolist() == ["a"]
    assert model.predict(np.nan * X.iloc[[0]])["call"].tolist() == ["no call"]
    # A file without the marker does not say that it was undetected.
    assert set(model.predict(X.drop(columns="g7"))["call"]) == {"no call"}


def test_features_that_one_platform_lacks_are_counted_and_are_no_markers():
    X, sheet = frames()
    X.iloc[(Y == 0) | (np.arange(N) < 10), 100:150] = np.nan
    X["g199"] = 1.0
    results = discover(X, sheet)
    counts = {name: results.summary["audits"]["features"][name] for name in ("searched", "mostly_missing", "constant")}
    assert counts == {"searched": 149, "mostly_missing": 50, "constant": 1}
    assert "50 of the 200 features are mostly missing" in said(results) and score(results) < 0.7
    assert "among 149 features" in results.summary["methods"]


def test_the_gaps_of_a_xena_mirna_file_mean_undetected():
    cohort = fewmark.read_cohort(shared("formats/xena_KIRC_miRNA_HiSeq_gene.gz"))
    filled = fewmark.UndetectedFiller().fit_transform(cohort.values)
    seen_twice = np.isfinite(cohort.values).sum(axis=0) >= 2
    assert seen_twice.sum() > 130 and np.isfinite(filled[:, seen_twice]).all()


def test_classes_are_merged_and_validate_merges_alike():
    names = np.array(["GBM, MES", "PXA", "GBM, RTK I", "LGG"])
    X, sheet = frames(3, labels=names[np.arange(N) % 4])
    results = discover(X[:40], sheet[:40], merge=["GBM=gbm, mes,GBM, RTK I", "other=*"])
    assert results.summary["data"]["classes"] == {"GBM": 20, "other": 20}
    assert results.summary["positive"]["class"] == "GBM"
    later = sheet[40:].replace({"PXA": "a new class", "GBM, MES": "GBM"})
    validated = fewmark.validate(results.model, X[40:], later, "label")
    assert validated.summary["data"]["classes"] == {"GBM": 10, "other": 10} and score(validated) > 0.9


@pytest.mark.parametrize(
    ("merge", "message"), [("a", "both sides"), ("x=c", "does not occur"), (["x=a", "y=a"], "both"), ("x=*", "Two")]
)
def test_a_wrong_merge_is_refused(merge, message):
    with pytest.raises(FewmarkError, match=message):
        discover(*frames(), merge=merge)


@pytest.mark.parametrize("labels", [40 + np.arange(N) % 25, np.arange(N) % 12 / 10])
def test_a_measurement_is_not_a_class(labels):
    with pytest.raises(FewmarkError, match="not a class"):
        discover(*frames(labels=labels), min_class_size=3)
