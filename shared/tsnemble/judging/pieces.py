"""Whether the data bears out the pieces that a map draws a group in."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from tsnemble.judging import criteria
from tsnemble.judging.borders.tallies import heaviest, tally
from tsnemble.judging.surveys import Survey
from tsnemble.numerics.arrays import Flags, Ints


def cut_in_data(found: Survey, codes: Ints, neighbours: Ints, levels: Ints) -> tuple[Flags, Flags]:
    """For each group, whether the data parts its pieces; and whether it holds them unrelated.

    Pieces are parted if they lie in different clusters, or if none of their rows are neighbours.
    They are still related if some cluster of the hierarchy `levels` holds them and little else.
    """
    rows = np.flatnonzero((found.piece >= 0) & (found.n_pieces > 1)[codes])
    parted = np.zeros(len(found.n_pieces), bool)
    if not len(rows):
        return parted, parted
    piece = np.full(len(codes), -1)
    _, firsts, piece[rows] = np.unique(found.piece[rows], return_index=True, return_inverse=True)
    owners = codes[rows[firsts]]

    def differ(values: Ints, among: Flags | slice = slice(None)) -> Flags:
        """For each group, whether its pieces have more than one of these values."""
        kinds = np.unique(np.c_[owners, values][among], axis=0)[:, 0]
        return np.asarray(np.bincount(kinds, minlength=len(parted)) > 1)

    related = parted.copy()
    for depth, clusters in enumerate(levels + 1):
        homes = heaviest(tally(piece[rows], clusters[rows]))
        if depth == 0:
            parted = differ(homes)
        members = tally(codes, clusters)[owners, homes]
        pure = members >= (1 - criteria.STRAYS) * np.bincount(clusters)[homes]
        related[owners[pure & ~differ(homes)[owners]]] = True

    near = piece[neighbours[rows, : criteria.DATA_NEIGHBOURS]]
    sources, columns = np.nonzero((near >= 0) & (near != piece[rows, None]))
    a, b, every = piece[rows[sources]], near[sources, columns], np.arange(len(owners))
    a, b = (np.r_[every, ends[owners[a] == owners[b]]] for ends in (a, b))
    # A few rows may well have no neighbour in a piece that belongs with them.
    large = np.bincount(piece[rows]) >= criteria.FEW_ROWS
    unlinked = differ(connected_components(tally(a, b))[1], large)
    return parted | unlinked, (parted | unlinked) & ~related
