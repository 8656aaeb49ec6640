"""Islands with fewer rows than a row has neighbours.

The rows of such an islet must list strangers too, and two islets side by side list each other. So
they look linked, however far apart they are. What gives them away is the order of their lists.
"""

import numpy as np

from tsnemble.judging import criteria
from tsnemble.numerics.arrays import Flags, Ints, kernel


def own_neighbours(lists: Ints) -> Ints:
    """For each row, how many of its neighbours are in its islet: all of them, if it has none.

    An islet is m rows whose m − 1 nearest neighbours are one another. Chance
    makes them most often on a line, where one starts at any row with probability 3^(1 − m). A size
    is believed if chance explains only a small share of the islets of about that size.
    """
    n, k = lists.shape
    tags = np.random.default_rng(0).integers(2**63, size=n, dtype=np.uint64)
    rows, sizes = np.nonzero(_closed(lists, tags, criteria.LEAST_ROWS))
    m = np.arange(k + 1)
    found = np.convolve(np.bincount(sizes, minlength=k + 1) / np.maximum(m, 1), np.ones(5))[2:-2]
    believed = sizes >= m[n * 3.0 ** (1 - m) <= criteria.FALSE_ISLETS * found].min(initial=k + 1)
    counts = np.full(n, k, np.uint8)
    np.minimum.at(counts, rows[believed], (sizes[believed] - 1).astype(np.uint8))
    return counts


@kernel
def _closed(lists: Ints, tags: Ints, least: int) -> Flags:
    """[i, m]: row i is in an islet of m rows. Sets are equal if their tags have equal sums."""
    closed = np.zeros((len(lists), lists.shape[1] + 1), np.bool_)
    for i in range(len(lists)):
        nearest = lists[i, 0]
        mine, theirs = tags[i], tags[nearest]
        for m in range(2, lists.shape[1] + 1):
            mine += tags[lists[i, m - 2]]
            theirs += tags[lists[nearest, m - 2]]
            if mine == theirs and m >= least:
                closed[i, m] = True
                for j in lists[i, : m - 1]:
                    closed[i, m] &= tags[j] + tags[lists[j, : m - 1]].sum() == mine
                if closed[i, m]:  # an islet less a few outlying rows is no other islet
                    closed[i, m - least + 1 : m] = False
    return closed
