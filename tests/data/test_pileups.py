"""Sequenced methylation: every layout gives the counts that were written, and the wrong genome is refused."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fewmark import FewmarkError, convert, read_cohort
from fewmark.data.io.reads import pileups
from tests.raw_files import bed_methyl_line, places, probe_ids, write_pileup
from tests.support import shared

PLACES = places(probe_ids(200))
seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def stranded(chromosome, pos, plus, minus):
    strands = ((pos - 1, "+", plus), (pos, "-", minus))
    return "".join(
        bed_methyl_line(chromosome, start, strand, *counts) for start, strand, counts in strands if counts[0]
    )


def with_hydroxymethyl(chromosome, pos, plus, minus):
    depth, modified = np.add(plus, minus)
    shares = (("h", modified // 2), ("m,CG,0", modified - modified // 2), ("a", depth))
    return "".join(bed_methyl_line(chromosome, pos - 1, ".", depth, count, code) for code, count in shares)


def spaced(*site):
    return "".join(" ".join(line.rsplit("\t", 8)) for line in stranded(*site).splitlines(keepends=True))


def coverage(chromosome, pos, plus, minus, from_zero=False):
    strands = ((pos, *plus), (pos + 1, *minus))
    return "".join(
        f"{chromosome}\t{at - from_zero}\t{at}\t{100 * k / n:g}\t{k}\t{n - k}\n" for at, n, k in strands if n
    )


def merged_coverage(chromosome, pos, plus, minus):
    depth, modified = np.add(plus, minus)
    return f"chr{chromosome}\t{pos}\t{pos + 1}\t{100 * modified / depth:f}\t{modified}\t{depth - modified}\n"


def report(chromosome, pos, plus, minus):
    strands = ((pos, "+", *plus), (pos + 1, "-", *minus))
    return "".join(f"chr{chromosome}\t{at}\t{strand}\t{k}\t{n - k}\tCG\tCGA\n" for at, strand, n, k in strands)


LAYOUTS = [
    stranded,
    with_hydroxymethyl,
    spaced,
    lambda *site: stranded(*site).replace("\tm\t", "\tC\t").replace("\n", "\r\n"),
    lambda chromosome, pos, plus, minus: bed_methyl_line(chromosome, pos - 1, ".", *np.add(plus, minus), width=2),
    coverage,
    lambda *site: coverage(*site, from_zero=True),
    merged_coverage,
    report,
]
STRAND = st.integers(0, 300).flatmap(lambda depth: st.tuples(st.just(depth), st.integers(0, depth)))
COUNTS = st.lists(st.tuples(STRAND, STRAND).filter(lambda both: both[0][0] + both[1][0]), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def annotation(tmp_path_factory):
    path = tmp_path_factory.mktemp("reads") / "places.tsv"
    PLACES.to_csv(path, sep="\t", index=False)
    return path


def pileup_text(layout, counts):
    """Each probe's CpG is followed at once by another, which is not its own."""
    sites = zip(PLACES["chr"], PLACES["pos"], counts, strict=False)
    return "".join(layout(name, pos, *both) + layout(name, pos + 2, (3, 1), (2, 2)) for name, pos, both in sites)


def assert_counts(cohort, counts):
    depths, modified = np.sum(counts, axis=1).T
    assert list(cohort.features) == list(PLACES["probe"][: len(counts)])
    assert_allclose(cohort.values[0], modified / depths, atol=1e-6)
    assert_array_equal(cohort.origin.depth_of(cohort.samples.index, cohort.features)[0], depths)


@seeded
@given(
    layout=st.sampled_from(LAYOUTS),
    counts=COUNTS,
    top=st.sampled_from(["", "#a comment\n", "track name=x\n", "chrom\tstart\tend\tname\n"]),
    zipped=st.booleans(),
    block_bytes=st.sampled_from([1, 200, 1 << 20]),
)
def test_every_layout_gives_the_counts_of_both_strands(annotation, layout, counts, top, zipped, block_bytes):
    path, text = annotation.with_name("patient.1.bed.gz"), (top + pileup_text(layout, counts)).encode()
    path.write_bytes(gzip.compress(text) if zipped else text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pileups, "_BLOCK_BYTES", block_bytes)
        cohort = read_cohort(path, annotation=annotation, keep_sex_probes=True)
    assert list(cohort.samples.index) == ["patient.1"]
    assert_counts(cohort, counts)


@seeded
@given(counts=COUNTS, column=st.sampled_from([1, 9, 10]), cell=st.sampled_from(["-7", "9" * 12, "9" * 40, "x", ""]))
def test_an_impossible_line_is_refused(annotation, counts, column, cell):
    cells = bed_methyl_line(1, 999, "+", 4, 2).split("\t")
    cells[column] = cell
    path = annotation.with_name("bad.bed")
    lines = [pileup_text(stranded, counts), "\t".join(cells)]
    for order in (lines, lines[::-1]):
        path.write_text("".join(order))
        with pytest.raises(FewmarkError, match=r"bad.bed"):
            read_cohort(path, annotation=annotation, keep_sex_probes=True)


def test_a_cut_off_pileup_is_refused(tmp_path, annotation):
    text = pileup_text(stranded, [((4, 2), (1, 0))] * 50).encode()
    for content in (text[:-20], gzip.compress(text)[:-20]):
        (tmp_path / "cut.bed").write_bytes(content)
        with pytest.raises(FewmarkError, match=r"cut.bed.*cut off"):
            read_cohort(tmp_path / "cut.bed", annotation=annotation)


@pytest.mark.parametrize("shifts", [[1] * 4, [5000] * 4, [0, 7, 12, 5000]])
def test_another_genome_is_refused_even_where_one_chromosome_agrees(tmp_path, annotation, shifts):
    moved = PLACES.assign(pos=PLACES["pos"] + np.resize(shifts, 200))
    path = write_pileup(tmp_path / "one.bed", moved, [5] * 200, [2] * 200)
    with pytest.raises(FewmarkError, match=r"one.bed and places.tsv.*different builds"):
        read_cohort(path, annotation=annotation)


def test_chance_hits_are_not_taken_for_the_right_genome(tmp_path, annotation):
    rng = np.random.default_rng(0)
    anywhere = pd.DataFrame({"chr": rng.integers(1, 5, 20_000), "pos": rng.integers(1, 61_000, 20_000)})
    with pytest.raises(FewmarkError, match="different builds"):
        read_cohort(write_pileup(tmp_path / "one.bed", anywhere, [1] * 20_000, [1] * 20_000), annotation=annotation)


def test_real_reads_are_placed_on_hg19_and_refused_on_hg38():
    path, hg19 = shared("arrays/bismark.cov.gz"), shared("annotation/hm450_probes.tsv.gz")
    lines = pd.read_csv(path, sep="\t", names=["chr", "pos", "end", "percent", "k", "rest"])
    lines = pd.concat([lines, lines.assign(pos=lines["pos"] - 1)]).assign(chr=lambda table: table["chr"].str[3:])
    counts = pd.read_csv(hg19, sep="\t", usecols=[0, 2, 3], dtype={"chr": str}).merge(lines).groupby("probe").sum()
    counts = counts[counts.index.str.startswith("cg")]
    assert_allclose(
        convert(path, annotation=hg19)["bismark"].sort_index(), counts["k"] / (counts["k"] + counts["rest"])
    )
    with pytest.raises(FewmarkError, match="different builds"):
        convert(path, annotation=shared("arrays/manifests/hm450_hg38_positions.tsv.gz"))


def test_a_pileup_without_positions_for_the_probes_is_named(tmp_path):
    path = write_pileup(tmp_path / "one.bed", PLACES, [5] * 200, [2] * 200)
    with pytest.raises(FewmarkError, match=r"one.bed is a bedMethyl file.*--annotation"):
        read_cohort(path)
    PLACES.drop(columns="pos").to_csv(tmp_path / "genes.csv", index=False)
    with pytest.raises(FewmarkError, match=r"genes.csv does not say where"):
        read_cohort(path, annotation=tmp_path / "genes.csv")


@pytest.mark.parametrize(
    "text",
    [
        "cg90000000\t0.25\ncg90000001\t1\n",
        "probe,beta\ncg90000000,25\ncg90000001,100\n",
        "chr1\t10\t11\t0.25\tcg90000000\nchr2\t20\t21\t1\tcg90000001\n",
        "chrom chromStart chromEnd methylation_call probe_id\n1 10 11 0.25 cg90000000\n2 20 21 1 cg90000001\n",
        "probe;coverage;beta\ncg90000000;3;0\ncg90000000;1;1\ncg90000001;2;1,0\ncg90000002;0;0\n",
    ],
)
def test_a_file_by_probe_is_one_sample(tmp_path, text):
    (tmp_path / "one.bed").write_text(text)
    assert convert(tmp_path / "one.bed").to_dict() == {"one": {"cg90000000": 0.25, "cg90000001": 1}}


def test_a_header_that_names_a_sample_is_kept(tmp_path):
    (tmp_path / "one.tsv").write_text("probe\tS7\ncg90000000\t0.25\n")
    assert list(convert(tmp_path / "one.tsv")) == ["S7"]


def test_depth_survives_a_folder_and_conversion(tmp_path, annotation):
    (folder := tmp_path / "run").mkdir()
    depths = np.random.default_rng(0).poisson(2, (2, 200))
    for name, depth in zip("ab", depths, strict=True):
        write_pileup(folder / f"{name}.bed", PLACES, depth, depth // 2)
    (folder / "log.txt").write_text("finished\n")
    convert(folder, tmp_path / "m.parquet", annotation=annotation)
    cohort = read_cohort(tmp_path / "m.parquet")
    assert_array_equal(np.nan_to_num(cohort.origin.depth_of(pd.Index(["a", "b"]), PLACES["probe"])), depths)
    assert_array_equal(cohort.to_frame().reindex(columns=PLACES["probe"]).isna(), depths == 0)
