"""The command line as a process."""

import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import fewmark

COMMAND = [sys.executable, "-m", "fewmark"]


def run(*arguments, cwd):
    return subprocess.run([*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, encoding="utf-8")


def test_demo_then_predict(tmp_path):
    done = run("demo", "--out", "demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Khan" in done.stdout
    results = fewmark.Results.read(tmp_path / "demo")
    assert (len(results.held_out), len(results.outsiders)) == (63, 5)
    called = results.blind.query("call != 'no call'")
    assert len(called) >= 15 and called["call"].tolist() == called["label"].tolist()
    assert {"report.html", "model.fewmark", "enrichment.tsv"} <= {path.name for path in results.folder.iterdir()}

    predict = ("predict", "demo/model.fewmark", f"{fewmark.__path__[0]}/demo_data/matrix.tsv.gz", "--out", "calls.tsv")
    assert run(*predict, cwd=tmp_path).returncode == 0
    calls = pd.read_csv(tmp_path / "calls.tsv", sep="\t", index_col="sample")
    assert calls.loc[results.blind["sample"], "call"].tolist() == results.blind["call"].tolist()
    again = run(*predict, cwd=tmp_path)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("discover", "[red]absent.tsv", "--label", "x", "--out", "out"),
        ("recipes", "[red]absent.tsv"),
        ("report", "[red]absent.tsv"),
    ],
)
def test_a_mistake_exits_with_a_message(arguments, tmp_path):
    done = run(*arguments, cwd=tmp_path)
    assert (done.returncode, "[red]absent.tsv" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert list(tmp_path.iterdir()) == []


def test_help_loads_no_numerical_library():
    check = (
        "import sys, fewmark.cli; sys.exit(', '.join({'numpy', 'pandas', 'sklearn', 'numba'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stderr == ""


def test_a_killed_run_resumes_to_the_same_tables(tmp_path):
    cohort = fewmark.simulate(120, 800, 4, tmp_path / "sim")
    arguments = ["discover", "sim/matrix.tsv.gz", "--samples", "sim/samples.tsv", "--label", "label", "--out", "out"]
    for stop, finished, status in ((signal.SIGKILL, 20, -signal.SIGKILL), (signal.SIGINT, 60, 130)):
        with subprocess.Popen(
            [*COMMAND, *arguments],
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while process.poll() is None and len(list(tmp_path.glob("out/.fewmark-work/tasks/*"))) < finished:
                time.sleep(0.005)
            process.send_signal(stop)
        assert process.returncode == status
        assert not (tmp_path / "out/summary.json").exists()
    done = run(*arguments, cwd=tmp_path)
    assert "already finished" in done.stdout
    unbroken = fewmark.discover(tmp_path / "sim/matrix.tsv.gz", cohort.samples, "label")
    resumed = fewmark.Results.read(tmp_path / "out")
    assert resumed.summary["held_out"] == unbroken.summary["held_out"]
    assert resumed.model.panel == unbroken.model.panel
