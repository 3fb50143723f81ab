"""The parse cache."""

import os
from unittest.mock import patch

import pytest

from fewmark.data.io.matrices import cache
from fewmark.data.io.read_cohort import read_cohort
from fewmark.data.io.text.numbers import ValueReader

TEXT = "sample,label,g1,g2\na,é,1,2\nb,B,3,4\n"


@pytest.fixture
def entries(monkeypatch, tmp_path):
    monkeypatch.setenv("FEWMARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SMALLEST_BYTES", 20)
    return lambda: sorted(cache.folder().glob("*"))


def test_a_second_run_does_not_parse(save, entries):
    first = read_cohort(path := save(TEXT), label="label")
    with patch.object(ValueReader, "read", side_effect=AssertionError("parsed again")):
        second = read_cohort(path, label="label")
    assert (second.checksum, list(second.labels)) == (first.checksum, ["é", "B"])
    assert os.name == "nt" or all(entry.stat().st_mode & 0o077 == 0 for entry in [cache.folder(), *entries()])


def test_an_edit_that_keeps_size_and_date_is_seen(save, entries):
    read_cohort(path := save(TEXT))
    before = path.stat()
    os.utime(save(TEXT.replace("3", "9")), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read_cohort(path).values[1, 0] == 9


@pytest.mark.parametrize("kept", [0, 50, 135, -12])
def test_a_damaged_entry_is_replaced(save, entries, kept):
    checksum = read_cohort(path := save(TEXT)).checksum
    entries()[0].write_bytes(entries()[0].read_bytes()[:kept])
    assert read_cohort(path).checksum == checksum


def test_the_oldest_entries_make_room(save, entries, monkeypatch):
    read_cohort(save(TEXT, "first"))
    (oldest,) = entries()
    os.utime(oldest, (0, 0))
    monkeypatch.setenv("FEWMARK_CACHE_GB", str(oldest.stat().st_size * 1.9e-9))
    for name in ("second", "third", "fourth"):
        read_cohort(save(TEXT, name))
    assert len(entries()) <= 2
    assert not oldest.exists()


def test_nothing_is_kept_of_a_small_file_or_when_switched_off(save, entries, monkeypatch):
    read_cohort(save("id,a\ng,1\n"))
    read_cohort(save(TEXT), cache=False)
    monkeypatch.setenv("FEWMARK_CACHE_GB", "0")
    read_cohort(save(TEXT))
    assert not entries()


def test_an_unusable_cache_only_costs_time(save, entries, monkeypatch):
    monkeypatch.setenv("FEWMARK_CACHE", str(save("a file, not a folder", "blocker")))
    assert read_cohort(save(TEXT)).shape == (2, 2)
