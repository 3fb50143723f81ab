"""Writing results: the tables, the background process, and a disk that fills."""

import errno
import shutil
import sys
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark import cli
from fewmark.data.results import write_table
from fewmark.report import page
from fewmark.report.background import ReportWriter, report_writer


def test_tables_are_written_as_pandas_writes_them(tmp_path):
    rng, n = np.random.default_rng(0), 35_005
    table = pd.DataFrame(
        {
            "wide": rng.normal(size=n) * 10.0 ** rng.integers(-40, 40, n),
            "usual": rng.normal(size=n) * 10.0 ** rng.integers(-5, 7, n),
            "ties": rng.choice([0.1234565, 99999.96, 1e-4, 0.00009999996, 1000.125, 100, 0.001], n),
            "short": rng.choice([0.1, np.nan, np.inf, -0.0, 7], n).astype(np.float32),
            "rank": pd.array(rng.choice([1, None], n), "Int64"),
            "kept": rng.random(n) < 0.5,
            "text": rng.choice(["a\tb", 'say "x"', "two\nlines", "", None, "肉腫"], n),
            "kind": pd.Categorical(rng.choice(["u", None], n)),
        }
    )
    write_table(table, tmp_path / "table.tsv")
    expected = table.to_csv(sep="\t", index=False, float_format="%.6g", lineterminator="\n")
    assert (tmp_path / "table.tsv").read_bytes() == expected.encode()


@pytest.mark.parametrize("trouble", [None, "cannot start", "fails"])
def test_the_background_process_writes_the_same_report_or_is_done_without(results, tmp_path, monkeypatch, trouble):
    made = results("no_marker" if trouble else "one_marker").folder
    shutil.copytree(made, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("figures", "report.html"))
    if trouble == "cannot start":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    elif trouble == "fails":
        monkeypatch.setenv("MPLBACKEND", "no such backend")
    else:
        monkeypatch.setattr(page, "write_report", None)  # so this process cannot stand in
    with closing(ReportWriter()) as report:
        report.start()
        report.write(tmp_path)
    for path in [made / "report.html", *made.glob("figures/*")]:
        assert (tmp_path / path.relative_to(made)).read_bytes() == path.read_bytes(), path.name


def test_a_run_takes_the_writer_that_its_command_started(monkeypatch):
    monkeypatch.setattr(ReportWriter, "start", start := Mock())
    with report_writer(2) as commands, report_writer(2) as runs:
        assert runs is commands
    with report_writer(1) as later:
        assert later is not commands
    assert start.call_count == 1


def test_after_a_full_disk_the_message_names_a_command_that_works(tmp_path, monkeypatch, capsys):
    def no_room(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    def run(words):
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as leaving:
            cli.main()
        return leaving.value.code

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.os, "_exit", sys.exit)
    monkeypatch.setattr(cli, "gc", Mock())  # the tests' own process keeps collecting garbage
    for name, text in {"ids": "A\nB\n", "all": "A\nB\nC\nD\n", "sets.gmt": "first\t\tA\tB\n"}.items():
        (tmp_path / name).write_text(text)
    with monkeypatch.context() as full:
        full.setattr(page, "_write", no_room)
        assert run(["fewmark", "enrich", "ids", "--background", "all", "--gene-sets", "sets.gmt", "--out", "out"]) == 2
    message, command = capsys.readouterr().err.splitlines()
    assert "the disk is full" in message
    assert not list(tmp_path.glob("out/**/*.tsv"))
    assert run(command.split()) == 0
    assert fewmark.Results.read("out").enrichment["overlap"].item() == 2
