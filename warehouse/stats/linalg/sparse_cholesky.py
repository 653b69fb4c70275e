"""Sparse Cholesky factors with selected inversion, for many matrices that share one pattern.

A matrix is a flat array: its diagonal, then the pattern's off-diagonal entries in the order given.
"""

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.sparse_elimination import Graph, plan_rounds
from warehouse.stats.linalg.sparse_fronts import (
    backward_fronts,
    factor_fronts,
    forward_fronts,
    invert_fronts,
    plan_fronts,
)


class Pattern:
    """The elimination plan for symmetric matrices with distinct entries at (low, high), low < high."""

    def __init__(self, size: int, low: Indices, high: Indices) -> None:
        self.entries = size + len(low)
        graph = Graph(np.arange(size), low, high, np.arange(size, self.entries), self.entries)
        self.rounds, core = plan_rounds(graph)
        self.fronts = plan_fronts(core)
        self.slot_count = core.slot_count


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
        solutions = self.whiten(np.atleast_2d(vectors)).reshape(vectors.shape)
        backward_fronts(self._pattern.fronts, self._panels, solutions)
        for step, roots, column in self._rounds[::-1]:
            for solution in np.atleast_2d(solutions):
                step.backward(roots, column, solution)
        return solutions

    def selected_inverse(self) -> Floats:
        """Return the entries of A⁻¹ on the pattern of A."""
        inverse = np.empty(self._pattern.slot_count)
        invert_fronts(self._pattern.fronts, self._panels, inverse)
        for step, roots, column in self._rounds[::-1]:
            step.invert(roots, column, inverse)
        return inverse[: self._pattern.entries].copy()
