"""Matplotlib figures. They need no screen, and leave pyplot's state alone."""

import io
import math
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from tsnemble.dataset import as_columns
from tsnemble.errors import InputError
from tsnemble.grouping import Grouping
from tsnemble.report.colourings import OWN, Colouring, Groups, colouring_by, colourings_of, is_empty
from tsnemble.report.colours import PALETTE
from tsnemble.report.map_views import MapView, compared_views, map_view, repeat_views
from tsnemble.report.paints import LEGEND_ROWS, MARKERS, Paint, Palette, paint_of
from tsnemble.report.result_data import MAP_TITLES, Map, ResultData, main_name
from tsnemble.report.sampling import Sample

_MOST_POINTS = 200_000  # in a figure
_MOST_PANEL_POINTS = 15_000  # on one of several maps
_MOST_VECTOR_POINTS = 5_000  # more would slow a drawing program down, so they become a picture
_FRAME = {"color": "0.85", "linewidth": 0.6}
_EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


class _Figure(Figure):
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Text stays text, for a drawing program. The salt makes an SVG the same every time."""
        with matplotlib.rc_context(_EDITABLE_TEXT | {"svg.hashsalt": "tsnemble"}):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Jupyter shows a figure by itself only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png", dpi=100)
        return picture.getvalue()


def plot(
    result: ResultData,
    what: str = "map",
    color: Any = None,
    ax: Axes | None = None,
    palette: Palette = None,
    size: float | None = None,
) -> Figure:
    """See `Result.plot`."""
    several = ["maps", *["repeats"] * bool(result.agreement), "history"]
    if what not in (choices := ["map", *several, *result.maps]):
        raise InputError(f"what must be one of {', '.join(choices)}, but is {what!r}.")
    if ax is not None and what in several:
        raise InputError(f"ax holds one map, so what cannot be {what!r}.")
    if what == "history":
        return _plot_history(result)
    views = [map_view(result, what if what in result.maps else main_name(result))]
    if what in several:
        views = (compared_views if what == "maps" else repeat_views)(result)

    colouring = _colouring(result, color)
    most = min(_MOST_PANEL_POINTS, _MOST_POINTS // len(views)) if views[1:] else _MOST_POINTS
    groupings = [colouring.grouping] if isinstance(colouring, Groups) else []
    sample = Sample.of(len(result.ids), most, groupings)
    maps = [view.points(sample.rows) for view in views]
    paint = paint_of(colouring, palette, maps[0], sample)
    if groupings and views[0].name != main_name(result):  # a group has one colour on every map
        main = map_view(result, main_name(result)).points(sample.rows)
        paint = replace(paint_of(colouring, palette, main, sample), tags=paint.tags)
    if ax is None:
        figure, panels = _new_figure(maps, paint, 2.4 if what == "repeats" else 3.4)
    else:
        figure, panels = _beside(ax, maps[0], paint), [ax]
    for axes, view, y in zip(panels, views, maps, strict=True):
        _draw(axes, y, paint, size, tagged=axes is panels[0] and what != "repeats")
        title = f"{view.title}\n{_scores(result, view)}" if what in several else view.title
        axes.set_title(title, fontsize=8 if what == "repeats" else 10, y=1)

    notes = {
        f"A sample of {len(sample.rows):,} of the {len(result.ids):,} rows"
        f"{', with more of the rare groups' * bool(groupings)}.": len(sample.rows)
        < len(result.ids),
        "Heights on a 1-D map are random.": any(y.shape[1] == 1 for y in maps),
    }
    if note := " ".join(text for text, applies in notes.items() if applies):
        corner = {"xycoords": panels[-1] if ax else "figure fraction", "annotation_clip": False}
        panels[-1].annotate(note, (0.01, 0.01), fontsize=7, color="0.4", **corner)
    return figure


def _colouring(result: ResultData, color: Any) -> Colouring:
    if color is None:
        return next(colourings_of(result))[1]
    if isinstance(color, str):
        return _colouring_called(result, color)
    given = as_columns(color, result.ids, len(result.ids), "values")
    colourings = [colouring_by("" if name == "values" else name, x) for name, x in given.items()]
    if len(colourings) != 1 or is_empty(colourings[0]):
        raise InputError("color must be one column, with a value for some of the rows.")
    return colourings[0]


def _colouring_called(result: ResultData, color: str) -> Colouring:
    known = dict(colourings_of(result))
    if result.clusters is not None:  # even if there is only one
        clusters = Groups("Found clusters", "Cluster", Grouping.of_clusters(result.clusters))
        known.setdefault("cluster", clusters)
    key = "label" if color in list(result.label_columns)[:1] and color not in known else color
    if chosen := known.get(key) or known.get(OWN + key):
        return chosen
    names = ", ".join(key.removeprefix(OWN) for key in known)
    raise InputError(f"color must be an array or one of {names}, but is {color!r}.")


def _new_figure(maps: list[Map], paint: Paint, side: float) -> tuple[Figure, list[Any]]:
    """A grid of panels, each `side` inches wide unless it is alone, with the key on its right."""
    count, key = len(maps), paint.key_inches
    side = side if count > 1 else 5.5
    across = max(min(count, 5), math.isqrt(count))
    down = math.ceil(count / across)
    height = max(down * (side + 0.6), 0.18 * min(len(paint.entries), LEGEND_ROWS) + 0.4)
    width = across * side + key
    figure, right = _Figure((width, height), dpi=200 if count > 1 else 300), 1 - key / width
    edges = {"left": 0.01, "right": right, "bottom": 0.25 / height, "top": 1 - 0.5 / height}
    grid = figure.add_gridspec(down, across, wspace=0.05, hspace=0.2, **edges)
    solid: dict[str, Any] = {"projection": "3d", "computed_zorder": False}  # tags stay in front
    panels = [
        figure.add_subplot(grid[index], **(solid if y.shape[1] == 3 else {}))
        for index, y in enumerate(maps)
    ]
    if paint.bar:
        paint.add_bar(figure, cax=figure.add_axes((right + 0.15 / width, 0.25, 0.14 / width, 0.5)))
    else:
        paint.add_legend(figure, right)
    return figure, panels


def _beside(ax: Any, y: Map, paint: Paint) -> Any:
    """Put the key beside the user's axes, and return their figure."""
    if (y.shape[1] == 3) != (ax.name == "3d"):
        raise InputError(
            f"ax must have projection='3d' for a 3-D map alone; this is {y.shape[1]}-D."
        )
    if paint.bar:
        paint.add_bar(ax.figure, ax=ax, shrink=0.6)
    else:
        paint.add_legend(ax, 1)
    return ax.figure.figure  # that of a subfigure too


def _draw(axes: Any, y: Map, paint: Paint, size: float | None, tagged: bool) -> None:
    rng = np.random.default_rng(0)
    if y.shape[1] == 1:  # spread out at random, or the points would hide each other
        y = np.column_stack([y, rng.uniform(-0.1, 0.1, len(y)) * np.ptp(y)])
    square_inches = axes.bbox.width * axes.bbox.height / axes.figure.dpi**2
    if size is None:
        size = float(np.clip(700 * square_inches / len(y), 0.5, square_inches))
    order = rng.permutation(len(y))  # so that no group is always drawn on top
    shapes = paint.shapes[paint.tints[order]]
    for shape in np.unique(shapes):
        points = order[shapes == shape]
        style = {"s": size, "marker": MARKERS[shape], "rasterized": len(y) > _MOST_VECTOR_POINTS}
        axes.scatter(*y[points].T, c=paint.table[paint.tints[points]], lw=0, **style)
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    for point, words in paint.tags.items() if tagged else ():
        text: Text = axes.text(*y[point], "", ha="center", va="bottom", path_effects=halo)
        text.set(fontsize=7, **paint.lettering(words))
    axes.set(xticks=[], yticks=[])
    if y.shape[1] == 3:
        axes.set(zticks=[], aspect="equal")
        for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
            axis.line.set(**_FRAME)
    else:
        axes.set_aspect("equal", "datalim")
        axes.spines[:].set(**_FRAME)


def _scores(result: ResultData, view: MapView) -> str:
    known = result.scores.loc[view.name, ["cost", "recall", "layout"]].dropna()
    scores = [f"{score} {value:.2f}" for score, value in known.items()]
    return ", ".join(
        [f"perplexity {view.perplexity:.3g}", *scores[1:2]] if view.perplexity else scores
    )


def _plot_history(result: ResultData) -> Figure:
    figure = _Figure((9, 3.2), dpi=200, layout="constrained")
    for axes, column, title in zip(
        figure.subplots(1, 2), ["cost", "alpha"], ["Cost", "α"], strict=True
    ):
        colours = iter(PALETTE)
        for name, steps in result.history.items():
            style: dict[str, Any] = {"color": "0.75", "lw": 0.8, "zorder": 1}
            if name in MAP_TITLES:
                width = 3 if name == main_name(result) else 1.3  # or another would hide it
                style = {"color": next(colours), "lw": width, "label": MAP_TITLES[name][0]}
            axes.plot(steps["iteration"], steps[column], **style)
        axes.set(xlabel="Iteration", ylabel=title)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, fontsize=8)
    return figure
