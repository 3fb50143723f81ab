"""Pure tasks, run on threads or a cluster, each at most once."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from threadpoolctl import threadpool_limits

from fewmark.runtime.cache import RoundKeeper, TaskStore
from fewmark.runtime.keys import content_key, product_key
from fewmark.runtime.task import Task, Workers
from fewmark.runtime.threads import thread_count

log = logging.getLogger("fewmark")
_SECONDS_WORTH_LOGGING = 60


@dataclass
class Threads:
    """Threads over one copy of the data. Cores that the tasks leave idle go to the steps inside them."""

    count: int

    def run(self, data: Any, tasks: dict[str, Task], store: TaskStore) -> Iterator[tuple[str, Any]]:
        stop, at_once = Event(), min(self.count, len(tasks))

        def run_one(key: str) -> tuple[str, Any]:
            value = tasks[key].run(data, RoundKeeper(store, key, stop), self.count // at_once)
            store.put(key, value)
            return key, value

        pool = ThreadPoolExecutor(at_once)
        try:
            for future in as_completed([pool.submit(run_one, key) for key in tasks]):
                yield future.result()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        pass


@dataclass
class Runner:
    workers: Workers
    store: TaskStore
    show_progress: bool = False
    #: For light work that is not worth a task.
    threads: int = 1
    _met: set[str] = field(default_factory=set, init=False)

    def map(self, title: str, data: Any, tasks: Sequence[Task]) -> list[Any]:
        """The tasks' results, in order. Tasks with one key run once, and stored ones not at all."""
        keys = [content_key(product_key(), task.work.__qualname__, task.key) for task in tasks]
        done = {key: stored["value"] for key in dict.fromkeys(keys) if (stored := self.store.get(key))}
        pending = {key: task for key, task in zip(keys, tasks, strict=True) if key not in done}
        if done.keys() - self._met:  # what this run has just computed is no news
            log.info(f"{title}: {len(done):,} of {len(done) + len(pending):,} tasks were already finished.")
        self._met.update(keys)
        if pending:
            with self._progress(title, len(pending)) as advance:
                for key, value in self.workers.run(data, pending, self.store):
                    done[key] = value
                    advance()
        return [done[key] for key in keys]

    @contextmanager
    def _progress(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        console = Console(stderr=True)
        live = self.show_progress and (console.is_terminal or console.is_jupyter)
        columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        bars = Progress(*columns, console=console, transient=True, speed_estimate_period=86_400)
        bar, start = bars.add_task(title, total=total), time.monotonic()
        last_logged = start

        def advance() -> None:
            nonlocal last_logged
            bars.advance(bar)
            now, finished = time.monotonic(), bars.tasks[0].completed
            if not live and now - last_logged > _SECONDS_WORTH_LOGGING:  # a batch job's log has no bars
                minutes = (now - start) * (total - finished) / finished / 60
                log.info(f"{title}: {finished:.0f} of {total} done, about {max(minutes, 1):.0f} min left.")
                last_logged = now

        if not live:
            yield advance
            return
        with bars:
            yield advance


@contextmanager
def open_runner(
    jobs: int | None = None, scheduler: Any = None, folder: Path | None = None, show_progress: bool = False
) -> Iterator[Runner]:
    """A runner on `jobs` threads (default: every usable core), or on a Dask scheduler's address or client."""
    workers: Workers
    if scheduler is None:
        workers = Threads(thread_count(jobs or -1))
    else:
        from fewmark.runtime.dask import Cluster

        workers = Cluster(scheduler)
    # One BLAS thread a task: no oversubscription, and sums that do not depend on the core count.
    with closing(workers), threadpool_limits(1):
        yield Runner(workers, TaskStore(folder), show_progress, thread_count(jobs or -1))
