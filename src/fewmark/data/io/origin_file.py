"""The file that `convert` writes beside a matrix, to keep what a table of values cannot say."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.array_design import ArrayDesign
from fewmark.data.origin import Origin
from fewmark.errors import FewmarkError

_DESIGN_ARRAYS = ("address_steps", "roles", "methylated", "unmethylated", "colours")
_STAMP_BYTES = 1 << 20


def origin_path(matrix: Path) -> Path:
    """Where the origin of a matrix is kept."""
    return matrix.with_name(f"{matrix.name}.origin")


def write_origin(origin: Origin, matrix: Path, stream: IO[bytes]) -> None:
    """Write NumPy's archive of arrays, which holds no code.

    Parameters
    ----------
    origin : Origin
        What to keep.
    matrix : Path
        The finished matrix that it describes.
    stream : binary file
        Where to write.
    """
    facts = {
        "stamp": _stamp(matrix),
        "method": origin.method,
        "max_detection_p": origin.max_detection_p,
        "failed": origin.failed,
        "manifests": [design.source for design in origin.designs],
        "sequenced": None if origin.depth is None else list(origin.depth.index),
    }
    arrays: dict[str, Any] = {"facts": _packed([json.dumps(facts)])}
    for number, design in enumerate(origin.designs):
        arrays |= {f"{name}_{number}": getattr(design, name) for name in _DESIGN_ARRAYS}
        arrays[f"probes_{number}"] = _packed(design.probes)
    if origin.depth is not None:
        arrays |= {"depth": origin.depth.to_numpy(), "depth_probes": _packed(origin.depth.columns)}
    np.savez(stream, **arrays)


def read_origin(matrix: Path) -> tuple[Origin, list[str]]:
    """Read what `convert` left beside a matrix.

    Parameters
    ----------
    matrix : Path
        Any matrix.

    Returns
    -------
    origin : Origin
        Empty if there is no such file, or if the matrix has changed since.
    notes : list of str
        What was found.
    """
    path = origin_path(matrix)
    if not path.is_file():
        return Origin(), []
    try:
        with np.load(path, allow_pickle=False) as arrays:
            facts = json.loads(arrays["facts"].tobytes())
            if facts["stamp"] != _stamp(matrix):
                return Origin(), [f"{matrix.name} has changed since it was converted, so {path.name} was not used."]
            designs = tuple(
                ArrayDesign(
                    source,
                    probes=_unpacked(arrays[f"probes_{number}"]),
                    **{name: arrays[f"{name}_{number}"] for name in _DESIGN_ARRAYS},
                )
                for number, source in enumerate(facts["manifests"])
            )
            depth = None
            if facts["sequenced"] is not None:
                depth = pd.DataFrame(arrays["depth"], facts["sequenced"], _unpacked(arrays["depth_probes"]))
        origin = Origin(facts["method"], designs, facts["max_detection_p"], facts["failed"], depth)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise FewmarkError(f"{path} is damaged. Convert the raw files again, or delete it.") from None
    return origin, [f"{path.name} says that the values were made by {origin.method}."]


def _stamp(matrix: Path) -> str:
    """The size and a digest of both ends: enough to notice that a file was edited or replaced, and quick."""
    size = matrix.stat().st_size
    with matrix.open("rb") as stream:
        start = stream.read(_STAMP_BYTES)
        stream.seek(max(0, size - _STAMP_BYTES))
        return f"{size} {hashlib.sha256(start + stream.read()).hexdigest()}"


def _packed(texts: Iterable[str]) -> Array:
    return np.frombuffer("\n".join(texts).encode(), np.uint8)


def _unpacked(packed: Array) -> Array:
    return np.array(packed.tobytes().decode().split("\n"), object)
