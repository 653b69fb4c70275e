"""The sparse factor against dense linear algebra, on graphs that take each way of eliminating."""

import numpy as np
import pytest

from warehouse.errors import DataError
from warehouse.stats.linalg import sparse_order
from warehouse.stats.linalg.entries import Entries
from warehouse.stats.linalg.sparse_cholesky import Cholesky, Pattern


def scattered(rng, size, edges):
    return size, rng.integers(size, size=edges), rng.integers(size, size=edges)


def hubs(rng):
    """Many unknowns that touch only a few shared ones."""
    return 600, rng.integers(20, size=4000), rng.integers(20, 600, size=4000)


def cliques(rng):
    """Two separate chains of overlapping dense groups, with leaves."""
    groups = [np.arange(start, start + 260) for start in (0, 120, 240, 360, 620, 760)]
    first = [*(np.repeat(group, 260) for group in groups), rng.integers(1020, size=900)]
    second = [*(np.tile(group, 260) for group in groups)]
    second.append(np.where(first[-1] < 620, 1020, 1220) + first[-1] // 6 % 200)
    return 1420, np.concatenate(first), np.concatenate(second)


GRAPHS = {
    "one unknown": lambda rng: scattered(rng, 1, 0),
    "diagonal": lambda rng: scattered(rng, 300, 0),
    "small": lambda rng: scattered(rng, 30, 60),
    "thin": lambda rng: scattered(rng, 1500, 1800),
    "filling": lambda rng: scattered(rng, 1200, 5000),
    "dense": lambda rng: scattered(rng, 300, 90_000),
    "hubs": hubs,
    "cliques": cliques,
}


def definite_matrix(name):
    rng = np.random.default_rng(1)
    size, first, second = GRAPHS[name](rng)
    order = rng.permutation(size)
    matrix = np.zeros((size, size))
    matrix[order[first], order[second]] = rng.normal(size=len(first))
    matrix += matrix.T
    np.fill_diagonal(matrix, np.abs(matrix).sum(axis=1) + 0.1)
    return matrix, *np.nonzero(np.triu(matrix, 1))


def entries(matrix, low, high):
    return np.concatenate([matrix.diagonal(), matrix[low, high]])


@pytest.mark.parametrize("name", GRAPHS)
def test_factor_matches_dense_algebra(name):
    matrix, low, high = definite_matrix(name)
    factor = Cholesky(Pattern(len(matrix), low, high), entries(matrix, low, high))
    inverse = np.linalg.inv(matrix)
    vectors = np.random.default_rng(2).normal(size=(3, len(matrix)))
    whitened = factor.whiten(vectors)
    # The matrices are diagonally dominant, so only rounding separates the two.
    assert factor.log_det() == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-9)
    np.testing.assert_allclose(factor.solve(vectors[0]), inverse @ vectors[0], rtol=0, atol=1e-12)
    np.testing.assert_allclose(whitened @ whitened.T, vectors @ inverse @ vectors.T, rtol=0, atol=1e-10)
    np.testing.assert_allclose(factor.selected_inverse(), entries(inverse, low, high), rtol=0, atol=1e-12)


@pytest.mark.parametrize("dense_domain", [0, 400])
def test_fields_are_ordered_one_by_one_beyond_the_limit_of_the_whole(monkeypatch, dense_domain):
    rng, seeds = np.random.default_rng(3), np.repeat([0, 1, 2, 3, -1], [300, 300, 300, 10, 90])
    matrix = np.zeros((1000, 1000))
    for step in 1, 14, 15, 16:
        places = np.flatnonzero((seeds[step:] == seeds[:-step]) & (seeds[step:] >= 0))
        matrix[places, places + step] = rng.normal(size=len(places))
    matrix[rng.integers(1000, size=250), rng.integers(910, 1000, size=250)] = 1  # effects of few plots
    matrix[5, 305] = 1  # two fields that touch
    matrix += matrix.T
    np.fill_diagonal(matrix, np.abs(matrix).sum(axis=1) + 0.1)
    low, high = np.nonzero(np.triu(matrix, 1))
    monkeypatch.setattr(sparse_order, "MAX_LINKED", 400)
    monkeypatch.setattr(sparse_order, "_DENSE_DOMAIN", dense_domain)
    with pytest.raises(DataError, match="too large"):
        Pattern(1000, low, high)
    factor, inverse = (
        Cholesky(Pattern(1000, low, high, seeds), entries(matrix, low, high)),
        np.linalg.inv(matrix),
    )
    np.testing.assert_allclose(factor.selected_inverse(), entries(inverse, low, high), rtol=0, atol=1e-12)
    rows = rng.normal(size=(12, 1000)) * (rng.random((12, 1000)) < 0.002)
    products = factor.sparse_products(Entries.of(rows), len(rows))
    np.testing.assert_allclose(products, rows @ inverse @ rows.T, rtol=0, atol=1e-12)


def test_the_graphs_take_every_way_of_eliminating():
    patterns = [Pattern(len(matrix), low, high) for matrix, low, high in map(definite_matrix, GRAPHS)]
    assert len({type(step.update) for pattern in patterns for step in pattern.rounds}) == 2
    fronts = [(front, pattern.fronts) for pattern in patterns for front in pattern.fronts]
    assert any(front.parent >= 0 and among[front.parent].parent >= 0 for front, among in fronts)
    assert any(len(front.in_parent) > 128 for front, _ in fronts)
    assert any(front.pivots > 128 and front.parent >= 0 for front, _ in fronts)
    assert any(sum(front.parent < 0 for front in pattern.fronts) > 1 for pattern in patterns)


@pytest.mark.parametrize("name", ["diagonal", "small"])
def test_an_indefinite_matrix_is_refused(name):
    matrix, low, high = definite_matrix(name)
    matrix[3, 3] = -1
    with pytest.raises(np.linalg.LinAlgError):
        Cholesky(Pattern(len(matrix), low, high), entries(matrix, low, high))


@pytest.mark.parametrize("limit", ["MAX_LINKED", "MAX_FRONT", "MAX_OPERATIONS"])
def test_size_limits_refuse_before_any_arithmetic(monkeypatch, limit):
    matrix, low, high = definite_matrix("filling")
    monkeypatch.setattr(sparse_order, limit, 100)
    with pytest.raises(DataError, match="too large"):
        Pattern(len(matrix), low, high)
