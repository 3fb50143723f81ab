"""The model file: its schema, its constants, its check on load, and damage."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.model.format.schema import KINDS, REGISTERED_STEP
from fewmark.recipes.files import built_in_recipes
from tests.own_steps import Centre
from tests.support import cohort_of, light_recipe, planted

X, Y = planted()
GAPPY = cohort_of(X, Y).to_frame().mask(np.random.default_rng(0).random(X.shape) < 0.1)


def saved(folder, **recipe):
    recipe = fewmark.Recipe.of(**{"rankers": ["welch"], "classifiers": ["blend"]} | recipe)
    fewmark.PanelClassifier(6, recipe=recipe).fit(cohort_of(X, Y).to_frame(), Y).signature_.save(folder / "m.fewmark")
    return folder / "m.fewmark"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(files["contents.json"])
    change(contents, files)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (files | {"contents.json": json.dumps(contents)}).items():
            archive.writestr(name, data)


def panel_of(contents):
    return contents["signature"]["fields"]["model"]["fields"]


@pytest.mark.parametrize("name", KINDS)
def test_the_schema_holds_every_field_of_a_record(name):
    module, class_name = KINDS[name].path.split(":")
    kind = getattr(import_module(f"fewmark.{module}"), class_name)
    attributes = set(KINDS[name].keys.values())
    assert attributes == {field.name for field in fields(kind)} if is_dataclass(kind) else "classes_" in attributes


@pytest.mark.parametrize("name", built_in_recipes())
def test_built_in_recipes_are_saved_by_the_schema_and_not_as_dumps(name, tmp_path):
    counts = np.round(np.exp(X / 2 + 4))
    fewmark.PanelClassifier(max_panel_size=12, recipe=light_recipe(name)).fit(counts, Y).signature_.save(tmp_path / "m")
    assert f'"$kind": "{REGISTERED_STEP}"' not in zipfile.ZipFile(tmp_path / "m").read("contents.json").decode()


def test_saved_models_outlive_renamed_attributes_and_changed_constants(tmp_path):
    """In a copy of the package, where loading must also import nothing of the search."""
    (tmp_path / "svm").mkdir()
    released = Path(__file__).parents[1] / "api/format-1/models/blend.fewmark"
    paths = [saved(tmp_path), saved(tmp_path / "svm", classifiers=["svm"])]
    GAPPY.to_csv(tmp_path / "new.csv")
    package = shutil.copytree(
        fewmark.__path__[0], tmp_path / "fewmark", ignore=shutil.ignore_patterns("*.pyc", "*.nb?")
    )
    edits = {
        "coef_": "slopes_",
        "DRAWS = 16": "DRAWS = 4",
        "LEADING = 256": "LEADING = 2",
        "_FREEDOM = 10": "_FREEDOM = 3",
    }
    for old, new in edits.items():
        files = [file for file in package.rglob("*.py") if old in file.read_text(encoding="utf-8")]
        assert files, old
        for file in files:
            file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    script = f"""
import sys, fewmark, pandas
assert fewmark.__path__[0] == {str(package)!r}
fewmark.load({str(released)!r})
for number, path in enumerate({list(map(str, paths))!r}):
    fewmark.load(path).predict(pandas.read_csv("new.csv", index_col=0)).to_csv(f"{{number}}.csv")
    assert number or not {{"sklearn", "numba"}} & set(sys.modules)
assert not [name for name in sys.modules if name.startswith(("fewmark.study", "fewmark.analysis", "fewmark.recipes"))]
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for number, path in enumerate(paths):
        found = pd.read_csv(tmp_path / f"{number}.csv").filter(regex="^p_")
        np.testing.assert_allclose(found, fewmark.load(path).predict(GAPPY).filter(regex="^p_"), atol=1e-9)


def test_a_model_whose_step_has_changed_is_refused(tmp_path, monkeypatch):
    path = saved(tmp_path, prepare=["centre"])
    assert len(fewmark.load(path).panel) == 6
    monkeypatch.setattr(Centre, "apply", lambda self, X: X.map(lambda block, _: 2 * block))
    with pytest.raises(fewmark.FewmarkError, match="no longer gives the answers"):
        fewmark.load(path)


def test_a_model_whose_numbers_were_changed_is_refused(tmp_path):
    path = saved(tmp_path)
    rewrite(path, lambda contents, _: panel_of(contents)["classifier"]["fields"].update(degrees_of_freedom=1))
    with pytest.raises(fewmark.FewmarkError, match="no longer gives the answers"):
        fewmark.load(path)


@pytest.mark.parametrize("shape", [(10**13,), (0, 10**13), (2**62, 4)])
def test_an_array_of_an_absurd_size_is_damage(tmp_path, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    path = saved(tmp_path)
    rewrite(path, lambda _, files: files.update({"0.npy": header.getvalue()}))
    with pytest.raises(fewmark.FewmarkError, match=r"damaged.*declares the shape"):
        fewmark.load(path)


@pytest.mark.parametrize("part", ["n_classes", "draws"])
def test_a_count_of_an_absurd_size_is_damage(tmp_path, part):
    def inflate(contents, _):
        panel = panel_of(contents)
        (panel["density"]["fields"] if part == "draws" else panel)[part] = 10**9

    path = saved(tmp_path)
    rewrite(path, inflate)
    with pytest.raises(fewmark.FewmarkError, match="damaged"):
        fewmark.load(path)
