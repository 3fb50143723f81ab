"""Nested values as a zip of JSON and `.npy` files. Reading one runs no code."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from fewmark.errors import FewmarkError
from fewmark.runtime.atomic import replacing

CONTENTS = "contents.json"
MAX_BYTES = 4 << 30
_FIXED_DATE = (2000, 1, 1, 0, 0, 0)  # equal contents give equal bytes
_EFFORT = 1  # of zlib's nine; more takes several times as long, and hardly shrinks arrays of numbers
#: What reading an absent, damaged or foreign archive can raise.
UNREADABLE = (
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
)


@dataclass(frozen=True)
class Record:
    """An object as an archive holds it: the name of its kind, and its fields."""

    kind: str
    fields: dict[str, Any]


class CannotSaveError(TypeError):
    """A value holds something that is not arrays, plain values or known objects."""


def map_objects(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return nested lists and dicts with `change` applied to all in them that is not a plain value or an array."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return value
    if isinstance(value, list | tuple):
        return [map_objects(item, change) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise CannotSaveError("JSON would turn this dict's keys into text")
        return {key: map_objects(item, change) for key, item in value.items()}
    return change(value)


def write_archive(path: Path, contents: dict[str, Any], *, compress: bool = False) -> None:
    """Write nested plain values, arrays and records. Raises CannotSaveError for anything else, and writes nothing."""
    arrays: list[np.ndarray] = []

    def as_json(item: Any) -> Any:
        if isinstance(item, Record):
            return {"$kind": item.kind, "fields": item.fields}
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray):
            raise CannotSaveError(f"{type(item).__name__} cannot be saved")
        if item.dtype == object:
            return {"$objects": item.tolist()}
        arrays.append(item)
        return {"$array": f"{len(arrays) - 1}.npy"}

    text = json.dumps(contents, default=as_json)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(CONTENTS, _FIXED_DATE), text, method)
        for number, array in enumerate(arrays):
            buffer = BytesIO()
            np.save(buffer, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{number}.npy", _FIXED_DATE), buffer.getbuffer(), method, _EFFORT)


def read_archive(path: Path) -> dict[str, Any]:
    """Return what `write_archive` wrote, with lists for tuples."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise FewmarkError(f"{path} unpacks to more than {MAX_BYTES >> 30} GiB, so fewmark did not write it.")
        unread = set(archive.namelist())

        def from_json(item: dict[str, Any]) -> Any:
            if item.keys() == {"$array"}:
                unread.remove(item["$array"])  # an array that is named twice could fill the memory
                return _read_array(archive.read(item["$array"]))
            if item.keys() == {"$objects"}:
                return np.array(item["$objects"], object)
            return Record(item["$kind"], item["fields"]) if item.keys() == {"$kind", "fields"} else item

        return dict(json.loads(archive.read(CONTENTS), object_hook=from_json))


def _read_array(data: bytes) -> np.ndarray:
    """NumPy sets aside the size that a header declares before it reads, so that size is checked first."""
    stream = BytesIO(data)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ValueError("an array has an unknown layout")
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    declared_bytes = math.prod(shape) * dtype.itemsize
    if declared_bytes != len(data) - stream.tell() or not dtype.itemsize or max(shape, default=0) > MAX_BYTES:
        raise ValueError(f"an array declares the shape {shape}, but has {len(data) - stream.tell()} bytes")
    return np.load(BytesIO(data), allow_pickle=False)
