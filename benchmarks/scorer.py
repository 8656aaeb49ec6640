"""The neutral judge of every tool's maps. It shares no code with tsnemble.

Cost is KL against affinities from exact neighbours (perplexity 30, 90 neighbours), with an exact Z,
at the map's best uniform scale. Recall is the share of a point's 40 nearest neighbours in the data
that are among its 40 nearest in the map. Above 100,000 rows both come from a seeded sample of rows.
"""

import faiss
import numba
import numpy as np
import scipy.sparse
from scipy.optimize import minimize_scalar
from scipy.spatial import KDTree

PERPLEXITY, LINKED, SCORED = 30, 90, 40
SAMPLED_ABOVE, SAMPLE = 100_000, 2_000
_BIN_BITS = 7  # 128 bins for each doubling of the squared distance


class Scorer:
    def __init__(self, X):
        X = np.ascontiguousarray(X - X.mean(axis=0), np.float32)
        n = len(X)
        sampled = n > SAMPLED_ABOVE
        self.rows = np.random.default_rng(0).permutation(n)[: SAMPLE if sampled else n]
        self.rows.sort()
        squared, indices = _others(self.rows, *faiss.knn(X[self.rows], X, min(n, LINKED + 1)))
        self.neighbours = indices[:, :SCORED]
        # The kernel is symmetric, so the conditional affinities give the attraction exactly.
        self.linked, self.p = indices, _calibrated(squared) / len(self.rows)
        if sampled:
            # Σ p ln p needs the neighbours' own affinities. It is the same for every map, and a
            # tenth of the sample gives it to a few thousandths.
            self.entropy = _sampled_entropy(X, self.rows[::10], indices[::10], squared[::10])
        else:
            entries = self.p.ravel(), (np.repeat(self.rows, indices.shape[1]), indices.ravel())
            joint = scipy.sparse.csr_array(entries, shape=(n, n))
            self.entropy = float(scipy.special.entr((joint + joint.T).data / 2).sum())

    def score(self, Y, alpha=1.0):
        Y = np.asarray(Y, np.float64)
        Y = ((Y - Y.mean(axis=0)) / Y.std()).astype(np.float32)
        return {"cost": self._cost(Y, alpha), "recall": self._recall(Y)}

    def _cost(self, Y, alpha):
        links = ((Y[self.rows, None] - Y[self.linked]) ** 2).sum(axis=-1)
        axes = np.zeros((3, len(Y)), np.float32)
        axes[: Y.shape[1]] = Y.T
        # Every pair goes into a fine histogram, from which Z follows at any scale, to 1e-5.
        pairs = _pair_histogram(axes, self.rows).sum(axis=0) * (len(Y) / len(self.rows))
        bins = links.view(np.uint32).ravel() >> (23 - _BIN_BITS)
        pull = np.bincount(bins, self.p.ravel(), len(pairs))
        used = np.flatnonzero(pairs + pull)
        middles = ((2 * used + 1) << (22 - _BIN_BITS)).astype(np.uint32).view(np.float32)

        def cost(log_scale):
            squared = middles.astype(np.float64) * np.exp(2 * log_scale)
            log_w = -np.log1p(alpha * squared) / alpha if alpha else -squared
            return np.log(pairs[used] @ np.exp(log_w) + 1e-300) - pull[used] @ log_w - self.entropy

        return float(minimize_scalar(cost, bounds=(-2, 12), method="bounded").fun)

    def _recall(self, Y):
        _, found = _others(self.rows, *KDTree(Y).query(Y[self.rows], SCORED + 1, workers=-1))
        both = np.sort(np.hstack([found, self.neighbours]), axis=1)
        return float((both[:, 1:] == both[:, :-1]).sum() / found.size)


def _others(rows, distances, indices):
    kept = np.argsort(indices == rows[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(distances, kept, 1), np.take_along_axis(indices, kept, 1)


def _calibrated(squared):
    gaps = squared - squared[:, :1]
    gaps /= gaps.mean(axis=1, keepdims=True) + 1e-30
    log_beta = np.zeros((len(gaps), 1), np.float32)
    for step in 8 / 2 ** np.arange(22):
        p = np.exp(-np.exp(log_beta) * gaps)
        total = p.sum(axis=1, keepdims=True)
        entropy = np.log(total) + np.exp(log_beta) * (p * gaps).sum(axis=1, keepdims=True) / total
        log_beta += np.where(entropy > np.log(PERPLEXITY), step, -step)
    return (p / total).astype(np.float64)


def _sampled_entropy(X, rows, indices, squared):
    theirs = indices.ravel()
    their_squared, their_indices = _others(theirs, *faiss.knn(X[theirs], X, LINKED + 1))
    points_back = their_indices == np.repeat(rows, LINKED)[:, None]
    back = (_calibrated(their_squared) * points_back).sum(axis=1).reshape(indices.shape)
    forth = _calibrated(squared)
    return -float((forth * np.log((forth + back) / (2 * len(X)) + 1e-300)).sum() / len(rows))


@numba.njit(parallel=True, cache=True)
def _pair_histogram(axes, rows):
    """Count |y_i − y_j|² by the leading bits of its float32, for i in `rows` and every other j."""
    n, every = axes.shape[1], len(rows) == axes.shape[1]
    counts = np.zeros((16, 256 << _BIN_BITS), np.int64)
    for part in numba.prange(16):
        squared, mine = np.empty(n, np.float32), counts[part]
        for i in rows[part::16]:
            stop = i if every else n  # with every row, each pair is met once and counted twice
            x, y, z = axes[0, i], axes[1, i], axes[2, i]
            for j in range(stop):
                squared[j] = (axes[0, j] - x) ** 2 + (axes[1, j] - y) ** 2 + (axes[2, j] - z) ** 2
            for bits in squared[:stop].view(np.uint32):
                mine[bits >> (23 - _BIN_BITS)] += 1 + every
            mine[0] -= not every
    return counts
