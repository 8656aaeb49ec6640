"""Data with no clusters in it, and the slices that a clustering cuts it into."""

import graspologic_native
import numpy as np
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA


def gaussian(rng, rows, dims):
    """Round, or with axes that shorten as principal components do."""
    return rng.normal(size=(rows, dims)) * np.arange(1, dims + 1) ** -rng.choice([0, 0.5, 1])


def uniform(rng, rows, dims):
    return rng.random((rows, dims)) * np.arange(1, dims + 1) ** -rng.choice([0, 0.5, 1])


def heavy_tailed(rng, rows, dims):
    """Student's t, either along each axis or in every direction."""
    freedom = rng.choice([2, 3, 5])
    scales = rng.chisquare(freedom, (rows, rng.choice([1, dims]))) / freedom
    return rng.normal(size=(rows, dims)) / np.sqrt(scales)


def skewed(rng, rows, dims):
    if rng.random() < 0.5:
        return rng.lognormal(0, rng.uniform(0.5, 1), (rows, dims))
    return rng.gamma(rng.choice([1, 2]), size=(rows, dims))


def curve(rng, rows, dims):
    """A line, an arc, a helix or a wavy loop, from bare to thick with noise."""
    time = rng.random((rows, 1))
    turns, phases = rng.uniform(0, rng.choice([1, 4, 10]), dims), rng.uniform(0, 7, dims)
    path = np.c_[4 * time, np.sin(turns * time + phases)[:, 1:]]
    return path + rng.choice([0, 0.01, 0.03, 0.1, 0.3]) * rng.normal(size=path.shape)


def tree(rng, rows, dims):
    """Straight branches, each of which starts at the tip of an earlier one or part of the way."""
    count, dims = rng.integers(3, 10), max(dims, 5)
    steps = rng.normal(size=(count, dims))
    steps *= rng.uniform(0.6, 1.4, (count, 1)) / np.linalg.norm(steps, axis=1, keepdims=True)
    starts, forks = np.zeros((count, dims)), rng.random() < 0.5
    for branch in range(1, count):
        parent = (branch - 1) // 2 if forks else rng.integers(branch)
        starts[branch] = starts[parent] + steps[parent] * (1 if forks else rng.uniform(0.3, 1))
    branches = rng.integers(count, size=rows)
    path = starts[branches] + rng.random((rows, 1)) * steps[branches]
    return path + rng.choice([0.01, 0.03, 0.06, 0.1]) * rng.normal(size=path.shape)


def counts(rng, rows, dims):
    """One cell type at many depths: normalised or not, logged, and reduced to components."""
    shares = rng.lognormal(0, 1.5, 300)
    depths = rng.lognormal(rng.uniform(5.5, 8), rng.uniform(0.3, 0.8), (rows, 1))
    drawn = rng.poisson(depths * shares / shares.sum()).astype(np.float32)
    if rng.random() < 0.7:
        totals = np.maximum(drawn.sum(axis=1, keepdims=True), 1)
        drawn *= np.median(totals) / totals
    return PCA(max(dims, 10), random_state=0).fit_transform(np.log1p(drawn))


FAMILIES = gaussian, uniform, heavy_tailed, skewed, curve, tree, counts


def draw(seed, number):
    """The family's name and the rows of one data set, of 300 to 30,000 rows."""
    rng, family = np.random.default_rng([seed, number]), FAMILIES[number % len(FAMILIES)]
    rows, dims = round(300 * 100 ** rng.random()), rng.choice([2, 3, 5, 10, 20, 50])
    return family.__name__, family(rng, rows, dims).astype(np.float32)


def slices(X, neighbours, rng):
    """Labels from k-means, or from Leiden on 15 neighbours as single-cell tools run it."""
    if rng.random() < 0.5:
        return KMeans(rng.choice([2, 3, 4, 6, 10, 20]), random_state=0).fit_predict(X)
    rows, near = len(X), neighbours[:, :15]
    graph = scipy.sparse.csr_array(
        (np.ones(near.size), (np.arange(rows).repeat(15), near.ravel())), (rows, rows)
    )
    graph += graph.T
    arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data
    resolution = rng.choice([0.1, 0.3, 0.5, 1, 2])
    _, found = graspologic_native.leiden_csr(*arrays, rows, resolution, iterations=2, seed=1)
    return np.array([found[row] for row in range(rows)])
