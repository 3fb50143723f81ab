"""How many threads to use, and a map over them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity mask and cgroup quota."""
    from joblib import cpu_count

    return int(cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is one thread, -1 every core, -2 all but one."""
    if not n_jobs:
        return 1
    return n_jobs if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs)


def thread_map(work: Callable[[Item], Outcome], items: Iterable[Item], n_jobs: int | None) -> list[Outcome]:
    """`work` on each item, in the items' order."""
    threads = thread_count(n_jobs)
    if threads == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


@contextmanager
def side_lane(threads: int) -> Iterator[Callable[[Callable[[], Any]], Callable[[], Any]]]:
    """Give a function that starts work beside the caller's own, and returns a function that waits for its result.

    With only one of `threads`, the work is done when its result is first asked for.
    """
    pool = ThreadPoolExecutor(1)
    try:
        yield cache if threads == 1 else lambda work: pool.submit(work).result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
