"""New samples that are not what the model knows. All cohorts are simulated."""

import logging
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

import fewmark
from fewmark.data.view import View
from fewmark.model.checks.sketch import ProfileSketch

Y = np.array(["a", "b"])[np.arange(140) % 2]
NEW = np.arange(140) >= 80


def simulated(kind):
    """Two classes whose markers lie at 8 and 5.5, so that natural logs of one class look like the other."""
    rng = np.random.default_rng(0)
    levels = np.r_[np.full(12, 5.5), rng.normal(7, 2, 288)]
    logs = levels + rng.normal(size=(140, 3)) @ rng.normal(0, 0.2, (3, 300)) + rng.normal(0, 0.4, (140, 300))
    logs[Y == "a", :12] += 2.5
    values = {
        "log": logs,
        "linear": 2**logs,
        "counts": rng.poisson(2**logs * rng.uniform(0.5, 2, (140, 1))),
        "beta": 1 / (1 + 2 ** (2 * (6.75 - logs))),
        "percent": 100 / (1 + 2 ** (2 * (6.75 - logs))),
        "m": 2 * (logs - 6.75),
    }[kind]
    prefix = "cg" if kind in ("beta", "percent", "m") else "g"
    features = [f"{prefix}{column:08}" for column in range(300)]
    return pd.DataFrame(values, [f"s{row}" for row in range(140)], features, float)


@cache
def trained(kind, size=2, recipe="default"):
    """The estimator, and new samples on its training scale."""
    frame = simulated(kind)
    return fewmark.PanelClassifier(size, recipe=recipe, n_jobs=1).fit(frame[~NEW], Y[~NEW]), frame[NEW]


def m_values(betas):
    return np.log2(betas / (1 - betas))


def z_scores(frame):
    return frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1), axis=0)


def causes(table):
    return set(table["reason"].str.partition(":")[0])


def answers(table):
    return table.drop(columns="checks")


@pytest.mark.parametrize("kind", ["log", "linear", "counts", "beta", "percent", "m"])
def test_clean_samples_pass(kind):
    estimator, new = trained(kind)
    table = estimator.signature_.predict(new)
    assert table["checks"].str.contains("failed").mean() <= 0.03
    assert (table["call"] == Y[NEW]).mean() > 0.85


@pytest.mark.parametrize(
    ("kind", "change", "named"),
    [
        ("log", lambda x: x * np.log(2), "logs to base e"),
        ("log", lambda x: x * np.log10(2), "logs to base 10"),
        ("log", np.exp2, "unlogged"),
        ("linear", np.log2, "logs to base 2"),
        ("beta", lambda x: 100 * x, "percentages"),
        ("beta", m_values, "M-values"),
        ("m", lambda x: 1 / (1 + 2**-x), "beta values"),
    ],
)
def test_a_certain_change_is_undone(kind, change, named):
    estimator, new = trained(kind)
    table, clean = (estimator.signature_.predict(frame) for frame in (change(new), new))
    converted = table["checks"].str.startswith(f"converted from {named}")
    assert converted.mean() > 0.9
    np.testing.assert_allclose(table["p_a"][converted], clean["p_a"][converted], atol=0.02)
    assert set(table["call"][~converted]) <= {"no call"}


@pytest.mark.parametrize(
    ("kind", "change", "detail"),
    [
        ("log", lambda x: x + 2.5, "higher"),
        ("log", lambda x: x - 2.5, "lower"),
        ("log", z_scores, "less spread out"),
        ("log", lambda x: 40 - x, "the other way"),
        ("linear", lambda x: x / 5, "lower"),
        ("counts", z_scores, ""),
        ("beta", lambda x: x / 2, "less spread out"),
    ],
)
def test_any_other_change_is_declined_with_its_cause(kind, change, detail):
    estimator, new = trained(kind)
    table = estimator.signature_.predict(change(new))
    assert causes(table) == {"another scale"}
    assert table["reason"].str.contains(detail).mean() > 0.9


@pytest.mark.parametrize(
    ("kind", "recipe"), [("log", "default"), ("beta", "default"), ("counts", "default"), ("log", "pairs-vote")]
)
def test_constant_and_scrambled_profiles_get_no_call(kind, recipe):
    estimator, new = trained(kind, recipe=recipe)
    scrambled = pd.DataFrame(np.random.default_rng(0).permuted(new.to_numpy(), axis=1), new.index, new.columns)
    assert causes(estimator.signature_.predict(scrambled)) == {"scrambled profile"}
    constant = pd.DataFrame(np.outer([0.5, 7], np.ones(300)), ["x", "y"], new.columns)
    assert causes(estimator.signature_.predict(constant)) == {"constant profile"}
    assert set(estimator.signature_.predict(0 * constant)["call"]) == {"no call"}


def test_a_pair_model_takes_any_scale_but_not_a_reversed_one():
    estimator, new = trained("log", recipe="pairs-vote")
    pd.testing.assert_frame_equal(estimator.signature_.predict(3**new + 5), estimator.signature_.predict(new))
    assert causes(estimator.signature_.predict(-new)) == {"another scale"}


def test_a_model_trained_on_percentages_takes_betas_on_the_panel_alone():
    estimator, new = trained("percent")
    model = estimator.signature_
    for frame in (new, new / 100):
        pd.testing.assert_frame_equal(
            answers(model.predict(frame[model.panel])), answers(model.predict(new)), atol=1e-4
        )


def test_shallower_counts_pass():
    estimator, new = trained("counts")
    shallow = pd.DataFrame(np.random.default_rng(0).binomial(new.astype(int), 0.2), new.index, new.columns)
    assert (estimator.signature_.predict(shallow)["checks"] == "passed").mean() > 0.9


def test_the_panel_alone_says_what_was_not_checked(caplog):
    estimator, new = trained("log")
    with caplog.at_level(logging.INFO, "fewmark"):
        table = estimator.signature_.predict(new[estimator.panel_])
    assert table["checks"].str.startswith("panel only: a change of scale").mean() > 0.9
    assert "Not fully checked" in caplog.text
    flat = pd.DataFrame(8.0, ["x"], estimator.panel_)
    assert causes(estimator.signature_.predict(flat)) == {"constant profile"}


def test_many_markers_alone_show_another_base_and_the_file_gets_a_warning(caplog):
    estimator, new = trained("log", 12)
    panel = new[estimator.panel_]
    table = estimator.signature_.predict(pd.concat([panel[:50] * np.log(2), panel[50:]]))
    assert table["reason"][:50].str.contains("may be logs to base e").mean() > 0.7
    assert (table["call"][50:] == Y[NEW][50:]).mean() > 0.7
    assert "do not rely on their calls" in caplog.text


def test_a_few_m_values_are_asked_about_and_converted_when_stated():
    estimator, new = trained("beta")
    model, given = estimator.signature_, m_values(new[estimator.panel_])[Y[NEW] == "b"]
    assert model.predict(given)["reason"].str.endswith("say --scale log").mean() > 0.9
    np.testing.assert_allclose(model.predict(given, scale="log")["p_a"], model.predict(new)["p_a"][1::2], atol=1e-4)


def test_a_model_with_reference_markers_takes_any_amount_of_input_but_no_other_base():
    frame = simulated("log")
    model = fewmark.discover(frame[~NEW], Y[~NEW], panel_size=2, reference=list(frame.columns[20:23]), jobs=1).model
    pd.testing.assert_series_equal(model.predict(frame[NEW] + 3)["call"], model.predict(frame[NEW])["call"])
    assert model.predict(frame[NEW] * np.log(2))["checks"].str.match("converted|failed").all()


def test_the_estimator_and_a_saved_model_check_alike(tmp_path):
    estimator, new = trained("log")
    estimator.signature_.save(tmp_path / "model")
    mixed = pd.concat([new[:5], new[5:10] * np.log(2), new[10:15] + 3])
    table = fewmark.load(tmp_path / "model").predict(mixed)
    pd.testing.assert_frame_equal(estimator.predict_calls(mixed), table, check_dtype=False)
    np.testing.assert_allclose(estimator.predict_proba(mixed)[:, 0], table["p_a"])
    assert estimator.predict(mixed[:10]).tolist() == Y[NEW][:10].tolist()


def test_validate_converts_and_warns():
    estimator, new = trained("log")
    sheet = pd.DataFrame({"sample": new.index, "label": Y[NEW]})
    converted = fewmark.validate(estimator.signature_, new * np.log(2), sheet, "label").summary
    assert converted["held_out"]["accuracy"]["value"] > 0.9
    shifted = fewmark.validate(estimator.signature_, new - 2.5, sheet, "label").summary
    assert shifted["calls"]["reasons"] == {"another scale": 60}
    assert any("another scale" in warning for warning in shifted["warnings"])


def test_a_model_without_a_sketch_says_so():
    estimator, new = trained("log")
    model = estimator.signature_
    old = replace(model, model=replace(model.model, scale=replace(model.model.scale, sketch=None)))
    assert old.predict(new)["checks"].str.startswith("no sketch").mean() > 0.9
    np.testing.assert_array_equal(old.predict(new)["p_a"], model.predict(new)["p_a"])


@pytest.mark.parametrize(("kind", "given"), [("beta", "m"), ("m", "beta")])
def test_a_model_without_a_sketch_still_tells_betas_from_m_values_in_a_whole_profile(kind, given):
    estimator, new = trained(kind)
    model = estimator.signature_
    old = replace(model, model=replace(model.model, scale=replace(model.model.scale, sketch=None)))
    np.testing.assert_allclose(old.predict(simulated(given)[NEW])["p_a"], model.predict(new)["p_a"], atol=1e-4)


CHANGES = [
    np.asarray,
    np.zeros_like,
    np.exp2,
    lambda x: 100 * x,
    lambda x: x * np.log(2),
    lambda x: x[::-1],
    np.negative,
]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from(["log", "beta", "percent", "counts"]),
    st.lists(st.tuples(st.sampled_from(CHANGES), st.sampled_from([300, 100, 14, 0])), min_size=2, max_size=4),
)
def test_a_sample_gets_the_same_answer_alone_as_among_any_others(kind, rows):
    estimator, new = trained(kind)
    batch = new[: len(rows)].copy()
    for row, (change, n_measured) in enumerate(rows):
        batch.iloc[row] = np.r_[
            change(batch.iloc[row].to_numpy().clip(max=100))[:n_measured], [np.nan] * (300 - n_measured)
        ]
    alone = pd.concat([estimator.predict_calls(batch[row : row + 1]) for row in range(len(rows))], ignore_index=True)
    pd.testing.assert_frame_equal(estimator.predict_calls(batch), alone, atol=1e-5)


def sketch_of(values, y):
    return ProfileSketch.fit(View.of(values), y, np.arange(values.shape[1]), np.arange(2))


def test_the_first_pattern_is_a_rank_correlation():
    values = simulated("counts").to_numpy()
    sketch = sketch_of(values, np.arange(140) % 2)
    reference = values[:5, sketch.features]
    reference[0, ::3] = np.nan
    expected = [pd.Series(row).rank().corr(pd.Series(sketch.axes[0])) for row in reference]
    np.testing.assert_allclose(sketch.patterns(reference)[:, 0], expected, atol=1e-6)
    assert spearmanr(sketch.axes[0], np.median(values[:, sketch.features], axis=0)).statistic > 0.99


def test_spoilt_training_samples_do_not_widen_the_limits_and_a_rare_class_does_not_fail_them():
    values, y = simulated("log").to_numpy().copy(), np.where(np.arange(140) < 4, 2, np.arange(140) % 2)
    values[:4] += 3
    values[10], values[11] = 2 ** values[10], 0
    sketch = sketch_of(values, y)
    tried = np.array([values[0], values[20], values[20] + 1.5])[:, sketch.features]
    assert (np.abs(sketch.misfit(tried, sketch.patterns(tried), "log")).max(axis=1) > 1).tolist() == [
        False,
        False,
        True,
    ]


def test_the_sketch_is_bounded_and_leaves_out_the_panel():
    values = np.random.default_rng(0).normal(size=(20, 5000))
    assert len(sketch_of(values, np.arange(20) % 2).features) == 500
    assert 0 not in sketch_of(values, np.arange(20) % 2).features
    assert sketch_of(values[:, :21], np.arange(20) % 2) is None


def test_a_sample_slightly_off_the_scale_keeps_its_possible_classes_and_one_far_off_does_not():
    estimator, new = trained("log", 12)
    shifted = pd.concat([new.iloc[:10].rename(lambda name, by=by: f"{name}+{by}") for by in range(40)])
    shifted.iloc[:, 12:] += np.repeat(np.arange(40) / 20, 10)[:, None]  # the markers stay as they were
    table = estimator.signature_.predict(shifted).query("distance <= 1 and reason.str.startswith('another scale')")
    is_slight = table["reason"].str.contains("slightly")
    assert 0 < is_slight.sum() < len(table)
    assert (table["possible"] != "").tolist() == is_slight.tolist()
    assert set(table["call"]) == {"no call"}


@pytest.mark.parametrize("kind", ["log", "counts"])
def test_a_model_of_pairs_declines_a_panel_of_unmarked_ct_values(kind):
    estimator, new = trained(kind, 30, "pairs-vote")
    model = estimator.signature_
    panel = new[model.panel]
    cycles = 38 - (panel if kind == "log" else np.log2(panel + 1))
    assert model.predict(cycles)["reason"].str.contains("run the other way.*--scale").all()
    assert (model.predict(cycles, scale="ct")["call"] == Y[NEW]).mean() > 0.8
    assert (model.predict(panel + 20, scale="log")["call"] == Y[NEW]).mean() > 0.8


def test_a_model_of_pairs_of_ct_values_declines_relative_quantities():
    cycles, sheet = 36 - simulated("log"), pd.DataFrame({"label": Y}, simulated("log").index)
    model = fewmark.discover(cycles[~NEW], sheet[~NEW], "label", recipe="pairs-vote", scale="ct", jobs=1).model
    panel = cycles.loc[NEW, model.panel]
    assert (model.predict(panel)["call"] == Y[NEW]).mean() > 0.8
    assert model.predict(2 ** (28 - panel))["reason"].str.contains("too low for Ct values").all()


def test_a_small_targeted_panel_of_counts_is_not_taken_as_logs():
    frame = simulated("counts")
    sheet = pd.DataFrame({"label": Y}, frame.index)
    model = fewmark.discover(frame[~NEW], sheet[~NEW], "label", reference="auto", panel_size=3, jobs=1).model
    panel = frame.loc[NEW, model.model.inputs]
    assert (model.predict(panel)["call"] == Y[NEW]).mean() > 0.8
    assert model.predict(np.log2(panel + 1))["reason"].str.startswith("another scale").all()
