"""What points can be coloured by, in colours that colour-blind readers tell apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.grouping import Grouping
from tsnemble.report.result_data import (
    Map,
    ResultData,
    carried_columns,
    cluster_columns,
    label_grouping,
)
from tsnemble.wording import shortened

# Petroff (2021), "Accessible color sequences for data visualization", with the greys last.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#94a4a2"),
)
NO_COLOUR = "#d9dce1"
# Viridis, short of the yellow that fades into a white page.
RAMP = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#bddf26")
OWN = "column:"  # before a user's name, which could be one of ours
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
    cofactor: float = 0  # if there is one, the ramp is even in arcsinh(value / cofactor)


def groupings_of(result: ResultData) -> dict[str, Grouping]:
    """The groups to colour by, those with verdicts first. One cluster alone tells nothing."""
    labels = label_grouping(result)
    levels = cluster_columns(result).items()
    found = {name: Grouping.of_clusters(level) for name, level in levels if level.max() > 0}
    own = {OWN + name: x for name, x in _own_columns(result).items() if isinstance(x, Grouping)}
    return ({"label": labels} if labels.names else {}) | found | own


def _own_columns(result: ResultData) -> dict[str, Grouping | Scale]:
    """Further labels and shown columns. Shown fractions and genes are amounts, however few."""
    own: dict[str, Grouping | Scale] = {}
    for name, values in carried_columns(result).items():
        amounts = values.dtype.kind == "f" and name not in result.label_columns
        grouping = Grouping(values=values.astype(float)) if amounts else Grouping.of(values)
        if grouping.names:
            own[name] = grouping
        elif grouping.values is not None and np.isfinite(grouping.values).any():
            own[name] = _scale_of(
                name, np.where(np.isinf(grouping.values), np.nan, grouping.values)
            )
    return own


def _scale_of(name: str, values: NDArray[np.float64]) -> Scale:
    """Counts and intensities have long tails, which would leave nearly every point dark."""
    low, middle, high = np.nanquantile(values, [0.01, 0.5, 0.99])
    high = high if high > low else max(np.nanmax(values), low + 1)
    long_tail = high - middle > 4 * (middle - low) and abs(low) < high / 10
    meaning = "As in the file." + " The colours are on an arcsinh scale." * bool(long_tail)
    return Scale(shortened(name, 60), values, low, high, meaning, long_tail * max(-low, high / 50))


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
    return scales | {
        OWN + name: x for name, x in _own_columns(result).items() if isinstance(x, Scale)
    }


def first_colouring(groupings: dict[str, Grouping], scales: dict[str, Scale]) -> str:
    return (
        "label"
        if "label" in scales
        else next(key for key in (*groupings, *scales) if not key.startswith(OWN))
    )


@dataclass(frozen=True)
class Styles:
    """A colour and a shape for each code. Up to 40 groups, no two have both in common."""

    colours: list[str]
    shapes: NDArray[np.int64]
    named: list[int]  # the codes in the legend
    anchors: dict[int, int]  # code → a point in the thick of that group, the largest group first

    @classmethod
    def of(
        cls, result: ResultData, key: str, grouping: Grouping, y: Map, codes: NDArray[Any]
    ) -> "Styles":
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
        judged = {OWN + name: tables.groups for name, tables in result.further_tables.items()}
        placed = np.full(n_groups, grouping.found)
        if (
            not grouping.found
            and (groups := (judged | {"label": result.groups}).get(key)) is not None
        ):
            placed = np.asarray(groups["verdict"] != "mixed")
        return cls(
            [PALETTE[hue] for hue in hues] + [NO_COLOUR],
            np.append(ranks // n_colours % N_SHAPES, 0),
            sorted(named),
            {code: row for code, row in anchors.items() if placed[code]},
        )


def _thickest(y: Map, rows: NDArray[Any]) -> int:
    distances = np.sort(np.linalg.norm(y[rows, None] - y[rows], axis=2), axis=1)
    return int(rows[distances[:, len(rows) // 2].argmin()])
