"""`Result.plot`, and the view in a notebook."""

import io
import pickle

import matplotlib
import numpy as np
import pytest

from tests.report.conftest import AWKWARD, ODD_KINDS, clusters, fit, odd_result
from tsnemble.errors import InputError


def test_users_text_is_drawn_as_it_is(result):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result.plot().savefig(svg := io.StringIO(), format="svg")
    for text in ("$x^$", "_first", "$$α$$", "&lt;script&gt;alert(1)&lt;/script&gt;"):
        assert f">{text}</text>" in svg.getvalue()


def test_the_points_are_the_map_and_the_colours_the_measure(result):
    (points,) = result.plot(color="stability").axes[0].collections
    rows = [np.flatnonzero((result.embedding == xy).all(axis=1))[0] for xy in points.get_offsets()]
    assert sorted(rows) == list(range(len(result.ids)))
    green = points.get_facecolors()[np.argsort(result.stability[rows]), 1]
    assert (np.diff(green) >= 0).all()
    assert green[0] < green[-1]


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
    with pytest.raises(InputError, match="label, stability, faithfulness, wander"):
        result.plot(color="batch")
    with pytest.raises(InputError, match="map, maps, repeats, history"):
        result.plot("umap")


def test_a_notebook_gets_findings_and_a_picture(result):
    html = pickle.loads(pickle.dumps(result))._repr_html_()
    assert "All 5 groups stand apart" in html
    assert "data:image/png" in html
    assert AWKWARD[0] not in html
