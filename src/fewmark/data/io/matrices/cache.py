"""Parsed copies of large text matrices, so that each is parsed once."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from fewmark.data.io.text.numbers import ParsedTable
from fewmark.data.storage.disk import VALUE_BYTES, DiskMatrix, ValueFile, column_spans
from fewmark.data.storage.scratch import cache_folder
from fewmark.errors import FewmarkError
from fewmark.runtime.atomic import replacing
from fewmark.runtime.keys import product_key

SMALLEST_BYTES = 100_000_000  # of text; less is parsed in a second or two
_DEFAULT_GB = 10.0
_SUFFIX = ".matrix"
_FINGERPRINT_BYTES = 1 << 16


def folder() -> Path:
    return cache_folder() / "matrices"


def size_limit() -> float:
    """The most bytes that the cache may hold; 0 if it is switched off."""
    setting = os.environ.get("FEWMARK_CACHE_GB") or _DEFAULT_GB
    try:
        return max(0.0, float(setting)) * 1e9
    except ValueError:
        raise FewmarkError(
            f"FEWMARK_CACHE_GB is '{setting}'. Set it to a number of gigabytes, or to 0 for no cache."
        ) from None


def cached(path: Path, request: object, parse: Callable[[], ParsedTable]) -> tuple[ParsedTable, list[str]]:
    """What `parse` returns for the file as it is now, and notes. A cache that fails only costs time."""
    if not size_limit():
        return parse(), []
    entry = _entry(path, request)
    with suppress(OSError, ValueError, EOFError):
        return _load(entry), [f"Took the values of {path.name} from the cache in {entry.parent}."]
    parsed = parse()
    with suppress(OSError):
        if _entry(path, request) == entry and _store(entry, parsed):
            parsed = _load(entry) if isinstance(parsed.by_line, DiskMatrix) else parsed  # which frees the other file
            return parsed, [f"Kept a parsed copy of {path.name} in {entry.parent}; FEWMARK_CACHE_GB=0 turns that off."]
    return parsed, []


def _entry(path: Path, request: object) -> Path:
    """Named after the source that parsed it, and the file's identity, times and both ends.

    A program can set back a file's mtime, but not its ctime.
    """
    with path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        start = stream.read(_FINGERPRINT_BYTES)
        stream.seek(max(0, status.st_size - _FINGERPRINT_BYTES))
        state = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, start, stream.read())
    key = repr((product_key(), str(path.resolve()), state, request))
    return folder() / (hashlib.sha256(key.encode()).hexdigest()[:32] + _SUFFIX)


def _load(entry: Path) -> ParsedTable:
    """The values stay in the entry, from which they are read when they are needed."""
    with ExitStack() as on_failure:
        stream = on_failure.enter_context(entry.open("rb"))
        np.lib.format.read_magic(stream)
        shape, start = np.lib.format.read_array_header_1_0(stream)[0], stream.tell()
        stream.seek(VALUE_BYTES * shape[0] * shape[1], os.SEEK_CUR)
        texts = pa.ipc.open_stream(stream.read()).read_all()
        entry.touch()
        on_failure.pop_all()
    values = DiskMatrix(ValueFile(stream, start), shape)
    return ParsedTable(values, [column.combine_chunks() for column in texts.columns])


def _store(entry: Path, parsed: ParsedTable) -> bool:
    size = parsed.by_line.nbytes + sum(text.nbytes for text in parsed.texts)
    if size > size_limit():
        return False
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _evict(size_limit() - size)
    if shutil.disk_usage(entry.parent).free < 2 * size:
        return False
    texts = pa.table({str(position): text for position, text in enumerate(parsed.texts)})
    with replacing(entry) as partial:
        partial.touch(0o600)
        with partial.open("wb") as stream:
            shape = parsed.by_line.shape
            np.lib.format.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": True, "shape": shape})
            for span in column_spans(shape):
                stream.write(parsed.by_line[:, span].T.data)
            with pa.ipc.new_stream(stream, texts.schema) as writer:
                writer.write_table(texts)
    return True


def _evict(room: float) -> None:
    """Delete the entries used longest ago, and what killed runs left half written, until the rest fit in `room`."""
    entries = [(entry.stat(), entry) for pattern in (f"*{_SUFFIX}", ".*.partial") for entry in folder().glob(pattern)]
    for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            entry.unlink(missing_ok=True)
