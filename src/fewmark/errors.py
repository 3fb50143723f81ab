"""The error for mistakes that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class FewmarkError(ValueError):
    """Bad input or settings. The message names the file, the cause and the way out."""


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def suggest(wrong: str, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or lists them."""
    names = [str(choice) for choice in choices]
    near = get_close_matches(wrong, names, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {some(names, 20)}."


def counted(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 sample" or "1,473 samples"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
