"""Where the points begin."""

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from tsnemble.dataset import Matrix
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.forces.attraction import attract
from tsnemble.numerics.geometry import radius
from tsnemble.numerics.neighbours.pca import Projection, unit_scale
from tsnemble.numerics.simd import padded
from tsnemble.numerics.threads import Threads

_SPREAD = 1e-4
_JITTER, _SCATTER = 1e-3, 0.1  # in radii of the start


def random_start(n: int, dims: int, rng: np.random.Generator) -> Floats:
    return rng.normal(0, _SPREAD, (n, dims)).astype(np.float32)


def scattered_start(places: Floats | Doubles, rng: np.random.Generator) -> Floats:
    """Each row at random near its place, which it may share with many others."""
    return (_SPREAD * rng.normal(places / (radius(places) or 1), _SCATTER)).astype(np.float32)


def pca_start(features: Matrix, dims: int, rng: np.random.Generator, threads: Threads) -> Floats:
    components = Projection.fit(features, dims, threads, rough=True).apply(features, threads)
    components *= unit_scale(components)  # so that their squares are in range
    return _jittered(components * (_SPREAD / (components[:, 0].std() or 1)), rng)


def spectral_start(
    affinities: PackedAffinities, dims: int, rng: np.random.Generator, threads: Threads
) -> tuple[Floats, bool]:
    """The Laplacian eigenmap (Belkin and Niyogi 2003), and whether all of its axes converged.

    Its axes are the leading eigenvectors of D⁻¹P after the constant one, each of unit length,
    where D holds P's row sums. They are found from the symmetric D^−½ P D^−½. An axis that does
    not converge is random.
    """
    n, links = len(affinities.order), affinities.rough
    x, laplacian = np.zeros((2, padded(n), 1), np.float32)
    degrees, parts = np.empty(padded(n), np.float32), links.split(threads)

    def apply_laplacian() -> None:
        # With α = 0 the pull is (D − P) x, and the stiffness is D.
        threads.map(lambda *slices: attract(links, x, 0, laplacian, degrees, *slices), parts)

    apply_laplacian()
    roots = np.sqrt(degrees[:n])
    constant = roots / np.linalg.norm(roots)

    def multiply(vector: Floats) -> Floats:
        x[:n, 0] = vector / roots
        apply_laplacian()
        # Adding 1 puts the eigenvalues in [0, 2]; the constant vector's is then taken down to 0.
        return np.asarray(2 * (vector - (constant @ vector) * constant) - laplacian[:n, 0] / roots)

    guess = rng.normal(size=n).astype(np.float32)
    operator = LinearOperator((n, n), multiply, dtype=np.float32)
    vectors: Floats | Doubles = rng.normal(size=(n, dims))
    converged = True
    try:
        tolerance = 1e-6 if affinities.exact else 1e-4
        vectors = eigsh(operator, dims, which="LA", v0=guess, tol=tolerance)[1][:, ::-1]
    except ArpackNoConvergence as unfinished:
        vectors[:, : unfinished.eigenvectors.shape[1]] = unfinished.eigenvectors
        converged = False
    vectors = vectors / roots[:, None]
    vectors = (vectors / np.linalg.norm(vectors, axis=0)).astype(np.float32)
    return _jittered(affinities.unpack(vectors, dims), rng), converged


def _jittered(start: Floats | Doubles, rng: np.random.Generator) -> Floats:
    """Points that start on one spot or one line feel no force that could take them off it."""
    noise = rng.normal(0, _JITTER * (radius(start) or _SPREAD), start.shape)
    return (start + noise).astype(np.float32)
