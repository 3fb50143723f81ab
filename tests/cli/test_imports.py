"""Commands import only what they need."""

import subprocess
import sys

import fewmark
from fewmark.runtime.imports import import_put_off


def test_scikit_learn_loads_without_scipy_stats_and_finds_it_later():
    program = """
import sys
from fewmark.runtime.imports import import_put_off
with import_put_off("scipy.stats"):
    import sklearn.base
import fewmark.api.discover, fewmark.steps.explain.enrichment, fewmark.steps.rankers.joint_panel
assert not {"scipy.stats", "scipy.optimize"} & set(sys.modules)
import scipy
assert scipy.stats.mode([1, 2, 2]).mode == 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_name_taken_from_a_module_that_was_put_off_is_the_real_one(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    with import_put_off("colorsys"):
        from colorsys import rgb_to_hsv
    assert rgb_to_hsv(1, 0, 0) == (0, 1, 1) and sys.modules["colorsys"].rgb_to_hsv is rgb_to_hsv


def test_a_default_model_predicts_without_the_slow_libraries(tmp_path):
    cohort = fewmark.simulate(40, 100, 2)
    fewmark.discover(cohort, panel_size=3).model.save(tmp_path / "model.fewmark")
    cohort.to_frame().head(1).T.to_csv(tmp_path / "new.tsv", sep="\t")
    program = """
import sys
from fewmark.cli import app
app(["predict", "model.fewmark", "new.tsv", "--out", "calls.tsv"], standalone_mode=False)
sys.exit(", ".join({"sklearn", "numba", "matplotlib", "scipy", "filelock"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
    assert (tmp_path / "calls.tsv").exists()


def test_with_a_second_core_only_the_reports_process_loads_matplotlib(tmp_path):
    fewmark.simulate(40, 100, 2, tmp_path)
    program = """
import sys
from fewmark.cli import app
cohort = ["matrix.tsv.gz", "--samples", "samples.tsv", "--label", "label"]
app(["discover", *cohort, "--panel-size", "3", "--jobs", "2", "--out", "found"], standalone_mode=False)
sys.exit("matplotlib" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
    assert (tmp_path / "found/report.html").exists()
