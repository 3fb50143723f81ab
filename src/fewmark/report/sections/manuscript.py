"""What a manuscript needs: the methods, and the record of the run."""

from typing import Any

import pandas as pd

from fewmark.report.blocks import Blocks, Facts, Run, Table, Text
from fewmark.report.catalogue import TABLES
from fewmark.report.checklist import CHECKLIST, SOURCE, checklist
from fewmark.report.wording import heading, sentences

METHODS = "methods.txt"


def _paragraph(run: Run) -> str:
    if "methods" in run.summary:
        return run.summary["methods"]
    software = f"Gene set enrichment was tested with fewmark {run.fact('versions.fewmark')}"
    return sentences(f"{software}, with Benjamini-Hochberg false discovery rates.", run.fact("enrichment.notes", ()))


def methods_text(run: Run) -> str:
    citations = "\n".join(run.fact("citations", ()))
    parts = _paragraph(run), run.fact("interval_method"), citations and f"Cited\n{citations}"
    return "\n\n".join(filter(None, parts)) + "\n"


def methods(run: Run) -> Blocks:
    yield Text(f"This paragraph was written from what was run, and is saved as {METHODS}.")
    yield Text(_paragraph(run), "manuscript")
    if citations := run.fact("citations"):
        yield Facts({"Cited": "; ".join(citations)})
    caption = (
        f"After the topics of TRIPOD+AI ({SOURCE}). It is an aid, not the official form. Items marked 'author' or "
        "'partly' need what only you know."
    )
    yield Table("Reporting checklist", caption, checklist(run), CHECKLIST, folded=True)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} = {_shown(item)}" for key, item in value.items())
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(value)


def record(run: Run) -> Blocks:
    said = run.fact("enrichment.notes", ())
    yield Text(sentences(note for note in run.fact("notes", ()) if note not in said))
    given = {name: value for name, value in run.fact("settings", {}).items() if value not in (None, [])}
    yield Facts({heading(name): _shown(value) for name, value in given.items()}, "Settings and seed")
    for recipe in run.fact("recipes", ()):
        steps = {heading(role): "; ".join(listed) for role, listed in recipe["steps"].items() if listed}
        yield Facts({"Description": recipe["description"], **steps}, f"The recipe '{recipe['name']}'")
    yield Facts(run.fact("versions", {}), "Software versions")
    checksums = run.fact("checksums", {}) | {"run": run.fact("run_key")}
    yield Facts({heading(name): _shown(value) for name, value in checksums.items() if value}, "Checksums")
    files = {"summary.json": "The figures of this page, with settings, versions and checksums"}
    files |= {f"{name}.tsv": TABLES.get(name, "") for name in sorted(run.tables)}
    yield Table("Result files", "", pd.DataFrame(files.items(), columns=["file", "contents"]), folded=True)


def further_tables(run: Run) -> Blocks:
    """Tables that a user's own explainer saved."""
    for name in run.tables:
        if name not in TABLES:
            frame = run[name].copy(deep=False)
            frame.attrs["verbatim"] = list(frame.columns)
            yield Table(name, "", frame, name)
