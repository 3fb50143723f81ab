"""Checks of a step's parameters, for `Step.check_settings`."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real

from fewmark.errors import FewmarkError


def _refuse(step: object, name: str, wanted: str) -> FewmarkError:
    return FewmarkError(f"{type(step).__name__}: {name} must be {wanted}, not {getattr(step, name)!r}.")


def require_number(
    step: object,
    name: str,
    low: float = 0,
    high: float = inf,
    *,
    whole: bool = False,
    also: Collection[object] = (),
) -> None:
    """The parameter is a number from `low` to `high`, or one of `also` (such as None or "auto")."""
    value = getattr(step, name)
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if (is_number and low <= value <= high) or any(value == other for other in also):
        return
    span = f"of at least {low:g}" if high == inf else f"from {low:g} to {high:g}"
    others = "".join(f" or {other!r}" for other in also)
    raise _refuse(step, name, f"a {'whole ' if whole else ''}number {span}{others}")


def require_choice(step: object, name: str, *choices: object) -> None:
    """The parameter is one of `choices`."""
    if getattr(step, name) not in choices:
        raise _refuse(step, name, " or ".join(repr(choice) for choice in choices))
