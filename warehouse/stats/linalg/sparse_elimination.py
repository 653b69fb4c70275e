"""Eliminates unknowns with few neighbours from a sparse symmetric matrix, thousands at a time.

The pivots of a round share no entry, so the whole round is a few array operations. The matrix is a flat
array of slots: slot i holds diagonal entry i, and each off-diagonal entry, fill included, has one more.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Flags, Floats, Indices

_MAX_DEGREE = 64
_MAX_PAIRS = 12_000_000
_MAX_TABLE = 8_000_000
_MIN_PIVOTS = 48
# Updating one pair by index takes about as long as this many multiplications in a matrix product.
_PAIR_COST = 200


@dataclass(frozen=True)
class Graph:
    """The unknowns still to eliminate and their off-diagonal entries; `low < high` index `unknowns`."""

    unknowns: Indices
    low: Indices
    high: Indices
    slots: Indices
    slot_count: int


@dataclass(frozen=True)
class _Pairs:
    """Lists every two entries that share a pivot, with the slot that their product updates."""

    first: Indices
    second: Indices
    targets: Indices
    diagonals: Indices

    def subtract_products(self, matrix: Floats, column: Floats) -> None:
        negated = -column
        np.add.at(matrix, self.diagonals, negated * column)
        products = negated.take(self.first)
        products *= column.take(self.second)
        np.add.at(matrix, self.targets, products)

    def multiply(self, matrix: Floats, column: Floats) -> Floats:
        result = matrix.take(self.diagonals) * column
        between = matrix.take(self.targets)
        for into, source in (self.first, self.second), (self.second, self.first):
            products = column.take(source)
            products *= between
            np.add.at(result, into, products)
        return result


@dataclass(frozen=True)
class _Block:
    """The same operations as matrix products, for pivots that share a small set of neighbours."""

    shape: tuple[int, int]
    cells: Indices
    targets: Indices  # (neighbours, neighbours), symmetric

    def subtract_products(self, matrix: Floats, column: Floats) -> None:
        block = self._dense(column)
        matrix[self.targets] = matrix[self.targets] - block.T @ block

    def multiply(self, matrix: Floats, column: Floats) -> Floats:
        return (self._dense(column) @ matrix[self.targets]).take(self.cells)

    def _dense(self, column: Floats) -> Floats:
        block = np.zeros(self.shape)
        block.ravel()[self.cells] = column
        return block


@dataclass(frozen=True)
class Round:
    """Entry e, in slot `slots[e]`, joins `pivots[owners[e]]` to the later unknown `neighbours[e]`."""

    pivots: Indices
    owners: Indices
    neighbours: Indices
    slots: Indices
    update: _Pairs | _Block

    def factor(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Leave the Schur complement in `matrix`; return the diagonal and the entries of the factor."""
        pivots = matrix.take(self.pivots)
        if not (pivots > 0).all():
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        roots = np.sqrt(pivots)
        column = matrix.take(self.slots) / roots.take(self.owners)
        self.update.subtract_products(matrix, column)
        return roots, column

    def forward(self, roots: Floats, column: Floats, vectors: Floats) -> None:
        for vector in vectors:
            solved = vector.take(self.pivots) / roots
            vector[self.pivots] = solved
            np.add.at(vector, self.neighbours, column * (-solved).take(self.owners))

    def backward(self, roots: Floats, column: Floats, vector: Floats) -> None:
        known = np.bincount(self.owners, column * vector.take(self.neighbours), len(roots))
        vector[self.pivots] = (vector.take(self.pivots) - known) / roots

    def invert(self, roots: Floats, column: Floats, inverse: Floats) -> None:
        """Fill this round's slots of the inverse from those of later unknowns (Takahashi's equations)."""
        unit = column / roots.take(self.owners)
        product = self.update.multiply(inverse, unit)
        inverse[self.slots] = -product
        inverse[self.pivots] = 1 / roots**2 + np.bincount(self.owners, product * unit, len(roots))


def plan_rounds(graph: Graph, domains: Indices | None = None) -> tuple[list[Round], Graph]:
    """Return the rounds that are worth their cost, and the graph that they leave.

    No round links two of the `domains`, which `sparse_domains` describes.
    """
    rounds = []
    budget = _MAX_PAIRS
    while (size := len(graph.unknowns)) > 2 * _MIN_PIVOTS:
        degrees = np.bincount(graph.low, minlength=size) + np.bincount(graph.high, minlength=size)
        is_held = np.zeros(size, np.bool_)
        if domains is not None:
            is_inside = domains.take(graph.unknowns) >= 0
            is_held[graph.low[is_inside.take(graph.high)]] = True
            is_held[graph.high[is_inside.take(graph.low)]] = True
            is_held &= ~is_inside
        chosen, as_block = _choose_pivots(graph, degrees, is_held, budget)
        if as_block and domains is not None:  # a block would link all that it leaves
            break
        if chosen.sum() < max(_MIN_PIVOTS, size // 8):
            break
        step, graph = _eliminate(graph, chosen, as_block)
        rounds.append(step)
        budget -= step.update.targets.size
    return rounds, graph


def _choose_pivots(graph: Graph, degrees: Indices, is_held: Flags, budget: int) -> tuple[Flags, bool]:
    """Choose unknowns with fewer neighbours than any of their neighbours, and say if a block suits them."""
    chosen, ranks = ~is_held, np.where(is_held, len(degrees), degrees)
    chosen[np.where(ranks.take(graph.low) < ranks.take(graph.high), graph.high, graph.low)] = False
    pairs = degrees * (degrees - 1) // 2
    count = int(chosen.sum())
    rest = len(degrees) - count
    if max(count, rest) * rest <= _MAX_TABLE and count * rest**2 < _PAIR_COST * pairs[chosen].sum():
        return chosen, True
    spent = np.cumsum(np.bincount(degrees[chosen], pairs[chosen]))
    affordable = int(np.searchsorted(spent, budget, side="right")) - 1
    return chosen & (degrees <= min(_MAX_DEGREE, affordable)), False


def _eliminate(graph: Graph, chosen: NDArray[np.bool_], as_block: bool) -> tuple[Round, Graph]:
    pivots, rest = graph.unknowns[chosen], graph.unknowns[~chosen]
    size = len(rest)
    renumbered = np.where(chosen, np.cumsum(chosen), np.cumsum(~chosen)) - 1
    low, high = renumbered.take(graph.low), renumbered.take(graph.high)
    from_low, from_high = chosen.take(graph.low), chosen.take(graph.high)
    cells = np.concatenate([low[from_low] * size + high[from_low], high[from_high] * size + low[from_high]])
    order = np.argsort(cells, kind="stable")
    cells = cells.take(order)
    slots = np.concatenate([graph.slots[from_low], graph.slots[from_high]]).take(order)
    owners, ends = np.divmod(cells, max(size, 1))
    stays = ~(from_low | from_high)
    left = Graph(rest, low[stays], high[stays], graph.slots[stays], graph.slot_count)

    neighbours = rest.take(ends)
    if as_block:
        rows, columns = np.triu_indices(size, 1)
        targets, left = _with_entries(left, rows * size + columns)
        square = np.diag(rest)
        square[rows, columns] = square[columns, rows] = targets
        return Round(pivots, owners, neighbours, slots, _Block((len(pivots), size), cells, square)), left
    entries = np.arange(len(owners))
    later = np.cumsum(np.bincount(owners)).take(owners) - entries - 1
    first = np.repeat(entries, later)
    second = np.arange(len(first)) - np.repeat(np.cumsum(later) - later - entries - 1, later)
    targets, left = _with_entries(left, np.repeat(ends * size, later) + ends.take(second))
    return Round(pivots, owners, neighbours, slots, _Pairs(first, second, targets, neighbours)), left


def _with_entries(graph: Graph, keys: Indices) -> tuple[Indices, Graph]:
    """Return the slots of the entries `low * size + high`, and the graph with the new ones added."""
    size = len(graph.unknowns)
    old = graph.low * size + graph.high
    old_places: NDArray[np.integer]
    places: NDArray[np.integer]
    if size**2 <= min(4 * _MAX_TABLE, 32 * len(keys)):
        present = np.zeros(size**2, dtype=np.bool_)
        present[old] = present[keys] = True
        merged = np.flatnonzero(present)
        table = np.empty(size**2, dtype=np.int32)
        table[merged] = np.arange(len(merged), dtype=np.int32)
        old_places, places = table.take(old), table.take(keys)
    else:
        merged, inverse = np.unique(np.concatenate([old, keys]), return_inverse=True)
        old_places, places = np.split(inverse, [len(old)])
    slots = np.full(len(merged), -1)
    slots[old_places] = graph.slots
    slot_count = graph.slot_count + len(merged) - len(old)
    slots[slots < 0] = np.arange(graph.slot_count, slot_count)
    low, high = np.divmod(merged, max(size, 1))
    return slots.take(places), Graph(graph.unknowns, low, high, slots, slot_count)
