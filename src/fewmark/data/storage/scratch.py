"""Files for values that do not fit in memory. They have no name, so not even a killed run leaves one behind."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import platformdirs
import psutil

from fewmark.errors import FewmarkError

_WAY_OUT = "Make room, set FEWMARK_CACHE to a folder on a larger disk, or allow more with --memory."
# A network's file systems are slow and often have quotas, and tmpfs is memory.
_NOT_LOCAL_DISKS = ("nfs", "lustre", "gpfs", "beegfs", "ceph", "panfs", "weka", "cifs", "smb", "afs", "fuse.", "tmpfs")


def cache_folder() -> Path:
    """Return the folder of the parse cache and of these files. The system's own temporary folder is often in memory."""
    return Path(os.environ.get("FEWMARK_CACHE") or platformdirs.user_cache_dir("fewmark"))


def is_on_local_disk() -> bool:
    """Return whether the cache's folder is as good a place as memory for what would fit in either."""
    folder = cache_folder().resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and not nearest.fstype.startswith(_NOT_LOCAL_DISKS)


def check_disk(what: str, n_bytes: float) -> None:
    """Refuse `what`, as a message should call it, unless the disk has room for `n_bytes`."""
    try:
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        free = shutil.disk_usage(cache_folder()).free
    except OSError as error:
        raise out_of_room(what, error) from error
    if n_bytes > free:
        raise FewmarkError(
            f"{what} does not fit in memory, and needs {n_bytes / 1e9:,.1f} GB on the disk of {cache_folder()}, "
            f"which has {free / 1e9:,.1f} GB free. {_WAY_OUT}"
        )


def scratch_file(what: str, n_bytes: float) -> IO[bytes]:
    """Open a file for `what`, after checking that the disk has room for `n_bytes`."""
    check_disk(what, n_bytes)
    try:
        return TemporaryFile(dir=cache_folder())
    except OSError as error:
        raise out_of_room(what, error) from error


def out_of_room(what: str, error: OSError) -> FewmarkError:
    """Return the message for an `error` in keeping `what` on disk."""
    return FewmarkError(f"{what} cannot be kept in {cache_folder()} ({error.strerror}). {_WAY_OUT}")
