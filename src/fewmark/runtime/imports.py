"""Putting off a slow import that another library makes but seldom needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


@contextmanager
def import_put_off(name: str) -> Iterator[None]:
    """Make ``import package.module`` cost nothing within the block, on a thread that is the only one importing.

    The package must load the module when it is first used as an attribute, as SciPy does. Code in the block that takes
    anything from the module gets the real thing.

    Parameters
    ----------
    name : str
        The module's full name.
    """

    class StandIn(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            withdraw()
            return getattr(import_module(name), attribute)

    def withdraw() -> None:
        if isinstance(sys.modules.get(name), StandIn):
            del sys.modules[name]

    sys.modules.setdefault(name, StandIn(name))
    try:
        yield
    finally:
        withdraw()
