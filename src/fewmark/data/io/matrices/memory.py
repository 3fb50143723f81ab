"""Whether a matrix fits in this machine."""

from contextlib import suppress
from pathlib import Path

import psutil

from fewmark.errors import FewmarkError

_OVERHEAD = 1.3


def usable_bytes() -> int:
    """The machine's memory, or the limit of the container or cluster job that this runs in."""
    limits = [int(psutil.virtual_memory().total)]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":")[2])
        groups = [f"/sys/fs/cgroup{group}/memory.max" for group in (own, *own.parents)]
        for setting in (*groups, "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int(Path(setting).read_text()))
    return min(limits)


def check_fits(source: str, n_rows: int, n_columns: int, copies: int = 1) -> None:
    needed = 4 * n_rows * n_columns * (copies - 1 + _OVERHEAD)
    if needed > (usable := usable_bytes()):
        raise FewmarkError(
            f"{source} holds about {n_rows:,} × {n_columns:,} values, which need {needed / 1e9:,.1f} GB of memory; "
            f"this machine has {usable / 1e9:,.1f} GB. Use a larger machine, or a file with fewer features."
        )
