import logging
import shlex
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import fewmark
from fewmark.cli import app
from fewmark.model.adaptation import fit
from fewmark.model.adaptation.matching import TrainingClasses, match
from fewmark.model.adaptation.shares import Shares, estimate_shares
from fewmark.report import page
from tests.transfer.sites import balanced_accuracy, call_rate, pooled, site

AWAY = {"offsets": 1.0, "level": 4}
KNOWN = site("known", (5, 5), **AWAY)
LATER = site("later", (60, 60), **AWAY)


@given(st.floats(0.1, 10), st.floats(-20, 20), st.integers(0, 1000))
def test_the_sites_units_do_not_matter(gain, offset, seed):
    rng = np.random.default_rng(seed)
    training, values = TrainingClasses(rng.normal(size=(3, 5)), np.ones(5)), rng.normal(size=(9, 5))
    values[0, 0], memberships = np.nan, np.eye(3)[np.arange(9) % 3]

    def moved(values):
        shifts, factors = match(values, training, memberships)
        return shifts + factors * values

    np.testing.assert_allclose(moved(gain * values + offset), moved(values), atol=1e-8)
    np.testing.assert_allclose(moved(values)[:, 1:].mean(axis=0), training.means[:, 1:].mean(axis=0), atol=1e-8)


def test_the_shares_of_many_classes_are_found():
    rng = np.random.default_rng(0)
    training, sizes = TrainingClasses(rng.normal(8, 1, (6, 80)), np.ones(80)), np.array([70, 20, 10, 0, 0, 0])
    values = training.means[np.repeat(np.arange(6), sizes)] + rng.normal(size=(100, 80)) + rng.normal(3, 0.3, 80)
    np.testing.assert_allclose(estimate_shares(values, training).values, sizes / 100, atol=0.1)


@pytest.mark.parametrize("assay", ["log", "ct", "linear"])
def test_a_few_known_samples_turn_a_model_into_an_assay_of_its_panel(default, assay, tmp_path):
    measure = {"log": lambda x: 0.7 * x, "ct": lambda x: 38 - x, "linear": lambda x: 2**x}[assay]
    known, later = measure(KNOWN[0][default.panel]), measure(LATER[0][default.panel])
    fewmark.adapt(default, known, KNOWN[1], "label", tmp_path / "site.fewmark", scale=assay)
    local = fewmark.load(tmp_path / "site.fewmark")
    assert balanced_accuracy(local, later, LATER[1]) > 0.88
    assert call_rate(local, later) > 0.5
    assert call_rate(default, later) == 0
    assert local.predict(later.iloc[[3]])["p_A"].item() == pytest.approx(local.predict(later)["p_A"][3], abs=1e-6)


def test_models_that_need_profiles_can_become_assays_too(portable):
    matrix, sheet = site("home")
    of_counts = fewmark.discover((2**matrix).round(), sheet, "label", panel_size=15, scale="counts", jobs=1).model
    for model in (of_counts, portable):
        panel = model.panel[:15] if model is portable else model.panel
        local = fewmark.adapt(model, KNOWN[0][panel], KNOWN[1], "label")
        assert list(local.model.inputs) == model.panel
        assert balanced_accuracy(local, LATER[0][panel], LATER[1]) > 0.88


def test_a_marker_that_is_dead_at_the_site_loses_its_weight(default):
    matrix, sheet = site("many", **AWAY)
    matrix[default.panel[0]] = np.random.default_rng(0).normal(5, 1, len(matrix))
    weights = np.abs(fewmark.adapt(default, matrix, sheet, "label").model.classifier.weights[0])
    assert weights[0] < np.median(weights) / 2


@pytest.mark.parametrize("sizes", [(45, 5), (5, 45), (50, 0)])
def test_without_labels_the_training_shares_are_not_assumed(default, sizes):
    platform = {"offsets": 0.5, "level": 4}
    (matrix, _), later = site("batch", sizes, **platform), site("later", (100, 100), **platform)
    local = fewmark.adapt(default, matrix)
    assuming_equal = fewmark.adapt(default, matrix, shares="A=0.5")
    assert local.validation["adaptation"]["shares"]["A"] == pytest.approx(sizes[0] / 50, abs=0.25)
    assert balanced_accuracy(local, *later) > max(0.85, balanced_accuracy(assuming_equal, *later) + 0.04)


@pytest.mark.parametrize("change", [lambda x: x + np.random.default_rng(5).normal(0, 30, 240), lambda x: x - x.mean()])
def test_it_refuses_where_a_platform_hides_the_shares(default, change):
    matrix, _ = site("batch", (50, 0))
    with pytest.raises(fewmark.FewmarkError, match=r"cannot be told from a shift of classes.*--label.*--shares"):
        fewmark.adapt(default, change(matrix), scale="log")
    stated = fewmark.adapt(default, change(matrix), shares={"A": 0.99}, scale="log")
    assert (stated.predict(change(matrix))["predicted"] == "A").mean() > 0.85


def test_clear_groups_give_the_shares_whatever_the_offsets():
    rng = np.random.default_rng(0)
    training = TrainingClasses(np.outer([-1, 1], np.tile([1.0, -1.0], 10)), np.ones(20))
    values = training.means[np.repeat([0, 1], [36, 4])] + rng.normal(size=(40, 20)) + rng.normal(0, 50, 20)
    np.testing.assert_allclose(estimate_shares(values, training).values, [0.9, 0.1])


def test_labels_that_mean_nothing_bring_no_calls(default):
    matrix, sheet = site("many", (60, 60), **AWAY)
    sheet["label"] = np.tile(["A", "B"], 60)
    assert call_rate(fewmark.adapt(default, matrix, sheet, "label"), LATER[0]) == 0


def test_what_cannot_be_adapted_is_refused(default, tmp_path):
    (matrix, sheet), local = KNOWN, fewmark.adapt(default, *KNOWN, "label")
    (tmp_path / "taken").write_text("other work")
    for message, arguments in {
        "at least 6 samples": (default, matrix.iloc[3:8], sheet.iloc[3:8], "label"),
        "at least 15 samples": (default, matrix),
        "Only 4 of the model's 20 markers": (default, matrix[default.panel[:4]], sheet, "label"),
        "opposite way.*--scale ct": (default, 25 - matrix, sheet, "label"),
        "were high in training are low.*--scale ct": (default, 25 - LATER[0]),
        "with --label": (default, matrix, sheet),
        "already adapted": (local, matrix, sheet, "label"),
        "already exists": (default, matrix, sheet, "label", tmp_path / "taken"),
    }.items():
        with pytest.raises(fewmark.FewmarkError, match=message):
            fewmark.adapt(*arguments, scale="log")
    assert (tmp_path / "taken").read_text() == "other work"


def test_the_old_scores_are_not_passed_off_as_the_new_models(default):
    record = fewmark.adapt(default, *KNOWN, "label").validation
    assert "held_out" not in record
    assert record["original"]["held_out"] == default.validation["held_out"]
    assert (record["adaptation"]["n_samples"], record["adaptation"]["shares_from"]) == (10, "labels")


@pytest.mark.parametrize("disguise", ["none", "other ids", "other values"])
def test_validate_leaves_out_the_labelled_adaptation_samples(default, disguise):
    local = fewmark.adapt(default, KNOWN[0][default.panel], KNOWN[1], "label")
    matrix, sheet = pooled(KNOWN, site("later", (10, 10), **AWAY))
    if disguise == "other ids":
        matrix.index = sheet.index = [f"new{number}" for number in range(30)]
    elif disguise == "other values":
        matrix += np.random.default_rng(0).normal(0, 0.5, matrix.shape)
    results = fewmark.validate(local, matrix[default.panel], sheet, "label")
    assert results.tables["adaptation_samples"]["sample"].tolist() == sheet.index[:10].tolist()
    assert results.held_out["sample"].tolist() == sheet.index[10:].tolist()


def test_validate_sets_cohorts_side_by_side_and_finds_the_shifted_one(default):
    matrix, sheet = pooled(site("same", (15, 15)), site("moved", (15, 15), level=3))
    results = fewmark.validate(default, matrix, sheet, "label", study="study")
    cohorts = results.tables["cohorts"].set_index("cohort")
    assert cohorts["n"].to_dict() == {"training (cross-validated)": 60, "same": 30, "moved": 30}
    assert cohorts.at["same", "balanced_accuracy"] == pytest.approx(balanced_accuracy(default, matrix[:30], sheet[:30]))
    shifts = results.tables["marker_shifts"]
    assert set(shifts["cohort"]) == {"moved"}
    np.testing.assert_allclose(shifts["mean"] - shifts["training_mean"], 3, atol=0.6)


def test_one_class_with_a_few_faulty_samples_is_not_taken_for_a_shift(default, caplog):
    matrix, _ = site("batch", (40, 0))
    matrix.iloc[:4] += 30
    fewmark.predict(default, matrix, scale="log")
    assert "shifted" not in caplog.text


@pytest.mark.parametrize("command", ["predict", "validate"])
def test_the_advised_command_works(default, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page, "write_report", lambda results, folder, *_: (folder / "report.html").touch())
    monkeypatch.setattr(logging.getLogger("fewmark"), "handlers", [])
    default.save("model.fewmark")
    LATER[0].T.to_csv("new site.tsv", sep="\t")
    LATER[1].to_csv("sheet.tsv", sep="\t")
    options = ["--samples", "sheet.tsv", "--label", "label"] if command == "validate" else []
    output = CliRunner().invoke(app, [command, "model.fewmark", "new site.tsv", *options, "--out", "out"]).output
    (advice,) = [line for line in output.splitlines() if line.startswith("fewmark adapt")]
    assert CliRunner().invoke(app, shlex.split(advice)[1:]).exit_code == 0
    table = fewmark.predict("adapted.fewmark", "new site.tsv")
    assert (table["call"] == pd.Series(LATER[1]["label"].to_numpy())).mean() > 0.5


@pytest.mark.parametrize("measure", [lambda x: 38 - x, lambda x: 9 - x], ids=["Ct", "delta Ct"])
@pytest.mark.parametrize("known", ["nothing", "shares", "one class"])
def test_values_that_may_run_the_other_way_need_their_scale(measure, known):
    model = fewmark.discover(*site("home"), "label", panel_size=6, jobs=1).model
    matrix, sheet = site("batch")
    assay = measure(matrix[model.panel])
    given = {
        "nothing": {"matrix": assay},
        "shares": {"matrix": assay, "shares": "A=0.5"},
        "one class": {"matrix": assay.iloc[:30], "samples": sheet.iloc[:30], "label": "label"},
    }[known]
    with pytest.raises(fewmark.FewmarkError, match="--scale ct"):
        fewmark.adapt(model, **given)
    assert balanced_accuracy(fewmark.adapt(model, **given, scale="ct"), assay, sheet) > 0.8


def test_a_model_of_ct_values_takes_a_plain_table_for_them():
    matrix, sheet = site("home")
    model = fewmark.discover(36 - matrix, sheet, "label", panel_size=6, scale="ct", jobs=1).model
    local = fewmark.adapt(model, 40 - KNOWN[0][model.panel], KNOWN[1], "label")
    assert balanced_accuracy(local, 40 - LATER[0][model.panel], LATER[1]) > 0.85


@pytest.mark.parametrize(("accuracy", "is_refused"), [(0.8, False), (0.99, True)])
def test_a_model_with_more_to_lose_needs_surer_shares(default, monkeypatch, accuracy, is_refused):
    monkeypatch.setattr(fit, "estimate_shares", lambda *_: Shares(np.array([0.6, 0.4]), doubt=0.85))
    model = replace(default, validation=default.validation | {"held_out": {"balanced_accuracy": {"value": accuracy}}})
    with pytest.raises(fewmark.FewmarkError, match="cannot be told") if is_refused else nullcontext():
        fewmark.adapt(model, LATER[0])
