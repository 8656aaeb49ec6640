"""Matplotlib figures. They need no screen, and leave pyplot's state alone."""

import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.cm import ScalarMappable
from matplotlib.colors import AsinhNorm, LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from tsnemble.dataset import as_text
from tsnemble.errors import InputError
from tsnemble.grouping import Grouping
from tsnemble.report.colours import (
    NO_COLOUR,
    OWN,
    PALETTE,
    RAMP,
    Styles,
    first_colouring,
    groupings_of,
    scales_of,
)
from tsnemble.report.result_data import (
    MAP_TITLES,
    Map,
    ResultData,
    drawn_rows,
    main_name,
    side_by_side,
    turned_repeats,
)
from tsnemble.wording import shortened

_MARKERS = "o^sD"
_MOST_POINTS = 200_000  # in a figure
_MOST_PANEL_POINTS = 15_000  # on one of several maps
_LEGEND_ROWS = 20
_FRAME = {"color": "0.85", "linewidth": 0.6}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Jupyter shows a figure by itself only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png", dpi=100)
        return picture.getvalue()


def plot(result: ResultData, what: str, color: str | None) -> Figure:
    if what == "history":
        return _plot_history(result)
    choices = ["map", "maps", *["repeats"] * bool(result.agreement), "history", *result.maps]
    if what not in choices:
        raise InputError(f"what must be one of {', '.join(choices)}, but is {what!r}.")
    names = (
        side_by_side(result) if what == "maps" else [main_name(result) if what == "map" else what]
    )
    count = len(result.repeats if what == "repeats" else names)
    alone = count == 1
    rows = drawn_rows(
        result, _MOST_POINTS if alone else min(_MOST_PANEL_POINTS, _MOST_POINTS // count)
    )
    if what == "repeats":
        maps = {f"repeat-{r}": y for r, y in enumerate(turned_repeats(result, rows))}
    else:
        maps = {name: result.maps[name][rows] for name in names}

    paint = _Paint.of(result, color, rows)
    side = 5.5 if alone else 2.4 if what == "repeats" else 3.4
    across = max(min(count, 5), math.isqrt(count))
    down = math.ceil(count / across)
    height = max(down * (side + 0.5), 0.18 * min(len(paint.key), _LEGEND_ROWS) + 0.3)
    figure = _Figure((across * side + paint.key_width, height), dpi=200)
    right, gap = 1 - paint.key_width / figure.get_figwidth(), 0.5 / height
    grid = figure.add_gridspec(down, across, left=0.01, right=right, bottom=gap / 2, top=1 - gap)
    grid.update(wspace=0.05, hspace=0.2)
    for index, (name, y) in enumerate(maps.items()):
        solid: dict[str, Any] = {"projection": "3d", "computed_zorder": False}  # tags stay in front
        axes = figure.add_subplot(grid[index], **(solid if y.shape[1] == 3 else {}))
        paint.draw(axes, y, side, tagged=alone or (index == 0 and what == "maps"))
        title = MAP_TITLES.get(name, [name.replace("_mds", " MDS").replace("-", " ")])[0]
        if name.startswith("repeat"):
            title += f", perplexity {result.repeat_settings['perplexity'][index]:.3g}"
        known = result.scores.loc[name, ["cost", "recall", "layout"]].dropna()
        scores = ", ".join(f"{score} {value:.2f}" for score, value in known.items())
        axes.set_title(
            f"{title[0].upper()}{title[1:]}\n{scores}", fontsize=min(10, 3.4 * side), y=1
        )
    paint.explain(figure, right)
    notes = {
        f"A random {len(rows):,} of the {len(result.ids):,} rows.": len(rows) < len(result.ids),
        "Heights on a 1-D map are random.": any(y.shape[1] == 1 for y in maps.values()),
    }
    note = " ".join(text for text, applies in notes.items() if applies)
    figure.text(0.01, 0.01, note, fontsize=7, color="0.4")
    return figure


@dataclass(frozen=True)
class _Paint:
    """How the drawn rows look, and the key to that: a legend or a colour bar."""

    colours: NDArray[Any]
    shapes: NDArray[Any]
    key: list[Line2D]
    tags: dict[int, str]  # point → the text written on it
    bar: ScalarMappable | None = None
    title: str | None = None

    @classmethod
    def of(cls, result: ResultData, color: str | None, rows: NDArray[Any]) -> "_Paint":
        groupings, scales = groupings_of(result), scales_of(result)
        if color == "cluster" and result.clusters is not None:  # even if there is only one
            groupings[color] = Grouping.of_clusters(result.clusters)
        keys = sorted([*scales, *groupings], key=lambda name: name != "label")
        choices = {key.removeprefix(OWN): key for key in keys} | {
            x: x for x in keys if OWN not in x
        }
        if (color := color or first_colouring(groupings, scales)) not in choices:
            raise InputError(f"color must be one of {', '.join(choices)}, but is {color!r}.")
        if scale := scales.get(color := choices[color]):
            ramp = RAMP if scale.dark < scale.light else RAMP[::-1]
            colour_map = LinearSegmentedColormap.from_list(color, ramp).with_extremes(bad=NO_COLOUR)
            low, high = sorted([scale.dark, scale.light])
            norm = AsinhNorm(scale.cofactor, low, high) if scale.cofactor else Normalize(low, high)
            bar = ScalarMappable(norm, colour_map)
            colours = np.asarray(colour_map(bar.norm(scale.values[rows])))
            return cls(colours, np.zeros(len(rows), int), [], {}, bar, scale.title)

        grouping = groupings[color]
        codes, n_groups = grouping.codes[rows], len(grouping.names)
        styles = Styles.of(result, color, grouping, result.maps[main_name(result)][rows], codes)
        texts = {code: shortened(as_text(grouping.names[code]), 44) for code in styles.named}
        tags = {}
        if n_groups > len(PALETTE):  # colours recur, so the groups are marked on the map
            tags = dict(texts)
            if max(map(len, texts.values())) > 3:
                tags = {code: str(number) for number, code in enumerate(texts, 1)}
                texts = {code: f"{tags[code]}: {text}" for code, text in texts.items()}
        if grouping.codes.max() == n_groups:
            texts[n_groups] = "no cluster" if grouping.found else "no label"
        key = [
            Line2D([], [], ls="", marker=_MARKERS[styles.shapes[code]], color=styles.colours[code])
            for code in texts
        ]
        for handle, text in zip(key, texts.values(), strict=True):
            handle.set_label(text)
        placed = {row: tags[code] for code, row in styles.anchors.items() if code in tags}
        title = "Cluster" if grouping.found else None
        if len(styles.named) < n_groups:
            title = f"The largest of {n_groups:,} {'clusters' if grouping.found else 'groups'}"
        colours = to_rgba_array(styles.colours)[codes]
        return cls(colours, styles.shapes[codes], key, placed, title=title)

    @property
    def key_width(self) -> float:
        """In inches."""
        longest = max((len(str(handle.get_label())) for handle in self.key), default=6)
        return max(1, math.ceil(len(self.key) / _LEGEND_ROWS)) * (0.55 + 0.07 * longest) + 0.1

    def draw(self, axes: Any, y: Map, side: float, tagged: bool) -> None:
        if y.shape[1] == 1:  # spread out at random, or the points would hide each other
            y = np.column_stack(
                [y, np.random.default_rng(0).uniform(-0.1, 0.1, len(y)) * np.ptp(y)]
            )
        area = float(np.clip(700 * side**2 / len(y), 0.5, side**2))
        for shape in np.unique(self.shapes):
            chosen = self.shapes == shape
            style = {"s": area, "marker": _MARKERS[shape], "lw": 0, "rasterized": len(y) > 5000}
            axes.scatter(*y[chosen].T, c=self.colours[chosen], **style)
        halo = [patheffects.withStroke(linewidth=2, foreground="white")]
        for row, text in self.tags.items() if tagged else ():
            where = {"ha": "center", "va": "bottom", "parse_math": False, "usetex": False}
            axes.text(*y[row], text, fontsize=min(8, 2 * side), path_effects=halo, **where)
        axes.set(xticks=[], yticks=[])
        if y.shape[1] == 3:
            axes.set(zticks=[], aspect="equal")
            for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
                axis.line.set(**_FRAME)
        else:
            axes.set_aspect("equal", "datalim")
            axes.spines[:].set(**_FRAME)

    def explain(self, figure: Figure, left: float) -> None:
        if self.bar:
            width = 1 / figure.get_figwidth()
            place = figure.add_axes((left + 0.2 * width, 0.25, 0.14 * width, 0.5))
            bar = figure.colorbar(self.bar, place, label=self.title)
            bar.outline.set_visible(False)
            if isinstance(norm := self.bar.norm, AsinhNorm):  # its own ticks pile up round zero
                ticks = [float(f"{x:.2g}") for x in norm.inverse(np.linspace(0.05, 0.95, 5))]
                bar.set_ticks(ticks, labels=[f"{x:g}" for x in ticks])
                bar.minorticks_off()
            return
        legend = figure.legend(
            self.key,
            [""] * len(self.key),  # set below, since a legend would drop a name that starts with _
            loc="center left",
            bbox_to_anchor=(left, 0.5),
            ncols=math.ceil(len(self.key) / _LEGEND_ROWS),
            title=self.title,
            frameon=False,
            fontsize=8,
            handletextpad=0.2,
            columnspacing=0.8,
        )
        for text, handle in zip(legend.get_texts(), self.key, strict=True):
            text.set(text=handle.get_label(), parse_math=False, usetex=False)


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
