"""How much of the layout term this data bears, and where its patches then settle.

Straight-line distances can be followed only so far before a trajectory or a cluster tears, and
t-SNE's own cost shows when. So the weight is found by trial, on small maps of a sample.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial import KDTree

from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.layout.stress import Stress
from tsnemble.numerics.layout.term import LayoutTerm
from tsnemble.numerics.optimiser.cost import cost_at_best_scale
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.initialization import scattered_start
from tsnemble.numerics.optimiser.schedule import pilot_schedule
from tsnemble.numerics.threads import Threads

_FULL_WEIGHT = 7.0
_BUDGET = 0.042  # the share by which the full weight may raise the cost
# The cost grows about as the root of the weight, so 2 would keep to the budget. But what is far
# over it is being torn, which shows on the map well before it does in the cost.
_BACKING_OFF = 5
_TRIES = 2  # since one map may be unlucky
_LOW_COST = 0.1  # that of a nearly perfect map, against which any rise would look large
_SHORTER = 0.65  # links this much shorter than the sample's still bear what those did
_DETOUR = 2.5
_MOST_DETOURS = 0.02  # of all pairs; clustered data has under 0.005, and a Swiss roll 0.25
_FIRM = 0.25  # of the links between a typical patch and its closest partner
_GAP = 2.5  # between islands, in typical distances to the fifth nearest point
_SMALL_ISLAND = 0.13  # of the rows; a larger one must bend for the layout to be true


def is_rolled_up(patches: Patches) -> bool:
    """Whether many rows that lie close are far apart along the sheet or curve that holds them.

    Islands that a few doublets chain together are no such sheet, so it must be firmly linked.
    """
    straight, links = patches.distances / (patches.distances.max() or 1), patches.links
    links = np.where(np.eye(len(links), dtype=bool), 0, links + links.T)
    steps = scipy.sparse.csr_array(np.where(links > 0, straight + 1e-30, 0))
    detours = shortest_path(steps) > _DETOUR * straight + 1e-9
    sheets = connected_components(links > _FIRM * np.median(links.max(axis=1)))[1]
    share = patches.shares @ (detours & (sheets[:, None] == sheets)) @ patches.shares
    return bool(share > _MOST_DETOURS)


def relative_strength(whole: Patches, sample: Patches) -> float:
    """Among more rows the links are shorter, so fewer of them cross any cut, and they bear less."""
    distances = sample.distances
    distances = np.minimum(distances, np.quantile(distances, 0.9))  # or far outliers would decide
    ours, theirs = ((patches.links * distances).sum() for patches in (whole, sample))
    return float(ours / (_SHORTER * theirs)) if 0 < ours < _SHORTER * theirs else 1.0


def _small_islands(y: Floats, patches: Patches) -> Ints:
    """A number for each patch, shared by those that make up a small island of the plain map `y`.

    The term would part such an island at its thinnest neck, at too little cost to be noticed.
    """
    tree, count = KDTree(y), len(patches.shares)
    gap = _GAP * np.median(tree.query(y, [min(6, len(y))])[0])
    of_rows = connected_components(
        tree.sparse_distance_matrix(tree, gap, output_type="coo_matrix")
    )[1]
    islands = np.array([np.bincount(of_rows[patches.of_rows == a]).argmax() for a in range(count)])
    small = np.bincount(islands, patches.shares)[islands] < _SMALL_ISLAND
    return np.where(small, count + islands, np.arange(count))


class Pilot:
    """Small maps of a sample, which start from its patches' arrangement of least stress."""

    def __init__(
        self, patches: Patches, affinities: PackedAffinities, dims: int, threads: Threads
    ) -> None:
        self.patches, self._affinities, self._threads = patches, affinities, threads
        self._arrangement = Stress(patches).best_arrangement(dims)
        self._maps: dict[float, list[tuple[float, Floats]]] = defaultdict(list)
        self._map(0)
        self.patches = replace(patches, islands=_small_islands(self._maps[0][0][1], patches))

    def bearable_weight(self) -> float:
        """Map the sample with the full weight, and see what that costs."""
        plain = self._maps[0][0][0]
        allowed, rise = _BUDGET * max(plain, _LOW_COST), np.inf
        for _ in range(_TRIES):
            if (rise := min(rise, self._map(_FULL_WEIGHT) - plain)) <= allowed:
                return _FULL_WEIGHT
        return float(_FULL_WEIGHT * (allowed / rise) ** _BACKING_OFF)

    def places(self, weight: float) -> Floats:
        """The patches' centres, (K, d), on the best map at this weight."""
        if not self._maps[weight]:
            self._map(weight)
        y, of_rows = min(self._maps[weight], key=lambda trial: trial[0])[1], self.patches.of_rows
        sums = np.column_stack([np.bincount(of_rows, axis) for axis in y.T])
        return np.asarray(sums / np.bincount(of_rows)[:, None], np.float32)

    def _map(self, weight: float) -> float:
        """Make one more, and return its cost."""
        affinities, threads, made = self._affinities, self._threads, self._maps[weight]
        places = self.patches.smoothing @ self._arrangement  # so that a cluster starts in one piece
        start = scattered_start(places[self.patches.of_rows], np.random.default_rng(len(made)))
        term = LayoutTerm(self.patches, weight, affinities.order) if weight else None
        y = descend(affinities, start, pilot_schedule(), threads, term).embedding
        made.append((cost_at_best_scale(affinities, y, 1.0, threads), y))
        return made[-1][0]
