"""Figures in Python."""

import html
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import fewmark
from fewmark.report.figures.style import house_style
from fewmark.report.plot import charts_of


def test_the_figures_on_offer_are_those_of_the_report(results):
    found = results("everything")
    assert set(found.figures) == {path.stem for path in (found.folder / "figures").glob("*.svg")}


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("case", ["everything", "network"])
def test_every_figure_stays_inside_the_axes_that_it_is_given(results, case):
    found = results(case)
    for name, chart in charts_of(found).items():
        figure = Figure((8, 4))
        other, axes = figure.subplots(1, 2)
        with house_style():
            chart.drawing.on(axes)
        assert figure.axes == [other, axes], name
        assert not (other.has_data() or figure.artists or figure.legends), name
        assert axes.has_data() or axes.child_axes or axes.artists, name
        renderer = FigureCanvasAgg(figure).get_renderer()
        for text in (text for text in axes.texts + axes.artists if isinstance(text, Text)):
            corners = text.get_window_extent(renderer).get_points()
            assert all(axes.bbox.padded(2).contains(*corner) for corner in corners), (name, text)


def test_a_curve_is_drawn_in_the_users_own_axes_with_its_area(results):
    found, figure = results("one_marker"), Figure()
    axes = figure.subplots()
    assert found.plot("roc", ax=axes) is figure
    points = found.roc[["false_positive_rate", "true_positive_rate"]].to_numpy()
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), points)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("1 − specificity", "Sensitivity")
    assert f"AUC {found.summary['positive']['auc']:.3f}" in axes.get_legend().texts[0].get_text()


def test_a_new_figure_shows_in_a_notebook_and_leaves_the_users_settings_alone(results):
    with matplotlib.rc_context({"font.size": 30}):
        figure = fewmark.Results.read(results("everything").folder).plot("confusion")
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert matplotlib.rcParams["font.size"] == 30


def test_mistakes_get_advice(results):
    with pytest.raises(fewmark.FewmarkError, match="Did you mean 'confusion'"):
        results("one_marker").plot("confusion_matrix")
    with pytest.raises(fewmark.FewmarkError, match="one matplotlib Axes"):
        results("one_marker").plot("roc", ax=Figure().subplots(2))


def test_a_model_shows_itself_in_a_notebook(results):
    found = results("everything")
    shown, score = found.model._repr_html_(), found.summary["held_out"]["balanced_accuracy"]
    assert all(html.escape(name) in shown for name in [*found.model.classes, *found.model.panel])
    assert f"{score['value']:.3f} (95% interval {score['low']:.3f} to" in shown
    assert "<script" not in shown
    for model in [*found.all_models().values(), fewmark.load(Path(__file__).parents[1] / "api/format-1/results")]:
        assert "Balanced accuracy" in model._repr_html_()
