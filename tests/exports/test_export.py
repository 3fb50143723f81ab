"""What `export` writes and refuses, without R or LibreOffice."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import fewmark
from fewmark.cli import app
from fewmark.steps.frozen.transforms import FillMissing
from tests.exports.models import ODD_CLASSES, ODD_FEATURES, case, made, recipe_with


def weights_table(folder):
    lines = (folder / "weights.tsv").read_text("utf-8").splitlines()
    n_remarks = next(number for number, line in enumerate(lines) if not line.startswith("#"))
    return lines[:n_remarks], pd.read_csv(folder / "weights.tsv", sep="\t", skiprows=n_remarks, keep_default_na=False)


def test_the_table_of_weights_is_enough_to_compute_the_probabilities(tmp_path):
    default = made("default")
    fewmark.export(default.model, tmp_path)
    remarks, table = weights_table(tmp_path)
    assert any("intercept plus the sum of weight times feature" in line for line in remarks)

    def numbers(name):
        rows = table[table["name"] == name].astype({"value": float})
        return rows.pivot(index="item", columns="result", values="value").squeeze(axis=1)

    def softmax(scores):
        return np.exp(scores).div(np.exp(scores).sum(axis=1), axis=0)

    weights = numbers("weights")
    raw = softmax(default.matrix[weights.index] @ weights + numbers("intercepts"))
    logs = np.log(raw + numbers("least_probability").iloc[0])
    found = softmax(logs.sub(logs.mean(axis=1), axis=0) @ numbers("calibration_weights") + numbers("calibration_bias"))
    np.testing.assert_allclose(found, default.model.predict(default.matrix).filter(regex="^p_"), atol=1e-5)
    assert table["name"][0] == "weights"


def test_names_stay_text(tmp_path):
    model = made("odd names").model
    fewmark.export(model, tmp_path)
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "calculator.xlsx") for row in sheet for cell in row]
    texts = {cell.value for cell in cells if cell.data_type == "s"}
    assert set(model.panel) == set(ODD_FEATURES) and {*ODD_CLASSES, *ODD_FEATURES} <= texts
    formulas = [cell.value for cell in cells if cell.data_type == "f"]
    assert len(formulas) > 500 and not any("alert" in text or "quit" in text or text == "=A1" for text in formulas)
    remarks, table = weights_table(tmp_path)
    assert not table.map(lambda cell: str(cell).startswith("=")).any(axis=None) and "\t" not in "".join(remarks)


def test_other_models_are_refused_by_name_and_leave_nothing(tmp_path):
    default = made("default").model
    with_imputer = replace(default, model=replace(default.model, steps=[FillMissing(np.zeros(6))]))
    old = Path(__file__).parents[1] / "api/format-1/results"
    others = {"'tree'": case(recipe=recipe_with("tree")).model, "'fill-missing'": with_imputer, "'blend'": old}
    for name, model in others.items():
        with pytest.raises(fewmark.FewmarkError, match=name):
            fewmark.export(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_writes_three_files_and_replaces_none(tmp_path):
    made("default").model.save(tmp_path / "model.fewmark")
    command = ["export", str(tmp_path), "--out", str(tmp_path / "out")]
    assert "Rscript" in CliRunner().invoke(app, command).output
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"weights.tsv", "predict.R", "calculator.xlsx"}
    (tmp_path / "out/weights.tsv").unlink()
    assert "already holds predict.R" in str(CliRunner().invoke(app, command).exception)
    assert not (tmp_path / "out/weights.tsv").exists()


def test_no_statement_of_the_script_is_long_enough_to_stall_r(tmp_path):
    fewmark.export(made("portable").model, tmp_path)
    numbers = (tmp_path / "predict.R").read_text().split("# ---- The model's numbers ----")[1]
    assert max(statement.count("\n") for statement in numbers.split(" <- ")) < 60
