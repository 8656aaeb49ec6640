"""What `layout_weight="auto"` is for this data: as much of the term as it bears.

Straight-line distances can be followed only so far before a trajectory or a cluster tears, and
t-SNE's own cost shows when. So the weight is found by trial, on two small maps of a sample.
"""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import shortest_path

from tsnemble.numerics.affinities.building import sparse_affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.layout.term import LayoutTerm
from tsnemble.numerics.measures.distance_ranks import correlation, ranks
from tsnemble.numerics.neighbours.lists import Neighbours
from tsnemble.numerics.optimiser.cost import cost_at_best_scale
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.schedule import pilot_schedule
from tsnemble.numerics.threads import Threads

_FULL_WEIGHT = 8.0
_BUDGET = 0.033  # the share by which the full weight may raise the cost
# The cost grows about as the root of the weight, so 2 would keep to the budget. But what is far
# over it is being torn, which shows on the map well before it does in the cost.
_BACKING_OFF = 3.5
_LOW_COST = 0.1  # that of a nearly perfect map, against which any rise would look large
_DETOUR = 2  # with no longer one, any disorder is among nearly equal distances
_LEAST_STRAIGHTNESS = 0.8  # clustered data has 0.85 to 1, and a Swiss roll 0.35


def is_rolled_up(patches: Patches) -> bool:
    """Whether distances along the neighbour graph are in another order than the straight ones."""
    straight = patches.distances / (patches.distances.max() or 1)
    steps = scipy.sparse.csr_array(np.where(patches.links > 0, straight + 1e-30, 0))
    along = shortest_path(steps, directed=False)
    joined = np.triu(np.isfinite(along), 1)
    if not (along[joined] > _DETOUR * straight[joined]).any():
        return False
    return correlation(ranks(along[joined]), ranks(straight[joined])) < _LEAST_STRAIGHTNESS


def relative_strength(whole: Patches, sample: Patches) -> float:
    """Among more rows the links are shorter, so fewer of them cross any cut, and they bear less."""
    distances = sample.distances
    distances = np.minimum(distances, np.quantile(distances, 0.9))  # or far outliers would decide
    ours, theirs = ((patches.links * distances).sum() for patches in (whole, sample))
    return float(ours / theirs) if 0 < ours < theirs else 1.0


def bearable_weight(
    patches: Patches, start: Floats, neighbours: Neighbours, perplexity: float, threads: Threads
) -> float:
    """Map the sample with no term and with the full weight, and see what that costs."""
    affinities = PackedAffinities.of(sparse_affinities(neighbours, perplexity, threads), threads)

    def cost(term: LayoutTerm | None) -> float:
        y = descend(affinities, start, pilot_schedule(), threads, term).embedding
        return cost_at_best_scale(affinities, y, 1.0, threads)

    plain, full = cost(None), cost(LayoutTerm(patches, _FULL_WEIGHT, affinities.order))
    allowed = _BUDGET * max(plain, _LOW_COST)
    return _FULL_WEIGHT * (allowed / max(full - plain, allowed)) ** _BACKING_OFF
