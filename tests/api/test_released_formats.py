"""What a release stored must open, whole, in every later one. The files in `format-1` are never rewritten.

Commit f00c30c made them from simulated data. Half of the new samples in `many-classes` have missing values.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewmark
import tests.own_steps  # noqa: F401  (registers the steps of own-steps.fewmark)

STORED = Path(__file__).parent / "format-1"
MANY_CLASSES = STORED / "many-classes"
SCALES = ["beta", "log", "counts"]


@pytest.mark.parametrize("model", sorted(STORED.glob("models/*.fewmark")), ids=lambda path: path.stem)
def test_a_stored_two_class_model_predicts_as_it_did(model):
    expected = pd.read_csv(STORED / "expected.tsv", sep="\t").query("model == @model.stem")
    found = fewmark.load(model).predict(STORED / "simulated_counts.tsv")
    assert found["call"].tolist() == expected["call"].tolist()
    assert found["p_class00"].tolist() == pytest.approx(expected["p_class00"].tolist(), abs=1e-6)


@pytest.mark.parametrize("scale", SCALES)
def test_stored_many_class_models_predict_as_they_did_also_once_saved_again(scale, tmp_path):
    folder = MANY_CLASSES / scale
    answers = pd.read_csv(folder / "expected.tsv", sep="\t").groupby("model")
    assert len(answers) == len(list(folder.rglob("*.fewmark")))
    for name, expected in answers:
        migrated = fewmark.load(folder / name)
        migrated.save(tmp_path / "again.fewmark")
        for model in (migrated, fewmark.load(tmp_path / "again.fewmark")):
            found = model.predict(folder / "simulated.tsv")
            assert found["call"].tolist() == expected["call"].tolist(), name
            np.testing.assert_allclose(found.filter(regex="^p_"), expected.filter(regex="^p_"), atol=1e-6, err_msg=name)
            np.testing.assert_allclose(found["distance"], expected["distance"], rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("folder", [STORED, *(MANY_CLASSES / scale for scale in SCALES)], ids=lambda path: path.name)
def test_a_stored_result_folder_opens_whole_and_is_drawn_again(folder, tmp_path):
    results = fewmark.Results.read(shutil.copytree(folder / "results", tmp_path / "results"))
    assert set(results.tables) == {path.stem for path in results.folder.glob("*.tsv")} - {"tripod_ai_checklist"}
    assert results.panel["feature"].tolist() == results.model.panel
    assert len(results.all_models()) == 3
    assert results.model.panel[0] in fewmark.redraw(results.folder).read_text(encoding="utf-8")


@pytest.mark.parametrize("scale", SCALES)
def test_a_stored_result_folder_validates(scale):
    folder = MANY_CLASSES / scale
    checked = fewmark.validate(folder / "results", folder / "simulated.tsv", folder / "samples.tsv", "label")
    expected = pd.read_csv(folder / "expected.tsv", sep="\t").query("model == 'results/model.fewmark'")
    assert checked.held_out["call"].tolist() == expected["call"].tolist()
    assert len(checked.candidates) == 2
