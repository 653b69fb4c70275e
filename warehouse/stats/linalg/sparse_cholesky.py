"""Sparse Cholesky factors with selected inversion, for many matrices that share one pattern.

A matrix is a flat array: its diagonal, then the pattern's off-diagonal entries in the order given.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, ranges
from warehouse.stats.linalg.sparse_elimination import Graph, plan_rounds
from warehouse.stats.linalg.sparse_fronts import (
    Front,
    backward_fronts,
    factor_fronts,
    forward_fronts,
    invert_fronts,
    plan_fronts,
)


class Pattern:
    """The elimination plan for symmetric matrices with distinct entries at (low, high), low < high."""

    def __init__(self, size: int, low: Indices, high: Indices) -> None:
        self.size = size
        self.entries = size + len(low)
        graph = Graph(np.arange(size), low, high, np.arange(size, self.entries), self.entries)
        self.rounds, core = plan_rounds(graph)
        self.fronts = plan_fronts(core)
        self.slot_count = core.slot_count

    @property
    def operations(self) -> float:
        """Roughly, the floating-point operations of a matrix product that take as long as an inversion."""
        dense = sum(
            len(front.unknowns) ** 3 - (len(front.unknowns) - front.pivots) ** 3 for front in self.fronts
        )
        return dense + 1000.0 * self.slot_count

    @cached_property
    def packed(self) -> tuple[Indices, Indices, list[Front]]:
        """Each unknown's round, where the fronts count as the last, and its place among that round's pivots.

        The fronts that come with them name their unknowns by those places.
        """
        stages, places = np.zeros((2, self.size), np.int64)
        left = np.concatenate([np.arange(0), *(front.unknowns[: front.pivots] for front in self.fronts)])
        for index, pivots in enumerate([*(step.pivots for step in self.rounds), left]):
            stages[pivots], places[pivots] = index, np.arange(len(pivots))
        return stages, places, [replace(front, unknowns=places[front.unknowns]) for front in self.fronts]


class Cholesky:
    """A = LL', with L triangular in the order of elimination. Raises LinAlgError unless A is definite."""

    def __init__(self, pattern: Pattern, entries: Floats) -> None:
        self._pattern = pattern
        matrix = np.zeros(pattern.slot_count)
        matrix[: pattern.entries] = entries
        self._rounds = [(step, *step.factor(matrix)) for step in pattern.rounds]
        self._panels = factor_fronts(pattern.fronts, matrix)

    def log_det(self) -> float:
        rounds = sum(np.log(roots).sum() for _, roots, _ in self._rounds)
        fronts = sum(np.log(panel.inverse.diagonal()).sum() for panels in self._panels for panel in panels)
        return 2 * float(rounds - fronts)

    def whiten(self, vectors: Floats) -> Floats:
        """Return L⁻¹b for each row b, so that the rows' dot products are those under A⁻¹."""
        vectors = vectors.copy()
        for step, roots, column in self._rounds:
            step.forward(roots, column, vectors)
        forward_fronts(self._pattern.fronts, self._panels, vectors)
        return vectors

    def solve(self, vectors: Floats) -> Floats:
        """Return A⁻¹b for a vector b, or for each row b of a matrix."""
        return self.solve_whitened(self.whiten(np.atleast_2d(vectors)).reshape(vectors.shape))

    def solve_whitened(self, solutions: Floats) -> Floats:
        """Overwrite the results of `whiten` with A⁻¹b, and return them."""
        backward_fronts(self._pattern.fronts, self._panels, solutions)
        for step, roots, column in self._rounds[::-1]:
            for solution in np.atleast_2d(solutions):
                step.backward(roots, column, solution)
        return solutions

    def sparse_products(self, vectors: Entries, count: int) -> Floats:
        """Return b'A⁻¹c for all pairs of `count` sparse rows. They stay sparse up to the fronts."""
        stages, places, fronts = self._pattern.packed
        products, rest = np.zeros((count, count)), np.zeros((count, sum(front.pivots for front in fronts)))
        waiting: list[list[Entries]] = [[] for _ in self._rounds]

        def hand_on(entries: Entries, first_round: int) -> None:
            stage, place = stages.take(entries.columns), places.take(entries.columns)
            for index in range(first_round, len(waiting) + 1):
                chosen = np.flatnonzero(stage == index)
                part = Entries(place.take(chosen), entries.rows.take(chosen), entries.values.take(chosen))
                if index < len(waiting):
                    waiting[index].append(part)
                else:
                    np.add.at(rest.ravel(), part.columns * rest.shape[1] + part.rows, part.values)

        hand_on(vectors, 0)
        for index, (step, roots, column) in enumerate(self._rounds):
            pivots, rows, values = Entries.joined(waiting[index]).summed(len(roots), count)
            values /= roots.take(pivots)
            products += Entries(pivots, rows, values).gram(count)
            degrees = np.bincount(step.owners, minlength=len(roots))
            repeats = degrees.take(pivots)
            links = ranges((np.cumsum(degrees) - degrees).take(pivots), repeats)
            passed = np.repeat(-values, repeats) * column.take(links)
            hand_on(Entries(np.repeat(rows, repeats), step.neighbours.take(links), passed), index + 1)
        forward_fronts(fronts, self._panels, rest)
        return products + rest @ rest.T

    def selected_inverse(self) -> Floats:
        """Return the entries of A⁻¹ on the pattern of A."""
        inverse = np.empty(self._pattern.slot_count)
        invert_fronts(self._pattern.fronts, self._panels, inverse)
        for step, roots, column in self._rounds[::-1]:
            step.invert(roots, column, inverse)
        return inverse[: self._pattern.entries].copy()
