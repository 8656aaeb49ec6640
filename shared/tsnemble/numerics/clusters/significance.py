"""The test of a border, and every threshold that a claim about one rests on.

The null hypothesis is that a region is part of one connected population, cut off wherever a
clustering found it cheapest. `benchmarks/verdicts.py` measures how often the test then errs.
"""

import numpy as np
from scipy.special import ndtr

from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.clusters.graph import NEIGHBOURS
from tsnemble.numerics.clusters.widths import Widths

LEVEL = 0.05  # the chance of any false border in a data set
LEAST_ROWS = 5  # a smaller group is not judged, and counts against no other
GAP = 0.1  # a border with at most this openness is a gap, and a wider one a valley
MIXED = 0.25  # of the way from the own neighbours of a random label to all of them
HOME = 0.25  # a group lives in each population that holds this share of its rows

# The null distribution, fitted to slices of data with no clusters.
_SPREAD = 0.32  # the standard deviation of the root of a width, in rows
_COMPACT = 0.09  # inside ÷ rows: a region under this is long for its size, as in few dimensions
_NARROWING = 0.15, 0.9  # border ÷ inside without a valley, in the longest and in compact regions


def p_values(found: Widths, regions: Ints, borders: Doubles) -> Doubles:
    """How likely a border as narrow as `borders[i]` is for `regions[i]`, if there is no valley.

    Widths are counted in rows' worth of links. Like counts, their roots have a steady spread:

        z = (sqrt(inside) − sqrt(border / narrowing)) / spread

    A compact population is as wide at any cut as just behind it. A long one may be much narrower,
    as a branch is beside a fork. The p-value is one-sided, with Bonferroni's correction for every
    linked pair of regions and for every neighbourhood in which a border could have been drawn.
    """
    sizes, degree = found.sizes[regions], found.degree[regions]
    inside = found.inside[regions] / degree
    narrowing = np.clip((inside / sizes / _COMPACT) ** 2, *_NARROWING)
    z = (np.sqrt(inside) - np.sqrt(borders / degree / narrowing)) / _SPREAD
    tests = found.links.nnz / 2 + found.sizes.sum() / NEIGHBOURS
    return np.where(sizes < LEAST_ROWS, 1, np.minimum(max(tests, 1) * ndtr(-z), 1))
