"""A saved model on new samples."""

import json
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark import FewmarkError, discover
from fewmark.data.results import read_results, write_results
from fewmark.data.simulation import simulate_cohort
from tests.support import cohort_of, planted


@pytest.fixture(scope="module")
def betas():
    """Results from half of a simulated cohort, and its two halves."""
    cohort = simulate_cohort(240, 1500, 4)[0]
    train, new = cohort.subset(np.arange(0, 240, 2)), cohort.subset(np.arange(1, 240, 2))
    return discover(train, panel_size=20), train, new


@pytest.fixture(scope="module")
def logged():
    X, y = planted((30, 30, 30))
    return discover(cohort_of(X + 8, y), panel_size=6).model, cohort_of(
        planted(seed=1)[0] + 8, planted(seed=1)[1]
    ).to_frame()


def assert_same_answers(first, second, **tolerance):
    pd.testing.assert_frame_equal(first.drop(columns="checks"), second.drop(columns="checks"), **tolerance)


def test_same_answer_alone_in_a_batch_and_from_the_panel_only(betas):
    model, frame = betas[0].model, betas[2].to_frame().iloc[:12].copy()
    frame.iloc[::3, frame.columns.get_indexer(model.panel[:4])] = np.nan
    together = model.predict(frame)
    alone = pd.concat([model.predict(frame.iloc[[row]][model.panel[::-1]]) for row in range(12)], ignore_index=True)
    assert_same_answers(alone, together, rtol=1e-9)


def test_missing_markers_lower_confidence_and_then_stop_calls(betas):
    model, frame = betas[0].model, betas[2].to_frame()
    whole, most, few = (model.predict(frame[model.panel[start:]]) for start in (0, 8, 12))
    assert few["confidence"].mean() < most["confidence"].mean() < whole["confidence"].mean()
    assert set(few["reason"]) == {"too few markers measured"}
    assert (few["predicted"] != "").all()
    with pytest.raises(FewmarkError, match="None of the"):
        model.predict(frame.drop(columns=model.panel))


def test_a_sample_without_any_marker_gets_no_class(betas):
    frame = betas[2].to_frame().iloc[:3].copy()
    frame.loc[frame.index[0], betas[0].model.panel] = np.nan
    assert betas[0].model.predict(frame).iloc[0][["predicted", "call"]].tolist() == ["", "no call"]


def test_m_values_and_percentages_are_converted(betas):
    model, frame = betas[0].model, betas[2].to_frame().clip(1e-4, 1 - 1e-4)
    assert_same_answers(model.predict(np.log2(frame / (1 - frame))), model.predict(frame), atol=1e-4)
    assert_same_answers(model.predict(frame * 100), model.predict(frame), atol=1e-4)


def test_an_unlogged_sample_is_converted_or_declined_and_changes_no_other(logged):
    model, frame = logged
    odd = frame.copy()
    odd.iloc[0] = 2 ** odd.iloc[0]
    table = model.predict(odd)
    assert table["checks"][0].startswith(("converted from unlogged", "failed"))
    pd.testing.assert_frame_equal(table[1:], model.predict(frame)[1:])


def test_priors_follow_bayes_rule(logged):
    model, frame = logged
    equal, mine = (
        model.predict(frame, priors=priors).filter(regex="^p_").to_numpy() for priors in (None, "Class00=0.8")
    )
    np.testing.assert_allclose(mine, equal * [8, 1, 1] / (equal @ [8, 1, 1])[:, None])
    for priors in ("class00=1", "class9=0.5", "class00"):
        with pytest.raises(FewmarkError, match="--priors"):
            model.predict(frame, priors=priors)


def test_evidence_names_the_markers_of_the_two_classes(logged):
    table = logged[0].predict(logged[1])
    marked = table["evidence"].str.extract(r"^f(\d+)")[0].astype(int) // 2
    assert (
        (marked == table["predicted"].str[-1].astype(int)) | (marked == table["runner_up"].str[-1].astype(int))
    ).mean() > 0.95


def test_subtypes_too_close_get_their_family():
    X, y = planted((40, 40), shift=4)
    subtypes = np.where(y == "class00", np.array(["a1", "a2"])[np.arange(80) % 2], "b")
    results = discover(cohort_of(X, subtypes, family=np.where(y == "class00", "A", "B")), family="family", panel_size=4)
    calls = results.held_out.query("label != 'b'")
    assert (calls["call"] == "A").mean() > 0.8
    assert results.summary["calls"]["accuracy_among_calls"]["value"] > 0.95


def counts(seed):
    X, y = planted((20, 20), n_features=60, seed=seed)
    return cohort_of(np.round(np.exp(X / 2 + 4) * np.random.default_rng(seed).uniform(1, 9, (40, 1))), y)


def test_a_count_model_needs_the_profile_and_ignores_depth():
    model, frame = discover(counts(0), panel_size=3).model, counts(1).to_frame()
    pd.testing.assert_frame_equal(model.predict(frame * 4), model.predict(frame))
    with pytest.raises(FewmarkError, match="needs whole profiles"):
        model.predict(frame[model.panel])


def test_a_pair_model_needs_neither_scale_nor_profile():
    model, frame = discover(counts(0), recipe="pairs-vote").model, counts(1).to_frame()
    assert_same_answers(model.predict(np.log(frame[model.panel]) - 9), model.predict(frame))


def test_a_model_file_holds_no_sample(betas, tmp_path):
    results, train, _ = betas
    results.model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert train.samples.index[0] not in archive.read("contents.json").decode()
        arrays = [np.load(BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    stored = np.concatenate([array.ravel().astype(np.float32) for array in arrays if array.dtype.kind == "f"])
    assert np.isin(train.to_frame()[results.model.panel].to_numpy(), stored).mean() < 0.01


@pytest.mark.parametrize("damage", ["cut", "flipped", "text", "newer", "foreign step", "part missing"])
def test_a_damaged_or_newer_model_is_refused(logged, tmp_path, damage):
    path = tmp_path / "model.fewmark"
    logged[0].save(path)
    data = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    if damage in ("cut", "flipped", "text"):
        path.write_bytes({"cut": data[:-200], "flipped": data[:200] + bytes(8) + data[208:], "text": b"a\tb\n"}[damage])
    else:
        old, new = {
            "newer": ('"format": 2', '"format": 99'),
            "foreign step": ('"linear"', '"os.system"'),
            "part missing": ("intercepts", "others"),
        }[damage]
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(
                    name, content.replace(old.encode(), new.encode()) if name == "contents.json" else content
                )
    message = "Upgrade" if damage == "newer" else "damaged"
    with pytest.raises(FewmarkError, match=f"model.fewmark.*{message}"):
        fewmark.load(path)


def test_validate_leaves_out_training_samples_and_unknown_labels(betas):
    results, train, new = betas
    frame = pd.concat([new.to_frame(), train.to_frame().iloc[:10].rename(index=lambda name: f"again_{name}")])
    labels = ["other", *(label.upper() for label in new.labels[1:]), *train.labels[:10]]
    checked = fewmark.validate(results, frame, pd.DataFrame({"sample": frame.index, "label": labels}), "label")
    assert (checked.summary["training_samples"]["n"], checked.summary["outsiders"]["n"], len(checked.held_out)) == (
        10,
        1,
        119,
    )
    accuracy = (results.model.predict(new)["predicted"] == new.labels)[1:].mean()
    assert checked.summary["held_out"]["accuracy"]["value"] == pytest.approx(accuracy)
    assert len(checked.candidates) == len(results.candidates) + len(results.ladder)
    with pytest.raises(FewmarkError, match="nothing new to score"):
        fewmark.validate(results.model, train)


def test_names_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    names = ["=SUM(A1)", "+x", "-x", "@x", "'=x", "-1", "007", "NA", "a\tb", 'q"', "é"]
    write_results(tmp_path, {}, {"table": pd.DataFrame({"=name": names, "value": -1.5})}, {})
    lines = (tmp_path / "table.tsv").read_text(encoding="utf-8").splitlines()
    assert [line[0] for line in lines[:7]] == ["'"] * 6 + ["-"]
    assert read_results(tmp_path).tables["table"]["=name"].tolist() == names
    (tmp_path / "summary.json").write_text(json.dumps({"format": 99, "tables": {}}))
    with pytest.raises(FewmarkError, match="newer"):
        read_results(tmp_path)


def test_betas_and_m_values_in_one_file_each_get_their_own_answer(betas):
    model, frame = betas[0].model, betas[2].to_frame().clip(1e-4, 1 - 1e-4)
    mixed = frame.copy()
    mixed.iloc[::2] = np.log2(frame / (1 - frame)).iloc[::2]
    assert_same_answers(model.predict(mixed), model.predict(frame), atol=1e-4)


def test_a_sample_low_in_every_marker_is_not_taken_for_logs():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = np.exp(rng.normal(2, 0.3, (60, 40)) + np.c_[4 * np.outer(y, np.ones(8)), np.full((60, 32), 4)])
    model, frame = discover(cohort_of(X, y), panel_size=6).model, cohort_of(X, y).to_frame()
    assert model.predict(frame.iloc[:1][model.panel])["predicted"].item() == "0"
    assert model.predict(np.log2(frame.iloc[:1]))["checks"].item().startswith(("converted from logs", "failed"))


def test_a_sample_with_part_of_its_count_profile_is_declined():
    model, frame = discover(counts(0), panel_size=3).model, counts(1).to_frame().copy()
    frame.iloc[0, 20:] = np.nan
    assert model.predict(frame)["reason"][0] == "too few markers measured"


def test_betas_for_a_tiny_m_value_panel_are_asked_about_and_converted_when_stated(betas):
    _, train, new = betas
    frames = [cohort.to_frame().clip(1e-4, 1 - 1e-4) for cohort in (train, new)]
    m_values = [np.log2(frame / (1 - frame)) for frame in frames]
    model = discover(m_values[0], train.labels, panel_size=2).model
    panel = frames[1][model.panel]
    stated = model.predict(panel, scale="beta")
    assert stated["call"].equals(model.predict(m_values[1][model.panel], scale="log")["call"])
    assert (stated["predicted"] == model.predict(m_values[1])["predicted"]).mean() > 0.95
    asked = model.predict(panel)
    assert set(asked["call"]) == {"no call"}
    assert asked["reason"].str.endswith("--scale beta").mean() > 0.8


@pytest.mark.parametrize(("trained", "given"), [(np.asarray, np.exp), (np.asarray, np.exp2), (np.exp, np.asarray)])
def test_ratios_and_their_logs_are_told_apart_though_both_are_small(trained, given):
    X, y = planted(n_features=200)
    model = discover(trained(X * 0.7), y, panel_size=2).model
    assert len(model.predict(trained(X[:1] * 0.7))) == 1
    assert model.predict(given(X * 0.7))["checks"].str.match("converted|failed").all()
