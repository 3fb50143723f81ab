"""The same tasks on a Dask cluster.

A worker gets the data when a task finds that it lacks them, so one that joins late or restarts is served too. The
matrix travels in pieces, straight into a file of the worker's own, and the scheduler keeps no copy.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from tempfile import TemporaryFile
from typing import IO, Any, Protocol, runtime_checkable
from uuid import uuid4

from threadpoolctl import threadpool_limits

from fewmark.arrays import Floats
from fewmark.errors import FewmarkError
from fewmark.runtime.cache import RoundKeeper, TaskStore
from fewmark.runtime.keys import product_key
from fewmark.runtime.task import Task

try:
    import distributed
except ImportError as error:
    raise FewmarkError('A scheduler needs Dask. In the clone, run: pip install ".[cluster]"') from error

CONNECT_SECONDS = 8
PIECE_VALUES = 1 << 23
_MOST_DELIVERIES = 5  # for one task; a worker that keeps losing the data is running out of memory


@runtime_checkable
class HasMatrix(Protocol):
    """Shared data whose float32 matrix is sent apart from the rest."""

    def matrix_pieces(self, n_values: int) -> Iterator[Floats]:
        """The values in use, feature after feature, about `n_values` at a time."""

    def with_matrix(self, file: IO[bytes] | None) -> Any:
        """The same data over a file of those values, laid end to end; with None, without any."""


@dataclass
class _Delivery:
    """What a worker has received of one run's data."""

    file: IO[bytes]
    data: Any = None


class _DataMissingError(Exception):
    """A task ran on a worker that has not got the data."""


def _deliveries(worker: Any) -> dict[str, _Delivery]:
    return vars(worker).setdefault("fewmark_deliveries", {})


# These four run on a worker. Dask passes it as `dask_worker`.
def _start_delivery(name: str, version: str, dask_worker: Any) -> bool:
    """Whether this worker lacks the data. If so, it is made ready for them."""
    if version != product_key():
        raise FewmarkError("A worker has another version of fewmark. Install the same one on every machine.")
    deliveries = _deliveries(dask_worker)
    if name in deliveries and deliveries[name].data is not None:
        return False
    _forget(name, dask_worker)
    deliveries[name] = _Delivery(TemporaryFile(dir=dask_worker.local_directory))  # noqa: SIM115  (`_forget` closes it)
    return True


def _receive_piece(name: str, piece: Floats, dask_worker: Any) -> None:
    try:
        _deliveries(dask_worker)[name].file.write(piece.data)
    except OSError as error:
        raise FewmarkError(
            f"A worker cannot keep the matrix in {dask_worker.local_directory} ({error.strerror}). Start it with "
            "--local-directory on a disk that has room."
        ) from error


def _finish_delivery(name: str, data: Any, dask_worker: Any) -> None:
    delivery = _deliveries(dask_worker)[name]
    delivery.file.flush()
    has_matrix = isinstance(data, HasMatrix)
    delivery.data = data.with_matrix(delivery.file) if has_matrix else data


def _forget(name: str, dask_worker: Any) -> None:
    if delivery := _deliveries(dask_worker).pop(name, None):
        delivery.file.close()


@cache
def _limit_threads() -> None:
    threadpool_limits(1)


def _run_on_worker(name: str, task: Task, store: TaskStore, key: str, share: float) -> Any:
    """Returns a `_DataMissingError` rather than raise it, which the worker would log as a failure."""
    worker = distributed.get_worker()
    delivery = _deliveries(worker).get(name)
    if delivery is None or delivery.data is None:
        return _DataMissingError()
    _limit_threads()
    # Rounds are kept only where the worker can see the output folder.
    rounds = store if store.folder and store.folder.is_dir() else TaskStore(None)
    return task.run(delivery.data, RoundKeeper(rounds, key), max(1, int(share * worker.state.nthreads)))


class Cluster:
    """Runs tasks on the workers of a scheduler, given by its address or by a client."""

    def __init__(self, scheduler: Any) -> None:
        self.owns_client = isinstance(scheduler, str)
        #: Each data object with its name on the workers, by its id. Holding the object keeps its id its own.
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

    def _on_workers(self, workers: list[str] | None, function: Any, *arguments: Any) -> dict[str, Any]:
        """Each worker's answer. One that has died meanwhile is left out."""
        if workers == []:
            return {}
        answers = self.client.run(function, *arguments, workers=workers, on_error="return")
        for answer in answers.values():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise answer
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}

    def _deliver(self, name: str, data: Any) -> None:
        """Send the data to every worker that lacks them."""
        answers = self._on_workers(None, _start_delivery, name, product_key())
        workers = [worker for worker, lacks_data in answers.items() if lacks_data]
        if workers and isinstance(data, HasMatrix):
            for piece in data.matrix_pieces(PIECE_VALUES):
                workers = list(self._on_workers(workers, _receive_piece, name, piece))
            data = data.with_matrix(None)
        self._on_workers(workers, _finish_delivery, name, data)

    def run(self, data: Any, tasks: dict[str, Task], store: TaskStore) -> Iterator[tuple[str, Any]]:
        name, _ = self.shared.setdefault(id(data), (f"fewmark-{uuid4().hex}", data))
        self._deliver(name, data)
        # Where tasks are fewer than threads, each gets a share of its worker's threads for its forests.
        tasks_a_worker = math.ceil(len(tasks) / max(len(self.client.nthreads()), 1))
        running: dict[Any, tuple[str, int]] = {}
        finished = distributed.as_completed(loop=self.client.loop)

        def submit(key: str, attempt: int) -> None:
            arguments = name, tasks[key], store, key, 1 / tasks_a_worker
            future = self.client.submit(_run_on_worker, *arguments, key=f"{name}-{key}-{uuid4().hex}")
            running[future] = key, attempt
            finished.add(future)

        try:
            for key in tasks:
                submit(key, 1)
            for future in finished:
                (key, attempt), value = running[future], future.result()
                if not isinstance(value, _DataMissingError):
                    store.put(key, value)
                    yield key, value
                elif attempt < _MOST_DELIVERIES:
                    self._deliver(name, data)
                    submit(key, attempt + 1)
                else:
                    raise _cannot_finish("its workers keep losing the matrix")
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise _cannot_finish(str(error)) from error
        finally:
            for future in running:
                future.release()

    def close(self) -> None:
        for name, _ in self.shared.values():
            with suppress(OSError):  # a scheduler that is gone holds nothing
                self.client.run(_forget, name, on_error="ignore")
        if self.owns_client:
            self.client.close()


def _cannot_finish(cause: str) -> FewmarkError:
    return FewmarkError(
        f"The cluster could not finish a task ({cause}). Check that the scheduler runs and that each "
        "worker has enough memory; the same command then goes on from here."
    )
