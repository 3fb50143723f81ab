"""A unit of work, and what runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from fewmark.runtime.cache import RoundKeeper, TaskStore
from fewmark.runtime.rounds import checkpoint


@dataclass(frozen=True)
class Task:
    """A call `work(data, *args, n_jobs=...)` of a module-level function, where `data` is shared by many tasks.

    `key` must cover everything but `n_jobs` that the result depends on: see `keys.content_key`. The result
    is something that a `TaskStore` can keep; a tuple comes back from disk as a list.
    """

    key: str
    work: Callable[..., Any]
    args: tuple[Any, ...] = ()

    def run(self, data: Any, keeper: RoundKeeper, n_jobs: int) -> Any:
        token = checkpoint.set(keeper)
        try:
            return self.work(data, *self.args, n_jobs=n_jobs)
        finally:
            checkpoint.reset(token)


class Workers(Protocol):
    def run(self, data: Any, tasks: dict[str, Task], store: TaskStore) -> Iterator[tuple[str, Any]]:
        """Each task's key and result as it finishes, already stored."""

    def close(self) -> None: ...
