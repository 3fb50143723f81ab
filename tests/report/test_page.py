import html
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark import Results
from fewmark.report.blocks import Table
from fewmark.report.catalogue import TABLES
from fewmark.report.page import render
from fewmark.report.tables import cells_of
from fewmark.report.wording import percent
from tests.report.cases import BATCHES, CASES, CLASSES, FEATURES, SAMPLE


def page_of(results):
    return (results.folder / "report.html").read_text(encoding="utf-8")


def figures_of(results):
    return re.findall(r'<figure id="figure-(\w+)"', page_of(results))


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("case", CASES)
def test_every_figure_is_saved_twice_and_no_gap_shows_as_a_word(results, case):
    found = results(case)
    page, figures = page_of(found), figures_of(found)
    saved = sorted(path.name for path in (found.folder / "figures").iterdir())
    assert saved == sorted(f"{name}.{kind}" for name in figures for kind in ("pdf", "svg"))
    for name in figures:
        assert ElementTree.parse(found.folder / f"figures/{name}.svg").find(".//{*}text") is not None
        assert b"/FontFile2" in (found.folder / f"figures/{name}.pdf").read_bytes()
    text = re.sub(r"<(style|script)>.*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)
    assert not re.findall(r"\b(?:nan|NaN|None(?! [fwpi]))\b|&lt;NA", text)
    assert "For research, not for diagnosis" in text
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))


def test_the_first_screen_has_the_honest_score_and_every_warning(results):
    found = results("everything")
    head = html.unescape(page_of(found).split("<header")[1].split("</header>")[0])
    score = found.summary["held_out"]["balanced_accuracy"]
    assert f"<b>{percent(score['value'])}</b> <small>95% interval {percent(score['low'])} to" in head
    assert f"<b>{percent(1 - found.summary['calls']['call_rate']['value'])}</b>" in head
    assert found.summary["warnings"]
    assert all(warning in head for warning in [*found.summary["warnings"], found.summary["comparison"]["verdict"]])
    assert "selection on all samples" not in head


def test_sections_appear_only_where_they_apply(results):
    rich = {"comparison_heat_map", "overlap_by_gene", "published_protocol", "clusters_chosen", "target_network"}
    assert rich | {"class_by_batch", "permutations", "enrichment_panel", "heat_map"} <= set(
        figures_of(results("everything"))
    )
    assert not (rich | {"heat_map", "sample_map", "dropout"}) & set(figures_of(results("one_marker")))
    assert "No marker was found for 2 classes" in page_of(results("no_marker"))
    assert set(figures_of(results("no_marker"))) == {"confusion", "sensitivity"}


def test_names_stay_text(results):
    found = results("everything")
    page = page_of(found)
    for name in [*BATCHES, *CLASSES, *FEATURES, SAMPLE]:
        assert html.escape(name, quote=False) in page
    assert page.count("<script") == 1
    assert not re.search(r"<(img|u|i|em)\b|<b>bold", page)
    drawn = [text.text for text in ElementTree.parse(found.folder / "figures/roc.svg").iterfind(".//{*}text")]
    assert set(CLASSES) <= {text.partition(", AUC")[0] for text in drawn}
    assert "\n'=SUM(A1)" in (found.folder / "classes.tsv").read_text(encoding="utf-8")


def test_a_users_own_table_is_shown_as_it_is(results):
    section = page_of(results("everything")).split('id="further-tables"')[1].split("</section>")[0]
    assert ">my_column<" in section
    assert "&lt;u&gt;mine" in section


def test_unsaved_results_give_the_same_tables_whatever_marks_a_blank(results):
    def rows(page):
        return re.findall(r"<tr><td.*", page)

    found = results("one_marker")
    blanked = {name: table.mask(table.isin([""]), None) for name, table in Results.read(found.folder).tables.items()}
    page = render(Results(found.summary, blanked))
    assert rows(page) == rows(page_of(found))
    assert "figures/" not in page


@pytest.mark.parametrize("case", ["validation", "enrichment", "network"])
def test_a_notebook_shows_the_same_figures(results, case):
    shown = html.unescape(results(case)._repr_html_())
    assert re.findall(r'<figure id="figure-(\w+)"', shown) == figures_of(results(case))


def test_drawing_again_gives_the_same_bytes_under_any_matplotlib_settings(results):
    folder = results("one_marker").folder
    before = files_in(folder)
    (folder / "figures/roc.pdf").unlink()
    (folder / "report.html").write_text("old")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        fewmark.redraw(folder)
        assert matplotlib.rcParams["font.size"] == 30
    assert files_in(folder) == before


def test_a_folder_that_cannot_take_the_report_gets_a_clear_error(results, tmp_path):
    shutil.copytree(
        results("enrichment").folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("figures")
    )
    (tmp_path / "figures").write_text("a file in the way")
    before = files_in(tmp_path)
    with pytest.raises(fewmark.FewmarkError, match=re.escape(f"`fewmark report {tmp_path}`")):
        fewmark.redraw(tmp_path)
    assert files_in(tmp_path) == before


def test_the_rankings_of_a_whole_array_are_not_read(results):
    saved = Results.read(results("no_marker").folder)
    saved.summary["data"]["n_features"] = 400_000
    saved.tables.text_columns["rankings"] = None  # reading it would now fail
    assert "rankings.tsv" in render(saved)


def test_files_for_the_manuscript(results):
    found = results("everything")
    assert (found.folder / "methods.txt").read_text(encoding="utf-8").startswith(found.summary["methods"])
    items = pd.read_csv(found.folder / "tripod_ai_checklist.tsv", sep="\t", index_col="topic")
    assert items["item"].tolist() == list(range(1, 28))
    states = items.set_index("item")["filled_in"]
    assert states[[17, 13]].tolist() == ["author", "done"]
    assert set(states[[10, 12, 15, 21]]) == {"partly"}
    assert items.loc["Sample size", "from_this_run"] == "42 samples; classes of 8 to 12."
    assert not (results("network").folder / "tripod_ai_checklist.tsv").exists()


def test_every_table_is_described_on_the_page_and_in_the_manual(results):
    assert {name for case in CASES for name in results(case).tables} - set(TABLES) == {"own_table"}
    manual = (Path(__file__).parents[2] / "docs/result-files.md").read_text(encoding="utf-8")
    assert [name for name in TABLES if f"`{name}.tsv`" not in manual] == []


def test_cells():
    frame = pd.DataFrame(
        {"n": [1200, 3, 4], "auc": [1.0, 1.0, 1.0], "p": [2e-9, 0.25, 1], "r": [-0.0001, np.nan, 0], "gene": ""}
        | {"rank": pd.array([1, None, 2], "Int64"), "chosen": [True, False, True]}
    )
    cells = cells_of(Table("", "", frame, limit=2))
    assert cells.headings == ["n", "AUC", "p", "r", "Rank", "Chosen"]
    assert cells.rows == [("1,200", "1.000", "2.0e-09", "-1.0e-04", "1", "yes"), ("3", "1.000", "0.250", "", "", "no")]
    assert cells.cut == "the first 2 of 3 rows"


def test_a_small_limit_keeps_its_decimal():
    assert [percent(share) for share in (0.0146, 0.05, 0.9854)] == ["1.5%", "5%", "98.5%"]


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [percent(share) for share in (0, 1e-6, 0.5, 0.99999, 1)] == ["0%", "0.1%", "50%", "99.9%", "100%"]


def test_the_folds_panels_are_not_called_the_chosen_one(results):
    found = results("everything")
    baselines = page_of(found).split("Baselines on the same folds")[1].split("</table>")[0]
    assert "the chosen panel" not in baselines
    assert f"The final panel, chosen on all samples, has {len(found.panel)} markers." in baselines


def test_a_comparison_opens_with_its_verdict(results):
    found = results("everything")
    assert html.unescape(page_of(found)).index(found.summary["comparison"]["verdict"]) < page_of(found).index('"lead"')
