"""The clinical options as users type them."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from fewmark.data.io.knowledge import read_ids
from fewmark.errors import FewmarkError


def check_share(option: str, value: object, example: str) -> None:
    """Refuse a `value` of an `option` that is given, and not between 0 and 1 as the `example` is."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise FewmarkError(f"{option} must be above 0 and below 1, such as {example}, not {value!r}.")


def _column_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    parts = names.split(",") if isinstance(names, str) else [] if names is None else list(names)
    return tuple(filter(None, (str(part).strip() for part in parts)))


def survival_columns(survival: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the two columns that the option `survival` names, or none."""
    columns = _column_names(survival)
    if survival is not None and (len(columns) != 2 or columns[0].casefold() == columns[1].casefold()):
        raise FewmarkError(f"--survival takes two columns, TIME,EVENT, such as os_months,dead; not {survival!r}.")
    return columns


def read_clinical_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return `covariates`, `survival` and `reference` from the `options` of `discover`, as `Settings` holds them."""
    reference = options.get("reference")
    if isinstance(reference, str) and reference.strip().casefold() == "auto":
        reference = "auto"
    elif reference is not None:
        if not (ids := read_ids(reference)):
            raise FewmarkError("--reference names no marker. Give their ids, a file of them, or auto.")
        reference = tuple(ids)
    return {
        "covariates": _column_names(options.get("covariates")),
        "survival": survival_columns(options.get("survival")),
        "reference": reference,
    }
