"""Colours that colour-blind readers tell apart, and where on the map each group's name goes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tsnemble.grouping import Grouping
from tsnemble.report.result_data import Map
from tsnemble.report.sampling import Sample

# Petroff (2021), "Accessible color sequences for data visualization", with the greys last.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#94a4a2"),
)
NO_COLOUR = "#cfd3d9"
# Viridis, short of the yellow that fades into a white page; and with its dark end lifted.
RAMP = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#bddf26")
RAMP_ON_DARK = (
    "#5b3a8e",
    "#4a5aa0",
    "#30799c",
    "#21978f",
    "#2cb37e",
    "#62cc62",
    "#b5de2b",
    "#fde725",
)
N_SHAPES = 4

_MOST_NAMED = 100  # groups: the largest
_MOST_MEMBERS = 128  # the rows of a group that are looked at, to place its name
_NEIGHBOURS = 15
_LEAST_OWN = 0.6  # of a group's neighbours on the map, or a name would claim a place that it shares


@dataclass(frozen=True)
class Styles:
    """A hue and a shape for each code. Up to 40 groups, no two have both in common."""

    hues: NDArray[np.int64]  # places in the palette; the rows in no group are one beyond it
    shapes: NDArray[np.int64]
    by_size: list[int]  # the codes of the groups, the largest first
    centres: dict[int, int]  # code → a point in the thick of the group, the largest group first
    named: list[int]  # the codes of those that have the place to themselves

    @classmethod
    def of(cls, grouping: Grouping, tree: KDTree, sample: Sample, n_hues: int) -> Self:
        """`tree` holds the places of the sample's rows."""
        by_size = np.argsort(-np.bincount(grouping.codes)[: len(grouping.names)], kind="stable")
        y, ranks, codes = tree.data, np.argsort(by_size), grouping.codes[sample.rows]
        centres, named = {}, []
        for code in by_size[:_MOST_NAMED].tolist():
            if not len(members := np.flatnonzero(codes == code)):
                continue
            some = members[:: -(-len(members) // _MOST_MEMBERS)]
            k = max(min(_NEIGHBOURS, len(members) // 2), 1)
            near = tree.query(y[some], range(2, k + 2))[1]
            own = np.average(codes[near] == code, axis=1, weights=sample.weights[near])
            centres[code] = _thickest(y, some[own >= np.median(own)])
            if own.mean() >= _LEAST_OWN:
                named.append(code)
        hues = ranks % n_hues
        hues[list(centres)] = _spread_hues(y[list(centres.values())], n_hues)
        shapes = ranks // n_hues % N_SHAPES
        return cls(np.append(hues, n_hues), np.append(shapes, 0), by_size.tolist(), centres, named)


def _thickest(y: Map, rows: NDArray[Any]) -> int:
    distances = np.sort(np.linalg.norm(y[rows, None] - y[rows], axis=2), axis=1)
    return int(rows[distances[:, len(rows) // 2].argmin()])


def _spread_hues(centres: Map, n_hues: int) -> NDArray[np.int64]:
    """Each round uses every hue once, and each as far from its earlier uses as it can."""
    hues = np.arange(len(centres)) % n_hues
    for rank in range(n_hues, len(centres)):
        nearest = np.full(n_hues, np.inf)
        np.minimum.at(nearest, hues[:rank], np.linalg.norm(centres[:rank] - centres[rank], axis=1))
        nearest[hues[rank - rank % n_hues : rank]] = -1
        hues[rank] = nearest.argmax()
    return hues
