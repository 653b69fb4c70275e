"""Saitou and Nei's neighbour joining, as ape::nj."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats

TIE = 1e-12
FIRST_ROWS = 8  # searched first, for a score that the floors of the others must beat


def neighbour_joining(square: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Return each node's parent and branch length: leaves first, and last the join of the final three.

    Each step joins the pair with the smallest d[i, j] - u[i] - u[j], where u is a row's sum over m - 2.
    `floor[i]` stays at or below the smallest d[i, j] - u[j] of row i, so few rows need a search.
    Among tied pairs the first wins, with new nodes before old ones, as in ape. Lengths may be negative.
    """
    n, d = len(square), square.astype(np.float64)
    parents, lengths = np.full(2 * n - 2, -1), np.zeros(2 * n - 2)
    node, rank, sums, tie = np.arange(n), np.arange(n), d.sum(axis=1), TIE * d.max()
    floor, u = np.full(n, -np.inf), sums / (n - 2)
    np.fill_diagonal(d, np.inf)
    for new, m in enumerate(range(n, 3, -1), n):
        i, j = _closest(d[:m, :m], u, floor[:m], rank, tie)
        parents[node[[i, j]]] = new
        lengths[node[[i, j]]] = (d[i, j] + np.array([1, -1]) * (u[i] - u[j])) / 2
        d[i, i] = d[j, j] = 0
        joined = (d[i, :m] + d[j, :m] - d[i, j]) / 2
        sums[:m] += joined - d[i, :m] - d[j, :m]
        sums[i], node[i], rank[i] = joined.sum(), new, -new
        d[i, :m] = d[:m, i] = joined
        # The last row takes the place of j, so that the live ones stay a corner of the matrix.
        d[j, :m] = d[m - 1, :m]
        d[:m, j] = d[j, :m]
        d[i, i] = d[j, j] = np.inf
        for values in (sums, node, rank, floor, u):
            values[j] = values[m - 1]
        rise = sums[: m - 1] / (m - 3) - u[: m - 1]
        u, rise[i] = sums[: m - 1] / (m - 3), -np.inf
        floor[: m - 1] = np.minimum(floor[: m - 1] - rise.max(), d[i, : m - 1] - u[i])
        floor[i] = (d[i, : m - 1] - u).min()
    opposite = d[[1, 0, 0], [2, 2, 1]]
    parents[node[:3]], lengths[node[:3]] = 2 * n - 3, opposite.sum() / 2 - opposite
    return parents, lengths


def _closest(d: Floats, u: Floats, floor: Floats, rank: NDArray[np.int64], tie: float) -> tuple[int, int]:
    """Return the rows to join, the lower first, and raise the floors of those searched."""
    likely = np.argpartition(floor - u, min(FIRST_ROWS, len(u) - 1))[:FIRST_ROWS]
    floor[likely] = (d[likely] - u).min(axis=1)
    rows = np.flatnonzero(floor - u <= (floor - u)[likely].min() + 2 * tie)
    floor[rows] = (d[rows] - u).min(axis=1)
    scores = floor[rows] - u[rows]
    tied = rows[scores <= scores.min() + tie]
    first = tied[rank[tied].argmin()]
    partners = np.flatnonzero(d[first] - u <= floor[first] + tie)
    second = partners[rank[partners].argmin()]
    return int(min(first, second)), int(max(first, second))
