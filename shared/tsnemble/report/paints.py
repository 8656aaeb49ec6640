"""How the points of a figure look, and the key to that: a legend or a colour bar."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from unicodedata import east_asian_width

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import (
    AsinhNorm,
    Colormap,
    LinearSegmentedColormap,
    ListedColormap,
    Normalize,
    to_rgba_array,
)
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tsnemble.dataset import as_text
from tsnemble.dataset.values import are_counts
from tsnemble.errors import InputError
from tsnemble.report.colourings import Colouring, Groups, Scale
from tsnemble.report.colours import NO_COLOUR, PALETTE, RAMP, Styles
from tsnemble.report.fonts import Lettering
from tsnemble.report.result_data import Map
from tsnemble.report.sampling import Sample
from tsnemble.wording import shortened

Palette: TypeAlias = str | Colormap | Sequence[Any] | Mapping[Any, Any] | None

MARKERS = "o^sD"
LEGEND_ROWS = 20
_LEGEND_INCHES = 4.2  # at most; the smallest groups are left out to keep to it
_BAR_INCHES = 1.0


@dataclass(frozen=True)
class Paint:
    """Point i has the colour `table[tints[i]]` and the marker `MARKERS[shapes[tints[i]]]`."""

    tints: NDArray[Any]
    table: NDArray[Any]
    shapes: NDArray[Any]
    title: str
    lettering: Lettering
    bar: ScalarMappable | None = None
    entries: dict[int, str] = field(default_factory=dict)  # tint → its line of the legend
    tags: dict[int, str] = field(default_factory=dict)  # point → the text written on it
    ticks: Sequence[float] = ()  # of the bar, where its own would not do

    @property
    def key_inches(self) -> float:
        if self.bar:
            return _BAR_INCHES
        texts = [self.lettering(text)["text"] for text in self.entries.values()]
        return max(_inches(texts), _inches([self.lettering(self.title)["text"]]) - 0.4)

    def add_bar(self, figure: Any, **where: Any) -> None:
        bar = figure.colorbar(self.bar, **where)
        bar.outline.set_visible(False)
        if self.ticks:
            bar.set_ticks(self.ticks, labels=[f"{x:g}" for x in self.ticks])
            bar.minorticks_off()
        bar.ax.tick_params(labelsize=8)
        bar.ax.yaxis.label.set(fontsize=9, **self.lettering(self.title))

    def add_legend(self, owner: Any, left: float) -> None:
        """To a figure or to axes, from this share of their width on."""
        marks = [
            Line2D([], [], ls="", marker=MARKERS[self.shapes[tint]], color=tuple(self.table[tint]))
            for tint in self.entries
        ]
        legend = owner.legend(
            marks,
            [""] * len(marks),  # set below, since a legend would drop a name that starts with _
            loc="center left",
            bbox_to_anchor=(left, 0.5),
            ncols=math.ceil(len(marks) / LEGEND_ROWS),
            title=" ",
            alignment="left",
            frameon=False,
            fontsize=8,
            handletextpad=0.2,
            columnspacing=0.8,
        )
        legend.get_title().set(fontsize=8, **self.lettering(self.title))
        for text, words in zip(legend.get_texts(), self.entries.values(), strict=True):
            text.set(**self.lettering(words))


def paint_of(colouring: Colouring, palette: Palette, y: Map, sample: Sample) -> Paint:
    """`y` holds the sample's rows."""
    if isinstance(colouring, Scale):
        return _of_scale(colouring, palette, sample)
    return _of_groups(colouring, palette, y, sample)


def _of_scale(scale: Scale, palette: Palette, sample: Sample) -> Paint:
    if isinstance(palette, Mapping):
        raise InputError("The colours are of numbers, so palette must be a colour map or a list.")
    ramp = _looked_up(palette) or (RAMP if scale.dark < scale.light else RAMP[::-1])
    if not isinstance(ramp, Colormap):
        ramp = LinearSegmentedColormap.from_list("ramp", _rgba(ramp))
    low, high = sorted([scale.dark, scale.light])
    norm = AsinhNorm(scale.cofactor, low, high) if scale.cofactor else Normalize(low, high)
    places = np.ma.filled(norm(scale.values[sample.rows]), np.nan)
    shades = 128
    tints = np.nan_to_num(np.rint(np.clip(places, 0, 1) * (shades - 1)), nan=shades).astype(int)
    table = np.r_[ramp(np.linspace(0, 1, shades)), _rgba([NO_COLOUR])]
    title, bar = shortened(scale.title, 60), ScalarMappable(norm, ramp)
    ticks = _ticks(norm, scale.values[sample.rows]) if isinstance(norm, AsinhNorm) else []
    shapes = np.zeros(shades + 1, int)
    return Paint(tints, table, shapes, title, Lettering.of([title]), bar, ticks=ticks)


def _ticks(norm: AsinhNorm, values: NDArray[Any]) -> list[float]:
    """Its own pile up round zero. Counts get whole ones."""
    ticks = norm.inverse(np.linspace(0.05, 0.95, 5))
    if are_counts(abs(values[~np.isnan(values)])):
        ticks = np.round(ticks) + 0.0  # without a negative zero
    return sorted({float(f"{x:.2g}") for x in ticks})


def _of_groups(groups: Groups, palette: Palette, y: Map, sample: Sample) -> Paint:
    grouping, names = groups.grouping, groups.names
    count, hues = len(grouping.names), _hues(palette, names[:-1])
    styles = Styles.of(grouping, KDTree(y, balanced_tree=False), sample, len(hues))
    # The user's colours go to the groups in their order, as in scanpy.
    places = styles.hues if palette is None else np.append(np.arange(count) % len(hues), len(hues))
    shapes = styles.shapes
    if palette is not None:
        shapes = np.append(np.arange(count) // len(hues) % len(MARKERS), 0)

    texts = {code: shortened(names[code], 44) for code in styles.by_size[: 3 * LEGEND_ROWS]}
    title = shortened(groups.title, 30)
    lettering = Lettering.of([title, *texts.values()])
    rest = {count: names[-1]} if grouping.codes.max() == count else {}
    widest = _inches([lettering(f"00: {text}")["text"] for text in texts.values()][:LEGEND_ROWS])
    room = max(1, int(_LEGEND_INCHES / widest)) * LEGEND_ROWS - len(rest)
    entries = dict(sorted(list(texts.items())[:room]))
    if len(entries) < count:
        title = f"{title}: the {len(entries)} largest of {count:,}"

    tags = dict(entries) if count > len(hues) else {}  # colours recur, so the groups are marked
    if any(len(text) > 3 for text in tags.values()):
        tags = {code: str(number) for number, code in enumerate(entries, 1)}
        entries = {code: f"{tags[code]}: {text}" for code, text in entries.items()}
    placed = {styles.centres[code]: tags[code] for code in styles.named if code in tags}
    table = np.r_[hues, _rgba([NO_COLOUR])][places]
    tints = grouping.codes[sample.rows]
    return Paint(tints, table, shapes, title, lettering, None, entries | rest, placed)


def _hues(palette: Palette, names: list[str]) -> NDArray[Any]:
    if isinstance(palette, Mapping):  # the groups that it leaves out stay grey
        by_name = {as_text(name): colour for name, colour in palette.items()}
        return _rgba([by_name.get(name, NO_COLOUR) for name in names])
    colours = _looked_up(palette) or PALETTE
    if not isinstance(colours, Colormap):
        return _rgba(colours)
    few = isinstance(colours, ListedColormap) and colours.N <= 20  # such as tab10
    return np.asarray(colours(np.arange(colours.N) if few else np.linspace(0, 1, len(names))))


def _looked_up(palette: Any) -> Colormap | list[Any] | None:
    if not isinstance(palette, str):
        return palette if palette is None or isinstance(palette, Colormap) else list(palette)
    if palette not in matplotlib.colormaps:
        raise InputError(f"palette must name a colour map of matplotlib, but is {palette!r}.")
    return matplotlib.colormaps[palette]


def _rgba(colours: Sequence[Any]) -> NDArray[Any]:
    try:
        return to_rgba_array(list(colours))
    except ValueError as error:
        raise InputError(f"palette must hold colours: {error}") from None


def _inches(texts: list[str]) -> float:
    """About how wide a legend of these is. An East Asian letter is as wide as two others."""
    longest = max(sum(1 + (east_asian_width(x) in "WF") for x in text) for text in texts)
    return math.ceil(len(texts) / LEGEND_ROWS) * (0.55 + 0.07 * longest) + 0.1
