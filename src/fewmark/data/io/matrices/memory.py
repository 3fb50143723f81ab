"""Whether a table that must be held whole while it is read fits in this machine."""

from fewmark.errors import FewmarkError
from fewmark.runtime.memory import usable_bytes

_OVERHEAD = 1.3


def check_fits(source: str, n_rows: int, n_columns: int, copies: int = 1) -> None:
    needed = 4 * n_rows * n_columns * (copies - 1 + _OVERHEAD)
    if needed > (usable := usable_bytes()):
        raise FewmarkError(
            f"{source} holds about {n_rows:,} × {n_columns:,} values, which need {needed / 1e9:,.1f} GB of memory; "
            f"this machine has {usable / 1e9:,.1f} GB. Use a larger machine, or a file with fewer features."
        )
