"""Mantel's (1967) test of the correlation between two distance matrices.

Permuting one matrix by a and the other by b is the same as permuting the first alone by a∘b⁻¹. So 100 orders
of each, the first of them unchanged, give the observed correlation and 9,999 permuted ones in one matrix
product. Each permutation is uniform and any two are independent, so p has the usual Monte Carlo variance.
Under the null hypothesis any cell of that grid is as likely as another to be the observed one, so the test
is exact.
"""

import math
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from warehouse.execution.parallel import cores, ordered_map
from warehouse.genetics.arrays import Floats, Indices

TIE = 1.5e-8  # as in vegan: a correlation this near the observed one counts as equal
BAND = 32


@dataclass(frozen=True)
class MantelTest:
    r: float
    p_value: float  # one-sided, for a positive correlation
    permuted: Floats


def mantel_test(first: Floats, second: Floats, permutations: int, seed: int, *, ranks: bool) -> MantelTest:
    """Both matrices must be complete, and vary. With `ranks`, the correlation is Spearman's."""
    random, side = np.random.default_rng(seed), math.isqrt(permutations) + 1
    orders = np.tile(np.arange(len(first)), (2, side, 1))
    orders[:, 1:] = random.permuted(orders[:, 1:], axis=2)
    grid = correlation_grid(unit_scaled(first, ranks), unit_scaled(second, ranks), *orders).ravel()
    r, permuted = grid[0], random.choice(grid[1:], permutations, replace=False)
    hits = np.count_nonzero(permuted >= r - TIE)
    return MantelTest(float(r.clip(-1, 1)), (hits + 1) / (permutations + 1), permuted)


def unit_scaled(square: Floats, ranks: bool) -> Floats:
    """Centre and scale the pairs, so that a sum of products over them is a correlation."""
    is_pair = np.tri(len(square), k=-1, dtype=bool)
    pairs = square[is_pair]
    if ranks:
        _, places, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        pairs = (counts.cumsum() - counts / 2)[places]
    pairs = pairs - pairs.mean()
    lower = np.zeros(square.shape)
    lower[is_pair] = pairs / np.linalg.norm(pairs)
    return lower + lower.T


def correlation_grid(first: Floats, second: Floats, orders: Indices, other_orders: Indices) -> Floats:
    """Return the sum of products over pairs, for each order of the first matrix and each of the second."""
    n = len(first)

    def row_of(square: Floats, order: Indices, row: int) -> Floats:
        return square.ravel().take(order[:, :row] + n * order[:, row, None])

    def band(start: int) -> Floats:
        total = np.zeros((len(orders), len(other_orders)))
        for row in range(start, min(start + BAND, n)):
            total += row_of(first, orders, row) @ row_of(second, other_orders, row).T
        return total

    if n <= BAND:
        return band(0)
    with threadpool_limits(1):
        return np.asarray(sum(ordered_map(band, range(1, n, BAND), cores())))
