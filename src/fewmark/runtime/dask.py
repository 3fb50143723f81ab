"""The same tasks on a Dask cluster."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits

from fewmark.errors import FewmarkError
from fewmark.runtime.cache import RoundKeeper, TaskStore
from fewmark.runtime.keys import product_key
from fewmark.runtime.task import Task

try:
    import distributed
except ImportError as error:
    raise FewmarkError('A scheduler needs Dask. In the clone, run: pip install ".[cluster]"') from error

CONNECT_SECONDS = 8


class SharedData(distributed.WorkerPlugin):
    """The matrix, sent once to each worker, also to one that joins later or restarts.

    Scattered data would be lost with its workers, and Dask's memory manager drops copies between stages.
    """

    def __init__(self, data: Any) -> None:
        self.data = data


@cache
def _limit_threads() -> None:
    threadpool_limits(1)


def _run_on_worker(plugin: str, task: Task, store: TaskStore, key: str, version: str) -> Any:
    if version != product_key():
        raise FewmarkError("A worker has another version of fewmark. Install the same one on every machine.")
    _limit_threads()
    # Rounds are kept only where the worker can see the output folder.
    rounds = store if store.folder and store.folder.is_dir() else TaskStore(None)
    shared: Any = distributed.get_worker().plugins[plugin]
    return task.run(shared.data, RoundKeeper(rounds, key), 1)


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        self.owns_client = isinstance(scheduler, str)
        self.shared: dict[int, tuple[str, Any]] = {}
        try:
            self.client = (
                distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                if self.owns_client
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise FewmarkError(
                f"No Dask scheduler answered at {scheduler}. Start one with `dask scheduler`, and give the "
                "address that it prints, such as tcp://127.0.0.1:8786."
            ) from error

    def _share(self, data: Any) -> str:
        if id(data) not in self.shared:
            self.shared[id(data)] = f"fewmark-{uuid4().hex}", data
            self.client.register_plugin(SharedData(data), name=self.shared[id(data)][0])
        return self.shared[id(data)][0]

    def run(self, data: Any, tasks: dict[str, Task], store: TaskStore) -> Iterator[tuple[str, Any]]:
        plugin = self._share(data)
        futures = {
            self.client.submit(_run_on_worker, plugin, task, store, key, product_key(), key=f"{plugin}-{key}"): key
            for key, task in tasks.items()
        }
        try:
            for future in distributed.as_completed(futures, loop=self.client.loop):
                value = future.result()
                store.put(futures[future], value)
                yield futures[future], value
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise FewmarkError(
                f"The cluster could not finish a task ({error}). Check that the scheduler runs and that each "
                "worker has memory for the matrix; the same command then goes on from here."
            ) from error
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        for name, _ in self.shared.values():
            with suppress(OSError):  # a scheduler that is gone holds nothing
                self.client.unregister_worker_plugin(name)
        if self.owns_client:
            self.client.close()
