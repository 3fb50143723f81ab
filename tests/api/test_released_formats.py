"""What a release stored must open, whole, in every later one. The files in `format-1` are never rewritten."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import fewmark

STORED = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("model", sorted(STORED.glob("models/*.fewmark")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did(model):
    expected = pd.read_csv(STORED / "expected.tsv", sep="\t").query("model == @model.stem")
    found = fewmark.load(model).predict(STORED / "simulated_counts.tsv")
    assert found["call"].tolist() == expected["call"].tolist()
    assert found["p_class00"].tolist() == pytest.approx(expected["p_class00"].tolist(), abs=1e-5)


def test_a_stored_result_folder_opens_and_is_drawn_again(tmp_path):
    results = fewmark.Results.read(shutil.copytree(STORED / "results", tmp_path / "results"))
    assert results.panel["feature"].tolist() == results.model.panel
    assert len(results.all_models()) == 3
    assert results.model.panel[0] in fewmark.redraw(results.folder).read_text(encoding="utf-8")
