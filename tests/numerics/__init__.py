import numpy as np

from tsnemble.numerics.affinities.building import dense_affinities, sparse_affinities
from tsnemble.numerics.neighbours.lists import Lists
from tsnemble.numerics.neighbours.metrics import space_of


def affinities_of(X, perplexity, threads, exact=False, metric="euclidean"):
    space, k = space_of(X, metric), min(X.shape[0] - 1, 3 * perplexity)
    if exact:
        return dense_affinities(space, np.arange(len(space)), perplexity, threads)
    return sparse_affinities(Lists.found(space, k, k, threads), perplexity, threads)
