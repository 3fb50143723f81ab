"""Runs that are stopped, and runs on a cluster, give what an unbroken run gives."""

import errno
import logging
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest

import fewmark
from fewmark import FewmarkError, Recipe, discover
from fewmark.api.out_folder import claim
from fewmark.data import results as saved
from fewmark.runtime import cache as task_store
from fewmark.runtime import dask as cluster
from fewmark.runtime import folder_lock
from fewmark.runtime import runner as tasks
from fewmark.study.design.data import StudyData
from tests.support import cohort_of, planted

COHORT = cohort_of(*planted(shift=1.5))
BORUTA = {"step": "boruta", "n_estimators": 30, "max_iter": 12}
RECIPE = Recipe.of(prepare=[BORUTA], rankers=["welch"], classifiers=[{"step": "forest", "n_estimators": 10}])


@pytest.fixture(scope="module")
def unbroken():
    return discover(COHORT, recipe=RECIPE, jobs=1)


def assert_same(results, unbroken):
    assert results.tables.keys() == unbroken.tables.keys()
    for name, table in unbroken.tables.items():
        pd.testing.assert_frame_equal(results.tables[name], table, check_exact=True)


@pytest.fixture
def disk(monkeypatch):
    """Counts what is stored, and is full once `room` is used up."""

    class Disk:
        room, stored = np.inf, 0

    put = task_store.TaskStore.put

    def put_if_room(store, key, value):
        if Disk.room <= 0:
            raise OSError(28, "No space left on device")
        put(store, key, value)
        Disk.room, Disk.stored = Disk.room - 1, Disk.stored + 1

    monkeypatch.setattr(task_store.TaskStore, "put", put_if_room)
    monkeypatch.setattr(task_store, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    return Disk


def test_a_run_stopped_ten_times_loses_no_finished_task_or_round(unbroken, disk, tmp_path, tmp_path_factory):
    discover(COHORT, out=tmp_path_factory.mktemp("unbroken"), recipe=RECIPE, jobs=1)
    needed, disk.stored = disk.stored, 0
    for room in np.random.default_rng(0).integers(needed // 14, needed // 10, 10):
        disk.room = room
        with pytest.raises(OSError, match="No space"):
            discover(COHORT, out=tmp_path, recipe=RECIPE, jobs=1)
        assert [path.name for path in tmp_path.iterdir()] == [".fewmark-work"]
    disk.room = np.inf
    assert_same(discover(COHORT, out=tmp_path, recipe=RECIPE, jobs=2), unbroken)
    assert disk.stored == needed
    assert not (tmp_path / ".fewmark-work").exists()


@pytest.mark.parametrize("change", ["nothing", "value", "label", "seed", "product"])
def test_stale_work_is_never_reused(disk, tmp_path, caplog, monkeypatch, change):
    caplog.set_level(logging.INFO, "fewmark")
    X, y, folds = *planted(), np.arange(60) % 3

    def stopped(**options):
        disk.room = 1
        with pytest.raises(OSError, match="No space"):
            discover(cohort_of(X.copy(), y, fold=folds), out=tmp_path, jobs=1, fold_column="fold", **options)

    stopped()
    X[1, 0] += change == "value"
    if change == "label":
        y[1] = "class00" if y[1] != "class00" else "class01"
    if change == "product":
        monkeypatch.setattr(tasks, "product_key", lambda: "another")
    stopped(seed=int(change == "seed"))
    assert ("already finished" in caplog.text) == (change == "nothing")


def test_a_damaged_task_is_done_again(unbroken, disk, tmp_path):
    disk.room = 40
    with pytest.raises(OSError, match="No space"):
        discover(COHORT, out=tmp_path, recipe=RECIPE, jobs=1)
    for path in tmp_path.glob(".fewmark-work/tasks/*"):
        path.write_bytes(path.read_bytes()[:50])
    disk.room = np.inf
    assert_same(discover(COHORT, out=tmp_path, recipe=RECIPE), unbroken)


def test_results_appear_whole_or_not_at_all(unbroken, tmp_path, monkeypatch):
    def fail(table, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(saved, "write_table", fail)
    with pytest.raises(OSError, match="No space"):
        unbroken.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".fewmark-work"]


def test_a_second_run_on_one_folder_is_refused(tmp_path):
    with claim(tmp_path), pytest.raises(FewmarkError, match="Another run"):
        discover(COHORT, out=tmp_path)


def test_without_flock_a_living_run_keeps_its_folder_and_a_killed_one_loses_it(tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_flock)
    monkeypatch.setattr(folder_lock, "LEASE_SECONDS", 1.0)
    (tmp_path / ".fewmark-work").mkdir()
    on_another_node = (
        "import socket, sys; socket.gethostname = lambda: 'node7'; from filelock import SoftFileLease; "
        "lease = SoftFileLease(sys.argv[1], lease_duration=1.0, heartbeat_interval=0.05); lease.acquire(); "
        "print(flush=True); input()"
    )
    command = [sys.executable, "-c", on_another_node, tmp_path / ".fewmark-work/lease"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        with pytest.raises(FewmarkError, match="Another run"), claim(tmp_path):
            pass
        job.kill()
    with claim(tmp_path) as folder:
        assert folder.tasks.is_dir()


def test_a_cluster_is_sent_only_the_rows_and_columns_in_use(tmp_path):
    data = StudyData.of(COHORT.subset(np.arange(5, 50), np.arange(3, 20)), 3)
    pieces = list(data.matrix_pieces(100))
    assert max(map(len, pieces)) <= 100
    (tmp_path / "sent").write_bytes(b"".join(pieces))
    received = data.with_matrix(None).with_matrix((tmp_path / "sent").open("rb"))
    np.testing.assert_array_equal(received.cohort.matrix, COHORT.values[5:50, 3:20])


def test_a_cluster_gives_the_same_results_when_a_worker_is_killed(unbroken, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr(cluster, "PIECE_VALUES", 500)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
        victim, put, stored = next(iter(workers.workers.values())).process.process, task_store.TaskStore.put, []

        def put_and_kill(store, key, value):
            put(store, key, value)
            stored.append(key)
            if len(stored) == 20:
                psutil.Process(victim.pid).kill()

        monkeypatch.setattr(task_store.TaskStore, "put", put_and_kill)
        assert_same(fewmark.discover(COHORT, recipe=RECIPE, scheduler=workers.scheduler_address), unbroken)
        assert not victim.is_alive()
        assert_same(fewmark.discover(COHORT, recipe=RECIPE, scheduler=client), unbroken)


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(FewmarkError, match="No Dask scheduler answered"):
            discover(COHORT, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_two_fits_in_one_task_keep_their_own_rounds(disk, tmp_path):
    X, y = planted()

    def two_fits(_, n_jobs):
        return [fewmark.MCFS(n_projections=5, n_permutations=0, random_state=seed).fit(X, y).scores_ for seed in (0, 1)]

    with tasks.open_runner(1, folder=tmp_path) as runner:
        np.testing.assert_array_equal(runner.map("", None, [tasks.Task("", two_fits)])[0], two_fits(None, 1))


def test_a_file_put_in_the_way_is_not_replaced(tmp_path):
    with (
        claim(tmp_path) as folder,
        pytest.raises(FewmarkError, match=r"would replace panel\.tsv"),
        folder.draft() as draft,
    ):
        (draft / "panel.tsv").write_text("ours")
        (tmp_path / "panel.tsv").write_text("yours")
    assert (tmp_path / "panel.tsv").read_text() == "yours"
