"""Every map that can be looked at, with its title, and laid on the main one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.report.result_data import MAP_TITLES, Map, ResultData, main_name, side_by_side


@dataclass(frozen=True)
class MapView:
    name: str  # in `result.scores`
    title: str
    origin: str  # how it came about
    y: Map
    turn: NDArray[np.float64] | None = None  # a repeat is stored as it came
    perplexity: float | None = None

    def points(self, rows: NDArray[Any]) -> Map:
        y = self.y[rows]
        return y if self.turn is None else np.asarray((y - y.mean(axis=0)) @ self.turn, np.float32)


def map_view(result: ResultData, name: str) -> MapView:
    plain = name.replace("_mds", " MDS").replace("_", " ")
    title, origin = MAP_TITLES.get(name, (plain[0].upper() + plain[1:], ""))
    if name == "compare" and result.maps[name].shape == result.maps[main_name(result)].shape:
        origin = "turned, and mirrored if need be, to lie on ours"
    return MapView(name, title, origin, result.maps[name])


def compared_views(result: ResultData) -> list[MapView]:
    """The main map first."""
    return [map_view(result, name) for name in side_by_side(result)]


def repeat_views(result: ResultData) -> list[MapView]:
    """In order of perplexity. A single map has no repeats."""
    if result.turns is None or result.agreement is None:
        return []
    views = []
    for r, perplexity in result.repeat_settings["perplexity"].sort_values(kind="stable").items():
        origin = "turned to lie on the consensus"
        origin += "; an outlier among the repeats" * (r in result.agreement.outliers)
        y, turn = result.repeats[r], result.turns[r]
        views.append(MapView(f"repeat-{r}", f"Repeat {r}", origin, y, turn, perplexity))
    return views
