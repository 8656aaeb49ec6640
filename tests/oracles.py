"""t-SNE's definitions in plain NumPy and SciPy, written for clarity and sharing no code with it."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import softmax, xlogy

SCIPY_NAMES = {"manhattan": "cityblock"}


def clusters(n=240, width=8, seed=0):
    """Three clear clusters, and each row's."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % 3
    return rng.normal(size=(n, width)) + 12 * np.eye(3, width)[labels], labels


def nearest(X, k, metric="euclidean"):
    distances = cdist(X, X, metric)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :k]


def overlap(left, right):
    return np.mean([len(set(a) & set(b)) / len(a) for a, b in zip(left, right, strict=True)])


def recall(X, Y, k=40):
    return overlap(nearest(X, k), nearest(Y, k))


def purity(Y, labels):
    """The share of points whose nearest neighbour on the map has their label."""
    return np.mean(labels[nearest(Y, 1)[:, 0]] == labels)


def conditional(squared, perplexity):
    gaps = (squared - squared.min()) / (squared - squared.min()).mean()

    def excess_entropy(log_beta):
        p = softmax(-np.exp(log_beta) * gaps)
        return -xlogy(p, p).sum() - np.log(perplexity)

    return softmax(-np.exp(brentq(excess_entropy, -20, 40)) * gaps)


def joint(X, perplexity, k=None, metric="euclidean"):
    n, squared = len(X), cdist(X, X, metric) ** 2
    P = np.zeros((n, n))
    for i, others in enumerate(nearest(X, k or n - 1, metric)):
        P[i, others] = conditional(squared[i, others], perplexity)
    return (P + P.T) / (2 * n)


def log_weights(Y, alpha):
    squared = pdist(np.asarray(Y, float), "sqeuclidean")
    return -np.log1p(alpha * squared) / alpha if alpha else -squared


def cost(P, Y, alpha=1):
    p, log_w = squareform(P, checks=False), log_weights(Y, alpha)
    return 2 * (xlogy(p, p) - p * log_w).sum() + np.log(2 * np.exp(log_w).sum() + 1e-300)


def cost_at_best_scale(P, Y, alpha=1):
    return minimize_scalar(lambda s: cost(P, np.exp(s) * Y, alpha), bounds=(-3, 4)).fun


def repulsion(Y, alpha):
    """Each point's Σ w^(1+α) (y_i − y_j), and Z."""
    Y, log_w = np.asarray(Y, float), log_weights(Y, alpha)
    slopes = squareform(np.exp((1 + alpha) * log_w))
    return slopes.sum(axis=1)[:, None] * Y - slopes @ Y, 2 * np.exp(log_w).sum()


def gradient(P, Y, alpha=1, exaggeration=1):
    springs = exaggeration * P / (1 + alpha * cdist(Y, Y, "sqeuclidean"))
    push, z = repulsion(Y, alpha)
    return 4 * (springs.sum(axis=1)[:, None] * Y - springs @ Y - push / z)


def median_distances(repeats, scales, statistic="median"):
    scaled = [scale * pdist(y) for scale, y in zip(scales, repeats, strict=True)]
    return squareform(getattr(np, statistic)(scaled, axis=0))


def stress(D, Y):
    return ((squareform(D, checks=False) - pdist(Y)) ** 2).sum()


def manifold(n, width, seed=0):
    """Rows on a curved sheet of five dimensions."""
    rng = np.random.default_rng(seed)
    return np.tanh(rng.normal(size=(n, 5)) @ rng.normal(0, 0.5, (5, width)))
