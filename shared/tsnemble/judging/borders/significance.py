"""The test of a border.

The null hypothesis is that a region is part of one connected population, cut off wherever a
clustering found it cheapest. `benchmarks/verdicts.py` measures how often the test then errs.
"""

import numpy as np
import scipy

from tsnemble.judging import criteria
from tsnemble.judging.borders.graph import NEIGHBOURS
from tsnemble.judging.borders.widths import Widths
from tsnemble.numerics.arrays import Doubles, Ints


def p_values(found: Widths, regions: Ints, borders: Doubles) -> Doubles:
    """How likely a border as narrow as `borders[i]` is for `regions[i]`, if there is no valley.

    Widths are counted in rows' worth of links. Like counts, their roots have a steady spread:

        z = (sqrt(inside) − sqrt(border / the openness that needs no valley)) / spread

    The p-value is one-sided. It has Bonferroni's correction for every linked pair of regions, and
    for every pair of neighbourhoods that a clustering could have drawn a border between.
    """
    sizes, degree, k = found.sizes[regions], found.degree[regions], found.neighbours
    inside, borders = found.inside[regions] / degree, borders / degree
    # With few neighbours, or in few dimensions, one chance hole thins many rows' links at once.
    crowding = np.maximum(degree / k / criteria.CROWDED, 1) ** 1.5
    spread = criteria.SPREAD * np.sqrt(max(NEIGHBOURS / k, 1)) * crowding
    if thin := criteria.is_thin(k, int(found.sizes.sum())):
        spread *= np.sqrt(criteria.THIN_BELOW / k)
    borders = borders / _null_openness(inside, sizes)
    z = (np.sqrt(inside) - np.sqrt(borders)) / spread
    tests = max((found.links.nnz + (found.sizes.sum() / NEIGHBOURS) ** 2) / 2, 1)
    # Chance shuts a border only far out in a tail, and more rows make no more tails. So the
    # correction must not cost a rare type its border. In a thin graph, chance shuts one anywhere.
    shut = np.where(sizes < criteria.FEW_ROWS, criteria.SHUT_FOR_FEW, criteria.SHUT)
    most = np.where((borders <= shut * inside) & (not thin), criteria.FALSE_ISLETS, 1)
    return np.where(
        sizes < criteria.LEAST_ROWS, 1, np.minimum(tests * scipy.special.ndtr(-z), most)
    )


def _null_openness(inside: Doubles, sizes: Ints) -> Doubles:
    """A ball is about as wide at a cut as behind it, but a branch is far narrower than a fork.

    A region's shape shows in how wide it is for its rows.
    """
    as_ball = np.minimum(
        max(criteria.BALL_OPENNESS) * (inside / (criteria.BALL_SHAPE * sizes)) ** 2,
        np.interp(inside, criteria.BALL_WIDTHS, criteria.BALL_OPENNESS),
    )
    flatness = np.minimum(inside / (criteria.SHEET_SHAPE * np.sqrt(sizes)), 1)
    as_sheet = criteria.SHEET_OPENNESS * flatness**2
    return np.asarray(np.maximum(np.maximum(as_ball, as_sheet), criteria.LINE_OPENNESS))
