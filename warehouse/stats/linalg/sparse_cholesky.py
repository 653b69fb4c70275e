"""Sparse Cholesky factors with selected inversion, for many matrices that share one pattern.

A matrix is a flat array: its diagonal, then the pattern's off-diagonal entries in the order given.
"""

from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, ranges
from warehouse.stats.linalg.sparse_domains import grow_domains
from warehouse.stats.linalg.sparse_elimination import Graph, plan_rounds
from warehouse.stats.linalg.sparse_fronts import (
    backward_fronts,
    factor_fronts,
    forward_fronts,
    forward_sparse_fronts,
    invert_fronts,
    plan_fronts,
)


class Pattern:
    """The elimination plan for symmetric matrices with distinct entries at (low, high), low < high."""

    def __init__(self, size: int, low: Indices, high: Indices, seeds: Indices | None = None) -> None:
        """`seeds` number any meshes, such as the plots of each field, and are −1 for the other unknowns."""
        self.size = size
        self.entries = size + len(low)
        graph = Graph(np.arange(size), low, high, np.arange(size, self.entries), self.entries)
        domains = None if seeds is None else grow_domains(seeds, low, high)
        self.rounds, core = plan_rounds(graph, domains)
        self.fronts = plan_fronts(core, domains)
        self.slot_count = core.slot_count

    @property
    def operations(self) -> float:
        """Roughly, the floating-point operations of a matrix product that take as long as an inversion."""
        dense = sum(
            len(front.unknowns) ** 3 - (len(front.unknowns) - front.pivots) ** 3 for front in self.fronts
        )
        return dense + 1000.0 * self.slot_count

    @cached_property
    def homes(self) -> tuple[Indices, Indices]:
        """Each unknown's round or front, numbered in one series, and its place among the pivots there."""
        stages, places = np.zeros((2, self.size), np.int64)
        of_fronts = (front.unknowns[: front.pivots] for front in self.fronts)
        for index, pivots in enumerate([*(step.pivots for step in self.rounds), *of_fronts]):
            stages[pivots], places[pivots] = index, np.arange(len(pivots))
        return stages, places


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
        """Return b'A⁻¹c for all pairs of `count` sparse rows. Each is followed only where it is not zero."""
        stages, places = self._pattern.homes
        n_rounds, products = len(self._rounds), np.zeros((count, count))
        waiting: list[list[Entries]] = [[] for _ in range(n_rounds + 1)]  # the last is for the fronts

        def hand_on(entries: Entries, first_round: int) -> None:
            stage = stages.take(entries.columns).clip(max=n_rounds)
            for index in range(first_round, n_rounds + 1):
                waiting[index].append(entries.where(stage == index))

        hand_on(vectors, 0)
        for index, (step, roots, column) in enumerate(self._rounds):
            rows, unknowns, values = Entries.joined(waiting[index])
            pivots, rows, values = Entries(places.take(unknowns), rows, values).summed(len(roots), count)
            values /= roots.take(pivots)
            products += Entries(pivots, rows, values).gram(count)
            degrees = np.bincount(step.owners, minlength=len(roots))
            repeats = degrees.take(pivots)
            links = ranges((np.cumsum(degrees) - degrees).take(pivots), repeats)
            passed = np.repeat(-values, repeats) * column.take(links)
            hand_on(Entries(np.repeat(rows, repeats), step.neighbours.take(links), passed), index + 1)
        rows, unknowns, values = Entries.joined(waiting[-1])
        fronts = self._pattern.fronts
        by_front = Entries(rows, places.take(unknowns), values).split(
            stages.take(unknowns) - n_rounds, len(fronts)
        )
        for rows, solved in forward_sparse_fronts(fronts, self._panels, by_front, count):
            products[np.ix_(rows, rows)] += solved @ solved.T
        return products

    def selected_inverse(self) -> Floats:
        """Return the entries of A⁻¹ on the pattern of A."""
        inverse = np.empty(self._pattern.slot_count)
        invert_fronts(self._pattern.fronts, self._panels, inverse)
        for step, roots, column in self._rounds[::-1]:
            step.invert(roots, column, inverse)
        return inverse[: self._pattern.entries].copy()
