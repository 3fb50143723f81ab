"""`inspect` tells the kinds of file apart, and offers a command that fits."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from fewmark.api.inspect import inspect
from fewmark.cli import app

MATRIX = "gene\ta\tb\tc\td\ng1\t0.1\t0.2\tNA\t0.4\ng2\t0.5\t0.6\t0.7\t0.8\n"
SHEET = "sample,age,sex,tumour subtype,patient\na,31,f,[red]X,p\nb,42,f,[red]X,p\nc,53,m,Y,q\nd,64,m,Y,r\n"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (MATRIX, "matrix"),
        ("sample,label,cg00000001\na,X,0.5\nb,Y,0.25\n", "matrix"),
        (SHEET, "samples"),
        ("probe\tgene\ncg1\tA\n", "annotation"),
        ("mirna\tgene\nhsa-miR-1\tA\n", "annotation"),
        ("s1\t\tA\ns2\t\tA\tB\ns3\t\tA\tB\tC\n", "gene-sets"),
        ("1\t2\t0.5\n1\t3\t0.25\n", "network"),
        ("A\nB\n", "ids"),
    ],
)
def test_kinds(save, text, kind):
    assert inspect(save(text))["kind"] == kind


def test_the_next_command_names_a_label_that_discover_accepts_and_the_patients(save):
    rows = [f"s{n},line{n // 2},{'XYZ'[n // 4]},p{max(n, 1)}" for n in range(10)]
    sheet = save("\n".join(["sample,cell type,treatment,patient", *rows]), "sheet")
    matrix = save("gene," + ",".join(f"s{n}" for n in range(10)) + "\ng1" + ",2.5" * 10 + "\n", "my matrix")
    facts = inspect(matrix, sheet)
    assert facts["label_candidates"] == {
        "cell type": {f"line{n}": 2 for n in range(5)},
        "treatment": {"X": 4, "Y": 4, "Z": 2},
    }
    options = [
        "--samples",
        str(sheet),
        "--label",
        "treatment",
        "--min-class-size",
        "3",
        "--group",
        "patient",
        "--out",
        "results",
    ]
    assert shlex.split(facts["next"]) == ["fewmark", "discover", str(matrix), *options]


def test_the_command_prints_text_as_it_is_and_json(save):
    command = ["inspect", str(save(MATRIX)), "--samples", str(save(SHEET, "sheet"))]
    assert "[red]X (2)" in CliRunner().invoke(app, command).output
    facts = json.loads(CliRunner().invoke(app, [*command, "--json"]).output)
    assert [facts[key] for key in ("n_samples", "n_features", "n_missing", "first_value")] == [4, 2, 1, 0.1]
