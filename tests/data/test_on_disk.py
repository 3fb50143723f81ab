"""Matrices that do not fit in memory are kept in a file, and give what they give in memory."""

import os
import pickle
import shutil
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewmark
from fewmark.api.running.plan import Plan
from fewmark.data.findings import Findings
from fewmark.data.io.matrices import cache
from fewmark.data.io.text.numbers import ValueReader
from fewmark.data.storage import disk, writer
from fewmark.data.storage.disk import DiskMatrix
from fewmark.errors import FewmarkError
from fewmark.runtime.memory import jobs_within_memory, memory_limit, size_in_bytes

TIGHT = "1MB"
PERCENT = pd.DataFrame(
    np.random.default_rng(0).uniform(0, 100, (40, 23)).round(1),
    pd.Index([f"cg{number % 38:08d}" for number in range(40)], name="probe"),  # the last two repeat the first
    [f"s{number:02d}" for number in range(23)],
)
PERCENT.iloc[5, 7] = np.nan


@pytest.fixture(autouse=True, scope="module")
def small_pieces():
    with patch.multiple(writer, SMALL_BYTES=0, SMALL_INTERIM_BYTES=0), patch.object(disk, "_PIECE_VALUES", 200):
        yield


def text(folder):
    PERCENT.to_csv(folder / "m.csv")
    return folder / "m.csv"


def text_by_sample(folder):
    PERCENT[:38].T.to_csv(folder / "m.csv")
    return folder / "m.csv"


def parquet(folder):
    PERCENT.astype({"s00": str, "s17": str}).to_parquet(folder / "m.parquet", row_group_size=17)
    return folder / "m.parquet"


def parquet_by_sample(folder):
    PERCENT[:38].T.astype({"cg00000016": str}).to_parquet(folder / "m.parquet", row_group_size=10)
    return folder / "m.parquet"


def stacked(folder):
    PERCENT.iloc[:, :9].to_csv(folder / "a.csv")
    PERCENT.iloc[::-1, 9:].to_parquet(folder / "b.parquet")
    return [folder / "a.csv", folder / "b.parquet"]


def file_for_each_sample(folder):
    for sample in PERCENT:
        PERCENT[[sample]].rename(index=lambda probe: f"gene{probe[-2:]}").to_csv(folder / f"{sample}.csv")
    return folder


def sparse_h5ad(folder):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    data = anndata.AnnData(PERCENT[:38].T)
    data.X = sparse.csc_matrix(data.X)
    data.write_h5ad(folder / "m.h5ad")
    return folder / "m.h5ad"


@pytest.mark.parametrize(
    "write", [text, text_by_sample, parquet, parquet_by_sample, stacked, file_for_each_sample, sparse_h5ad]
)
def test_every_reader_gives_the_same_values_on_disk(write, tmp_path):
    source = write(tmp_path)
    held, on_disk = (fewmark.read_cohort(source, scale="percent", memory=memory) for memory in (None, TIGHT))
    assert isinstance(held.matrix, np.ndarray)
    assert isinstance(on_disk.matrix, DiskMatrix)
    assert on_disk.checksum == held.checksum
    np.testing.assert_allclose(on_disk.values[:, 2:], PERCENT[2:38].T / 100, rtol=1e-6)
    assert on_disk.as_given().checksum == held.as_given().checksum
    assert pickle.loads(pickle.dumps(on_disk)).values.tobytes() == held.values.tobytes()


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.randoms())
def test_tiles_may_come_in_any_order(n_rows, n_columns, height, width, random):
    values = np.arange(n_rows * n_columns, dtype=np.float32).reshape(n_rows, n_columns)
    tiles = [
        (slice(row, row + height), slice(column, column + width))
        for row in range(0, n_rows, height)
        for column in range(0, n_columns, width)
    ]
    random.shuffle(tiles)
    with memory_limit(TIGHT):
        filled = writer.MatrixWriter("values", values.shape)
    for tile in tiles:
        filled.put(*tile, values[tile])
    columns = random.choices(range(n_columns), k=12)
    np.testing.assert_array_equal(filled.matrix, values)
    np.testing.assert_array_equal(filled.matrix[::2, columns], values[::2, columns])


def test_a_table_longer_than_expected_moves_to_disk():
    values = np.arange(300, dtype=np.float32).reshape(3, 100)
    appender = writer.ColumnAppender("values", (3, 1))
    with memory_limit(TIGHT):
        for block in np.split(values, 10, axis=1):
            appender.append(block)
    assert isinstance(appender.finish(), DiskMatrix)
    np.testing.assert_array_equal(appender.finish(), values)


def test_the_cache_serves_as_the_file_and_is_never_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWMARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SMALLEST_BYTES", 20)
    first = fewmark.read_cohort(path := text(tmp_path), scale="percent", memory=TIGHT)
    with patch.object(ValueReader, "read", side_effect=AssertionError("parsed again")):
        second = fewmark.read_cohort(path, scale="percent", memory=TIGHT)
    assert first.checksum == second.checksum == fewmark.read_cohort(path, scale="percent", cache=False).checksum
    # While the cohorts are still in use, the entry is the only file with a name. So a kill leaves nothing else.
    files = [path.suffix for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert os.name == "nt" or files == [".matrix"]


def test_a_full_disk_is_noticed_before_the_file_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with patch.object(ValueReader, "read", side_effect=AssertionError), pytest.raises(FewmarkError) as refusal:
        fewmark.read_cohort(text(tmp_path), memory=TIGHT)
    assert all(words in str(refusal.value) for words in ("m.csv", "does not fit in memory", "FEWMARK_CACHE"))
    assert fewmark.read_cohort(text_by_sample(tmp_path)).shape == (23, 38)  # memory then holds the interim copy too


@pytest.mark.parametrize(
    ("file_system", "memory", "kind"),
    [
        ("ext4", None, DiskMatrix),
        ("ext4", "1000GB", np.ndarray),
        ("nfs4", None, np.ndarray),
        ("tmpfs", None, np.ndarray),
    ],
)
def test_by_default_a_large_study_works_from_a_local_disk_only(tmp_path, monkeypatch, file_system, memory, kind):
    mounts = [SimpleNamespace(mountpoint=tmp_path.anchor, fstype="xfs")]
    mounts.append(SimpleNamespace(mountpoint=str(tmp_path.resolve()), fstype=file_system))
    monkeypatch.setenv("FEWMARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(writer, "LARGE_BYTES", 100)
    with patch.object(Plan, "carry_out", autospec=True, return_value=Findings()) as carry_out:
        labels = pd.Series(np.arange(23) % 2, PERCENT.columns, name="label")
        fewmark.discover(text(tmp_path), labels.to_frame(), label="label", scale="percent", memory=memory)
    assert isinstance(carry_out.call_args.args[0].design.cohort.matrix, kind)


@pytest.mark.parametrize("has_preadv", [True, False])
def test_a_file_is_read_whole_or_said_to_be_cut_short(tmp_path, monkeypatch, has_preadv):
    monkeypatch.setattr(disk, "_MOST_BYTES_A_READ", 7)
    if not has_preadv:
        monkeypatch.delattr(os, "preadv", raising=False)
    file, found = disk.ValueFile((tmp_path / "values").open("w+b"), start=3), np.empty((4, 5), np.float32)
    file.write(np.arange(30, dtype=np.float32), 0)
    file.read_into(found, 10)
    assert found.ravel().tolist() == list(range(10, 30))
    with pytest.raises(OSError, match="cut short"):
        file.read_into(found, 11)


def test_the_checksum_does_not_depend_on_the_size_of_blocks(monkeypatch):
    usual = fewmark.simulate(20, 50, 2).checksum
    monkeypatch.setattr("fewmark.data.view._BLOCK_VALUES", 100)
    assert fewmark.simulate(20, 50, 2).checksum == usual


def test_a_simulation_writes_the_same_files_from_disk(tmp_path):
    fewmark.simulate(30, 301, 3, tmp_path / "held", format="parquet")
    with memory_limit(TIGHT):
        assert isinstance(fewmark.simulate(30, 301, 3, tmp_path / "disk", format="parquet").matrix, DiskMatrix)
    assert (tmp_path / "held/matrix.parquet").read_bytes() == (tmp_path / "disk/matrix.parquet").read_bytes()


def test_a_limit_lowers_the_number_of_threads_and_never_raises_it(caplog):
    with memory_limit("1000GB"):
        assert [jobs_within_memory(jobs, 100, 1000, 3) for jobs in (None, 1, 8)] == [None, 1, 8]
    assert not caplog.text
    with memory_limit(TIGHT):
        assert jobs_within_memory(8, 100, 1000, 3) == 1
    assert "Even on one thread this study needs" in caplog.text


def test_sizes_are_read_as_people_write_them():
    assert [size_in_bytes(size) for size in ("8GB", "8g", " 1.5 gb", "512MiB", 2e9)] == [8e9, 8e9, 1.5e9, 2**29, 2e9]
    for size in ("8", 8, "0GB", "-1GB", "lots", "1,5GB", float("nan")):
        with pytest.raises(FewmarkError, match="such as 8GB"):
            size_in_bytes(size)
