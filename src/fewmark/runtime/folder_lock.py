"""One run at a time in a folder, also on a cluster's file system."""

import logging
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

log = logging.getLogger("fewmark")
LEASE_SECONDS = 20.0


def lock_folder(folder: Path) -> BaseFileLock:
    """Return a lock that is held. Raises `filelock.Timeout` if a living run holds the folder.

    The system frees an `flock` when its process dies. Where there is none, as on some Lustre and NFS mounts, the
    holder renews a lease instead, and a lease that is no longer renewed passes to the next run.
    """
    lock = FileLock(folder / "lock", timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise
    except OSError:
        return _lease(folder / "lease")
    return lock


def _lease(path: Path) -> BaseFileLock:
    if path.exists():
        log.info(f"Waiting up to {2 * LEASE_SECONDS:.0f} s to see whether the last run in this folder is still alive.")
    lease = SoftFileLease(path, lease_duration=LEASE_SECONDS, timeout=2 * LEASE_SECONDS)
    lease.acquire()
    return lease
