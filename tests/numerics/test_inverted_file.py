import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tsnemble.numerics.neighbours.inverted_file import InvertedFile


@settings(max_examples=60)
@given(
    st.sampled_from([1, 40, 700, 9000]),  # the last overflows a query's room
    st.integers(1, 12),
    st.integers(1, 300),
    st.sampled_from([0, 6]),
    st.integers(0, 99),
)
def test_a_query_finds_the_nearest_in_the_cells_that_it_probes(n, width, k, decimals, seed):
    rng = np.random.default_rng(seed)
    points, queries = (np.float32(rng.normal(size=(m, width)).round(decimals)) for m in (n, 53))
    homes = rng.integers(9, size=n)
    probes = np.array([rng.permutation(11)[:9] - 1 for _ in queries])  # −1, and an empty cell

    found, squared = InvertedFile(points, homes, 10).nearest(queries, k, probes)

    true = cdist(queries, points, "sqeuclidean")
    true[[~np.isin(homes, cells) for cells in probes]] = np.inf
    true = np.c_[true, np.full((len(queries), k), np.inf)]  # which a −1 also picks
    np.testing.assert_allclose(squared, np.sort(true)[:, :k], rtol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(true, found, 1), squared, rtol=1e-4)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in found)
