"""The benchmarks' data sets, by name."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.decomposition import PCA

ARTICLES = ("swiss", "iris", "s1k", "oli", "frey", "coil20", "mnist6k", "fashion6k")
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")


def load(name, folder):
    """(X, labels) of `folder/name.npz`, or of the articles' Swiss roll."""
    if name == "swiss":
        rng = np.random.default_rng(0)
        angle, z = rng.uniform(1.5 * np.pi, 4.5 * np.pi, 3000), rng.uniform(0, 30, 3000)
        return np.c_[angle * np.cos(angle), angle * np.sin(angle), z], angle
    with np.load(Path(folder, f"{name}.npz")) as arrays:
        return arrays["X"].astype(np.float64), arrays.get("labels")


def fashion(rows, folder=DEBIAN_FASHION):
    """50 principal components of Fashion-MNIST.

    Up to 70,000 rows are a seeded sample. More are the same images again, each copy shifted by up
    to two pixels and given noise.
    """
    images, pca = _fashion(folder)
    rng = np.random.default_rng(0)
    if rows <= len(images):
        chosen = np.sort(rng.permutation(len(images))[:rows])
        return pca.transform(images[chosen].reshape(rows, -1)).astype(np.float32)
    parts = []
    for start in range(0, rows, 1000):
        batch = images[np.arange(start, min(start + 1000, rows)) % len(images)]
        shifts = rng.integers(-2, 3, (len(batch), 2))
        canvas = np.pad(batch, ((0, 0), (2, 2), (2, 2)))
        windows = np.lib.stride_tricks.sliding_window_view(canvas, (28, 28), axis=(1, 2))
        moved = windows[np.arange(len(batch)), 2 + shifts[:, 0], 2 + shifts[:, 1]]
        noisy = moved + 10 * rng.standard_normal(moved.shape, np.float32)
        parts.append(pca.transform(noisy.reshape(len(batch), -1)).astype(np.float32))
    return np.concatenate(parts)


def cells(rows, genes=2_000):
    """Simulated single-cell counts, normalised and logged: (sparse matrix, 50 components, types).

    Twenty types of unequal size branch from one another, and each cell lies somewhere along its
    type's branch. About 8% of the counts are not zero.
    """
    rng, types, depth = np.random.default_rng(1), 20, 24
    tips, roots = np.zeros((2, types, depth))
    for kind in range(1, types):
        roots[kind] = tips[rng.integers(kind)]
        tips[kind] = roots[kind] + rng.normal(size=depth)
    loadings = rng.normal(0, 0.5, (depth, genes)) * (rng.random((depth, genes)) < 0.15)
    baseline, shares = rng.normal(0, 1.5, genes), rng.dirichlet(np.full(types, 1.5))
    kinds, parts = rng.choice(types, rows, p=shares), []
    for batch in np.array_split(kinds, 1 + rows // 2000):
        along = rng.beta(3, 1, (len(batch), 1))
        state = roots[batch] + along * (tips - roots)[batch]
        rates = np.exp(baseline + (state + rng.normal(0, 0.3, state.shape)) @ loadings)
        rates *= rng.lognormal(6, 0.3, (len(batch), 1)) / rates.sum(axis=1, keepdims=True)
        counts = rng.poisson(rates)
        logged = np.log1p(400 * counts / counts.sum(axis=1, keepdims=True), dtype=np.float32)
        parts.append(scipy.sparse.csr_array(logged))
    matrix = scipy.sparse.vstack(parts)
    pca = PCA(50, random_state=0).fit(matrix[:10_000].toarray())
    return matrix, pca.transform(matrix).astype(np.float32), np.char.add("type ", kinds.astype(str))


@cache
def _fashion(folder):
    files = [Path(folder, f"{part}-images-idx3-ubyte.gz") for part in ("train", "t10k")]
    pixels = [
        np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=16) for file in files
    ]
    images = np.concatenate(pixels).reshape(-1, 28, 28).astype(np.float32)
    return images, PCA(50, random_state=0).fit(images.reshape(len(images), -1))
