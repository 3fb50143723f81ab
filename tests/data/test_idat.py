"""IDAT files: against minfi's answers, against made-up arrays whose truth is known, and damaged."""

import gzip
import struct
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fewmark import FewmarkError, convert, read_cohort
from fewmark.data.io.arrays import idat
from fewmark.data.io.arrays.idat import read_idat
from fewmark.data.io.arrays.manifest import read_manifest
from fewmark.data.io.arrays.noob import Placement, Scan, _huber
from tests.raw_files import MadeUpArray, idat_bytes, probe_ids
from tests.support import shared

ARRAY = MadeUpArray(probe_ids(600))
BETAS = np.random.default_rng(0).beta(0.5, 0.5, 600)
seeded = settings(max_examples=80, derandomize=True, deadline=None, database=None)


@pytest.fixture
def manifest(tmp_path):
    return ARRAY.illumina(tmp_path / "manifest.csv")


@pytest.mark.parametrize("folder", ["hm27", "hm450_subset", "hm450_full"])
def test_real_arrays_give_minfis_intensities_betas_and_detection(folder):
    design = read_manifest(shared(f"arrays/manifests/{folder.split('_')[0]}.csv.gz"))
    cohort = read_cohort(shared(f"arrays/{folder}"), manifest=[design])
    assert not cohort.origin.failed
    for sample, betas in cohort.to_frame().iterrows():
        minfi = pd.read_csv(shared(f"arrays/reference/{folder}.{sample}.tsv.gz"), sep="\t", index_col=0)
        green, red = (read_idat(path) for path in sorted(shared(f"arrays/{folder}").glob(f"{sample}_*")))
        scan = Scan.of(Placement.of(design, green.addresses), green.means, red.means)
        rows = pd.Index(design.probes).get_indexer(minfi.index)
        assert_array_equal(np.column_stack(scan.intensities())[rows], minfi[["raw_meth", "raw_unmeth"]])
        assert_allclose(scan.betas(1)[rows], minfi["minfi_noob_beta"], atol=2e-5)
        p_values = minfi["minfi_detection_p"][minfi["minfi_detection_p"] != 0.01]  # they are rounded
        assert_array_equal(betas[p_values.index].isna(), p_values > 0.01)


def test_sesames_manifest_gives_the_same_27k_betas():
    found = convert(shared("arrays/hm27"), manifest=shared("arrays/manifests/HM27.ordering.tsv.gz"))
    expected = convert(shared("arrays/hm27"), manifest=shared("arrays/manifests/hm27.csv.gz"))
    assert (found - expected).abs().mean().max() < 1e-3  # the manifests disagree on a few probes' colours
    assert (found.isna() == expected.isna()).mean(axis=None) > 0.999


@pytest.mark.parametrize("name", ["4019585376_B_Red.idat.gz", "6016741005_A_Grn.idat"])
def test_real_arrays_of_other_kinds_are_refused(name, manifest):
    with pytest.raises(FewmarkError, match=f"{name}.*(unlike a|not from a).* methylation array"):
        read_cohort(shared(f"arrays/not_methylation/{name}"), manifest=manifest)


@seeded
@given(st.lists(st.integers(0, 65535), min_size=3, max_size=40, unique=True))
def test_huber_from_a_histogram_equals_the_plain_one(values):
    centre = np.median(values)
    sd = 1.4826 * np.median(np.abs(np.array(values) - centre))
    for _ in range(300):
        centre = np.clip(values, centre - 1.5 * sd, centre + 1.5 * sd).mean()
    assert_allclose(_huber(np.bincount(values, minlength=65536)), (centre, sd), atol=1e-4 * sd)


@pytest.mark.parametrize(("layout", "tolerance"), [("illumina", 0.01), ("sesame", 0.02)])
def test_background_and_dye_are_removed(tmp_path, layout, tolerance):
    green, _ = ARRAY.write(tmp_path, "one", BETAS)
    cohort = read_cohort(green, manifest=getattr(ARRAY, layout)(tmp_path / "manifest.txt"))
    assert list(cohort.samples.index) == ["one"] and cohort.scale == "beta"
    assert np.abs(cohort.values[0] - BETAS).mean() < tolerance


def test_a_sample_is_the_same_alone_in_a_batch_and_from_a_cut_down_design(tmp_path, manifest):
    for seed in range(10):
        ARRAY.write(tmp_path / "all", f"s{seed}", np.roll(BETAS, seed), seed=seed, zipped=seed % 2)
    batch = convert(tmp_path / "all", manifest=manifest)
    few = read_manifest(manifest).only(ARRAY.ids[5:9])
    alone = read_cohort(tmp_path / "all" / "s9_Red.idat.gz", manifest=[few])
    assert_array_equal(alone.values[0], batch.loc[ARRAY.ids[5:9], "s9"])


def test_epicv2_replicates_are_averaged_and_two_arrays_share_probes(tmp_path, manifest):
    newer = MadeUpArray([f"{name}_TC21" for name in ARRAY.ids[100:]] + [f"{ARRAY.ids[100]}_BC22"], seed=1)
    ARRAY.write(tmp_path, "old", BETAS)
    newer.write(tmp_path, "new", np.r_[0.2, BETAS[101:], 0.6])
    betas = convert(tmp_path, manifest=[manifest, newer.illumina(tmp_path / "v2.txt")])
    assert list(betas.index) == ARRAY.ids[100:]
    assert betas.loc[ARRAY.ids[100], "new"] == pytest.approx(0.4, abs=0.02)
    assert (betas["new"] - betas["old"])[1:].abs().max() < 0.05


def test_undetected_probes_are_missing_unless_all_are_wanted(tmp_path, manifest):
    ARRAY.write(tmp_path, "one", BETAS, brightness=np.r_[np.zeros(30), np.full(570, 9000)])
    assert_array_equal(convert(tmp_path, manifest=manifest)["one"].isna(), np.arange(600) < 30)
    assert convert(tmp_path, manifest=manifest, max_detection_p=1)["one"].notna().all()


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ({"brightness": 0}, "no brighter"),
        ({"brightness": np.r_[np.zeros(200), np.full(400, 9000)]}, "of its probes"),
        ({"converted": False}, "bisulfite"),
    ],
)
def test_a_failed_array_is_named_and_is_not_trained_on(tmp_path, manifest, fault, why):
    ARRAY.write(tmp_path, "bad", BETAS, **fault)
    ARRAY.write(tmp_path, "good", BETAS)
    cohort = read_cohort(tmp_path, manifest=manifest)
    assert list(cohort.origin.failed) == ["bad"] and why in cohort.origin.failed["bad"]
    assert np.isnan(cohort.values[0]).all() and any("bad (" in note for note in cohort.notes)
    sheet = pd.DataFrame({"sample": ["bad", "good"], "label": ["a", "b"]})
    assert list(read_cohort(tmp_path, sheet, "label", manifest=manifest).samples.index) == ["good"]


def test_a_sheet_finds_labels_and_names_its_arrays(tmp_path, manifest):
    run = tmp_path / "run"
    for number in (1, 2, 3):
        ARRAY.write(run / "200000000001", f"GSM{number}_200000000001_R0{number}C01", BETAS, seed=number)
    sheet = run / "sheet.csv"
    header = "[Header]\nDate,1/1/2020\n[Data]\nSample_Name,Sample_Group,Sentrix_ID,Sentrix_Position\n"
    sheet.write_text(header + "Bea,b,200000000001,R02C01\nAl,a,200000000001,R01C01\n")
    assert list(read_cohort(sheet, label="Sample_Group", manifest=manifest).labels) == ["b", "a"]
    assert list(read_cohort(run, label="Sample_Group", manifest=manifest).labels) == ["a", "b"]
    assert list(convert(run, samples=sheet, manifest=manifest).columns) == ["Al", "Bea"]
    by_accession = pd.DataFrame({"geo_accession": ["GSM3", "GSM1"], "label": ["c", "a"]})
    assert list(read_cohort(run, by_accession, "label", manifest=manifest).labels) == ["a", "c"]
    sheet.write_text(header + "Cy,b,200000000001,R05C01\n")
    with pytest.raises(FewmarkError, match=r"without IDAT files.*200000000001_R05C01"):
        read_cohort(sheet, manifest=manifest)


def swap(green, red):
    content = green.read_bytes()
    green.write_bytes(red.read_bytes())
    red.write_bytes(content)


def recoloured(green, red):
    """Another array with the same addresses, whose probes lie on other beads."""
    scan = ARRAY.scan(BETAS)
    probes = scan.index.difference(ARRAY.controls)
    scan.loc[probes] = scan.loc[probes].sample(frac=1, random_state=0).to_numpy()
    green.write_bytes(idat_bytes(scan.index, scan["Grn"]))
    red.write_bytes(idat_bytes(scan.index, scan["Red"]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda green, red: red.unlink(), "has no one_Red.idat"),
        (lambda green, red: red.write_bytes(red.read_bytes()[:-3]), "one_Red.idat is cut off"),
        (lambda green, red: red.write_bytes(gzip.compress(red.read_bytes())[:-3]), "one_Red.idat is cut off"),
        (lambda green, red: red.write_text("<html>Not found</html>"), "one_Red.idat is not an IDAT"),
        (lambda green, red: red.write_bytes(green.read_bytes()), "the same intensities"),
        (lambda green, red: red.write_bytes(red.read_bytes().replace(b"R01C01", b"R02C01")), "scanned at"),
        (lambda green, red: MadeUpArray(ARRAY.ids, 1).write(red.parent, "one", BETAS), "manifest.csv: only"),
        (swap, "Swap their names"),
        (recoloured, "do not shine in the colours"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, manifest, spoil, message):
    spoil(*ARRAY.write(tmp_path, "one", BETAS))
    with pytest.raises(FewmarkError, match=message):
        read_cohort(tmp_path, manifest=manifest)


def test_a_missing_or_cut_off_manifest_is_refused(tmp_path, manifest):
    ARRAY.write(tmp_path, "one", BETAS)
    with pytest.raises(FewmarkError, match=r"--manifest.*support.illumina.com"):
        read_cohort(tmp_path)
    manifest.write_text(manifest.read_text().partition("[Controls]")[0])
    with pytest.raises(FewmarkError, match=r"manifest.csv lists no control"):
        read_cohort(tmp_path, manifest=manifest)


@pytest.mark.parametrize("name", ["m.tsv", "m.tsv.gz", "m.csv", "m.parquet"])
def test_a_converted_matrix_keeps_its_values_and_origin(tmp_path, manifest, name):
    ARRAY.write(tmp_path, "a, b", BETAS)
    ARRAY.write(tmp_path, "bad", BETAS, brightness=0)
    betas = convert(tmp_path, tmp_path / name, manifest=manifest)
    again = read_cohort(tmp_path / name)
    assert_array_equal(again.values, betas.T)
    assert list(again.origin.failed) == ["bad"]
    assert_array_equal(read_cohort(tmp_path, manifest=again.origin.designs).values, betas.T)
    with pytest.raises(FewmarkError, match="already exists"):
        convert(tmp_path, tmp_path / name, manifest=manifest)


def test_the_origin_of_a_changed_matrix_is_not_used(tmp_path, manifest):
    ARRAY.write(tmp_path, "one", BETAS)
    betas = convert(tmp_path, tmp_path / "m.tsv", manifest=manifest)
    (1 - betas).to_csv(tmp_path / "m.tsv", sep="\t")
    assert read_cohort(tmp_path / "m.tsv").origin.method == ""


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("idat") / "one_Grn.idat"


BEADS = st.dictionaries(st.integers(1, 2**31 - 1), st.integers(0, 65535), min_size=1, max_size=30)


@seeded
@given(beads=BEADS, zipped=st.booleans(), kept=st.floats(0, 1))
def test_a_whole_file_gives_its_values_and_any_part_is_refused(scratch, beads, zipped, kept):
    content = idat_bytes(list(beads), list(beads.values()))
    content = gzip.compress(content) if zipped else content
    scratch.write_bytes(content)
    channel = read_idat(scratch)
    assert list(zip(channel.addresses, channel.means, strict=True)) == sorted(beads.items())
    scratch.write_bytes(content[: int(kept * (len(content) - 1))])
    with pytest.raises(FewmarkError, match=scratch.name):
        read_idat(scratch)


@seeded
@given(beads=BEADS, place=st.sampled_from([4, 12, *range(18, 96, 10), 96]), size=st.integers(10**4, 2**32 - 1))
def test_a_false_size_is_refused_in_little_memory(scratch, beads, place, size):
    content = bytearray(idat_bytes(list(beads), list(beads.values())))
    struct.pack_into("<I", content, place, size)
    scratch.write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(FewmarkError, match=scratch.name):
            read_idat(scratch)
        assert tracemalloc.get_traced_memory()[1] < 1.1 * idat.MOST_BYTES
    finally:
        tracemalloc.stop()


def test_a_file_that_unpacks_without_end_is_refused(scratch, monkeypatch):
    monkeypatch.setattr(idat, "MOST_BYTES", 10**6)
    scratch.write_bytes(gzip.compress(b"IDAT" + bytes(10**7), 1))
    with pytest.raises(FewmarkError, match="holds over 1 MB"):
        read_idat(scratch)
