"""A matrix of over 4 GiB on a Dask cluster that loses a worker.

The default `fewmark discover` on a simulated cohort of 2,801 samples × 428,799 probes in 91 classes (4.5 GiB), once on
threads and once on a local cluster of two workers. Each worker has one thread, and a memory limit of 3 GB, which is
less than the matrix. One worker is killed in the middle of the ranking; Dask starts another, which is sent the matrix.
"""

import logging
from threading import Event, Thread

import psutil

from benchmarks.harness import Unavailable, table
from benchmarks.large import large_cohort

#: The four steps that prepare the values take 64 tasks, and the ranking the next 16.
TASKS_BEFORE_THE_KILL = 70


def kill_partway(worker, tasks, is_over):
    while not is_over.wait(0.1):
        if sum(path.is_file() for path in tasks.rglob("*")) >= TASKS_BEFORE_THE_KILL:
            worker.kill()
            return


def run():
    try:
        from distributed import LocalCluster
    except ImportError:
        raise Unavailable('needs Dask: pip install ".[cluster]"') from None
    private = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with large_cohort(2801, 428_799, 91) as cohort:
        local = cohort.discover("local")
        with LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit="3GB", local_directory=cohort.results / "dask", **private
        ) as cluster:
            before = [nanny.pid for nanny in cluster.workers.values()]
            is_over, tasks = Event(), cohort.results / "cluster" / ".fewmark-work"
            Thread(target=kill_partway, args=(psutil.Process(before[0]), tasks, is_over)).start()
            try:
                remote = cohort.discover("cluster", "--scheduler", cluster.scheduler_address)
            finally:
                is_over.set()
            n_lost = len(set(before) - {nanny.pid for nanny in cluster.workers.values()})
        rows = {
            "Workers lost during the run": n_lost,
            "Tables, beside those of the local run": cohort.same_tables("local", "cluster"),
            "Result": cohort.outcome("cluster"),
            "By the clock": f"{remote.wall:.0f} s on the cluster, {local.wall:.0f} s on threads",
        }
    yield table([{"": name, "Measured": measured} for name, measured in rows.items()])
