"""Models on raw files: depth enters the prediction, and arrays need no manifest."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

import fewmark
from fewmark.data.origin import Origin
from fewmark.model.sequenced.reads import Reads
from fewmark.model.sequenced.sketch import ReadSketch
from tests.raw_files import MadeUpArray, places, probe_ids, write_pileup
from tests.support import shared

PROBES = probe_ids(300)
LEVELS = np.random.default_rng(0).choice([0.15, 0.3, 0.8], 300)


def tumours(count, seed):
    """Simulated: each of three classes moves 40 probes of its own, by an amount that follows the purity."""
    rng = np.random.default_rng(seed)
    codes = np.arange(count) % 3
    is_own = np.arange(300) // 40 == codes[:, None]
    shift = is_own * np.where(LEVELS < 0.5, 0.4, -0.4) * rng.uniform(0.6, 1, (count, 1))
    betas = (LEVELS + shift + rng.normal(0, 0.05, shift.shape)).clip(0.01, 0.99)
    names = [f"s{seed}_{number}" for number in range(count)]
    return pd.DataFrame(betas, names, PROBES), pd.Series(np.array(["a", "b", "c"])[codes], names, name="label")


def sequenced(betas, mean_depth):
    rng = np.random.default_rng(2)
    depths = pd.DataFrame(rng.poisson(mean_depth, betas.shape), betas.index, betas.columns)
    shares = rng.binomial(depths, betas) / depths.where(depths > 0)
    cohort = fewmark.Cohort.of(shares, betas.columns, pd.DataFrame(index=betas.index), scale="beta")
    return replace(cohort, origin=Origin("simulation", depth=depths))


def trained(betas, labels, **options):
    return fewmark.discover(betas, labels, folds=2, jobs=1, **options).model


@pytest.fixture(scope="module")
def model():
    return trained(*tumours(90, 0), panel_size=12)


NEW, TRUTH = tumours(150, 1)


def called_and_right(table):
    is_called = (table["call"] != "no call").to_numpy()
    return is_called.mean(), (table["call"].to_numpy() == TRUTH.to_numpy())[is_called].mean()


def test_draws_follow_the_exact_gaussian_posterior():
    rng = np.random.default_rng(0)
    sketch = ReadSketch(rng.uniform(0.45, 0.6, (3, 6)), rng.normal(0, 0.05, (2, 6)), rng.uniform(0.002, 0.01, 6))
    shares, depths = np.array([1, 0, np.nan, 0.5, 0.25, 0.9]), np.array([1, 1, 0, 2, 4, 30])
    read = depths > 0
    within = sketch.axes.T @ sketch.axes + np.diag(sketch.own_variances)
    seen = within[read][:, read] + np.diag(sketch.read_variances[read] / depths[read] + sketch.platform_sd**2)
    gain = within[:, read] @ np.linalg.inv(seen)
    draws = sketch.true_betas(shares, depths).draws.reshape(3, -1, 6)
    assert_allclose(draws.mean(axis=1), sketch.means + (shares - sketch.means)[:, read] @ gain.T, atol=1e-6)
    assert_allclose(draws[0].std(axis=0), np.sqrt(np.diag(within - gain @ within[read])), rtol=0.45)


def test_classes_without_spread_are_weighed_by_the_binomial_likelihood():
    means = np.array([[0.15, 0.9, 0.5], [0.75, 0.8, 0.3]])
    sketch = ReadSketch(means, np.empty((0, 3)), np.full(3, 1e-9), platform_sd=0)
    methylated, depths = np.array([1, 2, 1]), np.array([1, 3, 2])
    likelihoods = binom.pmf(methylated, depths, means).prod(axis=1)
    weights = sketch.true_betas(methylated / depths, depths).weights
    assert_allclose(weights.reshape(2, -1).sum(axis=1), likelihoods / likelihoods.sum(), rtol=1e-5)


def test_calls_are_right_at_any_depth_and_grow_with_it(model):
    rates, rights = np.transpose([called_and_right(model.predict(sequenced(NEW, depth))) for depth in (1, 3, 100)])
    assert (rights >= 0.9).all() and rates[0] < rates[1] < rates[2]
    assert rates[2] > 0.85 * called_and_right(model.predict(NEW))[0]


def test_possible_holds_the_true_class_of_shallow_samples(model):
    table = model.predict(sequenced(NEW, 0.5))
    assert np.mean([label in names for label, names in zip(TRUTH, table["possible"], strict=True)]) >= 0.9


def test_single_reads_in_a_plain_matrix_count_as_such(model):
    calls = (np.random.default_rng(0).random(NEW.shape) < NEW).astype(float)
    counted = replace(sequenced(NEW, 1), origin=Origin("simulation", depth=calls * 0 + 1))
    counted = replace(counted, matrix=calls.to_numpy(np.float32))
    pd.testing.assert_frame_equal(model.predict(calls), model.predict(counted))
    assert called_and_right(model.predict(calls))[1] >= 0.9


@pytest.mark.parametrize(("decimals", "n_sequenced"), [(2, 0), (4, 0), (0, 150)])
def test_rounded_arrays_are_not_taken_for_reads(decimals, n_sequenced):
    cohort = fewmark.Cohort.of(NEW.round(decimals), NEW.columns, pd.DataFrame(index=NEW.index))
    assert len(Reads.of(cohort, np.array(PROBES[:12], object)).rows) == n_sequenced


def test_a_model_of_calls_takes_new_calls_as_they_are():
    betas, labels = tumours(60, 0)
    assert trained(betas.round(), labels, panel_size=6).model.read_sketch is None


def test_a_model_of_m_values_takes_reads():
    betas, labels = tumours(60, 0)
    of_m_values = trained(np.log2(betas / (1 - betas)), labels, panel_size=12)
    rate, right = called_and_right(of_m_values.predict(sequenced(NEW, 5)))
    assert rate > 0.4 and right >= 0.9


def test_the_shallow_recipe_answers_from_a_few_probes_and_declines_nonsense():
    shallow = trained(*tumours(90, 0), recipe="shallow")
    rate, right = called_and_right(shallow.predict(sequenced(NEW, 0.3)))
    assert len(shallow.panel) == 300 and rate > 0.4 and right >= 0.9
    for nonsense in (1 - NEW, NEW * 0, NEW.sample(frac=1, axis=1, random_state=0).set_axis(PROBES, axis=1)):
        assert (shallow.predict(sequenced(nonsense, 2))["call"] == "no call").all()


def test_a_pileup_gets_the_same_answer_alone_in_a_batch_and_from_a_saved_model(model, tmp_path):
    reads, annotation = sequenced(NEW[:3], 4), places(PROBES)
    annotation.to_csv(tmp_path / "places.csv", index=False)
    (tmp_path / "run").mkdir()
    for (name, depths), shares in zip(reads.origin.depth.iterrows(), reads.values, strict=True):
        write_pileup(tmp_path / "run" / f"{name}.bed", annotation, depths, np.nan_to_num(shares * depths).round())
    model.save(tmp_path / "model.fewmark")
    batch = fewmark.predict(tmp_path / "model.fewmark", tmp_path / "run", annotation=tmp_path / "places.csv")
    alone = model.predict(tmp_path / "run" / "s1_2.bed", annotation=tmp_path / "places.csv")
    pd.testing.assert_frame_equal(batch, model.predict(reads), atol=1e-5)
    pd.testing.assert_frame_equal(alone, batch[2:].reset_index(drop=True))


@pytest.mark.parametrize("through_a_matrix", [False, True])
def test_a_model_of_arrays_needs_no_manifest_and_declines_a_failed_one(tmp_path, through_a_matrix):
    array, (betas, labels) = MadeUpArray(PROBES), tumours(36, 0)
    for number, (name, values) in enumerate(betas.iterrows()):
        array.write(tmp_path / "training", name, values.to_numpy(), seed=number)
    source, reading = tmp_path / "training", {"manifest": array.illumina(tmp_path / "manifest.csv")}
    if through_a_matrix:
        fewmark.convert(source, tmp_path / "betas.tsv", **reading)
        source, reading = tmp_path / "betas.tsv", {}
    results = fewmark.discover(source, labels, "label", folds=2, panel_size=9, jobs=1, **reading)
    results.model.save(tmp_path / "model.fewmark")
    for name, values in NEW[:6].iterrows():
        array.write(tmp_path / "new", name, values.to_numpy(), brightness=0 if name == "s1_5" else 9000)
    table = fewmark.predict(tmp_path / "model.fewmark", tmp_path / "new")
    pd.testing.assert_frame_equal(table, results.model.predict(tmp_path / "new", manifest=tmp_path / "manifest.csv"))
    assert list(table["predicted"][:5]) == list(TRUTH[:5]) and set(table["checks"][:5]) == {"passed"}
    assert table["call"][5] == "no call" and table["reason"][5].startswith("failed array")
    assert "noob" in results.model.origin.method and "noob" in results.summary["methods"]
    assert fewmark.validate(results, tmp_path / "new", TRUTH, "label").summary["data"]["n_samples"] == 6


def test_single_reads_of_the_shared_case_are_as_often_right_as_they_claim():
    folder = shared("cases/folders/single_read_methylation")
    found = fewmark.discover(folder / "m.tsv", folder / "s.tsv", "label", folds=2, jobs=1).model
    reads = found.predict(folder / "one_read.tsv").merge(pd.read_csv(folder / "s.tsv", sep="\t"))
    assert reads["confidence"].mean() == pytest.approx((reads["predicted"] == reads["label"]).mean(), abs=0.05)
    assert ((reads["call"] == reads["label"]) | (reads["call"] == "no call")).mean() > 0.98
