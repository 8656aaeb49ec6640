"""`Result.plot`, and the view in a notebook."""

import io
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from tests.report.conftest import AWKWARD, ODD_KINDS, clusters, fit, odd_result
from tsnemble.errors import InputError


def svg_of(figure):
    figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def colours_of(axes, result):
    """Of each row, whatever order the points are drawn in."""
    (points,) = axes.collections
    rows = [np.flatnonzero((result.embedding == xy).all(axis=1))[0] for xy in points.get_offsets()]
    assert sorted(rows) == list(range(len(result.ids)))
    return points.get_facecolors()[np.argsort(rows)]


def test_users_text_is_drawn_as_it_is_and_can_be_edited(result):
    svg = svg_of(figure := result.plot())
    for text in ("$x^$", "_first", "$$α$$", "&lt;script&gt;alert(1)&lt;/script&gt;", "Consensus"):
        assert f">{text}</text>" in svg
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/CIDFontType2" in pdf.getvalue()


@pytest.mark.filterwarnings("error")
def test_any_letter_is_drawn_in_a_font_that_has_it_or_is_spelled_out(result, monkeypatch):
    names = np.array(["T细胞", "bell\x07\x1b[31m", "a ⌚"] * 100, object)[:200]
    result.plot(color=names)._repr_png_()  # with whatever fonts this machine has

    shipped = font_manager.findSystemFonts(matplotlib.get_data_path())  # STIX has a watch
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: shipped)
    (figure := result.plot(color=names))._repr_png_()
    texts = {text.get_text() for text in figure.legends[0].get_texts()}
    assert texts == {r"T\u7ec6\u80de", r"bell\x07\x1b[31m", "a ⌚"}


def test_the_points_are_the_map_and_the_colours_the_measure(result):
    green = colours_of(result.plot(color="stability").axes[0], result)[
        result.stability.argsort(), 1
    ]
    assert (np.diff(green) >= 0).all()
    assert green[0] < green[-1]


def test_it_draws_on_the_users_axes_with_their_array_palette_and_size(result):
    left, right = (figure := Figure()).subplots(1, 2)
    depth = pd.Series(np.linspace(0, 1, 200), result.ids, name="depth")
    assert result.plot(color=depth[::-1], ax=left, palette="gray", size=3) is figure
    np.testing.assert_allclose(colours_of(left, result)[:, 0], depth, atol=0.02)
    assert left.collections[0].get_sizes().tolist() == [3]
    assert figure.axes[2].get_ylabel() == "depth"

    result.plot(ax=right, palette={AWKWARD[1]: "red"})
    red = (colours_of(right, result) == (1, 0, 0, 1)).all(axis=1)
    np.testing.assert_array_equal(red, result.labels == AWKWARD[1])
    assert len(right.get_legend().get_texts()) == 5


def test_a_long_legend_leaves_most_of_the_figure_to_the_maps():
    (figure := odd_result("100 long labels").plot("maps")).draw_without_rendering()
    legend = figure.legends[0].get_window_extent()
    assert legend.width < figure.bbox.width / 4
    assert figure.bbox.contains(*legend.max)
    assert "20 largest of 100" in figure.legends[0].get_title().get_text()


def test_forty_labels_each_look_different():
    X, which = clusters(40, 6)
    (legend,) = fit(X, which).plot().legends
    assert len({(mark.get_color(), mark.get_marker()) for mark in legend.legend_handles}) == 40


def test_long_names_that_start_alike_stay_distinct():
    X, which = clusters(2, 20)
    names = [f"effector memory CD8-positive, alpha-beta T cell, {end}" for end in ("young", "old")]
    (legend,) = fit(X, np.array(names)[which]).plot().legends
    assert [text.get_text().split()[-1] for text in legend.get_texts()] == ["old", "young"]


@pytest.mark.parametrize(
    ("what", "panels"), [("maps", 5), ("repeats", 4), ("history", 2), ("best", 1)]
)
def test_each_kind_of_figure(result, what, panels):
    assert len(result.plot(what).axes) == panels


@pytest.mark.parametrize("kind", ODD_KINDS)
def test_odd_results_are_drawn(kind):
    assert odd_result(kind).plot("maps")._repr_png_().startswith(b"\x89PNG")


def test_an_unknown_choice_is_refused_with_the_known_ones(result):
    with pytest.raises(InputError, match="label, cluster, stability, faithfulness, wander"):
        result.plot(color="batch")
    with pytest.raises(InputError, match="map, maps, repeats, history"):
        result.plot("umap")
    with pytest.raises(InputError, match="200 rows"):
        result.plot(color=[1, 2])
    with pytest.raises(InputError, match="some of the rows"):
        result.plot(color=[None] * 200)
    with pytest.raises(InputError, match="palette"):
        result.plot(palette=["reddish"])
    with pytest.raises(InputError, match="one map"):
        result.plot("maps", ax=Figure().subplots())


def test_a_notebook_gets_findings_and_a_picture(result):
    html = pickle.loads(pickle.dumps(result))._repr_html_()
    assert "All 5 groups stand apart" in html
    assert "data:image/png" in html
    assert AWKWARD[0] not in html
