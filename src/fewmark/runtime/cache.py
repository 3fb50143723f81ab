"""Finished tasks and rounds on disk, so that a run goes on where it stopped."""

import sys
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from threading import Event
from typing import Any

from fewmark.runtime.archive import UNREADABLE, CannotSaveError, Record, map_objects, read_archive, write_archive
from fewmark.runtime.rounds import State

SECONDS_BETWEEN_CHECKPOINTS = 1.0


@dataclass(frozen=True)
class TaskStore:
    """A folder of values by key. Without a folder it keeps nothing.

    A key covers the installed source, so a stored value is read only by the code that wrote it. Records and steps
    are therefore stored as they stand, and none of this is a file format.
    """

    folder: Path | None

    def get(self, key: str) -> dict[str, Any] | None:
        """Return `{"value": ...}`, or None if the value is absent or unreadable, and so must be computed."""
        if self.folder is None:
            return None
        try:
            return map_objects(read_archive(self.folder / key), _rebuild)
        except UNREADABLE:
            return None

    def put(self, key: str, value: Any) -> None:
        if self.folder is not None:
            with suppress(CannotSaveError):  # such a value is computed again when a run resumes
                write_archive(self.folder / key, {"value": map_objects(value, _flatten)})


def _is_own_record(kind: type) -> bool:
    return is_dataclass(kind) and kind.__module__.startswith("fewmark.")


def _flatten(item: Any) -> Record:
    if _is_own_record(type(item)):
        parts = {part.name: getattr(item, part.name) for part in fields(item)}
    elif getattr(item, "can_be_stored", False):
        params = {name: value for name, value in item.get_params(deep=False).items() if name != "n_jobs"}
        parts = {"params": params, "state": item.to_arrays()}
    else:
        raise CannotSaveError(f"{type(item).__name__} cannot be stored")
    return Record(f"{type(item).__module__}:{type(item).__qualname__}", map_objects(parts, _flatten))


def _rebuild(record: Record) -> Any:
    """Nothing is imported by a name from the disk: the class must be loaded already."""
    module, name = record.kind.split(":")
    kind, parts = vars(sys.modules[module])[name], map_objects(record.fields, _rebuild)
    return kind(**parts) if _is_own_record(kind) else kind.from_arrays(parts["params"], parts["state"])


@dataclass
class RoundKeeper:
    """One task's checkpoint."""

    store: TaskStore
    key: str
    stop: Event = field(default_factory=Event)
    last_saved: float = field(default_factory=time.monotonic)
    loops: int = 0  # a task may fit one step several times

    def load(self, name: str) -> State | None:
        self.loops += 1
        stored = self.store.get(f"{self.key}.{self.loops}.{name}")
        return stored["value"] if stored else None

    def save(self, name: str, state: State) -> None:
        if self.stop.is_set() or time.monotonic() - self.last_saved >= SECONDS_BETWEEN_CHECKPOINTS:
            self.store.put(f"{self.key}.{self.loops}.{name}", state)
            self.last_saved = time.monotonic()
        if self.stop.is_set():
            raise CancelledError
