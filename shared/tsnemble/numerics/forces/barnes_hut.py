"""Repulsion by a tree, for maps that no flat grid suits: in 3-D, or of tight clumps far apart.

Barnes and Hut (1986): a branch that looks small from a point acts on it as one heavy point. Here
sixteen neighbouring points walk the tree together, and open a branch if any of them must.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, inlined, kernel
from tsnemble.numerics.forces.tail import rough_weight_and_slope, series_for
from tsnemble.numerics.kdtree import KdTree
from tsnemble.numerics.simd import (
    WIDTH,
    Vector,
    less_bits,
    load,
    padded,
    repeat,
    squared_norm,
    store,
    zeros_like,
)
from tsnemble.numerics.threads import Threads

_LEAF = 8
# A branch is opened if its radius is over this share of its distance. In 3-D, more errors cancel.
_ANGLE = {2: 0.5, 3: 0.58}
_CORE = 0.1  # t-SNE's kernel is nearly flat up to this squared distance, so less is never opened
# Under exaggeration, points shake about in tight clumps, so branches blur at once and would all be
# opened. Their repulsion is then too weak for its errors to matter.
_ROUGH_ANGLE, _ROUGH_CORE = 0.9, 1.0
_USES = 10  # then the points are sorted afresh; till then, the branches just follow them

# Each branch's centre, spread and mass, and the squared distance within which it is opened.
Branches = tuple[Points, Points, Floats, Floats]


class BarnesHut:
    """A tree over a map. It is right for any later map, and quick as long as it `suits`."""

    def __init__(self, y: Floats, alpha: float, rough: bool = False) -> None:
        tree = KdTree.of(y, _LEAF)
        nodes, self._order = len(tree.low), tree.order
        self._sorted = as_points(np.empty((padded(len(y)), y.shape[1]), np.float32))
        self._branches = (
            *as_points(np.empty((2, nodes, y.shape[1]), np.float32)),
            *np.empty((2, nodes), np.float32),
        )
        self._alpha, self._uses = float(alpha), 0
        angle, core = (_ROUGH_ANGLE, _ROUGH_CORE) if rough else (_ANGLE[y.shape[1]], _CORE)
        self._opening = angle, core / max(alpha, 1)

    def suits(self, y: Floats, alpha: float) -> bool:
        return alpha == self._alpha and self._uses < _USES

    def repel(self, y: Floats, threads: Threads, push: Floats) -> float:
        """Write each point's push and return Z."""
        self._uses += 1
        tree, alpha = (self._order, self._sorted, self._branches), self._alpha
        _follow(as_points(y), *tree, *self._opening)
        sums, series = np.empty(len(self._sorted) // WIDTH), series_for(alpha, np.inf)
        threads.map(
            lambda *groups: _walk(*tree, alpha, series, *groups, as_points(push), sums),
            threads.split(len(sums), 64),
        )
        return float(sums.sum()) - len(y)


@kernel
def _follow(
    y: Points, order: Ints, points: Points, branches: Branches, angle: float, core: float
) -> None:
    """Copy `y` into the tree's `points`, and describe each branch anew."""
    centres, spreads, masses, limits = branches
    n, dims, n_leaves = len(y), len(y[0].at), len(masses) // 2
    for place in range(len(points)):
        points[place] = y[order[min(place, n - 1)]]
    known = np.empty((len(masses), dims, 4))  # the least, the most, Σ x and Σ x², along each axis
    for node in range(len(masses) - 1, 0, -1):
        start, children = (node - n_leaves) * _LEAF, (2 * node, 2 * node + 1)
        is_leaf, stop = start >= 0, max(start, min(start + _LEAF, n))
        mass = stop - start if is_leaf else masses[children[0]] + masses[children[1]]
        squared_radius = 0.0
        for axis in range(dims):
            least, most, summed, squares = np.inf, -np.inf, 0.0, 0.0
            if is_leaf:
                for place in range(start, stop):
                    x = np.float64(points[place].at[axis])
                    least, most = min(least, x), max(most, x)
                    summed, squares = summed + x, squares + x * x
            else:
                for child in children:
                    part = known[child, axis]
                    least, most = min(least, part[0]), max(most, part[1])
                    summed, squares = summed + part[2], squares + part[3]
            for slot, value in enumerate((least, most, summed, squares)):
                known[node, axis, slot] = value
            centres[node].at[axis] = centre = summed / max(mass, 1)
            reach = max(most - centre, centre - least, 0.0)
            spreads[node].at[axis] = min(np.sqrt(abs(squares / max(mass, 1) - centre**2)), reach)
            squared_radius += reach**2
        masses[node], limits[node] = mass, squared_radius / angle**2 - core


@inlined
def _widening(gap: Vector, spread: Vector, alpha: float) -> tuple[Vector, Vector]:
    """The factors on w and on the push for a cloud in place of a point, to second order.

    `spread` is the cloud's standard deviation along each axis. Without them, Z is 2% too small.
    """
    damping = 1.0 / (1.0 + alpha * squared_norm(gap))
    size, towards = squared_norm(spread), 2.0 * damping * squared_norm(spread * gap)
    on_push = (1 + 2 * alpha) * towards - size - 2.0 * spread * spread
    return 1.0 + damping * ((1 + alpha) * towards - size), 1.0 + (1 + alpha) * damping * on_push


@kernel
def _walk(
    order: Ints,
    points: Points,
    branches: Branches,
    alpha: float,
    series: tuple[float, ...] | None,
    start: int,
    stop: int,
    push: Points,
    sums: Doubles,
) -> None:
    centres, spreads, masses, limits = branches
    n, n_leaves = len(order), len(masses) // 2
    forces, weights = np.empty(WIDTH, points.dtype), np.empty(WIDTH, np.float32)
    for first in range(start * WIDTH, stop * WIDTH, WIDTH):
        here, force, weight_sum = load(points, first), zeros_like(points), zeros_like(weights)
        node = 1
        while True:
            gap = here - repeat(centres, node)
            squared = squared_norm(gap)
            if not less_bits(squared, repeat(limits, node)):
                weight, slope = rough_weight_and_slope(squared, alpha, series)
                on_weight, on_push = _widening(gap, repeat(spreads, node), alpha)
                weight_sum += repeat(masses, node) * on_weight * weight
                force += repeat(masses, node) * on_push * slope * gap
            elif node < n_leaves:
                node *= 2
                continue
            else:
                for j in range((node - n_leaves) * _LEAF, min((node - n_leaves + 1) * _LEAF, n)):
                    gap = here - repeat(points, j)
                    weight, slope = rough_weight_and_slope(squared_norm(gap), alpha, series)
                    weight_sum += weight
                    force += slope * gap
            # On to the next sibling, or to that of the nearest ancestor that has one.
            node = (node + 1) >> trailing_zeros(node + 1)
            if node == 1:
                break
        store(forces, 0, force)
        store(weights, 0, weight_sum)
        sums[first // WIDTH] = 0
        for lane in range(min(WIDTH, n - first)):
            push[order[first + lane]] = forces[lane]
            sums[first // WIDTH] += weights[lane]
