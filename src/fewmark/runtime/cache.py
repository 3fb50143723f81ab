"""Finished tasks and rounds on disk, so that a run goes on where it stopped."""

import time
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from fewmark.runtime import storage
from fewmark.runtime.archive import CannotSaveError
from fewmark.runtime.rounds import State

SECONDS_BETWEEN_CHECKPOINTS = 1.0


@dataclass(frozen=True)
class TaskStore:
    """A folder of values by key. Without a folder it keeps nothing."""

    folder: Path | None

    def get(self, key: str) -> dict[str, Any] | None:
        """`{"value": ...}`, or None if the value is absent or unreadable, and so must be computed."""
        if self.folder is None:
            return None
        try:
            return storage.load(self.folder / key)
        except storage.UNREADABLE:
            return None

    def put(self, key: str, value: Any) -> None:
        if self.folder is not None and getattr(value, "worth_storing", True):
            with suppress(CannotSaveError):  # a third party's step is fitted again instead
                storage.save(self.folder / key, {"value": value})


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
