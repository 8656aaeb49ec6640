"""The benchmarks' data sets, by name."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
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


@cache
def _fashion(folder):
    files = [Path(folder, f"{part}-images-idx3-ubyte.gz") for part in ("train", "t10k")]
    pixels = [
        np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=16) for file in files
    ]
    images = np.concatenate(pixels).reshape(-1, 28, 28).astype(np.float32)
    return images, PCA(50, random_state=0).fit(images.reshape(len(images), -1))
