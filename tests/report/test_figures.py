import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.cluster.hierarchy import leaves_list, linkage

from fewmark.report.blocks import Chart, Run
from fewmark.report.contents import contents
from fewmark.report.figures import clusterings, curves, grids, rows
from fewmark.report.figures.names import fitted, width_of
from fewmark.report.figures.style import house_style
from tests.report.cases import label_faults


def faults_of(drawing):
    """In the PDF's own font, which is wider than the page's."""
    figure = drawing.figure()
    boxes, canvas = [], FigureCanvasAgg(figure)
    renderer = canvas.get_renderer()
    renderer.draw_text = lambda *_, mtext, **__: boxes.append((mtext.get_text(), *mtext.get_window_extent().extents))
    figure.draw(renderer)
    return label_faults(boxes, (0, 0, *figure.bbox.size))


@pytest.mark.parametrize("case", ["everything", "many_classes"])
def test_no_label_overlaps_another_or_the_edge(results, case):
    with house_style():
        blocks = [block for section in contents(Run(results(case)))[1].values() for block in section]
        faults = {block.name: faults_of(block.drawing) for block in blocks if isinstance(block, Chart)}
    assert {name: found for name, found in faults.items() if found} == {}


def test_the_check_of_labels_can_fail():
    boxes = [("a", 0, 0, 30, 10), ("b", 20, 2, 50, 12), ("c", 90, 0, 120, 10)]
    assert label_faults(boxes, (0, 0, 100, 100)) == ["c is clipped", "a overlaps b"]


def test_figures_of_large_runs_fit_too():
    names, rng = [f"signal-to-noise-pim-regression-{number}" for number in range(48)], np.random.default_rng(0)
    sizes = np.geomspace(1, 400_000, 20)
    edges = pd.DataFrame({"left": names, "right": [f"G{number % 7}" for number in range(48)], "weight": 1})
    with house_style():
        figures = [
            rows.dots(names, {"": (rng.normal(size=48) / 1000, rows.STRONG)}, "Difference", reference=0),
            curves.lines({name: np.c_[sizes, rng.random(20)] for name in names[:8]}, ("x", "y"), counts=True),
            grids.links(edges, ("Upper split", "Lower split")),
            grids.counts_by_row(pd.DataFrame(rng.integers(0, 20_000, (2, 48)), ["A", "B"], names), ("Batch", "Class")),
        ]
        assert [faults_of(figure) for figure in figures] == [[]] * 4


def test_a_count_stands_in_the_row_and_column_of_its_names():
    with house_style():
        figure = grids.counts_by_row(pd.DataFrame([[5, 7], [0, 9]], ["r1", "r2"], ["c1", "c2"]), ("x", "y")).figure()
    places = {text.get_text(): text.get_position() for text in figure.artists}
    assert places["7"] == pytest.approx((places["c2"][0], places["r1"][1]))


def test_the_heat_map_names_the_band_that_a_marker_is_high_in():
    labels = np.repeat(["a", "b", "c"], [3, 40, 9])
    values = pd.DataFrame({f"marks {name}": (labels == name) * 1.0 for name in "cab"})
    with house_style():
        figure = clusterings.heat_map(values, labels).figure()
    image, texts = figure.axes[0].images[0].get_array(), [text.get_text() for text in figure.artists]
    markers, bands = texts[:3], texts[3:6]
    assert [f"marks {bands[3 * row.argmax() // len(row)]}" for row in image] == markers


def test_leaves_are_ordered_as_in_scipy():
    merges = linkage(np.random.default_rng(0).normal(size=(40, 3)), "ward")
    assert clusterings._tree(merges)[0].tolist() == leaves_list(merges).tolist()


@given(st.lists(st.text("iW $\n-1", max_size=30), max_size=6, unique=True))
def test_shortened_names_fit_on_one_line_and_still_differ(middles):
    with house_style():
        short = fitted([f"a long common start {middle} and a common end" for middle in middles], 1.0)
        assert len(set(short)) == len(middles)
        assert all(width_of(name) <= 1.1 and name.isprintable() for name in short)


def test_shortened_names_keep_what_tells_them_apart():
    names = [f"Undifferentiated sarcoma with {gene} rearrangement, high grade" for gene in ("CIC", "BCOR")]
    with house_style():
        short = fitted(names, 1.5)
        assert fitted(names[::-1], 1.5) == short[::-1]
    assert "CIC" in short[0]
    assert "BCOR" in short[1]
