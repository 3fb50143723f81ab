"""Fitted steps and the study's records in archives: model files, and finished tasks."""

import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

from fewmark.runtime.archive import CannotSaveError, encode, read_archive, write_archive
from fewmark.steps.registry import step_class, step_name

Record = TypeVar("Record", bound=type)
_RECORDS: dict[str, type] = {}
#: What reading an absent, damaged or foreign archive can raise.
UNREADABLE = (
    OSError,
    BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)


def storable(record: Record) -> Record:
    """Let instances of a dataclass be saved. Its name and field names become part of the file format."""
    _RECORDS[record.__name__] = record
    return record


def can_save(value: Any) -> bool:
    try:
        encode(value, _flatten, [])
    except CannotSaveError:
        return False
    return True


def _flatten(item: Any) -> tuple[str, dict[str, Any]]:
    if type(item) in _RECORDS.values():
        return type(item).__name__, {field.name: getattr(item, field.name) for field in fields(item)}
    if step_name(item) is None or not hasattr(item, "to_arrays"):
        raise CannotSaveError(f"{type(item).__name__} cannot be saved")
    params = {name: value for name, value in item.get_params(deep=False).items() if name != "n_jobs"}
    return "step", {"name": step_name(item), "params": params, "state": item.to_arrays()}


def _rebuild(kind: str, parts: dict[str, Any]) -> Any:
    if kind == "step":
        return step_class(parts["name"]).from_arrays(parts["params"], parts["state"])
    return _RECORDS[kind](**parts)


def save(path: Path, value: dict[str, Any], *, compress: bool = False) -> None:
    """Raises CannotSaveError, and writes nothing, if the value holds a step that cannot be saved."""
    write_archive(path, value, _flatten, compress=compress)


def load(path: Path, check: Any = None) -> dict[str, Any]:
    return read_archive(path, _rebuild, check)
