"""Where labelled groups lie among the regions of a graph."""

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.judging.borders.tallies import tally
from tsnemble.numerics.arrays import Flags, Ints


class Homes:
    """A group's homes are the fewest regions that hold all its rows but the strays.

    Attributes:
        main: (G,), the region that holds the most of each group's rows.
        in_majority: (G,), whether it makes up most of that region, and is mostly at home.
    """

    def __init__(self, codes: Ints, regions: Ints) -> None:
        table = tally(codes, regions)
        sizes, areas, firsts = table.sum(axis=1), table.sum(axis=0), table.indptr[:-1]
        group = table.tocoo().row
        order = np.lexsort((-table.data, group))
        region, rows = table.indices[order], table.data[order]
        left = np.cumsum(sizes)[group] - (np.cumsum(rows) - rows)  # not in a larger home
        home = left > criteria.STRAYS * sizes[group]
        # A few of a large group's rows can still be much of a small region.
        present = home | (rows >= criteria.STRAYS * areas[region])
        enough = (rows >= criteria.LEAST_ROWS) | (left == sizes[group])
        self.main: Ints = region[firsts]
        at_home = np.bincount(group, rows * (home & enough))
        self.in_majority: Flags = (2 * rows[firsts] > areas[self.main]) & (2 * at_home > sizes)
        self._homes, self._present = (
            scipy.sparse.csr_array((np.ones(kept.sum()), (group[kept], region[kept])), table.shape)
            for kept in (home & enough, present & enough)
        )

    def together(self) -> scipy.sparse.csr_array:
        """(G, G), above 0 where either group is present in a home of the other."""
        visits = self._homes @ self._present.T
        return visits + visits.T

    def adjoining(self, touch: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """(G, G), above 0 where homes of the two are regions that `touch`."""
        return self._homes @ touch @ self._homes.T
