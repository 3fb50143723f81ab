"""`validate` does not take training samples or patients for new ones. All cohorts are simulated."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark import FewmarkError
from fewmark.model.known_ids import KnownIds
from tests.support import planted


def cohort(seed, sample="TRAIN-{}", patient="MRN{}"):
    X, y = planted((20, 20), n_features=120, seed=seed)
    ids = [sample.format(row) for row in range(40)]
    sheet = pd.DataFrame({"sample": ids, "label": y, "whose": [patient.format(row) for row in range(40)]})
    return pd.DataFrame(X, ids).add_prefix("f"), sheet


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.fewmark"
    fewmark.discover(*cohort(0), "label", group="whose", panel_size=2, jobs=1).model.save(path)
    return path


def test_corrected_training_samples_are_known_by_their_ids(model):
    X, sheet = cohort(0, patient="")
    corrected = X + np.random.default_rng(0).normal(size=X.shape[1])
    with pytest.raises(FewmarkError, match=r"nothing new to score.*--ignore-ids samples"):
        fewmark.validate(model, corrected, sheet, "label")


@pytest.mark.parametrize("group", ["whose", None])
def test_patients_measured_again_are_known_with_or_without_the_option(model, group):
    with pytest.raises(FewmarkError, match=r"nothing new to score.*--ignore-ids patients"):
        fewmark.validate(model, *cohort(1, sample="again{}"), "label", group=group)


def test_ids_that_collide_by_chance_have_a_way_through_but_values_still_count(model):
    (X, sheet), (old, old_sheet) = cohort(1), cohort(0)
    X.iloc[:2], sheet.loc[:1, "label"] = old.iloc[:2], old_sheet["label"][:2]
    results = fewmark.validate(model, X, sheet, "label", ignore_ids="all")
    assert results.training_samples["recognised_by"].tolist() == ["values", "values"]
    assert len(results.held_out) == 38
    with pytest.raises(FewmarkError, match="--ignore-ids does not take"):
        fewmark.validate(model, X, sheet, "label", ignore_ids="sample")


def test_a_few_known_samples_are_left_out_with_the_evidence(model):
    X, sheet = cohort(1, "new{}", "other{}")
    sheet.loc[0, "sample"], sheet.loc[1, "whose"], sheet.loc[2, "whose"] = "train.7", "mrn3", "other0"
    results = fewmark.validate(model, X.set_axis(sheet["sample"]), sheet, "label", group="whose")
    found = results.training_samples.set_index("sample")["recognised_by"].to_dict()
    assert found == {"train.7": "sample id", "new1": "patient id", "new2": "a repeat of such a sample"}
    assert any("--ignore-ids all" in warning for warning in results.summary["warnings"])


def test_the_row_numbers_of_arrays_are_no_ids():
    trained = fewmark.discover(*planted((15, 15)), panel_size=2, jobs=1)
    assert len(fewmark.validate(trained.model, *planted((15, 15), seed=1)).held_out) == 30


def test_the_model_file_holds_no_readable_id(model):
    with zipfile.ZipFile(model) as archive:
        contents = b"".join(archive.read(name) for name in archive.namelist()).lower()
    assert b"train-" not in contents
    assert b"mrn1" not in contents


def test_digests_differ_between_models_and_know_a_tcga_patient():
    ids = ["TCGA-02-0001-01A", "2001_R01C01", 17.0, None, ""]
    first, second = (KnownIds.of(ids, salt) for salt in "ab")
    assert not np.intersect1d(first.digests, second.digests).size
    tried = ["tcga.02.0001.10B", "X2001_R01C01", "17", "TCGA-02-0002-01A", "170", None, ""]
    assert first.has(tried).tolist() == [True] * 3 + [False] * 4
