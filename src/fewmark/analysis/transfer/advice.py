"""The command to give next when a cohort is shifted."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError
from fewmark.model.adaptation.fit import FEWEST_LABELLED, adapted, why_not_adaptable
from fewmark.model.signature import Signature

_OPTION_NAMES = {"keep_labels": "keep-label"}
_NOT_OPTIONS = ("cache", "features", "keep_control_probes", "keep_sex_probes")


@dataclass(frozen=True)
class Invocation:
    """How `predict` or `validate` was called: the `model`, the `matrix` and the other `options` that `adapt` shares.

    `site` names the one cohort that is meant, of several.
    """

    model: Any
    matrix: Any
    options: Mapping[str, Any]
    site: str = ""

    def only(self, column: str, site: str) -> "Invocation":
        """Return the call for just the samples that have `site` in this `column`."""
        others = [one for one in _each(self.options.get("where") or []) if not one.startswith(f"{column}=")]
        return replace(self, options={**self.options, "where": [*others, f"{column}={site}"]}, site=site)

    def adapt_command(self, **changes: Any) -> str:
        """Return the same call of `adapt` with these `changes` to its options: a command if all inputs are files."""
        given = {name: value for name, value in {**self.options, **changes}.items() if value is not None}
        files = [self.model, *_each(self.matrix)]
        if not all(isinstance(one, str | Path) for one in (*files, *_each(given.get("samples", [])))):
            texts = (f"{name}={value!r}" if name != "samples" else "samples=sheet" for name, value in given.items())
            return f"fewmark.adapt({', '.join(['model', 'matrix', *texts])})"
        words = [word for name, value in given.items() if name not in _NOT_OPTIONS for word in _option(name, value)]
        return shlex.join(["fewmark", "adapt", *map(str, files), *words, "--out", _free_name(self.site)])


def _each(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{column}={','.join(map(str, _each(wanted)))}" for column, wanted in value.items()]
    return list(value) if isinstance(value, list | tuple) else [value]


def _option(name: str, value: Any) -> list[str]:
    if name == "samples_in_rows":
        return ["--samples-in-rows" if value else "--samples-in-columns"]
    flag = f"--{_OPTION_NAMES.get(name, name).replace('_', '-')}"
    return [word for one in _each(value) for word in (flag, str(one))]


def _free_name(site: str) -> str:
    stem = re.sub(r"\W+", "-", f"adapted {site}").strip("-")[:60]
    names = (f"{stem}{f'-{number}' * (number > 1)}.fewmark" for number in range(1, 1000))
    return next((name for name in names if not Path(name).exists()), "NEW.fewmark")


def next_step(signature: Signature, cohort: Cohort, invocation: Invocation) -> str:
    """Say what to do about a shifted cohort. Adapting without labels is tried first, so that the advice will work.

    Parameters
    ----------
    signature : Signature
        The model.
    cohort : Cohort
        The shifted samples.
    invocation : Invocation
        How they were given.

    Returns
    -------
    str
        A sentence, and then the command on a line of its own where there is one.
    """
    if obstacle := why_not_adaptable(signature):
        return obstacle
    try:
        adapted(signature, cohort.judged())
    except FewmarkError:
        pass
    else:
        needs_sheet = invocation.options.get("where") or signature.model.sheet_columns
        sheet = invocation.options.get("samples") if needs_sheet else None
        command = invocation.adapt_command(samples=sheet, label=None, keep_labels=None, group=None)
        return f"If they are the model's classes on another platform, adapt the model to them:\n{command}"
    if cohort.label is not None and cohort.shape[0] >= FEWEST_LABELLED:
        return (
            "These samples do not allow adapting without labels. This adapts with them, and the new model must then be "
            f"validated on others (or keep some back with --where):\n{invocation.adapt_command()}"
        )
    known = Invocation(invocation.model, "KNOWN.tsv", invocation.options)
    return (
        "These samples do not allow adapting without labels. Train with --recipe portable, which needs no samples "
        "from a new platform; or measure five known samples of each class there, and adapt on those:\n"
        + known.adapt_command(samples="SHEET.tsv", label="COLUMN", where=None)
    )
