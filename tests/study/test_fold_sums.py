"""Class sums kept by fold give what the values give, from one pass, and owe nothing to held-out rows."""

import pickle
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.data.simulation import simulate_cohort
from fewmark.data.storage import writer
from fewmark.steps.prepare.impute_robust import RobustImputer
from fewmark.steps.rankers import pair_screen
from fewmark.steps.summaries import summarise
from fewmark.study import fold_sums
from fewmark.study.design.design import lay_out
from fewmark.study.design.settings import Settings


@pytest.fixture(autouse=True)
def every_matrix_is_large(monkeypatch):
    monkeypatch.setattr(fold_sums, "FEWEST_VALUES", 0)


def awkward_cohort():
    """It has gaps, an empty, a constant and a wild feature, a spoilt sample, and a class that only one fold has."""
    cohort = simulate_cohort(90, 400, 3, missing=0.01)[0]
    values, sheet = cohort.values.copy(), cohort.samples.assign(fold=[str(row % 5) for row in range(90)])
    values[:, 0], values[:, 1], values[7, 2], values[11, 20:] = np.nan, 0.3, -999, np.nan
    sheet.iloc[[0, 5, 10], 0] = "a rare class"
    return fewmark.Cohort.of(values, cohort.features, sheet, scale="beta", label="label")


def training_sets(cohort, **settings):
    design = lay_out(cohort, Settings(**settings))
    outer, final = design.splits()
    splits = {split.key: split for nested in (*outer, final) for split in (nested.outer, *dict(nested.inner))}
    return design, [(split, np.unique(split.y, return_inverse=True)[1]) for split in splits.values()]


def assert_describes(summary, view, y):
    frame = pd.DataFrame(np.asarray(view), dtype=float)
    classes = frame.groupby(y)
    np.testing.assert_array_equal(np.broadcast_to(summary.counts, summary.means.shape), classes.count().T)
    np.testing.assert_allclose(summary.means, classes.mean().fillna(0).T, rtol=1e-5)
    np.testing.assert_allclose(summary.squares, ((frame - classes.transform("mean")) ** 2).sum(), rtol=1e-4, atol=1e-12)
    np.testing.assert_array_equal([summary.lowest, summary.highest], [frame.min(), frame.max()])


@pytest.mark.parametrize("settings", [{"fold_column": "fold"}, {"test": "fold=3"}])
def test_sums_describe_each_training_set_before_and_after_imputation(settings):
    design, splits = training_sets(awkward_cohort(), **settings)
    answered = 0
    for split, y in splits:
        view = design.data.view(split.rows)
        imputed = RobustImputer().fit(view, y).apply(view)
        answered += imputed.summariser is not None and imputed.summariser(np.arange(3), y) is not None
        for X in (view, imputed, imputed.select(np.array([9, 0, 4])), imputed.map(lambda block, _: block + 1)):
            assert_describes(summarise(X, y), X, y)
            assert_describes(summarise(X), X, 0 * y)
        assert_describes(summarise(view, y[::-1]), view, y[::-1])  # as when the labels are shuffled
    assert answered == len(splits) == (16 if "fold_column" in settings else 6)


def test_held_out_rows_change_no_bit_of_a_summary():
    cohort = awkward_cohort()
    is_held_out = (cohort.samples["fold"] == "2").to_numpy()
    values, sheet = cohort.values.copy(), cohort.samples.copy()
    values[is_held_out] = 1e6 * np.random.default_rng(0).random(values[is_held_out].shape)
    sheet.loc[is_held_out, "label"] = sheet.loc[is_held_out, "label"].to_numpy()[::-1]
    found = []
    for one in (cohort, replace(cohort, matrix=values, samples=sheet)):
        design, splits = training_sets(one, fold_column="fold")
        apart = [(design.data.view(split.rows), y) for split, y in splits if not is_held_out[split.rows].any()]
        assert [view.summariser is not None for view, _ in apart] == [True] * 5
        found.append([vars(summarise(view, classes)) for view, y in apart for classes in (y, None)])
    np.testing.assert_equal(*found)


def test_a_copy_for_a_cluster_gives_the_same_sums(tmp_path):
    design, [(split, y), *_] = training_sets(awkward_cohort())
    here = summarise(design.data.view(split.rows), y)
    there = pickle.loads(pickle.dumps(design.data.with_matrix(None)))
    (tmp_path / "sent").write_bytes(b"".join(design.data.matrix_pieces(1000)))
    there = there.with_matrix((tmp_path / "sent").open("rb"))
    np.testing.assert_equal(vars(summarise(there.view(split.rows), y)), vars(here))


def test_tables_are_the_same_on_disk_and_on_two_threads_and_the_sums_take_one_pass(tmp_path, monkeypatch):
    cohort = awkward_cohort()
    cohort.to_frame().T.to_parquet(path := tmp_path / "matrix.parquet")
    options = {"samples": cohort.samples, "label": "label", "scale": "beta", "max_panel_size": 6}
    with patch.object(fold_sums.FoldSums, "_add", autospec=True, side_effect=fold_sums.FoldSums._add) as add:
        held = fewmark.discover(path, **options, jobs=2)
    assert [call.args[2] for call in add.call_args_list] == [slice(0, 400)]
    with patch.multiple(writer, SMALL_BYTES=0, SMALL_INTERIM_BYTES=0):
        on_disk = fewmark.discover(path, **options, memory="1MB")
    for name, table in held.tables.items():
        pd.testing.assert_frame_equal(on_disk.tables[name], table, check_exact=True)
    monkeypatch.setattr(fold_sums, "FEWEST_VALUES", np.inf)
    without_sums = fewmark.discover(path, **options, jobs=1)
    pd.testing.assert_frame_equal(without_sums.held_out, held.held_out, atol=1e-3)


def test_a_wide_screen_finds_what_a_whole_one_finds(monkeypatch):
    cohort = fewmark.simulate(60, 12_000, 4)
    y = pd.factorize(cohort.labels)[0]
    whole = pair_screen.screen_pairs(cohort.view(), y, 200, 0)
    monkeypatch.setattr(pair_screen, "_MOST_FOR_FLOOR", 0)
    wide = pair_screen.screen_pairs(cohort.view(), y, 200, 0)
    np.testing.assert_allclose(wide.scores, whole.scores, rtol=0.02)
    assert np.isin(wide.candidates, whole.candidates).mean() > 0.97
