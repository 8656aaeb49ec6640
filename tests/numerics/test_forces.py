import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from tests import oracles
from tests.numerics import affinities_of
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.forces.attraction import attract
from tsnemble.numerics.forces.barnes_hut import BarnesHut
from tsnemble.numerics.forces.mesh import Mesh
from tsnemble.numerics.forces.repulsion import Repulsion, quickest_method
from tsnemble.numerics.geometry import aligned, bounds
from tsnemble.numerics.optimiser.cost import cost_at_best_scale, packed_cost
from tsnemble.numerics.threads import Threads


def clumps(n, dims, size, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-0.5, 0.5, (12, dims))[rng.integers(12, size=n)]
    return (size * (centres + rng.normal(0, 0.04, (n, dims)))).astype(np.float32)


@pytest.mark.parametrize("alpha", [0, 0.5, 1, 2])
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("k", [15, None])
def test_cost_and_gradient_match_finite_differences(alpha, dims, k, threads):
    X, _ = oracles.clusters(37)
    Y = np.random.default_rng(1).normal(size=(37, dims)).astype(np.float32)
    Y[5] = Y[8]
    P, linked = (
        oracles.joint(X, 5, k),
        PackedAffinities.of(affinities_of(X, 5, threads, k is None), threads),
    )
    y = linked.pack(Y)
    pull, push, stiffness = np.zeros_like(y), np.zeros_like(y), np.zeros(len(y), np.float32)

    attract(linked.links, y, alpha, pull, stiffness, 0, len(y) // 16)
    z = Repulsion(37, True, threads)(y, alpha, push)

    def cost(flat):
        return oracles.cost(P, flat.reshape(Y.shape), alpha)

    expected = approx_fprime(Y.ravel().astype(float), cost, 1e-7).reshape(Y.shape)
    np.testing.assert_allclose(linked.unpack(4 * (pull - push / z), dims), expected, atol=1e-5)
    assert packed_cost(linked, y, alpha, threads) == pytest.approx(cost(Y), abs=1e-4)


def mesh(y, alpha):
    return Mesh.within(1e9, y, alpha)


METHODS = [(mesh, 2), (BarnesHut, 2), (BarnesHut, 3)]


def assert_is_the_exact_sum(method, y, alpha, threads):
    push = np.full_like(y, np.nan)

    z = method.repel(y, threads, push)

    expected_push, expected_z = oracles.repulsion(y, alpha)
    assert z == pytest.approx(expected_z, rel=3e-3)
    assert np.linalg.norm(push - expected_push) < 0.02 * np.linalg.norm(expected_push)


@pytest.mark.parametrize("alpha", [0, 0.3, 0.7, 1, 1.2, 5])
@pytest.mark.parametrize("size", [1e-4, 5, 100, 5000])
@pytest.mark.parametrize(("method", "dims"), METHODS)
def test_fast_repulsion_matches_the_exact_sums(alpha, size, method, dims, threads):
    y = clumps(1500, dims, min(size, 100) if alpha < 1 else size)
    assert_is_the_exact_sum(method(y, alpha), y, alpha, threads)


def test_a_tree_stays_right_when_its_points_have_moved(threads):
    assert_is_the_exact_sum(
        BarnesHut(clumps(999, 3, 50), 1), clumps(999, 3, 50, seed=1), 1, threads
    )


@settings(max_examples=60)
@given(st.integers(2, 400), st.sampled_from(METHODS), st.floats(0.1, 300), st.integers(0, 99))
def test_fast_repulsion_copes_with_any_shape_of_map(n, how, size, seed):
    rng, (method, dims) = np.random.default_rng(seed), how
    y = clumps(n + 15, dims, size, seed) * rng.choice([0, 0.01, 1], dims).astype(np.float32)
    y[:, 0] = clumps(len(y), 1, size, seed)[:, 0] + 50
    y[: n // 4] = y[0]

    z = method(y, 1).repel(y, Threads(), np.empty_like(y))

    assert z == pytest.approx(oracles.repulsion(y, 1)[1], rel=0.01)


def test_a_map_that_no_grid_suits_gets_the_tree(threads):
    y = clumps(4000, 2, 5)
    assert isinstance(quickest_method(y, 1), Mesh)
    y[0] = 1e7
    method = quickest_method(y, 1)
    assert isinstance(method, BarnesHut)
    assert_is_the_exact_sum(method, y, 1, threads)


def test_a_mesh_does_not_suit_a_map_that_has_left_it():
    y = clumps(100, 2, 10)
    grid = mesh(y, 1)
    assert grid.suits(y * np.float32(1.01), 1)
    assert not grid.suits(y * np.float32(1.6), 1)
    assert not grid.suits(y, 0.9)
    assert not grid.suits(np.where(y == y[40, 1], np.float32("nan"), y), 1)


def test_the_scored_cost_ignores_a_maps_size(threads):
    X, _ = oracles.clusters(90)
    linked, y = (
        PackedAffinities.of(affinities_of(X, 10, threads, True), threads),
        X[:, :2].astype(np.float32),
    )
    expected = oracles.cost_at_best_scale(oracles.joint(X, 10), y)
    for factor in (0.2, 1, 5):
        assert cost_at_best_scale(linked, factor * y, 1, threads) == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize("n", [3, 16, 41])
def test_bounds(n):
    y = clumps(n, 3, 10)
    np.testing.assert_array_equal(bounds(y), [y.min(axis=0), y.max(axis=0)])


def test_aligning_undoes_a_reflection_and_a_shift():
    y = clumps(50, 2, 10)
    y -= y.mean(axis=0)
    np.testing.assert_allclose(aligned(y @ [[0.6, 0.8], [0.8, -0.6]] + 7, y), y, atol=1e-4)
