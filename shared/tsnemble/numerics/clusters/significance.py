"""The test of a border, and every threshold that a claim about one rests on.

The null hypothesis is that a region is part of one connected population, cut off wherever a
clustering found it cheapest. `benchmarks/verdicts.py` measures how often the test then errs.
"""

import numpy as np
from scipy.special import ndtr

from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.clusters.graph import LEAST_ROWS, NEIGHBOURS
from tsnemble.numerics.clusters.widths import Widths

LEVEL = 0.05  # the chance of any false border in a data set
GAP = 0.1  # a border with at most this openness is a gap, and a wider one a valley
MIXED = 0.25  # of the way from the own neighbours of a random label to all of them
STRAYS = 0.25  # up to this share of a group may lie elsewhere, and of a population be foreign

# The null distribution, fitted to slices of data with no clusters. Widths are counted in rows.
_SPREAD = 0.28  # the standard deviation of the root of a width
_CROWDED = 0.45  # degree ÷ neighbours, in three dimensions; it is higher in fewer
# How narrow a border can be with no valley, as a share of the inside, and from which inside on.
_BALL = 0.9, 0.085  # an inside of this many times the rows
_SHEET = 0.18, 0.72  # an inside of this many times the root of the rows
_LINE = 0.02


def p_values(found: Widths, regions: Ints, borders: Doubles) -> Doubles:
    """How likely a border as narrow as `borders[i]` is for `regions[i]`, if there is no valley.

    Widths are counted in rows' worth of links. Like counts, their roots have a steady spread:

        z = (sqrt(inside) − sqrt(border / narrowing)) / spread

    The p-value is one-sided, with Bonferroni's correction for every linked pair of regions and
    for every neighbourhood in which a clustering could have drawn a border.
    """
    sizes, degree, k = found.sizes[regions], found.degree[regions], found.neighbours
    inside, borders = found.inside[regions] / degree, borders / degree
    # With few neighbours, or in few dimensions, one chance hole thins many rows' links at once.
    spread = _SPREAD * np.sqrt(max(NEIGHBOURS / k, 1)) * np.maximum(degree / k / _CROWDED, 1) ** 1.5
    z = (np.sqrt(inside) - np.sqrt(borders / _narrowing(inside, sizes))) / spread
    tests = max(found.links.nnz / 2 + found.sizes.sum() / NEIGHBOURS, 1)
    return np.where(sizes < LEAST_ROWS, 1, np.minimum(tests * ndtr(-z), 1))


def _narrowing(inside: Doubles, sizes: Ints) -> Doubles:
    """A ball is as wide at any cut as just behind it, but a branch is far narrower than a fork.

    A region's shape shows in how wide it is for its rows.
    """
    as_ball = _BALL[0] * np.minimum(inside / (_BALL[1] * sizes), 1) ** 2
    as_sheet = _SHEET[0] * np.minimum(inside / (_SHEET[1] * np.sqrt(sizes)), 1) ** 2
    return np.asarray(np.maximum(np.maximum(as_ball, as_sheet), _LINE))
