"""What the terminal shows: help, and the closing summary."""

import re

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import fewmark
from fewmark.cli import COMMANDS, app
from fewmark.cli.summary import print_summary
from tests.support import planted


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_no_python_type_and_every_name_whole(command):
    text = CliRunner().invoke(app, [command, "--help"], env={"COLUMNS": "60"}).output
    assert not re.findall(r"<[\w\[][^>]*>|[{}…]", text)
    names = {name for option in get_command(app).commands[command].params for name in option.opts if "--" in name}
    assert names <= set(re.findall(r"--[\w-]+", text))


def test_the_closing_summary_has_genes_the_auc_and_gene_sets(tmp_path, capsys):
    X, y = planted((15, 15), 60, 4)
    matrix = pd.DataFrame(X).add_prefix("probe")
    genes, sets = tmp_path / "genes.tsv", tmp_path / "sets.gmt"
    genes.write_text("probe\tgene\n" + "".join(f"probe{number}\tGENE{number}\n" for number in range(60)))
    members = {"planted": range(4), "others": range(4, 60)}
    sets.write_text("".join(f"{name}\t\t" + "\t".join(f"GENE{n}" for n in own) + "\n" for name, own in members.items()))
    results = fewmark.discover(matrix, y, panel_size=4, annotation=genes, gene_sets=[sets], jobs=1)
    results.folder = tmp_path
    print_summary(results)
    text, first = capsys.readouterr().out, results.panel["feature"][0]
    assert f"{first} ({first.replace('probe', 'GENE')})" in text
    assert re.search(rf"AUC +{results.summary['held_out']['auc']['value']:.3f} \(95% interval", text)
    assert "Gene sets enriched in the panel: planted (FDR" in text
