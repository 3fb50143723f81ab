"""Running an exported model in R and in LibreOffice, and comparing its answers with those of `predict`."""

import os
import shutil
import subprocess
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from fewmark.exports.calculation.preparation import covariates_of, without_profile
from fewmark.exports.calculation.whole import RESULTS
from fewmark.exports.workbook import HEADER_ROW

RSCRIPT, OFFICE = shutil.which("Rscript"), shutil.which("soffice")

# Types each line of FOLDER/typed.tsv into the workbook as a user would, and notes what the workbook then shows.
_MACRO = f"""
Sub Main
  Dim hidden(0) As New com.sun.star.beans.PropertyValue
  hidden(0).Name = "Hidden" : hidden(0).Value = True
  On Error GoTo Finish
  For Each folder In Split(Environ("WORKBOOKS"), "|")
    book = StarDesktop.loadComponentFromURL(folder & "/calculator.xlsx", "_blank", 0, hidden())
    front = book.Sheets(0)
    Open folder & "/typed.tsv" For Input As #1
    Open folder & "/shown.tsv" For Output As #2
    Line Input #1, nResults
    Do While Not EOF(1)
      Line Input #1, typed
      parts = Split(typed, Chr(9))
      ReDim entries(UBound(parts) - 1)
      For i = 1 To UBound(parts)
        If Left(parts(i), 1) = "'" Then entry = Mid(parts(i), 2) Else entry = Val(parts(i))
        entries(i - 1) = Array(IIf(True, entry, 0))
      Next
      front.getCellRangeByPosition(1, {HEADER_ROW}, 1, {HEADER_ROW - 1} + UBound(parts)).setDataArray(entries)
      shown = parts(0)
      For Each cell In front.getCellRangeByPosition(6, {HEADER_ROW}, 6, {HEADER_ROW - 1} + Val(nResults)).getDataArray()
        shown = shown & Chr(9) & Replace(Replace(cell(0), Chr(10), "<LF>"), Chr(9), "<TAB>")
      Next
      Print #2, shown
    Loop
    Close
    book.close(True)
  Next
Finish:
  StarDesktop.terminate()
End Sub
"""


def read_predictions(path):
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    return _with_numbers(table)


def _with_numbers(table):
    numeric = [name for name in table if name in ("confidence", "distance") or name.lstrip("'").startswith("p_")]
    return table.assign(**{name: pd.to_numeric(table[name]) for name in numeric})


def rscript(folder, *arguments, **environment):
    command = [RSCRIPT, "--vanilla", folder / "predict.R", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def in_r(folder, matrix_file, *sheet_file, **environment):
    """The predictions of the script in `folder`."""
    out = folder / f"of-{matrix_file.name}.tsv"
    done = rscript(folder, matrix_file, out, *sheet_file, **environment)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return read_predictions(out)


def to_type(model, matrix, sheet=None):
    """What a user types for each sample: the workbook's features, and any library size and covariates."""
    typed = matrix.reindex(columns=without_profile(model.model).inputs)
    if model.model.needs_profile:
        typed["library size"] = matrix.reindex(columns=model.model.inputs).astype(float).sum(axis=1)
    for covariate in covariates_of(model.model).values():
        cells = sheet[covariate.column]
        typed[covariate.column] = cells if covariate.levels else pd.to_numeric(cells)
    return typed


def in_libreoffice(jobs, profile):
    """For each (folder, classes, samples × typed values), what its workbook shows. One process does them all."""

    def written(cell):
        return "'" if pd.isna(cell) else f"'{cell}" if isinstance(cell, str) else repr(float(cell))

    for folder, classes, typed in jobs:
        lines = ["\t".join([str(number), *map(written, row)]) for number, row in enumerate(typed.to_numpy(object))]
        (folder / "typed.tsv").write_text("\n".join([str(len(RESULTS) + len(classes)), *lines]) + "\n", "utf-8")
    office = [OFFICE, f"-env:UserInstallation={profile.as_uri()}", "--headless", "--norestore"]
    environment = os.environ | {"WORKBOOKS": "|".join(job[0].as_uri() for job in jobs), "LC_ALL": "C.UTF-8"}
    if not profile.exists():
        subprocess.run([*office, "--terminate_after_init"], check=True, capture_output=True, env=environment)
    (profile / "user/basic/Standard/Module1.xba").write_text(
        '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" '
        f'script:language="StarBasic">{escape(_MACRO)}</script:module>'
    )
    subprocess.run([*office, "macro:///Standard.Module1.Main"], capture_output=True, env=environment, timeout=900)
    for folder, classes, typed in jobs:
        lines = (folder / "shown.tsv").read_text("utf-8").splitlines()
        rows = [[cell.replace("<LF>", "\n").replace("<TAB>", "\t") for cell in line.split("\t")[1:]] for line in lines]
        assert len(rows) == len(typed), f"LibreOffice stopped in {folder}"
        yield _with_numbers(pd.DataFrame(rows, columns=[*RESULTS, *(f"p_{name}" for name in classes)]))


def differences(found, expected):
    """The largest gap in a probability, and the number of samples that differ in each column of text."""
    columns = [name for name in expected if name.startswith("p_")]
    gaps = np.abs(found[columns].to_numpy() - expected[columns].to_numpy())
    is_same = {name: found[name].to_numpy() == expected[name].to_numpy() for name in ("call", "predicted", "possible")}
    causes = [table["reason"].str.split(":").str[0].to_numpy() for table in (found, expected)]
    is_same["reason"] = causes[0] == causes[1]
    return float(gaps.max()), {name: int((~same).sum()) for name, same in is_same.items()}
