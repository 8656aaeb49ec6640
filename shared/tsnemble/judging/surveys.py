"""What one map shows of labelled groups."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.judging.borders.homes import Homes
from tsnemble.judging.borders.populations import merged_while_open, patches
from tsnemble.judging.borders.tallies import alone, links_between
from tsnemble.judging.borders.widths import territories, widths
from tsnemble.judging.map_graph import map_graph, next_to
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.threads import Threads


@dataclass(frozen=True)
class Survey:
    """Of G groups on one map."""

    n_pieces: Ints  # (G,)
    one_piece: Flags  # (G,): it has one piece, which holds most of its rows
    piece: Ints  # (N,): each row's piece, or −1 for a stray or a row that does not count
    apart: Flags  # (G,): it has its islands to itself
    together: scipy.sparse.csr_array  # (G, G): above 0 for two that share an island
    links: scipy.sparse.csr_array  # (G, G): between their points
    next_to: Ints  # G × a + b for each group a that lies next to group b

    @property
    def own_share(self) -> Doubles:
        return np.asarray(self.links.diagonal() / np.maximum(self.links.sum(axis=1), 1))


def survey(y: Floats, sampled: Flags, codes: Ints, threads: Threads) -> Survey:
    """Row i of the map `y` is in group `codes[i]`; the codes count from 0 and leave none out.

    Only the `sampled` rows count, except in a group that they leave with too few.
    """
    counted = sampled | (np.bincount(codes, sampled) < criteria.FEW_ROWS)[codes]
    if (total := counted.sum()) > criteria.MAP_ROWS:
        shares = np.maximum(criteria.MAP_ROWS / total, criteria.GROUP_ROWS / np.bincount(codes))
        counted &= np.random.default_rng(0).random(len(y)) < shares[codes]
    y, codes, piece = y[counted], codes[counted], np.full(len(y), -1, np.int32)
    graph, sizes = map_graph(y, codes, threads), np.bincount(codes)

    patch = patches(graph, codes)
    rows, is_piece = np.bincount(patch)[patch], np.zeros(len(y), bool)
    for share, least in criteria.PIECES:
        is_piece |= rows >= np.maximum(share * sizes, np.minimum(least, sizes))[codes]
    piece[counted] = np.where(is_piece, patch, -1)
    n_pieces = np.rint(np.bincount(codes, is_piece / rows)).astype(np.int64)
    one_piece = (n_pieces == 1) & (2 * np.bincount(codes, is_piece) >= sizes)

    territory = territories(graph, codes)
    regions = patches(graph, territory)
    islands, _ = merged_while_open(regions, widths(graph, regions), criteria.BOTTLENECK)
    homes = Homes(codes, islands)
    together = homes.together()
    judged = sizes >= criteria.LEAST_ROWS
    apart = judged & (judged.sum() > 1) & homes.in_majority & alone(together, judged)
    nearest = next_to(y, codes, territory == codes)
    return Survey(n_pieces, one_piece, piece, apart, together, links_between(graph, codes), nearest)
