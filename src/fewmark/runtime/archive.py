"""Nested values as a zip of JSON and `.npy` files. Reading one runs no code."""

import json
import zipfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from fewmark.errors import FewmarkError
from fewmark.runtime.atomic import replacing

CONTENTS = "contents.json"
MAX_BYTES = 4 << 30
_FIXED_DATE = (2000, 1, 1, 0, 0, 0)  # equal contents give equal bytes

#: Turns an object that JSON cannot hold into its kind and its fields, or raises CannotSaveError.
Flatten = Callable[[Any], tuple[str, dict[str, Any]]]
Rebuild = Callable[[str, dict[str, Any]], Any]


class CannotSaveError(TypeError):
    """A value holds something that is not arrays, plain values or known objects."""


def encode(item: Any, flatten: Flatten, arrays: list[np.ndarray]) -> Any:
    """The item as JSON can hold it; its numeric arrays are added to `arrays`."""
    if isinstance(item, np.generic):
        return item.item()
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, list | tuple):
        return [encode(part, flatten, arrays) for part in item]
    if isinstance(item, dict):
        if not all(isinstance(key, str) for key in item):
            raise CannotSaveError("JSON would turn this dict's keys into text")
        return {key: encode(part, flatten, arrays) for key, part in item.items()}
    if isinstance(item, np.ndarray) and item.dtype == object:
        return {"$objects": encode(item.tolist(), flatten, arrays)}
    if isinstance(item, np.ndarray):
        arrays.append(item)
        return {"$array": f"{len(arrays) - 1}.npy"}
    kind, fields = flatten(item)
    return {"$kind": kind, "fields": encode(fields, flatten, arrays)}


def write_archive(path: Path, value: dict[str, Any], flatten: Flatten, *, compress: bool = False) -> None:
    arrays: list[np.ndarray] = []
    contents = json.dumps(encode(value, flatten, arrays))
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(CONTENTS, _FIXED_DATE), contents, method)
        for number, array in enumerate(arrays):
            buffer = BytesIO()
            np.save(buffer, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{number}.npy", _FIXED_DATE), buffer.getbuffer(), method)


def read_archive(path: Path, rebuild: Rebuild, check: Callable[[dict[str, Any]], None] | None = None) -> dict[str, Any]:
    """What `write_archive` wrote, with tuples as lists. `check` sees the bare JSON before anything is built."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise FewmarkError(f"{path} unpacks to more than {MAX_BYTES >> 30} GiB, so fewmark did not write it.")

        def decode(item: dict[str, Any]) -> Any:
            if item.keys() == {"$array"}:
                return np.load(BytesIO(archive.read(item["$array"])), allow_pickle=False)
            if item.keys() == {"$objects"}:
                return np.array(item["$objects"], object)
            return rebuild(item["$kind"], item["fields"]) if item.keys() == {"$kind", "fields"} else item

        contents = archive.read(CONTENTS)
        if check:
            check(json.loads(contents))
        return dict(json.loads(contents, object_hook=decode))
