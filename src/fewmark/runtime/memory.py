"""How much memory a run may use, and how much of that is left."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import psutil

from fewmark.errors import FewmarkError, counted
from fewmark.runtime.threads import thread_count

log = logging.getLogger("fewmark")
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*([mgt])(i?)b?", re.IGNORECASE)
_FEWEST_BYTES = 1e6  # a smaller number was surely meant as gigabytes
# Measured on the default recipe. A study holds fitted steps and tables for each feature, and held-out probabilities at
# every size for each sample and class. Its largest tasks hold a few copies of their samples' values on some features.
_STUDY_BYTES, _FEATURE_BYTES, _PROBABILITY_BYTES = 120e6, 400, 700
_TASK_VALUE_BYTES, _TASK_FEATURES = 14, 10_000

_stated_limit: ContextVar[float | None] = ContextVar("memory_limit", default=None)


def size_in_bytes(size: str | float) -> float:
    """Read a size such as "8GB", "512 MiB" or "8g". A number is a count of bytes."""
    if isinstance(size, str) and (found := _SIZE.fullmatch(size.strip())) and float(found[1]) > 0:
        base = 1024.0 if found[3] else 1000.0
        return float(found[1]) * base ** (2 + "mgt".index(found[2].lower()))
    if isinstance(size, int | float) and size >= _FEWEST_BYTES:
        return size
    raise FewmarkError(f"--memory must be a size with its unit, such as 8GB or 1500MB, not '{size}'.")


@contextmanager
def memory_limit(size: str | float | None) -> Iterator[None]:
    """Keep what is read and run inside this block within `size`. None leaves the limit as it is."""
    token = _stated_limit.set(_stated_limit.get() if size is None else size_in_bytes(size))
    try:
        yield
    finally:
        _stated_limit.reset(token)


def usable_bytes() -> int:
    """Return the machine's memory, or the limit of the container or cluster job that this runs in."""
    limits = [int(psutil.virtual_memory().total)]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":")[2])
        groups = [f"/sys/fs/cgroup{group}/memory.max" for group in (own, *own.parents)]
        for setting in (*groups, "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int(Path(setting).read_text()))
    return min(limits)


def spare_bytes() -> float:
    """Return how much more this process may take: what is free, and no more than a stated limit leaves."""
    limit = min(usable_bytes(), _stated_limit.get() or float("inf"))
    return float(min(psutil.virtual_memory().available, limit - psutil.Process().memory_info().rss))


def study_bytes(n_samples: int, n_features: int, n_classes: int, n_tasks: int) -> float:
    """Return roughly the memory that a study of this size needs beside its matrix, with `n_tasks` running at once."""
    held = _STUDY_BYTES + _FEATURE_BYTES * n_features + _PROBABILITY_BYTES * n_samples * n_classes
    return held + n_tasks * _TASK_VALUE_BYTES * n_samples * min(n_features, _TASK_FEATURES)


def jobs_within_memory(jobs: int | None, n_samples: int, n_features: int, n_classes: int) -> int | None:
    """Return `jobs`, or fewer where the spare memory does not hold that many tasks of a study of this size."""
    held, with_one = (study_bytes(n_samples, n_features, n_classes, n_tasks) for n_tasks in (0, 1))
    for_tasks, each = spare_bytes() - held, with_one - held
    if for_tasks < each:
        needed = psutil.Process().memory_info().rss + with_one
        log.warning(f"Even on one thread this study needs about {needed / 1e9:.1f} GB, more than is allowed or free.")
    n_tasks = max(1, int(for_tasks / each))
    if n_tasks >= (thread_count(-1) if jobs in (None, -1) else jobs or 0):
        return jobs
    log.info(f"Running on {counted(n_tasks, 'thread')}, as the memory holds no more. --memory sets the limit.")
    return n_tasks
