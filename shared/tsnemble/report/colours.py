"""What points can be coloured by, in colours that colour-blind readers tell apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.grouping import Grouping
from tsnemble.report.result_data import Map, ResultData, cluster_columns, label_grouping

# Petroff (2021), "Accessible color sequences for data visualization", with the greys last.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#94a4a2"),
)
NO_COLOUR = "#d9dce1"
# Viridis, short of the yellow that fades into a white page.
RAMP = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#bddf26")
N_SHAPES = 4
MOST_NAMED = 60  # groups in a legend: the largest


@dataclass(frozen=True)
class Scale:
    """Numbers to colour by. The ramp runs from `dark` to `light`; dark is the doubtful end."""

    title: str
    values: NDArray[Any]
    dark: float
    light: float
    meaning: str


def groupings_of(result: ResultData) -> dict[str, Grouping]:
    """The groups to colour by, those with verdicts first. One cluster alone tells nothing."""
    labels = label_grouping(result)
    levels = cluster_columns(result).items()
    found = {name: Grouping.of_clusters(level) for name, level in levels if level.max() > 0}
    return ({"label": labels} if labels.names else {}) | found


def scales_of(result: ResultData) -> dict[str, Scale]:
    scales = {}
    if (values := label_grouping(result).values) is not None:
        low, high = np.nanmin(values), np.nanmax(values)
        meaning = "The labels are numbers that vary continuously, so there are no groups to judge."
        scales["label"] = Scale("Label", values, low, high if high > low else low + 1, meaning)
    if result.stability is not None:
        meaning = "The share of a row’s map neighbours that two repeats have in common."
        scales["stability"] = Scale("Stability", result.stability, 0, 1, meaning)
    meaning = "The share of a row’s neighbours in the data that are its neighbours on this map."
    scales["faithfulness"] = Scale("Faithfulness", result.faithfulness, 0, 1, meaning)
    if result.wander is not None:
        meaning = "How far a row’s place varies among the repeats; 1 is the radius of the map."
        scales["wander"] = Scale("Wander", result.wander, 1, 0, meaning)
    if result.between is not None and result.between.any():
        meaning = "How far a row lies between two clusters in the data, as a doublet does."
        scales["between"] = Scale("Between clusters", result.between, 0.5, 0, meaning)
    return scales


def first_colouring(groupings: dict[str, Grouping], scales: dict[str, Scale]) -> str:
    return "label" if "label" in scales else next(iter({**groupings, **scales}))


@dataclass(frozen=True)
class Styles:
    """A colour and a shape for each code. Up to 40 groups, no two have both in common."""

    colours: list[str]
    shapes: NDArray[np.int64]
    named: list[int]  # the codes in the legend
    anchors: dict[int, int]  # code → a point in the thick of that group, the largest group first

    @classmethod
    def of(cls, result: ResultData, grouping: Grouping, y: Map, codes: NDArray[Any]) -> "Styles":
        """`y` and `codes` are those of the drawn rows."""
        n_groups, n_colours = len(grouping.names), len(PALETTE)
        by_size = np.argsort(-np.bincount(grouping.codes)[:n_groups], kind="stable")
        ranks = np.argsort(by_size)
        hues, named = ranks % n_colours, by_size[:MOST_NAMED].tolist()
        members = {code: np.flatnonzero(codes == code)[:200] for code in named}
        anchors = {code: _thickest(y, rows) for code, rows in members.items() if len(rows)}
        # Where colours must be used again, each goes as far from its other uses as it can.
        for rank in range(n_colours, len(named) if len(anchors) == len(named) else 0):
            earlier = named[:rank]
            gaps = np.linalg.norm(
                y[[anchors[c] for c in earlier]] - y[anchors[named[rank]]], axis=1
            )
            nearest = np.full(n_colours, np.inf)
            np.minimum.at(nearest, hues[earlier], gaps)
            nearest[hues[earlier[rank - rank % n_colours :]]] = -1
            hues[named[rank]] = nearest.argmax()
        # A name on the map would claim a place for a group that has none.
        placed = np.ones(n_groups, bool) if grouping.found else result.groups["verdict"] != "mixed"
        placed = np.asarray(placed)
        return cls(
            [PALETTE[hue] for hue in hues] + [NO_COLOUR],
            np.append(ranks // n_colours % N_SHAPES, 0),
            sorted(named),
            {code: row for code, row in anchors.items() if placed[code]},
        )


def _thickest(y: Map, rows: NDArray[Any]) -> int:
    distances = np.sort(np.linalg.norm(y[rows, None] - y[rows], axis=2), axis=1)
    return int(rows[distances[:, len(rows) // 2].argmin()])
