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
    _find_closed(lists, tags, criteria.LEAST_ROWS, closed := np.zeros((n, k + 1), bool))
    rows, sizes = np.nonzero(closed)
    m = np.arange(k + 1)
    found = np.convolve(np.bincount(sizes, minlength=k + 1) / np.maximum(m, 1), np.ones(5))[2:-2]
    believed = sizes >= m[n * 3.0 ** (1 - m) <= criteria.FALSE_ISLETS * found].min(initial=k + 1)
    counts = np.full(n, k, np.uint8)
    np.minimum.at(counts, rows[believed], (sizes[believed] - 1).astype(np.uint8))
    return counts


@kernel
def _find_closed(lists: Ints, tags: Ints, least: int, closed: Flags) -> None:
    """[i, m]: row i is in an islet of m rows. Sets are equal if their tags have equal sums."""
    for i in range(len(lists)):
        nearest = lists[i, 0]
        mine, theirs = tags[i], tags[nearest]
        for m in range(2, lists.shape[1] + 1):
            mine += tags[lists[i, m - 2]]
            theirs += tags[lists[nearest, m - 2]]
            if mine == theirs and m >= least:
                closed[i, m] = True
                for slot in range(m - 1):
                    j = lists[i, slot]
                    summed = tags[j]
                    for other in range(m - 1):
                        summed += tags[lists[j, other]]
                    closed[i, m] &= summed == mine
                if closed[i, m]:  # an islet less a few outlying rows is no other islet
                    for fewer in range(m - least + 1, m):
                        closed[i, fewer] = False
