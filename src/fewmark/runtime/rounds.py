"""Long steps advance by rounds, so that a run can stop and resume inside them."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol

from fewmark.arrays import Array

State = dict[str, Array]


class Checkpoint(Protocol):
    """Where the running task keeps its rounds."""

    def load(self, name: str) -> State | None: ...

    def save(self, name: str, state: State) -> None:
        """Keep the state; raises if the run was told to stop."""


checkpoint: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)


def run_rounds(name: str, state: State, advance: Callable[[State], bool]) -> State:
    """Call `advance`, which updates `state`, until it returns False without having done a round.

    A round must depend only on the state and the step's seed, so that a resumed fit equals an unbroken one.
    `name` tells apart the loops of one fit.
    """
    keeper = checkpoint.get()
    state = (keeper and keeper.load(name)) or state
    while advance(state):
        if keeper:
            keeper.save(name, state)
    return state


def allow_stop() -> None:
    """Raise if the run was told to stop. For a step short enough to start afresh when the run resumes."""
    if keeper := checkpoint.get():
        keeper.save("unsaved", {})
